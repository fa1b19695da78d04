"""Fits on disk: a record, the weights, and an evaluation for each set of sentences that was scored.

Evaluations lie in their fit's folder, so that none outlives the weights that it came from.
"""

import functools
import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from probing.store.files import new_folder, scratch_name, sealed, stamp, unsealed, write_bytes, writing
from probing.store.home import Home
from probing.store.records import Fit

Arrays = dict[str, np.ndarray]
RECORD, WEIGHTS = "fit.json", "weights.npz"
UNREADABLE = (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Evaluation:
    labels: np.ndarray  # places in the fit's labels: one a word, or one a pair
    counts: np.ndarray  # [sentences, the method's columns], from which every score comes
    heads: np.ndarray | None = None  # [words], where the task has trees
    sums: np.ndarray | None = None  # [sentences, `GEOMETRY`], where the method has such metrics

    @property
    def arrays(self) -> Arrays:
        return {name: array for name, array in vars(self).items() if array is not None}


def pack_arrays(arrays: Arrays, *, compress: bool = False) -> bytes:
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(file: Path | io.BytesIO) -> Arrays:
    with np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def save_fit(
    home: Home, fit_id: str, fit: Fit, weights: bytes | Path, evaluations: Mapping[str, Evaluation]
) -> None:
    """All at once, with evaluations by their sentences' `trees`. Another fit in its place is set aside."""
    if home.fit(fit_id).exists():
        if has_fit(home, fit_id) and load_fit(home, fit_id) == fit:
            for trees, evaluation in evaluations.items():
                save_evaluation(home, fit_id, trees, evaluation)
            return
        set_aside(home, home.fit(fit_id))
    with new_folder(home.fit(fit_id)) as folder:
        write_bytes(folder / RECORD, sealed(fit))
        for trees, evaluation in evaluations.items():
            write_bytes(folder / f"{trees}.npz", pack_arrays(evaluation.arrays, compress=True))
        if isinstance(weights, bytes):
            write_bytes(folder / WEIGHTS, weights)
        else:
            _link_or_copy(weights, folder / WEIGHTS)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # this file system has no hard links
        shutil.copyfile(source, target)
        with target.open("rb+") as file:
            os.fsync(file.fileno())


def set_aside(home: Home, damaged: Path) -> None:
    with writing(damaged):
        (home.root / "damaged").mkdir(exist_ok=True)
        damaged.rename(home.root / "damaged" / scratch_name(damaged).name.lstrip("."))


def save_evaluation(home: Home, fit_id: str, trees: str, evaluation: Evaluation) -> None:
    write_bytes(home.evaluation(fit_id, trees), pack_arrays(evaluation.arrays, compress=True))


def load_fit(home: Home, fit_id: str) -> Fit:
    return unsealed(Fit, (home.fit(fit_id) / RECORD).read_bytes())


def has_fit(home: Home, fit_id: str) -> bool:
    try:
        load_fit(home, fit_id)
    except UNREADABLE:
        return False
    return is_sound(home.fit(fit_id) / WEIGHTS)


def is_sound(arrays: Path) -> bool:
    """Whether this file of arrays is there, and passes its checksums."""
    try:
        return _passes(arrays, stamp(arrays))
    except UNREADABLE:
        return False


@functools.lru_cache(maxsize=40_000)
def _passes(path: Path, _stamp: object) -> bool:
    with zipfile.ZipFile(path) as archive:
        return archive.testzip() is None


def read_arrays(path: Path, *names: str) -> Arrays:
    """Those of them that the file has."""
    return _arrays(path, names, stamp(path))


# A ranking reads the counts of every run, and unpacking their trees too would triple the time.
@functools.lru_cache(maxsize=4096)
def _arrays(path: Path, names: tuple[str, ...], _stamp: object) -> Arrays:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        found = {name: arrays[name] for name in names if name in arrays.files}
    for array in found.values():
        array.flags.writeable = False
    return found
