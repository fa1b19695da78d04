"""The results of treeprobe's own study (benchmarks/choice.toml), which ship with the package."""

import csv
import functools
from dataclasses import dataclass, replace

from probing.analysis.agreement.points import Pair, Pairs
from probing.corpus.sources import DATA
from probing.methods.metrics import LAS, UUAS, Metric

FILE = DATA / "own-study.csv"
_MEASURES = {LAS: "paper-middle", UUAS: "paper-uuas"}
_ABOUT = (
    "Measured with treeprobe on 1,000 training and at most 800 dev sentences of UD 2.9, with one seed: "
    "middle-layer probes trained as in Sort by Structure, and parsers fine-tuned for six epochs. "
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
    values: dict[str, dict[tuple[str, str], float]] = {}
    for row in rows:
        values.setdefault(row["measure"], {})[row["treebank"], row["model"]] = float(row["value"])
    parsers, causal = values["parser"], {model for (_, model), is_so in values["one-way"].items() if is_so}
    measures: dict[str, list[Measure]] = {}
    for row in rows:
        if (key := (row["treebank"], row["model"])) in parsers:
            layers, hidden, size = int(row["layers"]), int(row["dim"]), float(row["params_m"]) * 1e6
            pair = Pair(*key, float(row["value"]), parsers[key], None, None, layers, hidden, size)
            pair = replace(pair, causal=row["model"] in causal)
            measures.setdefault(row["measure"], []).append(Measure(pair, float(row["cost"])))
    return measures


def own_pairs(metric: Metric = LAS) -> Pairs:
    measures = own_measures().get(_MEASURES[metric], [])
    return Pairs(
        source="treeprobe", description=_ABOUT, points=tuple(m.pair for m in measures), metric=metric
    )
