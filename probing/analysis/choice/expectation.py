"""What to expect of a model's fine-tuned parser, from its probe, its capacity and its tokenizer.

The probe measures how well a model knows the language, capacity what fine-tuning can add, and fragmentation
what it cannot mend. Scores are related as log-odds, so a lead is worth less where parsers are near 100,
and more training sentences wear it down besides.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from probing.analysis.agreement.own_study import Evidence, evidence
from probing.analysis.results import Result

LEVEL, _Z = 0.8, 1.2816  # of an interval, and its half-width in standard deviations
UNEVEN_FAMILIES = ("gpt2", "t5", "mt5", "umt5", "modernbert")  # whose vectors have a few huge dimensions
_SMALL_GAP = 0.5  # in log-odds; below it, errors count alike
_KEPT = [percent / 100 for percent in range(100, 79, -1)]  # the shares that are tried
_BASE = math.log2(12 * 768**2)  # the capacity of BERT base


def needs_robust(runs: Sequence[Result]) -> bool:
    """Whether these probes of one model read raw vectors that say too little of it."""
    run = runs[0].run
    uneven = run.model.causal or run.model.family in UNEVEN_FAMILIES or run.outliers
    return uneven and not run.training.probe_recipe.standardise


def capacity(layers: int, hidden_size: int) -> float:
    return math.log2(max(layers, 1) * hidden_size**2)


def log_odds(las: float) -> float:
    share = min(max(las / 100, 0.005), 0.995)
    return math.log(share / (1 - share))


def las_of(odds: float) -> float:
    return 50 + 50 * math.tanh(odds / 2)


@dataclass(frozen=True)
class Facts:
    """All that the rule knows of a model on a treebank."""

    probe: float  # LAS at the middle layer
    capacity: float
    causal: bool
    doublings: float  # from the probe's training sentences to the parser's
    dev_words: int
    fragmentation: float | None = None

    @property
    def features(self) -> tuple[float, ...]:
        subwords = math.log2(self.fragmentation or 1)
        return log_odds(self.probe), self.capacity - _BASE, -subwords, -float(self.causal)


def facts_of(row: Evidence) -> Facts:
    pair, doublings = row.pair, math.log2(row.parser_sentences / row.probe_sentences)
    size = capacity(pair.layers or 0, pair.hidden_size or 0)
    return Facts(pair.predictor, size, pair.causal, doublings, row.dev_words, row.fragmentation)


@dataclass(frozen=True)
class Gap:
    """By how much one parser's LAS should be above another's, with its interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Expectation:
    """All in log-odds of the parser's LAS."""

    per_probe: float
    per_capacity: float  # for twice the capacity
    per_fragmentation: float  # what a model loses by twice the subwords
    causal: float  # what a causal model loses
    level: float = 0.0
    per_doubling: float = 0.0  # of the training sentences
    kept: float = 1.0  # the share of a lead that is left after such a doubling
    errors: tuple[float, float] = (0.0, 0.0)  # the rule's standard errors: of any gap, and as a share of it

    def terms(self, facts: Facts) -> np.ndarray:
        """What each of the features adds."""
        weights = self.per_probe, self.per_capacity, self.per_fragmentation, self.causal
        return np.multiply(weights, facts.features) * self.kept**facts.doublings

    def odds(self, facts: Facts) -> float:
        return float(self.terms(facts).sum()) + self.level + self.per_doubling * facts.doublings

    def anchored(self, facts: Facts, parser: float) -> "Expectation":
        """At the level where these facts give this measured LAS."""
        return replace(self, level=self.level + log_odds(parser) - self.odds(facts))

    def noise(self, one: Facts, other: Facts) -> float:
        """The variance that a dev set of this size gives a gap, through the probes and the parsers."""
        shares = (one.probe + other.probe) / 200, las_of((self.odds(one) + self.odds(other)) / 2) / 100
        probe, parser = (1 / (one.dev_words * max(share * (1 - share), 0.005)) for share in shares)
        return (self.per_probe * self.kept**one.doublings) ** 2 * probe + parser

    def risks(self, one: Facts, other: Facts) -> tuple[float, float]:
        """What `errors` multiply."""
        return self.kept**one.doublings, self.odds(one) - self.odds(other)

    def gap(self, one: Facts, other: Facts) -> Gap:
        lead, middle = self.odds(one) - self.odds(other), (self.odds(one) + self.odds(other)) / 2
        half = _half_width(self.noise(one, other), np.array(self.errors), np.array(self.risks(one, other)))
        return Gap(
            *(las_of(middle + d / 2) - las_of(middle - d / 2) for d in (lead, lead - half, lead + half))
        )


def _half_width(noise: float | np.ndarray, errors: np.ndarray, risks: np.ndarray) -> np.ndarray:
    return _Z * np.sqrt(noise + errors**2 @ risks**2)


Group = Sequence[Evidence]  # the models whose parsers were trained alike on one treebank


def groups_of(rows: Sequence[Evidence]) -> list[Group]:
    groups: dict[tuple[str, bool], list[Evidence]] = {}
    for row in rows:
        groups.setdefault((row.pair.treebank, row.own), []).append(row)
    return [group for group in groups.values() if len(group) > 1]


def fit(groups: Sequence[Group]) -> Expectation:
    """Least squares: the weights on the gaps inside treebanks, and then the level on their means.

    An error counts relative to the probes' gap, or models of the wrong language would decide everything.
    Relative to the parsers' gap, it would favour weights that are too small.
    """
    tables = [
        np.array([[*facts_of(row).features, log_odds(row.pair.parser)] for row in own]) for own in groups
    ]
    doublings = np.array([facts_of(own[0]).doublings for own in groups])
    gaps = np.array(
        [
            (one - other) / (_SMALL_GAP + abs(one[0] - other[0])) / math.sqrt(len(table) - 1)
            for table in tables
            for one, other in combinations(table, 2)
        ]
    )
    of_gaps = np.repeat(doublings, [math.comb(len(table), 2) for table in tables])

    def solved(kept: float) -> tuple[float, float, np.ndarray]:
        features = gaps[:, :-1] * kept ** of_gaps[:, None]
        weights = np.linalg.lstsq(features, gaps[:, -1], rcond=None)[0]
        return np.square(features @ weights - gaps[:, -1]).sum(), kept, weights

    _, kept, weights = min(map(solved, _KEPT), key=lambda found: found[0])
    means = np.array([table.mean(0) for table in tables])
    left = means[:, -1] - means[:, :-1] @ weights * kept**doublings
    levels = np.linalg.lstsq(np.stack([np.ones(len(groups)), doublings], 1), left, rcond=None)[0]
    level, per_doubling = levels.tolist()
    per_probe, per_capacity, per_fragmentation, causal = weights.tolist()
    return Expectation(per_probe, per_capacity, per_fragmentation, causal, level, per_doubling, kept)


def calibrate(groups: Sequence[Group]) -> Expectation:
    """With each treebank left out in turn, `errors` hold `LEVEL` of the gaps at the best interval score."""
    table = []
    for own in groups:
        unseen = fit([other for other in groups if other[0].pair.treebank != own[0].pair.treebank])
        for rows in combinations(own, 2):
            one, other = map(facts_of, rows)
            middle = (unseen.odds(one) + unseen.odds(other)) / 2
            miss = (
                _lead(rows[0].pair.parser - rows[1].pair.parser, middle)
                - unseen.odds(one)
                + unseen.odds(other)
            )
            table.append([abs(miss), unseen.noise(one, other), 1 / (len(own) - 1), *unseen.risks(one, other)])
    misses, noise, weights, *risks = np.array(table).T
    grid = np.array(list(product(np.arange(0, 0.3, 0.02), np.arange(0, 0.6, 0.05))))
    halves = _half_width(noise, grid, np.array(risks))  # [candidates, pairs]
    scores = (halves + (misses - halves).clip(0) / (1 - LEVEL)) @ weights
    shortfall = (LEVEL - (misses <= halves).mean(1)).clip(0)
    return replace(fit(groups), errors=tuple(grid[np.lexsort((scores, shortfall))[0]].tolist()))


def _lead(gap: float, middle: float) -> float:
    """The difference in log-odds that makes this gap in LAS around this level."""
    share = gap / 100
    return 2 * math.asinh(share * math.cosh(middle) / math.sqrt(1 - share**2)) + 2 * math.atanh(share)


def usable(recipe: str) -> list[Evidence]:
    """`choose` gives the robust recipe to models that need it, so their other probes are no evidence."""
    return [row for row in evidence(recipe) if recipe == "robust" or not row.uneven]


@functools.cache
def expectation(recipe: str, fragmentation: bool = True) -> Expectation:
    """For probes of this recipe, whose fragmentation may be unknown. What was set aside has no part in it."""
    rows = [row for row in usable(recipe) if not row.set_aside]
    return calibrate(groups_of(rows if fragmentation else [replace(row, fragmentation=1) for row in rows]))
