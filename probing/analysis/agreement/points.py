"""Points for probe against parser: one treebank × model each, and all from one source."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from probing.analysis.wording import listed
from probing.methods.method import Method
from probing.methods.metrics import LAS, Metric
from probing.methods.table import DEPPROBE
from probing.store.names import Names


@dataclass(frozen=True)
class Pair:
    """Means over seeds. `parser` is always the LAS of the fine-tuned parser."""

    treebank: str
    model: str
    predictor: float
    parser: float
    predictor_std: float | None = None
    parser_std: float | None = None
    layers: int | None = None
    hidden_size: int | None = None
    parameters: float | None = None
    predictor_runs: tuple[str, ...] = ()  # ids, where the score comes from the store
    parser_runs: tuple[str, ...] = ()
    causal: bool = False


@dataclass(frozen=True, kw_only=True)
class Pairs:
    source: str  # published, stored or csv
    description: str  # where the scores come from, in sentences fit for a caption
    points: tuple[Pair, ...]
    predictor: Method = DEPPROBE
    metric: Metric = LAS  # of the predictor
    left_out: tuple[Pair, ...] = ()  # by `exclude`
    notes: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()  # those that the stored runs offer, the one in use first
    name: Names = field(default=Names())  # for the points' models and treebanks


def by_treebank(points: Iterable[Pair]) -> dict[str, list[Pair]]:
    groups: dict[str, list[Pair]] = {}
    for point in points:
        groups.setdefault(point.treebank, []).append(point)
    return groups


def exclude(pairs: Pairs, text: str) -> Pairs:
    """Leaves out the models whose full or short name contains the text, in any case."""
    if not (wanted := text.strip().casefold()):
        return pairs
    models = {point.model for point in pairs.points + pairs.left_out}
    names = {each for each in models if wanted in each.casefold() or wanted in pairs.name(each).casefold()}
    if not names:
        return replace(
            pairs, notes=(*pairs.notes, f"No model's name contains {text!r}, so none is left out.")
        )
    return without(pairs, names)


def without(pairs: Pairs, models: set[str]) -> Pairs:
    """Leaves out the models with exactly these names."""
    gone = tuple(point for point in pairs.points if point.model in models)
    if not gone:
        return pairs
    return replace(
        pairs,
        points=tuple(point for point in pairs.points if point.model not in models),
        left_out=pairs.left_out + gone,
        notes=(
            *pairs.notes,
            f"Left out: {listed(list(dict.fromkeys(pairs.name(p.model) for p in gone)), 8)}.",
        ),
    )
