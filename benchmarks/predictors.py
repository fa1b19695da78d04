"""Prints the table of docs/choosing.md: how well each predictor foretells the fine-tuned parser.

    python -m benchmarks.predictors

It reads the published pairs and what benchmarks.choice_study has measured so far, and trains nothing.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.choice_study import CHECK, unseen
from benchmarks.measuring import Targets
from probing.analysis.agreement.ordering import Within, is_clear, within
from probing.analysis.agreement.own_study import Measure, own_measures
from probing.analysis.agreement.points import Pair, by_treebank
from probing.analysis.agreement.published import published_frozen_pairs, published_pairs
from probing.analysis.choice.expectation import (
    capacity,
    expectation,
    held_out,
    probe_and_capacity,
    trail_of_the_best,
)

RESAMPLES, PAIRS = 1000, 22  # the pairs of choice.toml
MULTILINGUAL = ("multilingual", "xlm-roberta")  # in the names of the study's models
NAMES = {
    "paper-middle": "Probe, paper recipe, middle layer",
    "paper-uuas": "The same by UUAS",
    "paper-best": "Probe, paper recipe, best layer",
    "paper-mix": "Probe, paper recipe, mix",
    "robust-middle": "Probe, robust recipe, middle layer",
    "robust-uuas": "The same by UUAS",
    "robust-best": "Probe, robust recipe, best layer",
    "robust-mix": "Probe, robust recipe, mix",
    "h-score": "H-score of the relations, middle layer",
    "pieces": "Fewer subwords per word",
    "frozen": "Frozen parser",
    "tuned-1": "Fine-tuning for 1 epoch",
    "tuned-3": "Fine-tuning for 3 epochs",
    "choose": "`choose`",
}
Row = tuple[str, Sequence[Pair], float | None]  # a name, its points, and its share of fine-tuning them all


def by(points: Sequence[Pair], predict: Callable[[Pair], float]) -> list[Pair]:
    return [replace(point, predictor=predict(point)) for point in points]


def by_size(points: Sequence[Pair]) -> Iterator[Row]:
    yield "Parameters", by(points, lambda point: point.parameters), 0.0
    yield "Capacity", by(points, lambda point: capacity(point.layers, point.hidden_size)), 0.0


def published_rows() -> Iterator[Row]:
    points = published_pairs().points
    yield NAMES["paper-middle"], points, None
    yield from by_size(points)
    yield "Frozen parser", published_frozen_pairs().points, None
    yield "Probe and log parameters", held_out(points, lambda p: (p.predictor, np.log2(p.parameters))), None
    yield "Probe and capacity", held_out(points), None


def estimate(point: Pair) -> float:
    return unseen(point.treebank).of(point.predictor, point.layers, point.hidden_size, point.causal)


def plain_estimate(point: Pair) -> float:
    return estimate(replace(point, causal=False))


def measures_of(check: bool) -> dict[str, list[Measure]]:
    """Those of choice-check.toml, or those of choice.toml."""
    return {
        key: [measure for measure in own if (measure.pair.treebank == CHECK) == check]
        for key, own in own_measures().items()
    }


def own_rows(measures: dict[str, list[Measure]]) -> Iterator[Row]:
    tuning = {(m.pair.treebank, m.pair.model): m.cost for m in measures.get("parser", ())}
    found = {}
    for key, name in NAMES.items():
        if own := measures.get(key):
            points = by(
                [m.pair for m in own], lambda p, key=key: -p.predictor if key == "pieces" else p.predictor
            )
            found[key] = points, sum(m.cost for m in own) / sum(tuning[p.treebank, p.model] for p in points)
            yield name, *found[key]
    if "paper-middle" in found:
        points, share = found["paper-middle"]
        yield from by_size(points)
        yield "Probe and capacity, fitted on the published pairs", by(points, plain_estimate), share
    fittable = {key for key, (points, _) in found.items() if len(by_treebank(points)) > 1}
    for key in ("paper-middle", "paper-mix", "robust-middle", "robust-best", "frozen"):
        if key in fittable:
            yield f"{NAMES[key]}, and capacity", held_out(found[key][0], probe_and_capacity), found[key][1]
    subwords = {(m.pair.treebank, m.pair.model): m.pair.predictor for m in measures.get("pieces", ())}

    def with_subwords(point: Pair) -> tuple[float, ...]:
        return *probe_and_capacity(point), np.log2(subwords[point.treebank, point.model])

    for key in ("paper-middle", "robust-middle"):
        if key in fittable:
            yield (
                f"{NAMES[key]}, capacity and log subwords",
                held_out(found[key][0], with_subwords),
                found[key][1],
            )


def is_easy(*pair: Pair) -> bool:
    """One of the two is an English-only model on another language. The published pairs have none."""
    own = pair[0].treebank in ("Korean-GSD", "Greek-GDT")
    return own and not all(any(word in point.model for word in MULTILINGUAL) for point in pair)


def clear(points: Sequence[Pair]) -> Within:
    return within(points, counts=lambda a, b: is_clear(a, b) and not is_easy(a, b))


def resampled(points: Sequence[Pair], random: np.random.Generator) -> list[Pair]:
    """Treebanks where there are many, and otherwise the models inside each."""
    groups = list(by_treebank(points).values())
    if len(groups) < 5:
        return [group[at] for group in groups for at in random.integers(len(group), size=len(group))]
    drawn = random.integers(len(groups), size=len(groups))
    return [replace(point, treebank=str(place)) for place, at in enumerate(drawn) for point in groups[at]]


def line(source: str, name: str, points: Sequence[Pair], share: float | None) -> str:
    random, found = np.random.default_rng(0), clear(points)
    samples = [clear(resampled(points, random)) for _ in range(RESAMPLES)]
    right = np.percentile([100 * s.pairs_right / s.pairs for s in samples if s.pairs], [2.5, 97.5])
    lost = np.percentile([s.las_lost for s in samples], [2.5, 97.5])
    close = within(points, counts=lambda a, b: not is_clear(a, b) and a.parser != b.parser)
    easy = within(points, counts=lambda a, b: is_clear(a, b) and is_easy(a, b))
    cells = [
        f"{found.pairs_right / found.pairs:.0%} of {found.pairs} ({right[0]:.0f}–{right[1]:.0f})",
        *(f"{each.pairs_right:g} of {each.pairs}" if each.pairs else "–" for each in (close, easy)),
        f"{found.las_lost:.2f} ({lost[0]:.1f}–{lost[1]:.1f})",
        "–" if share is None else f"{share:.0%}",
    ]
    return f"| {' | '.join([source, name, *cells])} |"


def main() -> int:
    print("| Pairs | Predictor | Clear pairs right | Close | Wrong language | LAS lost | Compute |")
    print("|---|---|--:|--:|--:|--:|--:|")
    measures = measures_of(check=False)
    own, check = (
        [row for row in own_rows(each) if clear(row[1]).pairs] for each in (measures, measures_of(check=True))
    )
    for source, rows in (("published", published_rows()), ("ours", own), ("LinES", check)):
        for row in rows:
            print(line(source, *row))
    targets, found = Targets(), clear(held_out(published_pairs().points))
    targets.check(
        "\nThe estimate on the published pairs, % right", 100 * found.pairs_right / found.pairs, least=75
    )
    for _, points, share in (row for row in own if row[0] == NAMES["choose"]):
        found = clear(points)
        targets.check("choose, % of clear pairs right", 100 * found.pairs_right / found.pairs, least=85)
        targets.check("choose, LAS lost", found.las_lost, most=0.5)
        for name, own_points in by_treebank(points).items():
            print(f"  {name}: {clear(own_points).pairs_right:g} of {clear(own_points).pairs}")
        targets.check("choose, share of fine-tuning all", share, most=1 / 3)
    probed = by([measure.pair for measure in own_measures().get("paper-middle", ())], estimate)
    for name, rivals in by_treebank(probed).items():
        print(f"{name}: being causal costs {unseen(name).causal:.1f} LAS, as fitted on the others")
        trail = trail_of_the_best(rivals)
        targets.check(f"{name}: the best parser's estimated Δ LAS", trail, most=expectation().margin)
    for key in NAMES:
        if (count := len(measures.get(key, ()))) < PAIRS:
            targets.check(f"Pairs with {key}", count, least=PAIRS)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
