"""What to expect of a model's fine-tuned parser, from its probe and its capacity.

The probe measures how well a model knows the language, and capacity what fine-tuning can add. Only
differences inside a treebank are fitted, since a parser's level depends on the treebank more than on either.
The published pairs give those two weights. They have no causal model, so what that costs comes
from treeprobe's own study.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

import numpy as np

from probing.analysis.agreement.own_study import own_pairs
from probing.analysis.agreement.points import Pair, by_treebank
from probing.analysis.agreement.published import published_pairs

LEVEL = 0.8  # of an estimate's interval; nine treebanks say little about rarer errors
_SAFETY = 1.5  # the margin, as a multiple of the furthest that a best parser has trailed

Features = Callable[[Pair], Sequence[float]]


def capacity(layers: int, hidden_size: int) -> float:
    return math.log2(layers * hidden_size**2)


def probe_and_capacity(point: Pair) -> tuple[float, float]:
    assert point.layers
    assert point.hidden_size
    return point.predictor, capacity(point.layers, point.hidden_size)


def fit(points: Sequence[Pair], features: Features = probe_and_capacity) -> np.ndarray:
    """Least squares on each model's distance from the mean of its treebank."""
    tables = [np.array([[*features(p), p.parser] for p in own]) for own in by_treebank(points).values()]
    centred = np.vstack([table - table.mean(0) for table in tables])
    return np.linalg.lstsq(centred[:, :-1], centred[:, -1], rcond=None)[0]


def held_out(points: Sequence[Pair], features: Features = probe_and_capacity) -> list[Pair]:
    """The points with, as their predictor, the estimate of a fit that never saw their treebank."""
    estimated = []
    for treebank, own in by_treebank(points).items():
        weights = fit([point for point in points if point.treebank != treebank], features)
        estimated += [replace(point, predictor=float(weights @ features(point))) for point in own]
    return estimated


@dataclass(frozen=True)
class Expectation:
    """All in points of parser LAS."""

    per_probe: float  # for a point of the probe's LAS
    per_capacity: float  # for twice the capacity
    error: float  # what the estimated gap of two models missed by at most, in LEVEL of the pairs
    margin: float  # a model expected to trail by more is not worth fine-tuning
    causal: float = 0.0  # what a model loses by being causal

    def of(self, probe: float, layers: int, hidden_size: int, causal: bool = False) -> float:
        """Up to a constant that all models on one treebank share."""
        return (
            self.per_probe * probe + self.per_capacity * capacity(layers, hidden_size) - self.causal * causal
        )


def trail_of_the_best(rivals: Sequence[Pair]) -> float:
    """How far the best parser's predictor is behind the highest."""
    best = max(rivals, key=lambda point: (point.parser, point.predictor))
    return max(point.predictor for point in rivals) - best.predictor


def calibrate(points: Sequence[Pair]) -> Expectation:
    misses, trails = [], []
    for rivals in by_treebank(held_out(points)).values():
        misses += [abs(a.predictor - b.predictor - a.parser + b.parser) for a, b in combinations(rivals, 2)]
        trails.append(trail_of_the_best(rivals))
    per_probe, per_capacity = fit(points).tolist()
    return Expectation(per_probe, per_capacity, float(np.quantile(misses, LEVEL)), _SAFETY * max(trails))


def causal_loss(fitted: Expectation, points: Sequence[Pair]) -> float:
    """How much further causal models fall short of their estimate than their rivals do."""

    def shortfall(point: Pair) -> float:
        return fitted.of(point.predictor, point.layers or 0, point.hidden_size or 0) - point.parser

    losses = [
        shortfall(point) - fmean(shortfall(rival) for rival in rivals if not rival.causal)
        for rivals in by_treebank(points).values()
        for point in rivals
        if point.causal
    ]
    return fmean(losses) if losses else 0.0


@functools.cache
def expectation(*unseen: str) -> Expectation:
    """Fitted without the treebanks of these names."""
    fitted = calibrate([point for point in published_pairs().points if point.treebank not in unseen])
    own = [point for point in own_pairs().points if point.treebank not in unseen]
    return replace(fitted, causal=causal_loss(fitted, own))
