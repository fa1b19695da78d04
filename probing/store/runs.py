"""Runs on disk: a JSON record, predictions and weights, written whole or not at all."""

import functools
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from probing.corpus.scoring import COUNTS
from probing.errors import InputError, StoreError
from probing.store.files import from_json, scratch_name, to_json, write_folder, writing
from probing.store.home import Home, check_format
from probing.store.records import Part, PlannedRun, Run, Task, Training

Arrays = dict[str, np.ndarray]
RUN_FILES = ("run.json", "predictions.npz", "weights.npz")


class DamagedRunError(StoreError):
    """A run's files cannot be read. Asking for its study again trains it anew."""


def pack_arrays(arrays: Arrays, *, compress: bool = False) -> bytes:
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(file: Path | io.BytesIO) -> Arrays:
    with np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def array_shape(training: Training, part: Part, name: str) -> tuple[int, ...]:
    """Of a split's `heads`, `labels` or `counts`."""
    if name == "counts":
        return (part.sentences, len(COUNTS) if training.task == "parsing" else 2)
    return (part.sentences if training.task == "nli" else part.words,)


def save_run(home: Home, run: Run, predictions: Arrays, weights: Arrays) -> None:
    """`predictions` holds `heads`, `labels` and `counts` for each split, named like `dev.heads`."""
    contents = (to_json(run), pack_arrays(predictions, compress=True), pack_arrays(weights))
    put_run(home, run.id, dict(zip(RUN_FILES, contents, strict=True)))


def put_run(home: Home, run_id: str, files: dict[str, bytes]) -> None:
    """A whole run is never replaced; a damaged one is set aside, not deleted."""
    folder = home.run(run_id)
    if folder.exists() and not is_whole(home, run_id):
        with writing(folder):
            (home.root / "damaged").mkdir(exist_ok=True)
            folder.rename(home.root / "damaged" / scratch_name(folder).name.lstrip("."))
    write_folder(folder, files)


@contextmanager
def reading_run(run_id: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise DamagedRunError(
            f"Run {run_id} is damaged. Resume its study (treeprobe resume STUDY) to train it again."
        ) from error


def parse_run(data: bytes, run_id: str) -> Run:
    record = json.loads(data)
    check_format(record, f"Run {run_id}")
    run = from_json(Run, record)
    if run.id != run_id:
        raise ValueError("it holds another run")
    return run


# Pages ask for hundreds of runs at each redraw; the stamp makes a changed file be read again.
@functools.lru_cache(maxsize=20_000)
def _record(path: Path, _stamp: int) -> Run:
    return parse_run(path.read_bytes(), path.parent.name)


def load_run(home: Home, run_id: str) -> Run:
    path = home.run(run_id) / "run.json"
    with reading_run(run_id):
        return _record(path, path.stat().st_mtime_ns)


def load_weights(home: Home, run_id: str) -> Arrays:
    with reading_run(run_id):
        return unpack_arrays(home.run(run_id) / "weights.npz")


@functools.lru_cache(maxsize=20_000)
def _sound_archive(path: Path, _stamp: int) -> None:
    with zipfile.ZipFile(path) as archive:
        if archive.testzip() is not None:
            raise ValueError(f"{path.name} fails its checksum")


def glance_at_run(home: Home, run_id: str) -> Run:
    """Also refuses predictions that are cut or gone. Unlike `is_whole`, it is quick enough for a page."""
    run = load_run(home, run_id)
    with reading_run(run_id), (home.run(run_id) / RUN_FILES[1]).open("rb", buffering=0) as file:
        file.seek(-22, io.SEEK_END)
        if file.read(4) != b"PK\5\6":  # the record that ends a zip file
            raise ValueError("its predictions are cut")
    return run


def is_whole(home: Home, run_id: str) -> bool:
    try:
        load_run(home, run_id)
        with reading_run(run_id):
            for name in RUN_FILES[1:]:
                path = home.run(run_id) / name
                _sound_archive(path, path.stat().st_mtime_ns)
    except DamagedRunError:
        return False
    return True


def missing_runs(home: Home, task: Task) -> list[PlannedRun]:
    return [run for run in task.runs if not is_whole(home, run.id)]


def find_run(home: Home, prefix: str) -> Run:
    found = home.ids("runs", prefix) if prefix else []
    if len(found) != 1:
        problem = f"{len(found)} runs start with" if found else "There is no run"
        raise InputError(f"{problem} {prefix!r} in {home.root}. `treeprobe show STUDY --runs` lists run ids.")
    return load_run(home, found[0])
