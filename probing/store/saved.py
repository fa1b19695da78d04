"""The folder of a saved parser. Add fields with defaults; anything more raises FORMAT."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from probing.errors import InputError
from probing.methods.layer_names import Layer
from probing.methods.method import Method
from probing.methods.table import method_named
from probing.methods.tasks import PARSING
from probing.store.files import by_key, from_json, to_json
from probing.store.home import Home
from probing.store.inputs.model_files import fingerprint, pin
from probing.store.records import Location, Model

FORMAT = 1
MANIFEST, HEAD, ENCODER, CARD = "treeprobe.json", "head.safetensors", "encoder", "README.md"


@dataclass(frozen=True, kw_only=True)
class SavedParser:
    """All that parsing needs beside the weights. It names no recipe, since recipes may change."""

    format: int = FORMAT
    treeprobe: str  # the version that wrote it
    method: str
    model: Model  # whose weights and tokenizer are in ENCODER, with the hash of its files as their revision
    layer: Layer
    precision: str
    labels: tuple[str, ...]
    roots: int  # how many of the labels, from the first, are those of roots
    head: str  # the hash of HEAD
    centred: bool = False  # the head reads each word less its sentence's mean

    @property
    def spec(self) -> Method:
        return method_named(PARSING.name, self.method)


def is_saved(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_saved(folder: Path) -> SavedParser:
    path = folder / MANIFEST
    if not path.is_file():
        problem = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is no saved parser: {problem}. `treeprobe save` writes one.")
    try:
        record = json.loads(path.read_bytes())
        if not isinstance(record, dict) or not isinstance(record.get("format"), int):
            raise ValueError("it has no format version")
        if record["format"] > FORMAT:
            raise _newer(folder, f"format {record['format']}; this one reads up to {FORMAT}")
        saved = from_json(SavedParser, record)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy or save the parser again.") from error
    # A way of reading that was added since must not be passed over: the trees would be others.
    for written, known in ((record, saved), (record["model"], saved.model)):
        if unknown := sorted(key for key, value in written.items() if value and key not in by_key(known)):
            raise _newer(folder, f"it uses {unknown[0]}, which this one lacks")
    return saved


def _newer(folder: Path, why: str) -> InputError:
    return InputError(f"{folder} was saved by a newer treeprobe ({why}). Upgrade treeprobe.")


def write_saved(folder: Path, saved: SavedParser) -> None:
    (folder / MANIFEST).write_bytes(to_json(saved) + b"\n")


def hashes(home: Home, folder: Path) -> tuple[Location, str]:
    """Of the encoder's files, as the place that the record gives them, and of the head."""
    return replace(pin(home, str(folder / ENCODER)), source=ENCODER), fingerprint(home, [folder / HEAD])


def located_model(home: Home, folder: Path, saved: SavedParser) -> Model:
    """Refuses files that have changed: without its settings, a tokenizer would load and split otherwise."""
    whole = (folder / ENCODER).is_dir() and (folder / HEAD).is_file()
    if not whole or hashes(home, folder) != (saved.model.weights, saved.head):
        raise InputError(
            f"{folder} is incomplete or has changed: {HEAD} or the files in {ENCODER}/ are not those that "
            "were saved. Copy it again; from a git repository, fetch it with `git lfs pull`."
        )
    place = replace(saved.model.weights, source=str((folder / ENCODER).resolve()))
    return replace(saved.model, weights=place, tokenizer=place)
