"""The results of treeprobe's own study (benchmarks/choice.toml), which ship with the package."""

import csv
import functools
from dataclasses import dataclass, replace

from probing.analysis.agreement.pairs import Pair, Pairs
from probing.corpus.sources import DATA

FILE = DATA / "own-study.csv"
_ABOUT = (
    "Measured with treeprobe on 1,000 training and at most 800 dev sentences of UD 2.9, with one seed: "
    "middle-layer probes with the paper recipe, and parsers with six epochs of the robust one. "
    "English-only models are tried on the other languages too, which flatters any predictor."
)


@dataclass(frozen=True)
class Measure:
    pair: Pair  # with this measure as its predictor
    cost: float  # counted operations, as seconds on a nominal CPU


@functools.cache
def own_measures() -> dict[str, list[Measure]]:
    """By the measure's name, for the pairs that have their parser."""
    rows = list(csv.DictReader(FILE.read_text(encoding="utf-8").splitlines()))
    parsers = {
        (row["treebank"], row["model"]): float(row["value"]) for row in rows if row["measure"] == "parser"
    }
    one_way = {row["model"] for row in rows if row["measure"] == "one-way" and float(row["value"])}
    measures: dict[str, list[Measure]] = {}
    for row in rows:
        if (key := (row["treebank"], row["model"])) in parsers:
            blocks, width, size = int(row["layers"]), int(row["dim"]), float(row["params_m"]) * 1e6
            pair = Pair(*key, float(row["value"]), parsers[key], None, None, blocks, width, size)
            pair = replace(pair, one_way=row["model"] in one_way)
            measures.setdefault(row["measure"], []).append(Measure(pair, float(row["cost"])))
    return measures


def own_pairs(metric: str = "las") -> Pairs:
    measures = own_measures().get("paper-uuas" if metric == "uuas" else "paper-middle", [])
    return Pairs(
        source="treeprobe", description=_ABOUT, points=tuple(m.pair for m in measures), metric=metric
    )
