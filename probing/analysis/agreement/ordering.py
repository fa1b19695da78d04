"""How well a cheap score, such as the probe's, predicts the fine-tuned parser."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from probing.analysis.agreement.points import Pair, Pairs, by_treebank
from probing.analysis.statistics.correlation import pearson, tau_p_value, weighted_tau

MIN_POINTS = 4
CLOSE = 0.5  # LAS; two parsers no further apart may well swap places with another seed


@dataclass(frozen=True)
class Within:
    """Choices among the models of one treebank, summed over the treebanks that have two or more.

    Pairs whose parsers tie are left out. A tie in the predictor is a coin toss, and counts in part.
    """

    pairs: int
    pairs_right: float
    treebanks: int
    best_picks: float
    las_lost: float | None  # by the pick against the best parser, as a mean over treebanks


@dataclass(frozen=True)
class Agreement:
    """The first five pool all treebanks, as the paper does."""

    n: int
    pearson: float | None
    tau_w: float | None
    p_better: float | None  # (τw + 1) / 2
    p_value: float | None  # of τw
    within: Within
    by_size: Within | None  # taking the model with more parameters; None unless all sizes are known
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"notes": list(self.notes)}


def agree(pairs: Pairs) -> Agreement:
    """The notes start with those of the pairs."""
    points, notes = pairs.points, list(pairs.notes)
    x, y = tuple(point.predictor for point in points), tuple(point.parser for point in points)
    rho = tau = p_value = None
    if len(points) < MIN_POINTS:
        notes.append(
            f"There are too few points for a correlation: {len(points)}, where it needs {MIN_POINTS}."
        )
    elif len(set(x)) == 1 or len(set(y)) == 1:
        notes.append("There are too few different scores for a correlation: one side has only one value.")
    else:
        rho, tau, p_value = pearson(x, y), weighted_tau(x, y), tau_p_value(x, y)

    inside = within(points)
    sized = bool(points) and all(point.parameters is not None for point in points)
    if points and not inside.treebanks:
        notes.append("There are too few models to compare inside a treebank: none has two.")
    elif points and not sized:
        notes.append("Taking the bigger model cannot be scored without the size of each (params_m).")
    by_size = within(points, lambda point: point.parameters or 0) if sized else None
    p_better = None if tau is None else (tau + 1) / 2
    return Agreement(len(points), rho, tau, p_better, p_value, inside, by_size, tuple(notes))


def is_clear(one: Pair, other: Pair) -> bool:
    return round(abs(one.parser - other.parser), 6) > CLOSE


def within(
    points: Sequence[Pair],
    predict: Callable[[Pair], float] = lambda point: point.predictor,
    counts: Callable[[Pair, Pair], bool] = lambda one, other: one.parser != other.parser,
) -> Within:
    """`counts` says which pairs of models are scored."""
    right, picks, lost = [], [], []
    for rivals in (rivals for rivals in by_treebank(points).values() if len(rivals) > 1):
        for one, other in combinations(rivals, 2):
            if counts(one, other):
                lead = (predict(one) - predict(other)) * (one.parser - other.parser)
                right.append(0.5 if lead == 0 else float(lead > 0))
        best, highest = max(point.parser for point in rivals), max(map(predict, rivals))
        picked = [point.parser for point in rivals if predict(point) == highest]
        picks.append(picked.count(best) / len(picked))
        lost.append(fmean(best - score for score in picked))
    return Within(
        len(right), _whole(sum(right)), len(picks), _whole(sum(picks)), fmean(lost) if lost else None
    )


def _whole(count: float) -> float:
    return int(count) if count == int(count) else count
