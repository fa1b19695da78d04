"""The functions that train."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from probing.api.study import Study
from probing.api.values import (
    Place,
    Seeds,
    Sentences,
    path_text,
    seeds_of,
    sources_of,
    texts_of,
    warn,
    warn_of,
    words_of,
)
from probing.errors import InputError, ModelError
from probing.jobs import choosing
from probing.jobs.runner import run_here
from probing.jobs.workers import measured_machine
from probing.methods.downstream import TASK_NAMES
from probing.request import SEEDS, Request, parse_duration
from probing.store import records
from probing.store.home import Home, open_home
from probing.studies.planning import plan_study, store_plan


def rank(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    layers: str | int | Sequence[str | int] = "middle",
    rank_by: str | int | None = None,
    recipe: str = "paper",
    seeds: Seeds = SEEDS,
    controls: str | Sequence[str] = (),
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train DepProbe on each model, as `treeprobe rank` does, and wait for the results."""
    place = open_home(home)
    common = _common(seeds, max_train, max_dev, tokenizer, device, precision, name)
    request = Request(sources_of(place, treebank, dev, test), texts_of(models), "probe", recipe, **common)
    rule = None if rank_by is None else str(rank_by)
    return _run(
        place, replace(request, layers=",".join(texts_of(layers)), rank_by=rule, controls=words_of(controls))
    )


def train_parsers(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    frozen: bool = False,
    epochs: int | None = None,
    keep_weights: bool = False,
    recipe: str = "paper",
    seeds: Seeds = SEEDS,
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train a biaffine parser on each model, as `treeprobe parser` does, and wait for the results."""
    place = open_home(home)
    common = _common(seeds, max_train, max_dev, tokenizer, device, precision, name)
    request = Request(
        sources_of(place, treebank, dev, test),
        texts_of(models),
        "frozen-parser" if frozen else "parser",
        recipe,
        **common,
    )
    return _run(place, replace(request, epochs=epochs, keep_weights=keep_weights))


def choose(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    budget: str | None = None,
    dev: Sentences | None = None,
    recipe: str = "paper",
    seeds: Seeds = SEEDS,
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    home: Place | None = None,
) -> dict[str, Any]:
    """The best encoder for a parser, with the keys of `treeprobe choose --json`. `budget` is like "10m"."""
    place = open_home(home)
    common = _common(seeds, max_train, max_dev, tokenizer, device, precision, None)
    request = Request(sources_of(place, treebank, dev, None), texts_of(models), "probe", recipe, **common)

    def run(study: records.Study) -> dict[int, str]:
        if not study.decides:
            warn_of(message for dataset in study.datasets for message in dataset.messages)
        return run_here(place, study)

    outcome = choosing.choose(place, request, None if budget is None else parse_duration(str(budget)), run)
    if not outcome.choices:
        raise ModelError(" ".join(failure.sentence for failure in outcome.failed))
    warn(failure.sentence for failure in outcome.failed)
    return outcome.as_json()


def train_downstream(
    data: Sentences | Sequence[Place],
    task: str,
    method: str,
    models: Place | Sequence[Place] = (),
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    layers: str | int | Sequence[str | int] = "middle",
    search: bool = False,
    vectors: Place | None = None,
    epochs: int | None = None,
    seeds: Seeds = SEEDS,
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train on tags, entities or inference, as `treeprobe downstream` does, and wait for the results."""
    if task not in TASK_NAMES:
        raise InputError(f"{task!r} is not one of the other tasks. Choose from {', '.join(TASK_NAMES)}.")
    place = open_home(home)
    common = _common(seeds, max_train, max_dev, tokenizer, device, precision, name)
    sources = sources_of(place, data, dev, test, trees=False)
    request = Request(sources, texts_of(models), method, task=task, **common)
    if method == "baseline" and request.models:
        warn(["A baseline uses no pretrained model, so `models` has no effect."])
    if method != "probe" and layers != "middle":
        warn(["`layers` has no effect, since it is for the method probe."])
    path = path_text(vectors)
    return _run(
        place, replace(request, layers=",".join(texts_of(layers)), search=search, vectors=path, epochs=epochs)
    )


def _common(
    seeds: Seeds,
    max_train: int | None,
    max_dev: int | None,
    tokenizer: Place | None,
    device: str,
    precision: str,
    name: str | None,
) -> dict[str, Any]:
    """The fields of a `Request` that every kind of study has."""
    values = {
        "max_train": max_train,
        "max_dev": max_dev,
        "device": device,
        "precision": precision,
        "name": name,
    }
    return values | {"seeds": seeds_of(seeds), "tokenizer": path_text(tokenizer)}


def _run(home: Home, request: Request) -> Study:
    record = store_plan(home, plan_study(home, request, lambda: measured_machine(home)))
    if not record.tasks:
        raise ModelError(" ".join(failure.sentence for failure in record.failed))
    warn_of(message for dataset in record.datasets for message in dataset.messages)
    study = Study(home, record, run_here(home, record))
    warn(records.Failure(**failure).sentence for failure in study.failed)
    return study
