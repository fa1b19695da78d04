"""Running a study on this machine: wait for its turn, then a worker for each device, cheapest model first."""

import os
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress

from filelock import FileLock, Timeout

from probing.errors import StoreError, TreeprobeError
from probing.jobs.marks import Attempt, cancel_mark, read_attempt, reset, studies_ahead, write_attempt
from probing.jobs.workers import TaskWorker, measured_machine, start_module
from probing.store.caches.embeddings import bytes_needed, layers_needed
from probing.store.caches.machine import Device
from probing.store.files import is_locked, writing
from probing.store.home import Home
from probing.store.inputs.model_files import fetch_model
from probing.store.records import Model, Study
from probing.store.runs import missing_runs, untrained_runs
from probing.store.status import TaskStatus, write_status
from probing.store.studies import now, runner_lock
from probing.studies.estimates import Cost, estimate

_POLL = 0.2  # seconds


def run_here(
    home: Home,
    study: Study,
    tick: Callable[[], None] = lambda: None,
    announce: Callable[[list[Cost], Device], None] = lambda *_: None,
) -> dict[int, str]:
    """Until every task has ended or the study is cancelled. Returns why tasks failed, by their index."""
    with writing(runner_lock(home, study.id)):
        own = FileLock(runner_lock(home, study.id))
        while not _taken(own):  # another process is running this very study
            tick()
    try:
        return _run(home, study, tick, announce) if reset(home, study) else {}
    except KeyboardInterrupt:
        cancel_mark(home, study.id).touch()
        raise
    finally:
        own.release()


def _taken(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(timeout=_POLL)
    return lock.is_locked


def _run(
    home: Home, study: Study, tick: Callable[[], None], announce: Callable[[list[Cost], Device], None]
) -> dict[int, str]:
    write_attempt(home, study.id, Attempt(asked := now()))
    device, queue = measured_machine(home).device(study.request.device), home.root / "queue.lock"
    workers = [TaskWorker(home, gpu) for gpu in _gpus(device)]
    with ExitStack() as stack:
        stack.callback((turn := FileLock(queue)).release)  # once the workers have ended
        for worker in workers:
            stack.callback(worker.stop)
        if _loads_a_model(home, study) and not (is_locked(queue) or studies_ahead(home, study.id, asked)):
            workers[0].warm_up()  # while the estimate reads the tokenizers
        announce(costs := estimate(home, study, device), device)
        write_attempt(home, study.id, Attempt(asked, tuple(costs), device.count))
        while studies_ahead(home, study.id, asked) or not _taken(turn):
            if cancel_mark(home, study.id).exists():
                return {}
            tick()
            time.sleep(_POLL)
        return _work(home, study, _cheapest_first(study, costs), workers, tick)


def _loads_a_model(home: Home, study: Study) -> bool:
    return any(
        task.method.tunes or bytes_needed(home, task, layers_needed(task, runs))
        for task in study.tasks
        if not task.model.from_file and (runs := untrained_runs(home, task))
    )


def _gpus(device: Device) -> list[str | None]:
    if device.kind != "cuda" or device.count == 1:
        return [None]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [*visible.split(",")[: device.count]] if visible else [str(gpu) for gpu in range(device.count)]


def _cheapest_first(study: Study, costs: list[Cost]) -> list[int]:
    """A model's tasks stay together and in their order, since they share its vectors."""
    models, seconds = [task.encoder.identity for task in study.tasks], Counter[object]()
    for model, cost in zip(models, costs, strict=True):
        seconds[model] += round((cost.embedding + cost.training) * 1000)
    return sorted(range(len(models)), key=lambda index: (seconds[models[index]], models.index(models[index])))


def _work(
    home: Home, study: Study, waiting: list[int], workers: list[TaskWorker], tick: Callable[[], None]
) -> dict[int, str]:
    failures, free, busy = dict[int, str](), list(workers), list[TaskWorker]()
    while (waiting or busy) and not cancel_mark(home, study.id).exists():
        while waiting and free:
            if missing_runs(home, study.tasks[index := waiting.pop(0)]):
                busy.append(free.pop(0))
                busy[-1].begin(study.id, index)
                if waiting and untrained_runs(home, following := study.tasks[waiting[0]]):
                    threading.Thread(target=_fetch, args=(home, following.model), daemon=True).start()
        for worker in [worker for worker in busy if worker.ended(_POLL / len(busy))]:
            busy.remove(worker)
            free.append(worker)
            if reason := worker.outcome():
                failures[worker.index] = reason
                while worker.device_failed and waiting:
                    if missing_runs(home, study.tasks[index := waiting.pop()]):
                        failures[index] = reason
                        write_status(home, study.id, index, TaskStatus("failed", error=reason))
        tick()
    return failures


def _fetch(home: Home, model: Model) -> None:
    """While the model before it trains."""
    with suppress(TreeprobeError):  # its own task will meet the same, and report it
        fetch_model(home, model)


def run_detached(home: Home, study: Study) -> None:
    """Start the study in a process that outlives this one, and return once that is in charge."""
    if is_locked(runner_lock(home, study.id)):
        return
    before, path = read_attempt(home, study.id).asked, home.study(study.id) / "runner.log"
    with writing(path), path.open("wb") as log:
        runner = start_module(
            "probing.jobs", home.root, study.id, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    deadline = time.monotonic() + 60
    while (
        runner.poll() is None and read_attempt(home, study.id).asked == before and time.monotonic() < deadline
    ):
        time.sleep(0.05)
    if runner.returncode:
        last_words = path.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        raise StoreError(f"The study could not be started: {last_words}")
