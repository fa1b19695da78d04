"""How far each task has come: small files that a worker writes and anyone may read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from probing.store.files import read_or_none, write_json
from probing.store.home import Home

Stage = Literal["waiting", "loading", "embedding", "training", "done", "failed"]


@dataclass(frozen=True)
class TaskStatus:
    stage: Stage = "waiting"
    fraction: float = 0.0  # of this stage
    stage_seconds_left: float | None = None  # by the pace so far, once there is one
    error: str = ""


def _path(home: Home, study_id: str, index: int) -> Path:
    return home.study(study_id) / f"task-{index}.json"


def log_path(home: Home, study_id: str, index: int) -> Path:
    return _path(home, study_id, index).with_suffix(".log")


def read_status(home: Home, study_id: str, index: int) -> TaskStatus:
    return read_or_none(_path(home, study_id, index), TaskStatus) or TaskStatus()


def write_status(home: Home, study_id: str, index: int, status: TaskStatus) -> None:
    write_json(_path(home, study_id, index), status, durable=False)
