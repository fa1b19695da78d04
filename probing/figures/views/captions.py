"""File names and captions, so that every figure says where its numbers come from."""

import re
from collections.abc import Sequence

from probing.analysis.ranking.rules import rule_name
from probing.analysis.results import Result, Results
from probing.analysis.wording import counted, listed
from probing.figures.spec.tables import Cell, Score
from probing.methods.metrics import Metric
from probing.request import FULL
from probing.store.files import digest
from probing.store.names import Name, full_name
from probing.store.records import Run

_LONGEST = 48  # characters of one part of a file name

BYTE_FALLBACK = "An unknown word counts as its UTF-8 bytes."


def file_name(*parts: object) -> str:
    """ASCII, and of full names, which do not change. A part that loses letters gets a hash."""
    words = []
    for text in (full_name(part) if isinstance(part, str) else str(part) for part in parts):
        plain = "-".join(re.findall("[a-z0-9]+", text.lower()))
        whole = text.isascii() and 0 < len(plain) <= _LONGEST
        words.append(plain if whole else f"{plain[:_LONGEST]}-{digest(text)[:6]}".lstrip("-"))
    return "-".join(words)


def spread_text(rows: Sequence[Sequence[Cell]]) -> str:
    """What ± means, to follow the name of a table's score. Nothing where no cell has one."""
    shown = any(isinstance(cell, Score) and cell.std is not None for row in rows for cell in row)
    return " (mean ± SD over seeds)" if shown else ""


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def origin(results: Results, data: str, seeds: Sequence[int] | None = None, with_rank: bool = True) -> str:
    """The sentence that ends a caption. The other hyperparameters are given once, in the methods."""
    task, method = results.method.task, _method(results, with_rank)
    what = method if task.trees else f"{task.label}: {method}"
    return f"{capital(what)} {data}, {_seeds(results, seeds)}."


def training(results: Results, seeds: Sequence[int] | None = None) -> str:
    task, text = results.method.task, method_text(results, seeds)
    return text if task.trees else f"{task.label}, {text}"


def method_text(results: Results, seeds: Sequence[int] | None = None) -> str:
    return f"{_method(results)}, {_seeds(results, seeds)}"


def _method(results: Results, with_rank: bool = True) -> str:
    request, method = results.study.request, results.method
    details = []
    if request.epochs:
        limit = "at most " if method.tuning_recipe(request.recipe).patience else ""
        details.append(f"{limit}{counted(request.epochs, 'epoch')}")
    if with_rank and (rank := results.study.tasks[0].training.rank):
        details.append(f"rank {rank}")
    details += ["causal models with echo"] * any(model.echo for model in results.study.models)
    details += ["relations with subtypes"] * (request.labels == FULL) + ["grid search"] * request.search
    return method.label + f" ({', '.join(details)})" * bool(details)


def _seeds(results: Results, seeds: Sequence[int] | None = None) -> str:
    seeds = results.study.request.seeds if seeds is None else seeds
    return f"seed {seeds[0]}" if len(seeds) == 1 else f"{len(seeds)} seeds"


def source(results: Results, treebank: str, split: str, seeds: Sequence[int] | None = None) -> str:
    """`split` is dev or test, or as shown."""
    return origin(results, f"on {data_text(results, treebank, split)}", seeds)


def data_text(results: Results, treebank: str, split: str, sized: bool = True) -> str:
    """Unless `sized`, it leaves out how many sentences were trained on."""
    dataset, name = results.dataset(treebank), results.name
    scored = dataset.scored.get(split, dataset.dev)
    sizes = counted(scored.sentences, results.method.task.unit)
    other = dataset.scored_on(split)
    if dataset.shares:
        shares = [f"{share.sentences:,} of " * sized + name(share.name) for share in dataset.shares]
        sizes += f"; trained on {listed(shares)}"
    elif other != treebank:
        sizes += f"; trained on {f'{dataset.train.sentences:,} of ' * sized}{name(treebank)}"
    elif sized and not dataset.folds:
        sizes += f"; trained on {dataset.train.sentences:,}"
    if split == "test" and dataset.dev_from not in ("", other):
        sizes += f"; dev from {name(dataset.dev_from)}"
    if dataset.folds and split != "test":
        return f"{name(other)} ({sizes}, 5-fold cross-validation)"
    is_target = any(split == target.split for target in dataset.targets)
    return f"{name(other)}{f' {split}' * (not is_target)} ({sizes})"


def on(results: Results, treebank: str, split: str = "dev") -> str:
    """For a title."""
    return f"on {results.title(treebank, split)}"


def source_of_runs(results: Results, runs: Sequence[Result], split: str) -> str:
    return source(results, runs[0].treebank, split, list(dict.fromkeys(result.run.seed for result in runs)))


def subject(result: Result) -> Name:
    """A run's model, with its layer if it is a probe."""
    return result.label.then(f" ({rule_name(str(result.run.layer))})" * bool(result.task.method.layers))


def score_axis(results: Results, treebank: str, split: str, metric: Metric) -> str:
    return f"{metric.label} ({results.dataset(treebank).split_name(split)})"


def device_name(run: Run) -> str:
    return run.device.partition(": ")[2] or run.device
