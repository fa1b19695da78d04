"""Which cells of a table are best, or too close to the best to tell."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from probing.analysis.predictions import counts_of
from probing.analysis.ranking.standing import hits, out_of
from probing.analysis.statistics import bootstrap
from probing.store.home import Home
from probing.store.records import Run
from probing.store.runs import load_run

_Stamps = tuple[tuple[tuple[str, str], ...], ...]  # the id and date of each run of each rival
_Rule = Callable[[Sequence[bootstrap.Sample]], list[bool]]


def unbeaten(home: Home, rivals: Sequence[Sequence[Run]], metric: str, split: str = "dev") -> list[bool]:
    """Whether each rival, a run for each seed on the same sentences, would have rank 1."""
    return _judge(home, _stamps(rivals), metric, split, _of_rank_one)


def near_best(home: Home, rivals: Sequence[Sequence[Run]], metric: str, split: str = "dev") -> list[bool]:
    """Whether each rival's gap to the best has zero in its interval.

    For layers. Correcting over the 78 pairs of 13 layers leaves three seeds blind to gaps of ten points.
    """
    return _judge(home, _stamps(rivals), metric, split, _within_reach)


def _stamps(rivals: Sequence[Sequence[Run]]) -> _Stamps:
    """Where some have more seeds than others, the tests use as many as all have."""
    seeds = min(map(len, rivals), default=0)
    in_order = (sorted(runs, key=lambda run: run.seed)[:seeds] for runs in rivals)
    return tuple(tuple((run.id, run.created) for run in runs) for runs in in_order)


def _of_rank_one(samples: Sequence[bootstrap.Sample]) -> list[bool]:
    return [rank == 1 for rank in bootstrap.ranks(samples)]


def _within_reach(samples: Sequence[bootstrap.Sample]) -> list[bool]:
    best = max(samples, key=lambda sample: np.mean(sample.observed))
    return [bootstrap.estimate(best - sample).p_value() >= 1 - bootstrap.LEVEL for sample in samples]


@functools.lru_cache(maxsize=1024)
def _judge(home: Home, rivals: _Stamps, metric: str, split: str, rule: _Rule) -> list[bool]:
    if len(rivals) < 2:
        return [True] * len(rivals)
    counts = np.array([[counts_of(home, load_run(home, run), split) for run, _ in runs] for runs in rivals])
    if counts.shape[2] < bootstrap.MIN_SENTENCES:
        return [True] * len(rivals)
    return rule(
        bootstrap.resample(list(hits(counts, metric)[:, None]), out_of(list(counts[:, None]), metric))
    )
