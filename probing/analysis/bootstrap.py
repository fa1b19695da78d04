"""95% intervals and paired tests that allow for both the sample of sentences and the seeds.

A score is a ratio of counts, averaged over seeds. Its variance has two parts. Resampling sentences, the same
ones for every model and seed, gives the first; the spread of the seeds' scores gives the second. Each also
holds the noise of one seed on one sentence, which is therefore measured and taken out once.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000
LEVEL = 0.95
MIN_SENTENCES = 5
_BLOCK = 250  # resamples at a time, to bound memory


@dataclass(frozen=True)
class Sample:
    """A score for each seed, on the real sentences and on each resample of them."""

    observed: np.ndarray  # [seeds]
    resampled: np.ndarray  # [seeds, resamples]
    sentences: int

    def __sub__(self, other: "Sample") -> "Sample":
        """Paired by resample and by seed. A side with one run, such as a baseline, meets every seed."""
        return Sample(self.observed - other.observed, self.resampled - other.resampled, self.sentences)


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the standard error
    freedom: float

    def interval(self) -> tuple[float, float]:
        from scipy.special import stdtrit

        half = float(stdtrit(self.freedom, (1 + LEVEL) / 2)) * self.error
        return self.value - half, self.value + half

    def p_value(self) -> float:
        """Two-sided, against a true value of zero."""
        from scipy.special import stdtr

        if self.error == 0:
            return float(self.value == 0)
        return 2 * float(stdtr(self.freedom, -abs(self.value) / self.error))


def resample(hits: Sequence[np.ndarray], totals: np.ndarray) -> list[Sample]:
    """A sample for each model, from its hits [seeds, sentences] out of `totals` [sentences]."""
    # Sums of small whole numbers are exact in float32, so the order of additions cannot change a result.
    table = np.vstack([totals, *hits]).astype(np.float32)  # [1 + runs, sentences]
    draws = _draws(len(totals))
    blocks = [table @ draws[at : at + _BLOCK].T.astype(np.float32) for at in range(0, RESAMPLES, _BLOCK)]
    sums = np.hstack([table.sum(axis=1, keepdims=True), *blocks]).astype(np.float64)
    scores = np.divide(100 * sums[1:], sums[0], out=np.full_like(sums[1:], 100), where=sums[0] > 0)
    models = np.split(scores, np.cumsum([len(each) for each in hits])[:-1])
    return [Sample(model[:, 0], model[:, 1:], len(totals)) for model in models]


def estimate(sample: Sample) -> Estimate:
    """The mean over seeds. With one seed its error is that of the sentences alone."""
    seeds, sentences = len(sample.observed), sample.sentences
    unbias = sentences / (sentences - 1)
    mean = sample.resampled.mean(axis=0)
    by_sentence = float(mean.var()) * unbias
    by_seed = 0.0
    if seeds > 1:
        by_seed = float(sample.observed.var(ddof=1)) / seeds
        in_both = float((sample.resampled - mean).var(axis=1).mean()) * unbias / (seeds - 1)
        by_sentence = max(by_sentence - in_both, 0.0)
    value, variance = float(sample.observed.mean()), by_sentence + by_seed
    if variance == 0:
        return Estimate(value, 0.0, sentences - 1)
    share = by_seed / variance
    # Satterthwaite squares the shares. With three seeds that covers only 92% where seed noise dominates:
    # seeds that happen to agree then shrink the variance and raise the degrees of freedom at once.
    freedom = 1 / ((1 - share) / (sentences - 1) + share / max(seeds - 1, 1))
    return Estimate(value, math.sqrt(variance), freedom)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted so that the chance of any false finding among them stays at the level."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for place, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - place) * p_values[at]))
        adjusted[at] = highest
    return adjusted


def ranks(samples: Sequence[Sample]) -> list[int]:
    """One plus the number of models that beat each, in Holm-corrected tests of all pairs."""
    pairs = [(a, b) for a in range(len(samples)) for b in range(a)]
    gaps = [estimate(samples[a] - samples[b]) for a, b in pairs]
    places = [1] * len(samples)
    for (a, b), gap, p_value in zip(pairs, gaps, holm([gap.p_value() for gap in gaps]), strict=True):
        if p_value < 1 - LEVEL:
            places[b if gap.value > 0 else a] += 1
    return places


@functools.lru_cache(maxsize=16)
def _draws(sentences: int) -> np.ndarray:
    """How often each sentence is drawn in each resample: [resamples, sentences], the same every time."""
    generator = np.random.default_rng(sentences)
    draws = np.empty((RESAMPLES, sentences), np.uint8)
    for row in draws:
        row[:] = np.bincount(generator.integers(sentences, size=sentences), minlength=sentences)
    return draws
