"""Writes a run's encoder, tokenizer, head and record, and proves that they parse as the run does."""

import json
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import save_file

from probing.encoders.loading import load_splitter
from probing.encoders.loading.networks import pretrained
from probing.errors import InputError, ModelError, StoreError
from probing.store.fits import Arrays
from probing.store.home import Home
from probing.store.inputs.hub import cause_of
from probing.store.inputs.treebanks import load_sentences, spelt_labels
from probing.store.records import Run
from probing.store.runs import load_weights
from probing.store.saved import ENCODER, HEAD, SavedParser, hashes, write_saved
from probing.store.studies import located_run
from probing.version import VERSION
from probing.worker.predicting import predict
from probing.worker.saved.parsing import FolderParser

_TRIED = 16  # sentences
_AGREEMENT = 0.9  # of arcs. Rounding may turn a tie, and a wrong weight or subword turns far more.


def write_parser(home: Home, run_id: str, folder: Path, name: str) -> None:
    """`name` is what the record calls the encoder."""
    run = located_run(home, run_id)
    # Each is two of dev's, joined: a probe that was cross-validated parses its own sentences by other folds.
    dev = [sentence.forms for sentence in load_sentences(home, run.dataset.dev)[:_TRIED]]
    tried = [(*first[:20], *second[:20]) for first, second in zip(dev, reversed(dev), strict=True)]
    expected = list(predict(home, run_id, tried, "auto"))
    weights = load_weights(home, run)
    if run.method.stacked:  # the first fold's, which parses all new sentences
        head = {key: array[:1] for key, array in weights.items()}
    else:
        head = _under("head.", weights)
    try:
        _write_encoder(home, run, _under("encoder.", weights), folder / ENCODER)
        save_file({key: np.ascontiguousarray(array) for key, array in head.items()}, folder / HEAD)
    except (OSError, SafetensorError) as error:
        raise StoreError(f"Cannot write the parser ({cause_of(error)}). Check the free space.") from error
    place, head_hash = hashes(home, folder)
    saved = SavedParser(
        treeprobe=VERSION,
        method=run.method.name,
        model=replace(run.model, name=name, weights=place, tokenizer=place, base=None),
        layer=run.layer,
        precision=run.training.precision,
        labels=tuple(spelt_labels(home, run.dataset.train, run.labels)),
        roots=run.dataset.train.roots,
        head=head_hash,
        centred="centred" in head,
    )
    write_saved(folder, saved)
    found = FolderParser(home, folder, "auto").parse(tried)
    if (share := float((_arcs(found) == _arcs(expected)).all(1).mean())) < _AGREEMENT:
        raise ModelError(
            f"{run.model.name} (architecture {run.model.family}) cannot be saved: its copy gives only "
            f"{share:.0%} of the run's arcs. `treeprobe predict {run.id}` still parses with it."
        )


def _arcs(trees: list[tuple[list, ...]]) -> np.ndarray:
    return np.array([arc for tree in trees for arc in zip(*tree, strict=True)])


def _under(prefix: str, weights: Arrays) -> Arrays:
    return {key.removeprefix(prefix): array for key, array in weights.items() if key.startswith(prefix)}


def _write_encoder(home: Home, run: Run, tuned: Arrays, folder: Path) -> None:
    """As a plain Hugging Face model, with any adapter merged into it."""
    whole, tokenizer = pretrained("AutoModel", home, run.model)[0], load_splitter(home, run.model).tokenizer
    if not all(type(each).__module__.startswith("transformers.") for each in (whole, tokenizer)):
        raise InputError(f"{run.model.name} runs code of its own, which a saved parser never holds.")
    network = whole.base_model if run.model.base else whole
    if tuned:
        # The names are those within the text encoder, which may be a part of the network.
        parts = (dict(module.named_parameters()) for module in network.float().modules())
        parameters = next(part for part in parts if tuned.keys() <= part.keys())
        for key, array in tuned.items():
            parameters[key].data = torch.from_numpy(array)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    for path in folder.glob("*config.json"):
        settings = _without_paths(json.loads(path.read_bytes()))
        path.write_bytes(json.dumps(settings, indent=2).encode() + b"\n")


def _without_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Trainers leave the folders that they used in a model's settings."""

    def is_path(key: str, value: object) -> bool:
        if not isinstance(value, str) or key.endswith("_token") or key == "content":
            return False
        absolute = PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute()
        return absolute or key.endswith(("_path", "_file", "_dir"))

    return {
        key: _without_paths(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not is_path(key, value)
    }
