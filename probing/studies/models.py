"""From what the user types for a model to its pinned files and its shape, without loading it."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from probing.errors import InputError, ModelError
from probing.methods.table import CONTROLS, method_named
from probing.options import split_name
from probing.settings import LANGUAGE, UNCASED, user_path, without_suffixes
from probing.store.home import Home
from probing.store.inputs.hub import without_address
from probing.store.inputs.model_files import (
    NoTokenizerError,
    adapter_config,
    adapter_folder,
    could_be_path,
    find_file,
    pin,
    tokenizer_folder,
    weight_files,
)
from probing.store.inputs.vector_files import is_vector_file, vector_model
from probing.store.inputs.word_vectors import pin_vectors
from probing.store.records import ONCE_MISREAD, Failure, Location, Model
from probing.studies.model_config import is_causal, shape_of

_REFUSED = {
    "funnel": "a Funnel model, whose inner layers have no vector for each subword",
    "canine": "a CANINE model, whose inner layers have no vector for each subword",
    "mra": "an MRA model, whose attention gives zeros unless kernel code is fetched and run",
}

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
        name, source = split_name(typed)
        specs[text] = Spec(name or typed, source)
        source, suffix = _without_suffix(typed)
        if not name and source and (folder := user_path(source)).is_dir():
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
    """The model, and the +lang-… and +uncased after it, unless they are part of a folder's name."""
    bare = source if user_path(source).exists() else without_suffixes(source)
    return bare, source[len(bare) :]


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
    if is_vector_file(spec.source):
        return vector_model(home, spec.name, spec.source)
    source, suffix = _without_suffix(spec.source)
    weights = pin(home, source)
    base = _base_of(home, weights, spec.name)
    config = _config(base or weights, spec.name)
    family = str(config.get("model_type", ""))
    if family in _REFUSED:
        raise ModelError(f"{spec.name} is {_REFUSED[family]}.")
    shape = shape_of(config)
    if shape is None:
        raise ModelError(
            f"The config.json of {spec.name} gives no number of layers and hidden size: is it a text encoder?"
        )
    language = suffix.removesuffix(UNCASED).removeprefix(LANGUAGE)
    _check_language(config, language, spec.name, source)
    subwords = _tokenizer(home, [weights, base] if base else [weights], tokenizer)
    if (base or weights).local:  # the Hub's files are not downloaded until they are needed
        weight_files(home, base or weights)
    if base:
        adapter_folder(home, weights)
    return Model(
        spec.name,
        weights,
        subwords,
        family,
        *shape,
        uncased=suffix.endswith(UNCASED),
        causal=is_causal(config),
        language=language,
        base=base,
        reading=2 if family in ONCE_MISREAD else 1,
    )


def _base_of(home: Home, weights: Location, name: str) -> Location | None:
    """The model that these weights are an adapter for, if they are one."""
    path = adapter_config(weights)
    if path is None:
        return None
    config = _read(path, name)
    if config.get("peft_type") != "LORA":
        raise ModelError(
            f"{name} is an adapter of the kind {config.get('peft_type')}. Only LoRA is supported."
        )
    source, revision = str(config.get("base_model_name_or_path") or ""), config.get("revision")
    if not source or (could_be_path(source) and not weights.local):
        raise ModelError(
            f"{name} names no usable base model: set base_model_name_or_path in its {path.name}."
        )
    try:
        return pin(home, f"{source}@{revision}" if revision and not could_be_path(source) else source)
    except ModelError as error:
        raise ModelError(
            f"The base model that {name} names in its {path.name} is lacking. {error}"
        ) from error


def _tokenizer(home: Home, own: list[Location], named: str | None) -> Location:
    for location in own:
        try:
            tokenizer_folder(home, location)
            return location
        except NoTokenizerError:
            if location == own[-1] and not named:
                raise
    return _tokenizer(home, [pin(home, without_address(named or ""))], None)


def _check_language(config: dict[str, Any], language: str, name: str, source: str) -> None:
    known = list(map(str, config.get("languages") or ())) if config.get("model_type") == "xmod" else []
    if language and not known:
        raise ModelError(f"{name} has no language adapters: leave out {LANGUAGE}{language}.")
    if known and (language or config.get("default_language")) not in known:
        raise ModelError(
            f"{name} needs a language, as in {source}{LANGUAGE}{known[0]}. It has {', '.join(known)}."
        )


def baseline_model(home: Home, task: str, vectors: str | None) -> Model:
    """It has no layers, and its weights are its word vectors, if it is given any."""
    alias = method_named(task, "baseline").alias
    name = f"{alias} ({user_path(vectors).name if vectors else 'own vectors'})"
    return Model(name, pin_vectors(home, vectors) if vectors else _NOWHERE, _NOWHERE, "", 0, 0, 0)


def twin(model: Model, control: str) -> Model:
    return replace(model, name=f"{model.name} ({CONTROLS[control].label.lower()})", control=control)


def pinned_text(model: Model) -> str:
    """What to type to get this very model under this name."""
    pinned = model.weights.pinned + (model.language and LANGUAGE + model.language) + UNCASED * model.uncased
    return pinned if model.name == pinned else f"{model.name}={pinned}"


def _config(weights: Location, name: str) -> dict[str, Any]:
    path = find_file(weights, "config.json")
    if path is None:
        raise ModelError(f"{weights.source} has no config.json, so it is no Hugging Face model.")
    return _read(path, name)


def _read(path: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"The {path.name} of {name} is damaged ({error}).") from error
