"""95% intervals and paired tests that allow for both the sample of sentences and the seeds.

A score is a ratio of counts, averaged over seeds. Its variance has two parts. Resampling sentences, the same
ones for every model and seed, gives the first; the spread of the seeds' scores gives the second. Both would
hold the noise of one seed on one sentence, so the first is taken from the covariance between seeds.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000
LEVEL = 0.95
MIN_SENTENCES = 5
PARTS = 5  # of the sentences, where they both choose the best layer and score it


@dataclass(frozen=True)
class Sample:
    """A score for each seed, on the real sentences and on each resample of them."""

    observed: np.ndarray  # [seeds]
    deviations: np.ndarray  # [seeds, resamples], from each seed's mean over the resamples
    sentences: int

    def __sub__(self, other: "Sample") -> "Sample":
        """Paired by resample and by seed. A side with one run, such as a baseline, meets every seed."""
        return Sample(self.observed - other.observed, self.deviations - other.deviations, self.sentences)


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the standard error
    freedom: float

    def interval(self) -> tuple[float, float]:
        from scipy.special import stdtrit  # here, so that commands that rank nothing start without it

        half = float(stdtrit(self.freedom, (1 + LEVEL) / 2)) * self.error
        return self.value - half, self.value + half

    def p_value(self) -> float:
        """Two-sided, against a true value of zero."""
        from scipy.special import stdtr

        if self.error == 0:
            return float(self.value == 0)
        return 2 * float(stdtr(self.freedom, -abs(self.value / self.error)))


def cross_fit(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """For each sentence, the layer of `hits` [layers, seeds, sentences] that is best on the other parts."""
    by_part = (
        np.stack([each[..., p::PARTS].sum(axis=(1, 2)) for p in range(PARTS)]) for each in (hits, totals)
    )
    return _best_elsewhere(*by_part)[np.arange(hits.shape[2]) % PARTS]


def resample(hits: Sequence[np.ndarray], totals: np.ndarray | Sequence[np.ndarray]) -> list[Sample]:
    """A sample for each model, from its hits [layers, seeds, sentences] out of `totals` [sentences].

    Where totals differ by run, as those of F1 do, each model has its own, shaped like its hits.
    Several layers are cross-fitted anew in each resample, so that the luck of the choice counts too.
    """
    sentences, shared = hits[0].shape[2], isinstance(totals, np.ndarray)
    tables = [*hits, *([np.reshape(totals, (1, 1, -1))] if shared else totals)]
    sums = _part_sums(np.vstack([each.reshape(-1, sentences) for each in tables]))
    cuts = np.cumsum([each.size // sentences for each in tables])[:-1]
    # Each [parts, layers, seeds, 1 + resamples]
    summed = [
        s.reshape(PARTS, *t.shape[:2], -1) for s, t in zip(np.split(sums, cuts, 1), tables, strict=True)
    ]
    samples = []
    for at in range(len(hits)):
        sides = [summed[at], summed[-1 if shared else len(hits) + at]]
        if len(hits[at]) > 1:
            chosen = _best_elsewhere(*(side.sum(axis=2, dtype=np.float64) for side in sides))[:, None, None]
            sides = [np.take_along_axis(side, chosen, 1) if side.shape[1] > 1 else side for side in sides]
        right, out_of = (side.sum(axis=(0, 1), dtype=np.float64) for side in sides)
        scores = np.divide(100 * right, out_of, out=np.full_like(right, 100), where=out_of > 0)
        observed, resampled = scores[:, 0], scores[:, 1:]
        samples.append(Sample(observed, resampled - resampled.mean(axis=1, keepdims=True), sentences))
    return samples


def estimate(sample: Sample) -> Estimate:
    """The mean over seeds. With one seed its error is that of the sentences alone."""
    seeds, sentences = len(sample.observed), sample.sentences
    # [seeds, seeds]. Two seeds share what is due to the sentences; the diagonal adds a seed's own noise.
    covariance = sample.deviations @ sample.deviations.T * (sentences / (sentences - 1) / RESAMPLES)
    observed = sample.observed.tolist()
    value, by_sentence, by_seed = sum(observed) / seeds, float(covariance.trace()), 0.0
    if seeds > 1:
        by_sentence = max(float(covariance.sum()) - by_sentence, 0.0) / (seeds * (seeds - 1))
        by_seed = sum((score - value) ** 2 for score in observed) / (seeds * (seeds - 1))
    variance = by_sentence + by_seed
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


def _best_elsewhere(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """[parts, layers, …] to [parts, …]."""
    return ((hits.sum(axis=0) - hits) / np.maximum(totals.sum(axis=0) - totals, 1)).argmax(axis=1)


def _part_sums(counts: np.ndarray) -> np.ndarray:
    """[rows, sentences] to [parts, rows, 1 + resamples], with the real sentences first."""
    # Sums of small whole numbers are exact in float32, so the order of additions cannot change a result.
    draws = _draws(counts.shape[1])
    return np.stack([counts[:, part::PARTS].astype(np.float32) @ draws[part] for part in range(PARTS)])


@functools.lru_cache(maxsize=4)
def _draws(sentences: int) -> list[np.ndarray]:
    """For each part, how often its sentences are drawn: [sentences, 1 + resamples], the same every time."""
    generator = np.random.default_rng(sentences)
    draws = np.ones((1 + RESAMPLES, sentences), np.uint8)
    for row in draws[1:]:
        row[:] = np.bincount(generator.integers(sentences, size=sentences), minlength=sentences)
    return [draws[:, part::PARTS].T.astype(np.float32, order="C") for part in range(PARTS)]
