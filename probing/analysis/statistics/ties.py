"""Which cells of a table are best, or not significantly different from the best."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from probing.analysis.predictions import stacked_terms
from probing.analysis.ranking.standing import merit_samples
from probing.analysis.statistics import bootstrap
from probing.methods.metrics import Metric
from probing.store.home import Home
from probing.store.records import Dataset, Run
from probing.store.runs import load_run

# The id, date and sentences of each run of each rival.
_Stamps = tuple[tuple[tuple[str, str, Dataset], ...], ...]
_Rule = Callable[[Sequence[bootstrap.Sample]], list[bool]]


def unbeaten(home: Home, rivals: Sequence[Sequence[Run]], metric: Metric) -> list[bool]:
    """Whether each rival, a run for each seed on the same dev set, would have rank 1."""
    return _tested(home, _stamps(rivals), metric, "dev", _of_rank_one)


def near_best(home: Home, rivals: Sequence[Sequence[Run]], metric: Metric, split: str = "dev") -> list[bool]:
    """Whether each rival's gap to the best has zero in its interval.

    For layers. Correcting over the 78 pairs of 13 layers leaves three seeds blind to gaps of ten points.
    """
    return _tested(home, _stamps(rivals), metric, split, _within_reach)


def _stamps(rivals: Sequence[Sequence[Run]]) -> _Stamps:
    """Where some have more seeds than others, the tests use as many as all have."""
    seeds = min(map(len, rivals), default=0)
    in_order = (sorted(runs, key=lambda run: run.seed)[:seeds] for runs in rivals)
    return tuple(tuple((run.id, run.created, run.dataset) for run in runs) for runs in in_order)


def _of_rank_one(samples: Sequence[bootstrap.Sample]) -> list[bool]:
    return [rank == 1 for rank in bootstrap.ranks(samples)]


def _within_reach(samples: Sequence[bootstrap.Sample]) -> list[bool]:
    best = max(samples, key=lambda sample: np.mean(sample.observed))
    return [bootstrap.estimate(best - sample).p_value() >= 1 - bootstrap.LEVEL for sample in samples]


@functools.lru_cache(maxsize=1024)
def _tested(home: Home, rivals: _Stamps, metric: Metric, split: str, rule: _Rule) -> list[bool]:
    if len(rivals) < 2:
        return [True] * len(rivals)
    runs = [[replace(load_run(home, run), dataset=data) for run, _, data in own] for own in rivals]
    terms = stacked_terms(home, runs, split, metric)
    if terms.shape[-1] < bootstrap.MIN_SENTENCES:
        return [True] * len(rivals)
    return rule(merit_samples(np.split(terms, len(rivals), axis=1), metric))
