"""Files of the user's own word vectors: .npz or HDF5, with an array for each sentence under its number."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from probing.errors import ModelError
from probing.settings import user_path
from probing.store.home import Home
from probing.store.inputs.model_files import fingerprint
from probing.store.records import VECTOR_FILE, Location, Model

_SUFFIXES = (".npz", ".hdf5", ".h5")


@dataclass(frozen=True)
class SentenceArray:
    shape: tuple[int, ...]  # layers, words, hidden size
    _load: Callable[[], Any]

    def read(self) -> np.ndarray:
        return np.asarray(self._load(), np.float32).reshape(self.shape)


def is_vector_file(text: str) -> bool:
    return text.lower().endswith(_SUFFIXES) and not user_path(text).is_dir()


def _paths(text: str) -> list[Path]:
    """One file, or several with commas, as for Hewitt and Manning's file a split."""
    parts = text.split(",")
    return [user_path(part).absolute() for part in (parts if all(map(is_vector_file, parts)) else [text])]


def _pin(home: Home, text: str) -> Location:
    paths = _paths(text)
    return Location(
        ",".join(map(str, paths)), "".join(fingerprint(home, [path]) for path in paths), local=True
    )


def check_unchanged(home: Home, location: Location) -> None:
    if _pin(home, location.source) != location:
        raise ModelError(f"{location.source} has changed since this study began. Start a new one.")


def vector_model(home: Home, name: str, text: str) -> Model:
    place = _pin(home, text)
    with opened(place.source) as arrays:
        layers, _, hidden = arrays[0].shape
        for number, array in enumerate(arrays):
            if array.shape[::2] != (layers, hidden):
                raise ModelError(
                    f"{text}: sentence {number} has {array.shape[0]} layers of size {array.shape[2]}, "
                    f"and sentence 0 has {layers} of size {hidden}."
                )
    return Model(name, place, place, VECTOR_FILE, layers - 1, hidden, 0)


@contextmanager
def opened(text: str) -> Iterator[list[SentenceArray]]:
    """The sentences of all its files, in order. No vector is read until it is asked for."""
    try:
        with ExitStack() as files:
            readers = {path: _npz if path.suffix.lower() == ".npz" else _hdf5 for path in _paths(text)}
            yield [each for path, read in readers.items() for each in _in_order(path, read(path, files))]
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"{text} cannot be read as word vectors: {error}.") from error


def _in_order(path: Path, arrays: Mapping[str, SentenceArray]) -> Iterator[SentenceArray]:
    """Other names, such as the `sentence_to_index` of some HDF5 files, are not sentences."""
    numbered = {
        int(key): each for name, each in arrays.items() if (key := name.removeprefix("arr_")).isdecimal()
    }
    for number in range(max(len(numbered), 1)):
        if number not in numbered:
            raise ModelError(f"{path.name} has no array {number}. Name its sentences 0, 1, 2 and so on.")
        shape = numbered[number].shape
        if len(shape) not in (2, 3) or not all(shape):
            raise ModelError(f"{path.name}: array {number} has the shape {shape}, not [layers, words, size].")
        yield SentenceArray((1, *shape)[-3:], numbered[number]._load)


def _npz(path: Path, files: ExitStack) -> dict[str, SentenceArray]:
    archive, found = files.enter_context(zipfile.ZipFile(path)), {}

    def load(member: str) -> np.ndarray:
        with archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    for member in archive.namelist():
        with archive.open(member) as file:
            np.lib.format.read_magic(file)
            shape = np.lib.format.read_array_header_1_0(file)[0]
        found[member.removesuffix(".npy")] = SentenceArray(shape, partial(load, member))
    return found


def _hdf5(path: Path, files: ExitStack) -> dict[str, SentenceArray]:
    try:
        import h5py
    except ImportError as error:
        raise ModelError(f"Reading {path.name} needs the package h5py: pip install h5py.") from error
    tables = files.enter_context(h5py.File(path)).items()
    return {name: SentenceArray(getattr(each, "shape", ()), partial(np.array, each)) for name, each in tables}
