"""What a study is doing, wherever it runs, and how to stop it or take it up again."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from probing.analysis.wording import counted, listed
from probing.errors import InputError
from probing.jobs import slurm
from probing.jobs.marks import Attempt, cancel_mark, read_attempt, studies_ahead
from probing.jobs.runner import run_detached
from probing.store.deleting import delete_study
from probing.store.files import is_locked, write_bytes
from probing.store.home import Home
from probing.store.inputs.uploads import forget_uploads
from probing.store.names import names_of
from probing.store.records import Failure, Study, Task
from probing.store.runs import has_run, missing_runs
from probing.store.status import TaskStatus, read_status
from probing.store.studies import readable_study, runner_lock
from probing.studies.estimates import Cost, duration_text

State = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
_UNKNOWN = Cost(0.05, 0.55, 0.4)  # shares of a task, where there is no estimate


@dataclass(frozen=True)
class TaskProgress:
    task: Task
    name: str
    stage: str  # a status's stage, or "stopped" where its worker is gone
    fraction: float  # of the whole task
    finished_runs: int
    error: str = ""

    @property
    def summary(self) -> str:
        return f"{self.stage}, {self.finished_runs} of {counted(len(self.task.runs), 'run')}"


@dataclass(frozen=True)
class Progress:
    state: State
    tasks: tuple[TaskProgress, ...]
    seconds_left: float | None
    reason: str = ""  # why it was interrupted, or what it waits for
    refused: tuple[str, ...] = ()  # models

    @property
    def runs(self) -> int:
        return sum(len(each.task.runs) for each in self.tasks)

    @property
    def fraction(self) -> float:
        """Of the runs, so never less than the share that has finished."""
        return (
            sum(each.fraction * len(each.task.runs) for each in self.tasks) / self.runs if self.runs else 1.0
        )

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def finished_runs(self) -> int:
        return sum(task.finished_runs for task in self.tasks)

    @property
    def summary(self) -> str:
        runs = f"{self.finished_runs} of {counted(self.runs, 'run')} finished"
        if self.state == "running":
            left = f", about {duration_text(self.seconds_left)} left" if self.seconds_left is not None else ""
            return f"Running: {self.fraction:.0%} done, {runs}{left}."
        lead = {"queued": "Waiting for its turn", "failed": "Ended with failures"}.get(
            self.state, self.state.title()
        )
        if self.state == "done" and self.refused:
            lead = f"Done without {listed(self.refused, 3)}, refused before training"
        return f"{lead}: {runs}. {self.reason}".strip()


def study_progress(home: Home, study: Study, *, checking: bool = False) -> Progress:
    """With `checking`, every run is read whole, and a damaged one does not count as finished."""
    # Liveness is read first: a runner that ends in between has left its runs by then.
    local = is_locked(runner_lock(home, study.id))
    attempt, indices = read_attempt(home, study.id), range(len(study.tasks))
    alive = set(indices) if local else slurm.living_tasks(attempt)
    cancelled = cancel_mark(home, study.id).exists()
    costs = attempt.costs if len(attempt.costs) == len(study.tasks) else [_UNKNOWN] * len(study.tasks)
    tasks, left, short = [], [], names_of(study)
    for index, task, cost in zip(indices, study.tasks, costs, strict=True):
        finished = sum(has_run(home, run.id) for run in task.runs)
        status = read_status(home, study.id, index)
        name = f"{short(task.label)} on {short(task.dataset.name)}"
        # A worker that goes on though all runs are there is training damaged ones again.
        if checking or (index in alive and finished == len(task.runs) and status.stage != "done"):
            finished = len(task.runs) - len(missing_runs(home, task))
        if status.stage == "failed" and not (attempt.slurm and index in alive) and finished < len(task.runs):
            tasks.append(TaskProgress(task, name, "failed", 1.0, finished, status.error))
        elif finished == len(task.runs):
            tasks.append(TaskProgress(task, name, "done", 1.0, finished))
        elif index not in alive:
            tasks.append(TaskProgress(task, name, "stopped", finished / len(task.runs), finished))
        else:
            planned, paced = _seconds_left(status, cost)
            fraction = max(1 - planned / cost.seconds if cost.seconds else 0, finished / len(task.runs))
            tasks.append(TaskProgress(task, name, status.stage, fraction, finished))
            left.append(paced)
    stages = {task.stage for task in tasks}
    state: State
    if left:
        state = (
            "running"
            if stages & {"loading", "embedding", "training"} or _has_begun(tasks, costs)
            else "queued"
        )
    elif "stopped" in stages:
        state = "cancelled" if cancelled else "interrupted"
    else:
        state = "failed" if "failed" in stages or not tasks else "done"
    ended = state == "interrupted" and all(read_status(home, study.id, i).stage == "done" for i in indices)
    seconds = max(sum(left) / attempt.side_by_side, *left) if left and attempt.costs else None
    reason = _reason(attempt, tasks, ended) if state == "interrupted" else ""
    reason = _awaited(home, study, attempt) if state == "queued" else reason
    refused = dict.fromkeys(short(failure.model) for failure in study.failed)
    return Progress(state, tuple(tasks), seconds, reason, tuple(refused))


def _awaited(home: Home, study: Study, attempt: Attempt) -> str:
    if attempt.slurm:
        return "Slurm has not started its jobs yet."
    ahead = (readable_study(home, other) for other in studies_ahead(home, study.id, attempt.asked))
    names = [f"“{other.name}”" for other in ahead if other]
    return f"It starts after {listed(names, 2)}." if names else "It is next."


def _has_begun(tasks: list[TaskProgress], costs: Sequence[Cost]) -> bool:
    return any(t.stage in ("done", "failed") and cost.seconds for t, cost in zip(tasks, costs, strict=True))


def _seconds_left(status: TaskStatus, cost: Cost) -> tuple[float, float]:
    """As estimated, and as the pace so far says."""
    if status.stage not in ("embedding", "training"):
        return cost.seconds, cost.seconds
    current, later = (cost.embedding, cost.training) if status.stage == "embedding" else (cost.training, 0.0)
    planned = current * (1 - status.fraction)
    return planned + later, (
        planned if status.stage_seconds_left is None else status.stage_seconds_left
    ) + later


def _reason(attempt: Attempt, tasks: list[TaskProgress], ended: bool) -> str:
    if attempt.slurm and not ended:
        states = slurm.job_states(attempt)
        stopped = [job for job, task in zip(attempt.jobs, tasks, strict=False) if task.stage == "stopped"]
        ends = sorted({states[job].lower().replace("_", " ") for job in stopped if job in states})
        return "A Slurm job ended early" + (f" ({', '.join(ends)})." if ends else ".")
    if not attempt.asked or ended:
        return "Some of its runs are damaged, or not in this home."
    return attempt.error or "The process that ran it is gone: it was killed, or the machine went down."


def failures_of(home: Home, study: Study, reasons: dict[int, str] | None = None) -> list[Failure]:
    """The models that lack results and are not on their way. `reasons` overrides the stored ones."""
    return failures_in(study_progress(home, study, checking=True), study, reasons, stopped=True)


def failures_in(
    progress: Progress, study: Study, reasons: dict[int, str] | None = None, *, stopped: bool = False
) -> list[Failure]:
    failed = list(study.failed)
    for index, each in enumerate(progress.tasks):
        halted = (
            (progress.reason or "The study was cancelled.") if stopped and each.stage == "stopped" else ""
        )
        if error := (reasons or {}).get(index) or each.error or halted:
            failed.append(Failure(each.task.model.name, error, each.task.dataset.name))
    return failed


def delete(home: Home, study_id: str) -> list[str]:
    """Says which other studies cannot be read, and so keep its data in the home."""
    if slurm.living_tasks(read_attempt(home, study_id)):
        raise InputError(f"Study {study_id} is still running. Cancel it first.")
    forget_uploads()
    return delete_study(home, study_id)


def cancel(home: Home, study: Study) -> None:
    """Finished runs, embeddings and a parser's last epoch stay."""
    write_bytes(cancel_mark(home, study.id), b"", durable=False)
    slurm.cancel_jobs(read_attempt(home, study.id))
    deadline = time.monotonic() + 10
    while study_progress(home, study).active and time.monotonic() < deadline:
        time.sleep(0.1)


def resume(home: Home, study: Study) -> None:
    """In the background, where it last ran."""
    if wanted := read_attempt(home, study.id).slurm:
        slurm.submit(home, study, wanted)
    else:
        run_detached(home, study)
