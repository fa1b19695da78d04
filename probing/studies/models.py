"""From what the user types for a model to its pinned files and its shape, without loading it."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from probing.errors import InputError, ModelError
from probing.methods.downstream import BASELINES
from probing.settings import UNCASED, user_path
from probing.store.home import Home
from probing.store.hub import without_address
from probing.store.model_files import NoTokenizerError, find_file, pin, tokenizer_folder
from probing.store.records import Failure, Location, Model
from probing.store.word_vectors import pin_vectors

_BLOCKS = ("encoder_layers", "num_encoder_layers", "num_hidden_layers", "num_layers", "n_layers", "n_layer")
_WIDTH = ("hidden_size", "d_model", "dim", "n_embd", "emb_dim")
_INNER = ("intermediate_size", "encoder_ffn_dim", "d_ff", "hidden_dim", "n_inner", "ffn_dim")
_SHORTENING = {"funnel": "Funnel", "canine": "CANINE"}

_NOWHERE = Location("", "")
NEIGHBOUR = Model("neighbour baseline", _NOWHERE, _NOWHERE, "", 0, 0, 0, control="neighbour")


@dataclass(frozen=True)
class Spec:
    name: str
    source: str  # ID, ID@revision or a folder


def parse_specs(texts: Sequence[str]) -> dict[str, Spec]:
    """A folder goes by its own name, with as many of its parents as tell it from the others."""
    specs, folders = {}, {}
    for text in texts:
        typed = without_address(text).strip()
        name, equals, source = typed.partition("=")
        named = equals and name and source and not user_path(text).exists()
        specs[text] = Spec(name, source) if named else Spec(typed, typed)
        source, suffix = _without_suffix(typed)
        if not named and source and (folder := user_path(source)).is_dir():
            folders[text] = Path(os.path.normpath(folder.absolute()) + suffix).parts
    for text, parts in folders.items():
        others = [other for other in folders.values() if other != parts]
        taken = {spec.name for other, spec in specs.items() if other not in folders}
        depth = 1
        while depth < len(parts) and (
            any(other[-depth:] == parts[-depth:] for other in others) or "/".join(parts[-depth:]) in taken
        ):
            depth += 1
        specs[text] = replace(specs[text], name=Path(*parts[-depth:]).as_posix())
    return specs


def _without_suffix(source: str) -> tuple[str, str]:
    """The model, and the +uncased after it, unless that is part of a folder's name."""
    uncased = source.endswith(UNCASED) and not user_path(source).exists()
    return (source.removesuffix(UNCASED), UNCASED) if uncased else (source, "")


def resolve_models(
    home: Home, texts: Sequence[str], tokenizer: str | None = None
) -> tuple[dict[str, Model], list[Failure]]:
    """The models by what was typed for them, and a sentence for each that cannot be used."""
    specs = parse_specs(texts)
    names = Counter(spec.name for spec in set(specs.values()))
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"Two models are called {repeated[0]}. Tell them apart by writing NAME=MODEL.")
    models, failed = {}, []
    for text, spec in specs.items():
        try:
            models[text] = _resolve(home, spec, tokenizer)
        except ModelError as error:
            failed.append(Failure(spec.name, str(error)))
    return models, failed


def _resolve(home: Home, spec: Spec, tokenizer: str | None = None) -> Model:
    """`tokenizer` serves a model that has none of its own."""
    if not spec.source:
        raise ModelError("A model's name cannot be empty.")
    source, suffix = _without_suffix(spec.source)
    weights, uncased = pin(home, source), bool(suffix)
    config = _config(weights, spec.name)
    family = str(config.get("model_type", ""))
    if family in _SHORTENING:
        raise ModelError(
            f"{spec.name} is a {_SHORTENING[family]} model, whose inner layers have no vector a piece."
        )
    blocks, width = _number(config, _BLOCKS), _number(config, _WIDTH)
    if not blocks or not width:
        raise ModelError(
            f"The config.json of {spec.name} gives no number of layers and width: is it a text encoder?"
        )
    pieces = weights
    try:
        tokenizer_folder(home, weights)
    except NoTokenizerError:
        if not tokenizer:
            raise
        pieces = pin(home, without_address(tokenizer))
        tokenizer_folder(home, pieces)
    inner = _number(config, _INNER) or 4 * width
    return Model(spec.name, weights, pieces, family, blocks, width, inner, "", uncased, _one_way(config))


def _one_way(config: dict[str, Any]) -> bool:
    saved_as, family = str(config.get("architectures")), str(config.get("model_type"))
    return config.get("is_decoder") is True or "ForCausalLM" in saved_as or "gpt" in family


def baseline_model(home: Home, task: str, vectors: str | None) -> Model:
    """It has no blocks, and its weights are its word vectors, if it is given any."""
    name = f"{BASELINES[task]} ({user_path(vectors).name if vectors else 'own vectors'})"
    return Model(name, pin_vectors(home, vectors) if vectors else _NOWHERE, _NOWHERE, "", 0, 0, 0)


def random_twin(model: Model) -> Model:
    return replace(model, name=f"{model.name} (random weights)", control="random")


def pinned_text(model: Model) -> str:
    """What to type to get this very model under this name."""
    pinned = model.weights.pinned + UNCASED * model.uncased
    return pinned if model.name == pinned else f"{model.name}={pinned}"


def _config(weights: Location, name: str) -> dict[str, Any]:
    path = find_file(weights, "config.json")
    if path is None:
        raise ModelError(f"{weights.source} has no config.json, so it is no Hugging Face model.")
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"The config.json of {name} is damaged ({error}).") from error


def _number(config: dict[str, Any], keys: tuple[str, ...]) -> int | None:
    return next((config[key] for key in keys if isinstance(config.get(key), int)), None)
