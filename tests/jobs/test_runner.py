"""Studies in real processes: the queue, Ctrl-C, a killed worker, cancel and resume."""

import json
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading

import psutil
import pytest
from filelock import FileLock

from probing.cli.watching import watching
from probing.errors import ModelError
from probing.jobs import runner
from probing.jobs.progress import cancel, failures_of, resume, study_progress
from probing.jobs.service import Service
from probing.jobs.workers import TaskWorker
from probing.store.caches.machine import Device, Machine, machine_path
from probing.store.files import write_json
from probing.store.runs import load_run
from probing.store.studies import list_studies
from probing.studies.estimates import Cost
from probing.worker.task import do_task
from tests.forking import forked_workers
from tests.training import las, plan, runs_of, train, wait_until, work

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def workers(home):
    lines = ((process, process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
    return [process for process, words in lines if "probing.worker" in words and str(home.root) in words]


def states(home, *studies):
    return [study_progress(home, study).state for study in studies]


def test_two_studies_on_one_home_take_turns_and_share_runs(home, model):
    train(home, model(), seeds=(9,))  # the embeddings, so that the workers start quickly
    first, second, third = (plan(home, model(), seeds=seeds) for seeds in ((1,), (1, 2), (3,)))
    with FileLock(home.root / "queue.lock"):
        for study in (first, second, third):
            runner.run_detached(home, study)
        assert states(home, first, second, third) == ["queued"] * 3
        cancel(home, third)
    most = 0
    while study_progress(home, second).active:
        most = max(most, len(workers(home)))
    assert (states(home, first, second, third), most) == (["done", "done", "cancelled"], 1)
    shared, later = runs_of(home, second)
    assert runs_of(home, first) == [shared]
    assert shared.created < later.created


def test_a_killed_worker_gets_a_plain_reason_and_a_killed_runner_can_be_resumed(home, model):
    train(home, model(), seeds=(9,))
    study = plan(home, model())
    runner.run_detached(home, study)
    wait_until(lambda: workers(home))[0].kill()
    wait_until(lambda: states(home, study) == ["failed"])
    assert "most likely for running out of memory" in failures_of(home, study)[0].error

    wait_until(lambda: not runner.is_locked(runner.runner_lock(home, study.id)))
    resume(home, study)
    wait_until(lambda: workers(home))[0].parent().kill()
    wait_until(lambda: not workers(home))  # a worker never outlives its runner
    assert (states(home, study), "is gone" in study_progress(home, study).reason) == (["interrupted"], True)

    resume(home, study)
    wait_until(lambda: not study_progress(home, study).active)
    assert states(home, study) == ["done"]


def test_ctrl_c_stops_the_worker_and_says_how_to_go_on(home, model):
    # Not `python -m`, which ends by the signal if an interrupt was caught after it had passed through `exec`.
    command = shutil.which("treeprobe", path=sysconfig.get_path("scripts"))
    words = [command, "rank", "demo", "--model", model(), "--seeds", "1", "--json"]
    process = subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )
    wait_until(lambda: workers(home))
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    (study,), _ = list_studies(home)
    assert (process.returncode, "Traceback" in err) == (130, False)
    assert f"treeprobe resume {study.id}" in json.loads(out)["error"]
    wait_until(lambda: not workers(home))
    assert states(home, study) == ["cancelled"]
    assert work(home, study) == [""]
    assert las(runs_of(home, study))[0] > 0


def test_one_worker_takes_the_cheapest_model_first_and_a_crash_costs_only_its_own(home, model, monkeypatch):
    begin, began = TaskWorker.begin, []

    def watched(worker, study_id, index):
        begin(worker, study_id, index)
        began.append((index, worker._process.pid))
        if len(began) == 2:
            worker._process.kill()

    monkeypatch.setattr(TaskWorker, "begin", watched)
    study = plan(home, model(), model(seed=1), model(seed=2))
    monkeypatch.setattr(runner, "estimate", lambda *_: [Cost(training=seconds) for seconds in (3, 2, 1)])
    with forked_workers():
        failures = runner.run_here(home, study)
    indices, pids = zip(*began, strict=True)
    assert (indices, pids[0] == pids[1] != pids[2]) == ((2, 1, 0), True)
    assert (list(failures), "was killed" in failures[1]) == ([1], True)
    assert [task.stage for task in study_progress(home, study).tasks] == ["done", "failed", "done"]
    assert workers(home) == []


def test_a_score_is_told_while_other_models_wait(home, model, capsys):
    study = plan(home, model(), model(seed=1), recipe="robust")
    with FileLock(runner.runner_lock(home, study.id)), watching(home, study) as tick:
        do_task(home, study.id, 0)
        tick()
    score = load_run(home, study.tasks[0].runs[0].id).scores["dev"]["las"]
    assert capsys.readouterr().err.count(f": dev LAS {score:.1f} at layer") == 1


def test_several_gpus_take_one_model_each(home, model, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    write_json(machine_path(home), Machine((Device("cuda", "GPU", 2, {"fp32": 1e4}, 1e-6),)))
    events = []

    class Pretended:
        def __init__(self, _home, gpu):
            self.gpu = gpu

        def begin(self, _study, index):
            self.index = index
            events.append(("start", index, self.gpu))

        def warm_up(self):
            events.append(("warm", self.gpu))

        def stop(self):
            events.append(("stop", self.gpu))

        def ended(self, _wait):
            return self.index != 0 or ("end", 2) in events

        def outcome(self):
            events.append(("end", self.index))

    monkeypatch.setattr(runner, "TaskWorker", Pretended)
    runner.run_here(home, plan(home, model(), model(seed=1), model(seed=2)))
    assert events == [
        ("warm", "4"),
        ("start", 0, "4"),
        ("start", 1, "6"),
        ("end", 1),
        ("start", 2, "6"),
        ("end", 2),
        ("end", 0),
        ("stop", "6"),
        ("stop", "4"),
    ]


def test_the_warm_worker_reports_its_death_and_starts_again(home, model):
    (run,) = [run for run in train(home, model(), controls=("neighbour",)) if run.model.control]
    with Service(home) as service:
        threading.Thread(target=lambda: wait_until(lambda: workers(home))[0].kill()).start()
        with pytest.raises(ModelError, match="was killed"):
            service.predict(run.id, [["a", "b"]])
        assert service.predict(run.id, [["a", "b"]])[0][0] == [2, 0]
    assert workers(home) == []
