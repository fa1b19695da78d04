"""The probes and parsers that benchmarks/choice_study.py has measured, which ship with the package."""

import csv
import functools
from dataclasses import dataclass

from probing.analysis.agreement.points import Pair, Pairs
from probing.corpus.sources import DATA
from probing.methods.metrics import LAS, Metric
from probing.store.names import names_among

FILE = DATA / "choice-study.csv"
_ABOUT = (
    "Measured with treeprobe on at most 1,000 training and 800 held-out sentences of UD 2.9: "
    "middle-layer probes trained as in Sort by Structure, and parsers fine-tuned for six epochs with "
    "one seed; on English, Korean and Greek without the robust recipe's stabilisers. "
    "English-only models are tried on the other languages too, which flatters any predictor."
)


@dataclass(frozen=True)
class Evidence:
    pair: Pair
    own: bool  # the parser is ours, on the probe's sentences; else it is HPLT's, on the whole treebank
    set_aside: bool
    uneven: bool  # its vectors need the robust recipe
    probe_sentences: int
    parser_sentences: int
    dev_words: int
    costs: tuple[float, float]  # of probe and parser, in counted operations
    fragmentation: float


@functools.cache
def evidence(recipe: str, metric: Metric = LAS) -> tuple[Evidence, ...]:
    """The rows that have both a probe of this recipe and a parser."""
    found, column = [], f"{recipe}_{metric.name}"
    for row in csv.DictReader(FILE.read_text(encoding="utf-8").splitlines()):
        if row[column] and row["parser_las"] and row["params_m"]:
            pair = Pair(
                *(row["treebank"], row["model"], float(row[column]), float(row["parser_las"])),
                layers=int(row["layers"]),
                hidden_size=int(row["dim"]),
                parameters=float(row["params_m"]) * 1e6,
                causal=row["causal"] == "1",
            )
            flags = row["parser"] == "own", row["part"] == "set-aside", row["uneven"] == "1"
            sizes = int(row["probe_sentences"]), int(row["parser_sentences"]), int(row["dev_words"])
            costs = float(row["probe_cost"]), float(row["parser_cost"] or 0)
            found.append(Evidence(pair, *flags, *sizes, costs, float(row["fragmentation"])))
    return tuple(found)


def own_pairs(metric: Metric = LAS) -> Pairs:
    points = tuple(each.pair for each in evidence("paper", metric) if each.own)
    name = names_among((point.model for point in points), (point.treebank for point in points))
    return Pairs(source="treeprobe", description=_ABOUT, points=points, metric=metric, name=name)
