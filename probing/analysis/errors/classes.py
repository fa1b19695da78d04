"""Predicted tags and labels, and how well each class is found."""

from collections.abc import Sequence
from statistics import fmean

from probing.analysis.predictions import labels_of
from probing.analysis.results import Result
from probing.corpus.tag_scoring import by_class, unflatten
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences


def tags_of(home: Home, result: Result, split: str) -> tuple[list[tuple[str, ...]], list[list[str]]]:
    """Gold and predicted, for each sentence."""
    gold = [sentence.tags for sentence in load_sentences(home, result.task.dataset.scored[split])]
    return gold, unflatten(labels_of(home, result.run, split), result.run.labels, gold)


def class_scores(home: Home, seeds: Sequence[Result], split: str) -> dict[str, tuple[int, float]]:
    """For each class that the split has, commonest first: its gold items, and its mean F1 over the seeds."""
    tables = [by_class(*tags_of(home, result, split), result.task.method.task.spans) for result in seeds]
    return {name: (size, fmean(t[name][1] for t in tables)) for name, (size, _) in tables[0].items() if size}
