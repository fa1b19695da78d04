"""Scores on groups of stimuli, with 95% intervals over sentences and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from probing.analysis.errors.stimuli import OF_THE_STUDY, Evaluated, Seeds, by_seeds
from probing.analysis.errors.subsets import ARC_LENGTH, RELATION, Subset, subsets
from probing.analysis.ranking.standing import merit_samples
from probing.analysis.results import place_of
from probing.analysis.statistics import bootstrap
from probing.methods.method import Method
from probing.methods.metrics import UUAS, Metric, Sum

# For UUAS, each word but the root stands for the edge to its gold head.
_GOLD_EDGES = Sum("gold_edges", lambda trees: trees.gold_heads > 0)


@dataclass(frozen=True)
class Measured:
    """The mean over seeds. No value where the metric counts nothing, and no ends with few sentences."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class GroupScore:
    by: str
    subset: Subset
    seeds: Seeds
    scores: dict[str, Measured]  # a group of words has only the metrics of single words

    def row(self) -> dict[str, Any]:
        first = self.seeds[0]
        result, run = first.result, first.result.run
        row: dict[str, Any] = {
            "data": first.stimuli.name,
            "treebank": result.treebank,
            "model": result.model,
            "layer": run.layer,
            **{key: value for key, value in place_of(result.task, "dev").items() if key not in OF_THE_STUDY},
            "seeds": [each.result.run.seed for each in self.seeds],
            "by": self.by,
            "group": self.subset.name,
            "sentences": len(self.subset.sentences),
            "words": self.subset.size,
        }
        for name, each in self.scores.items():
            row |= {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
        return row | ({"control": result.task.model.control} if result.task.model.control else {})


def metrics_of(method: Method, key: str = "") -> list[Metric]:
    """Those that the groups of a key have, the main one first. Words get UUAS only for want of another."""
    if key not in (RELATION, ARC_LENGTH):
        return list(method.all_metrics)
    return [metric for metric in method.all_metrics if metric.by_word] or [UUAS]


def break_down(
    evaluated: Sequence[Evaluated], key: str, metrics: Sequence[Metric] | None = None
) -> list[GroupScore]:
    """For each file, model and layer in turn, its groups. By default with every metric that applies."""
    found: list[GroupScore] = []
    for stimuli in dict.fromkeys(each.stimuli for each in evaluated):
        cells, groups = by_seeds(each for each in evaluated if each.stimuli is stimuli), subsets(stimuli, key)
        usable = metrics or metrics_of(cells[0][0].method, key)
        scores = [{metric.name: measure(cells, group, metric) for metric in usable} for group in groups]
        found += [
            GroupScore(key, group, seeds, {name: each[at] for name, each in own.items()})
            for at, seeds in enumerate(cells)
            for group, own in zip(groups, scores, strict=True)
        ]
    return found


def measure(cells: Sequence[Seeds], group: Subset, metric: Metric) -> list[Measured]:
    """For each cell, all on the group's file. Only the sentences that count in the group are resampled."""
    terms = {
        at: np.stack([_terms(each, group, metric) for each in seeds], axis=1)  # [2, seeds, sentences]
        for at, seeds in enumerate(cells)
        if group.words is not None or all(metric.is_in(each.sums) for each in seeds)
    }
    found = [Measured()] * len(cells)
    counting = np.any([each[1].any(axis=0) for each in terms.values()], axis=0)
    if not counting.any():
        return found
    values = [fmean(map(metric.ratio, *each)) for each in terms.values()]
    measured = list(map(Measured, values))
    if counting.sum() >= bootstrap.MIN_SENTENCES:
        samples = merit_samples([each[:, None][..., counting] for each in terms.values()], metric)
        measured = [_with_ends(*pair, metric) for pair in zip(values, samples, strict=True)]
    for at, each in zip(terms, measured, strict=True):
        found[at] = each
    return found


def _terms(run: Evaluated, group: Subset, metric: Metric) -> np.ndarray:
    """[2, the group's sentences], as if the file held nothing else."""
    if group.words is None:
        return np.array(metric.terms({name: each[group.sentences] for name, each in run.sums.items()}))
    sums = metric.hits, metric.out_of if metric.by_word else _GOLD_EDGES
    own = [run.of_words(each)[group.words] for each in sums]
    cuts = np.searchsorted(group.words, run.stimuli.scored.gold.starts[group.sentences])
    return np.add.reduceat(np.array(own, np.float64), cuts, axis=1)


def _with_ends(value: float, sample: bootstrap.Sample, metric: Metric) -> Measured:
    estimate, (least, most) = bootstrap.estimate(sample), metric.bounds
    half = estimate.interval()[1] - estimate.value
    if value in metric.bounds:  # resamples cannot vary: Clopper and Pearson's bound, a sentence as a trial
        half = (most - least) * (1 - ((1 - bootstrap.LEVEL) / 2) ** (1 / sample.sentences))
    return Measured(value, max(value - half, least), min(value + half, most))
