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

_LONGEST = 48  # characters of one part of a file name

BYTE_FALLBACK = "An unknown word counts as its UTF-8 bytes."


def file_name(*parts: object) -> str:
    """ASCII. A part that loses letters on the way gets a hash, so that names stay apart."""
    words = []
    for text in map(str, parts):
        plain = "-".join(re.findall("[a-z0-9]+", text.lower()))
        whole = text.isascii() and 0 < len(plain) <= _LONGEST
        words.append(plain if whole else f"{plain[:_LONGEST]}-{digest(text)[:6]}".lstrip("-"))
    return "-".join(words)


def spread_text(rows: Sequence[Sequence[Cell]]) -> str:
    """What ± means, to follow the name of a table's score. Nothing where no cell has one."""
    shown = any(isinstance(cell, Score) and cell.std is not None for row in rows for cell in row)
    return ": mean ± standard deviation over seeds" if shown else ""


def training(results: Results, seeds: Sequence[int] | None = None) -> str:
    task, text = results.method.task, method_text(results, seeds)
    return text if task.trees else f"{task.label}, {text}"


def method_text(results: Results, seeds: Sequence[int] | None = None, with_rank: bool = True) -> str:
    """The other hyperparameters are given once, in the methods paragraph."""
    request, method = results.study.request, results.method
    seeds = request.seeds if seeds is None else seeds
    text = method.label
    if request.epochs:
        limit = "at most " if method.tuning_recipe(request.recipe).patience else ""
        text += f" for {limit}{counted(request.epochs, 'epoch')}"
    text += f" of rank {rank}" if with_rank and (rank := results.study.tasks[0].training.rank) else ""
    text += ", causal models with echo" * any(model.echo for model in results.study.models)
    text += ", relations with subtypes" * (request.labels == FULL)
    named = f"seed{'s' if len(seeds) > 1 else ''} {listed([str(seed) for seed in seeds])}"
    return f"{text}{', with a grid search' * request.search}, {named}"


def source(results: Results, treebank: str, split: str, seeds: Sequence[int] | None = None) -> str:
    """The sentence that ends a caption. `split` is dev or test, or as shown."""
    return f"{data_text(results, treebank, split)}; {training(results, seeds)}."


def data_text(results: Results, treebank: str, split: str, sized: bool = True) -> str:
    """Unless `sized`, it leaves out how many sentences were trained on."""
    dataset = results.dataset(treebank)
    scored = dataset.scored.get(split, dataset.dev)
    sizes = counted(scored.sentences, results.method.task.unit)
    other = dataset.scored_on(split)
    if dataset.shares:
        shares = [f"{share.sentences:,} of {share.name}" if sized else share.name for share in dataset.shares]
        sizes += f"; trained on {listed(shares)}"
    elif other != treebank:
        sizes += f"; trained on {f'{dataset.train.sentences:,} of ' * sized}{treebank}"
    elif sized and not dataset.folds:
        sizes += f"; trained on {dataset.train.sentences:,}"
    if split == "test" and dataset.dev_from not in ("", other):
        sizes += f"; dev from {dataset.dev_from}"
    is_target = any(split == target.split for target in dataset.targets)
    return f"{other}{f', {dataset.split_name(split)}' * (not is_target)} ({sizes})"


def on(results: Results, treebank: str, split: str = "dev") -> str:
    """For a title."""
    return f"on {results.dataset(treebank).title(split)}"


def source_of_runs(results: Results, runs: Sequence[Result], split: str) -> str:
    return source(results, runs[0].treebank, split, list(dict.fromkeys(result.run.seed for result in runs)))


def subject(result: Result) -> str:
    """A run's model, with its layer if it is a probe."""
    if not result.task.method.layers:
        return result.task.label
    return f"{result.model}, {rule_name(str(result.run.layer))}"


def score_axis(results: Results, treebank: str, split: str, metric: Metric) -> str:
    return f"{metric.label} ({results.dataset(treebank).split_name(split)})"
