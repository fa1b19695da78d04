"""The functions that train. Each hands its arguments, by their names, to `make_request`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from probing.analysis.fit import fit_notes
from probing.analysis.results import load_results
from probing.analysis.transfer.sources import transfer_notes
from probing.api.checking import checked
from probing.api.study import Study
from probing.api.values import Place, Seeds, Sentences, sources_of, warn, warn_of
from probing.errors import InputError, ModelError
from probing.jobs import choosing
from probing.jobs.runner import run_here
from probing.jobs.workers import measured_machine
from probing.methods.method import Method
from probing.methods.table import DEPPROBE, FROZEN_PARSER, PARSER, method_named, probe_named
from probing.methods.tasks import OTHER_TASKS
from probing.options import parse_duration
from probing.request import OPTIONS, SEEDS, Request, make_request
from probing.store import records
from probing.store.home import Home
from probing.store.opening import open_home
from probing.studies.planning import plan_study, store_plan
from probing.studies.suggestions import echo_advice


@checked
def rank(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place] = (),
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    probe: str = "depprobe",
    layers: str | int | Sequence[str | int] = "middle",
    rank_by: str | int | None = None,
    series: str | Sequence[str] = (),
    add_train: Place | Sequence[Place] = (),
    echo: bool = False,
    probe_rank: int | str | Sequence[int] | None = None,
    recipe: str = "paper",
    labels: str = "universal",
    seeds: Seeds = SEEDS,
    controls: str | Sequence[str] = (),
    max_train: int | str | Sequence[int] | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    encoding: str | None = None,
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train a probe on each model, as `treeprobe rank` does, and wait for the results."""
    return _run(*_request(probe_named(probe), treebank, locals()))


@checked
def transfer(
    sources: Sentences | Sequence[Place],
    to: Sentences | Sequence[Place],
    models: Place | Sequence[Place] = (),
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    probe: str = "depprobe",
    layers: str | int | Sequence[str | int] = "middle",
    rank_by: str | int | None = None,
    series: str | Sequence[str] = (),
    add_train: Place | Sequence[Place] = (),
    echo: bool = False,
    probe_rank: int | str | Sequence[int] | None = None,
    recipe: str = "paper",
    labels: str = "universal",
    seeds: Seeds = SEEDS,
    controls: str | Sequence[str] = (),
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    encoding: str | None = None,
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train a probe on each source and score it on each target, as `treeprobe transfer` does."""
    given = locals() | {"dev": None, "test": None}  # those are the target's
    place, request = _request(probe_named(probe), sources, given)
    return _run(place, replace(request, targets=sources_of(to, dev, test, encoding=encoding)))


@checked
def train_parsers(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    frozen: bool = False,
    epochs: int | None = None,
    keep_weights: bool = False,
    add_train: Place | Sequence[Place] = (),
    echo: bool = False,
    recipe: str = "paper",
    labels: str = "universal",
    seeds: Seeds = SEEDS,
    max_train: int | str | Sequence[int] | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    encoding: str | None = None,
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train a biaffine parser on each model, as `treeprobe parser` does, and wait for the results."""
    return _run(*_request(FROZEN_PARSER if frozen else PARSER, treebank, locals()))


@checked
def choose(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    budget: str | None = None,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    echo: bool = False,
    recipe: str = "paper",
    labels: str = "universal",
    seeds: Seeds = SEEDS,
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    encoding: str | None = None,
    name: str | None = None,
    home: Place | None = None,
) -> dict[str, Any]:
    """The best encoder for a parser, with the keys of `treeprobe choose --json`. `budget` is like "10m"."""
    place, request = _request(DEPPROBE, treebank, locals())

    def run(study: records.Study) -> dict[int, str]:
        if not study.decides:
            warn_of(study.messages)
        return run_here(place, study)

    outcome = choosing.choose(place, request, None if budget is None else parse_duration(str(budget)), run)
    if not outcome.choices:
        raise ModelError(" ".join(failure.sentence for failure in outcome.failed))
    warn([*outcome.warnings, *(failure.sentence for failure in outcome.failed)])
    return outcome.as_json()


@checked
def train_downstream(
    data: Sentences | Sequence[Place],
    task: str,
    method: str,
    models: Place | Sequence[Place] = (),
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    layers: str | int | Sequence[str | int] = "middle",
    rank_by: str | int | None = None,
    echo: bool = False,
    search: bool = False,
    vectors: Place | None = None,
    epochs: int | None = None,
    keep_weights: bool = False,
    seeds: Seeds = SEEDS,
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    encoding: str | None = None,
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train on tags, entities or inference, as `treeprobe downstream` does, and wait for the results."""
    if task not in OTHER_TASKS:
        raise InputError(f"{task!r} is not one of the other tasks. Choose from {', '.join(OTHER_TASKS)}.")
    return _run(*_request(method_named(task, method), data, locals()))


def _request(method: Method, data: Any, arguments: dict[str, Any]) -> tuple[Home, Request]:
    home = open_home(arguments["home"])
    sources = sources_of(data, arguments["dev"], arguments["test"], method.task.trees, arguments["encoding"])
    request, notes = make_request(method, sources, {k: v for k, v in arguments.items() if k in OPTIONS})
    warn(notes)
    return home, request


def _run(home: Home, request: Request) -> Study:
    record = store_plan(home, plan_study(home, request, lambda: measured_machine(home)))
    if not record.tasks:
        raise ModelError(" ".join(failure.sentence for failure in record.failed))
    warn_of(record.messages)
    warn(filter(None, [echo_advice(record)] * request.echo))
    study = Study(home, record, run_here(home, record))
    results = load_results(home, record)
    warn([*results.warnings, *fit_notes(results), *(transfer_notes(results) if request.targets else ())])
    warn(records.Failure(**failure).sentence for failure in study.failed)
    return study
