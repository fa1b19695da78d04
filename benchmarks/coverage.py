"""How often the 95% intervals hold a known truth, and how often equal models get different ranks.

    python -m benchmarks.coverage [--trials 2000] [--seeds 3]

Sentences differ in length and difficulty, models differ by sentence, and each seed shifts a whole run.
All these effects are symmetric and add up, so the true score of a model is exactly its level.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from probing.analysis.statistics.bootstrap import Sample, cross_fit, estimate, ranks, resample


@dataclass(frozen=True)
class Regime:
    sentences: int
    seed_noise: float  # the standard deviation of a seed's shift, in points
    seeds: int = 3


@dataclass(frozen=True)
class Outcome:
    """Percentages of trials."""

    score: float
    gap: float
    false_rank: float  # any of three equal models is ranked below another


def simulate(generator: np.random.Generator, regime: Regime, levels: list[float]) -> tuple[np.ndarray, ...]:
    """Words [sentences], and right words [models, seeds, sentences] for models with these true scores."""
    models, seeds, sentences = len(levels), regime.seeds, regime.sentences
    words = np.clip(generator.lognormal(2.6, 0.6, sentences), 2, 80).astype(int)
    chance = (
        np.array(levels)[:, None, None] / 100
        + generator.uniform(-0.15, 0.15, sentences)
        + generator.uniform(-0.1, 0.1, (models, 1, sentences))
        + generator.normal(0, regime.seed_noise / 100, (models, seeds, 1))
    ).clip(0, 1)
    # Seeds of one model mostly get the same words right: only a quarter of the words are drawn anew.
    fresh = generator.binomial(words, 0.25)
    luck = generator.random((models, 1, int((words - fresh).sum())))
    owner = np.repeat(np.arange(sentences), words - fresh)
    running = np.pad((luck < chance[..., owner]).cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    shared = np.diff(running[..., np.append(0, (words - fresh).cumsum())])
    return words, shared + generator.binomial(fresh, chance)


def _holds(sample: Sample, truth: float) -> bool:
    low, high = estimate(sample).interval()
    return low <= truth <= high


def coverage(regime: Regime, trials: int) -> Outcome:
    generator = np.random.default_rng([regime.sentences, regime.seeds, round(100 * regime.seed_noise)])
    outcomes = []
    for _ in range(trials):
        words, right = simulate(generator, regime, [55, 55, 55, 52])
        *equal, worse = resample(list(right[:, None]), words)
        score = np.mean([_holds(model, 55) for model in equal])
        gap = np.mean([_holds(equal[0] - equal[1], 0), _holds(equal[2] - worse, 3)])
        outcomes.append((float(score), float(gap), float(max(ranks(equal)) > 1)))
    return Outcome(*(100 * np.mean(outcomes, axis=0)))


def best_layer(regime: Regime, levels: list[float], trials: int) -> tuple[float, float, float]:
    """The bias in points of the highest layer's score, that of the cross-fitted one, and its coverage.

    The truth is the true score of the layers that were chosen.
    """
    generator = np.random.default_rng(len(levels))
    outcomes = []
    for _ in range(trials):
        words, right = simulate(generator, regime, levels)
        [sample] = resample([right], words)
        truth = np.average(
            np.array(levels)[cross_fit(right, np.broadcast_to(words, right.shape))], weights=words
        )
        curve = 100 * right.mean(axis=1).sum(axis=1) / words.sum()
        naive = curve.max() - levels[curve.argmax()]
        outcomes.append((naive, sample.observed.mean() - truth, 100 * _holds(sample, truth)))
    naive, fitted, covered = np.mean(outcomes, axis=0)
    return naive, fitted, covered


def main() -> int:
    parser = argparse.ArgumentParser(description="Simulate the coverage of the ranking's intervals.")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sentences", type=int, nargs="+", default=[30, 200, 2000])
    options = parser.parse_args()

    covered = []
    print("sentences  seed noise  score  gap    false rank")
    for sentences in options.sentences:
        for noise in (0, 0.4, 1, 4):
            found = coverage(Regime(sentences, noise, options.seeds), options.trials)
            covered += [found.score, found.gap]
            figures = f"{found.score:5.1f}  {found.gap:5.1f}  {found.false_rank:10.1f}"
            print(f"{sentences:9}  {noise:10.1f}  {figures}", flush=True)
    print(f"Coverage is {min(covered):.1f} to {max(covered):.1f}%; the aim is 93 to 97%.")

    print("best layer of 13, 200 sentences  seed noise  highest, bias  cross-fitted, bias  coverage")
    curves = {"all equal": [55.0] * 13, "one peak": [55 - 0.7 * (layer - 6) ** 2 for layer in range(13)]}
    for name, levels in curves.items():
        for noise in (0, 0.4):
            naive, fitted, held = best_layer(Regime(200, noise, options.seeds), levels, options.trials // 2)
            print(f"{name:31}  {noise:10.1f}  {naive:+13.2f}  {fitted:+18.2f}  {held:8.1f}", flush=True)
    return int(min(covered) < 93 or max(covered) > 97)


if __name__ == "__main__":
    raise SystemExit(main())
