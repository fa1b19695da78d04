"""Which cells of a table are best, or too close to the best to tell."""

import functools
from collections.abc import Sequence

import numpy as np

from probing.analysis import bootstrap
from probing.analysis.predictions import counts_of
from probing.analysis.standing import hits, totals
from probing.store.home import Home
from probing.store.records import Run
from probing.store.runs import load_run


def unbeaten(home: Home, rivals: Sequence[Sequence[Run]], metric: str, split: str = "dev") -> list[bool]:
    """Whether each rival, a run for each seed on the same sentences, would have rank 1.

    Where some have more seeds than others, the tests use as many as all have.
    """
    if len(rivals) < 2:
        return [True] * len(rivals)
    seeds = min(map(len, rivals))
    in_order = (sorted(runs, key=lambda run: run.seed)[:seeds] for runs in rivals)
    stamps = tuple(tuple((run.id, run.created) for run in runs) for runs in in_order)
    return list(_unbeaten(home, stamps, metric, split))


@functools.lru_cache(maxsize=1024)
def _unbeaten(
    home: Home, rivals: tuple[tuple[tuple[str, str], ...], ...], metric: str, split: str
) -> list[bool]:
    counts = np.array([[counts_of(home, load_run(home, run), split) for run, _ in runs] for runs in rivals])
    out_of = totals(counts[0, 0], metric)
    if len(out_of) < bootstrap.MIN_SENTENCES:
        return [True] * len(rivals)
    samples = bootstrap.resample(list(hits(counts, metric)[:, None]), out_of)
    return [rank == 1 for rank in bootstrap.ranks(samples)]
