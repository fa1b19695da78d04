"""The small files by which processes tell each other what a study is doing."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from probing.store.files import is_locked, read_or_none, write_json
from probing.store.home import Home
from probing.store.records import Study
from probing.store.runs import missing_runs
from probing.store.status import TaskStatus, write_status
from probing.store.studies import runner_lock
from probing.studies.estimates import Cost


@dataclass(frozen=True)
class Slurm:
    """What each task asks of a cluster."""

    partition: str | None = None
    gpus: int = 0
    minutes: int = 120
    memory_gb: float = 16
    cpus: int = 2
    account: str | None = None
    qos: str | None = None
    gpu_type: str | None = None
    sbatch: tuple[str, ...] = ()  # further options, each NAME or NAME=VALUE


@dataclass(frozen=True)
class Attempt:
    """The latest start of a study."""

    asked: str  # when; the queue goes by this
    costs: tuple[Cost, ...] = ()
    side_by_side: int = 1
    slurm: Slurm | None = None
    jobs: tuple[str, ...] = ()  # for each task its Slurm job, or nothing
    error: str = ""  # why the runner itself gave up


def cancel_mark(home: Home, study_id: str) -> Path:
    return home.study(study_id) / "cancelled"


def read_attempt(home: Home, study_id: str) -> Attempt:
    return read_or_none(home.study(study_id) / "attempt.json", Attempt) or Attempt("")


def write_attempt(home: Home, study_id: str, attempt: Attempt) -> None:
    write_json(home.study(study_id) / "attempt.json", attempt, durable=False)


def reset(home: Home, study: Study, keep: Collection[int] = ()) -> list[int]:
    """Forget how the last attempt ended, and return the tasks that lack runs, but for those to `keep`."""
    cancel_mark(home, study.id).unlink(missing_ok=True)
    lacking = [
        index for index, task in enumerate(study.tasks) if index not in keep and missing_runs(home, task)
    ]
    for index in lacking:
        write_status(home, study.id, index, TaskStatus())
    return lacking


def studies_ahead(home: Home, study_id: str, asked: str) -> list[str]:
    """Those that were asked for earlier and still have a runner, in the order of their turns."""
    others = (other for other in home.ids("studies") if other != study_id)
    turns = [(read_attempt(home, each).asked, each) for each in others if is_locked(runner_lock(home, each))]
    return [other for when, other in sorted(turns) if (when, other) < (asked, study_id)]
