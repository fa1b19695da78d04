"""Saves a run as a folder that stands alone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from probing.errors import InputError
from probing.jobs.keeping.card import model_card, public_name
from probing.jobs.keeping.picking import pick, task_of
from probing.jobs.service import Service
from probing.methods.metrics import LAS
from probing.store.files import scratch_name, writing
from probing.store.home import Home
from probing.store.records import Run
from probing.store.runs import check_weights
from probing.store.saved import CARD


@dataclass(frozen=True)
class Written:
    files: list[Path]
    model: str
    run: str | None
    notes: list[str]


def save_parser(
    home: Home, named: str, out: Path, *, model: str | None = None, treebank: str | None = None
) -> Written:
    """`named` is a run, or a study whose best run is taken."""
    picked = pick(home, named, model, treebank)
    run, task = picked.run, task_of(home, picked.run)
    _check_can_be_saved(home, run)
    with filling(out) as folder, Service(home) as service:
        service.save(run.id, folder, public_name(run.model))
        (folder / CARD).write_bytes(model_card(home, run, task).encode())
        files = [out / path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    notes = [picked.note] if picked.note else []
    if run.method.stacked:
        notes.append("This is a probe. A parser on the same encoder (treeprobe parser) gives better trees.")
    return Written(files, run.model.name, run.id, notes)


def _check_can_be_saved(home: Home, run: Run) -> None:
    if not run.method.task.trees or LAS not in run.method.metrics:
        raise InputError(f"Run {run.id} ({run.method.label}) predicts no labelled trees, so it is no parser.")
    if run.model.control:
        raise InputError(f"Run {run.id} is a control ({run.model.name}), and is not saved as a parser.")
    if run.model.from_file:
        raise InputError(f"{run.model.name} is a file of vectors, so it cannot parse new text.")
    check_weights(home, run)


@contextmanager
def filling(out: Path) -> Iterator[Path]:
    """Gives a folder whose files appear in `out` once they are all written. Nothing is overwritten."""
    with writing(out):
        if out.exists() and (not out.is_dir() or any(not p.name.startswith(".") for p in out.iterdir())):
            raise InputError(f"{out} is already there, and is no empty folder. Name another, or remove it.")
        # An empty one may be the working folder, a mount or a clone from the Hub, and so stays.
        there = out.is_dir()
        scratch = scratch_name(out / "parser" if there else out).absolute()
        scratch.mkdir(parents=True)
        try:
            yield scratch
            for path in scratch.rglob("*"):
                if path.is_file():  # safetensors writes files that only their owner can read
                    path.chmod(scratch.stat().st_mode & 0o666)
            if there:
                for path in list(scratch.iterdir()):
                    path.rename(out / path.name)
            else:
                scratch.rename(out)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
