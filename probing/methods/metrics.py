"""Metrics. Each is the ratio of two sums, which an evaluation has for every sentence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from probing.corpus.scoring import TreePair

Sums = Mapping[str, "np.ndarray"]  # by name, each [..., sentences]


@dataclass(frozen=True)
class Sum:
    """Stored, if it is among a method's `columns` or in `GEOMETRY`. Any other comes from the stored trees."""

    name: str
    of_words: Callable[["TreePair"], "np.ndarray"] | None = None  # what each word adds: [words]


@dataclass(frozen=True)
class Metric:
    name: str  # the key in JSON, and the column in CSV
    label: str
    meaning: str  # follows the label and a colon
    hits: Sum
    out_of: Sum
    less: int = 0  # taken from each sentence's `out_of`
    higher_is_better: bool = True
    scale: float = 100
    bounds: tuple[float, float] = (0.0, 100.0)
    decimals: int = 1
    charted: bool = True  # an export draws it by layer
    lengths: range | None = None  # if given, it is the mean over these sentence lengths of each one's mean

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def by_word(self) -> bool:
        """Whether any set of words has a score, such as those of one relation."""
        return self.out_of == WORDS and not self.less and self.hits.of_words is not None

    @property
    def noun(self) -> str:
        """The label inside a sentence."""
        return self.label.lower() if self.label[1:].isalpha() and self.label[1:].islower() else self.label

    def terms(self, sums: Sums) -> tuple["np.ndarray", "np.ndarray"]:
        """What each sentence adds to the numerator, and to the denominator."""
        hits, out_of = sums[self.hits.name], sums[self.out_of.name]
        if self.lengths is None:
            return hits, out_of - self.less
        alike = out_of[:, None] == self.lengths  # [sentences, lengths]
        weights = (alike / alike.sum(0).clip(1)).sum(1)
        return hits * weights, weights

    def is_in(self, sums: Sums) -> bool:
        return {self.hits.name, self.out_of.name} <= sums.keys()

    def ratio(self, hits: "np.ndarray", out_of: "np.ndarray") -> float:
        """Where there is nothing to get right, nothing is wrong. A mean over no length is NaN."""
        total = out_of.sum().item()
        if not total and self.lengths:
            return math.nan
        return self.scale * hits.sum().item() / total if total else float(self.scale * self.higher_is_better)

    def value(self, sums: Sums) -> float:
        return self.ratio(*self.terms(sums))

    def text(self, value: float) -> str:
        return f"{value:.{self.decimals}f}"


WORDS = Sum("words", lambda trees: trees.positions > 0)
HEADS = Sum("heads", lambda trees: trees.right_heads)
LABELLED = Sum("labelled", lambda trees: trees.right_heads & trees.right_labels)
RELATIONS = Sum("relations", lambda trees: trees.right_labels)
EDGES = Sum("edges", lambda trees: trees.found_edges)
# Gold plus predicted tags or entities, and twice the right ones.
ITEMS, MATCHED = Sum("items"), Sum("matched")
# These need predicted distances or depths, which are not stored, and are taken as a probe decodes.
GEOMETRY = DISTANCE_RHO, DEPTH_RHO, ROOTS, SENTENCES, PLAIN_EDGES, PLAIN_GOLD_EDGES = tuple(
    map(Sum, ("distance_rho", "depth_rho", "roots", "sentences", "plain_edges", "plain_gold_edges"))
)

LAS = Metric("las", "LAS", "the share of words with the right head and the right relation", LABELLED, WORDS)
UAS = Metric("uas", "UAS", "the share of words with the right head", HEADS, WORDS, charted=False)
UUAS = Metric(
    "uuas", "UUAS", "the share of gold edges that the tree has, in either direction", EDGES, WORDS, less=1
)
RELACC = Metric("relacc", "RelAcc", "the share of words with the right relation", RELATIONS, WORDS)
ACCURACY = Metric(
    "accuracy",
    "Accuracy",
    "the share of words with the right tag, or of pairs with the right label",
    MATCHED,
    ITEMS,
)
F1 = Metric("f1", "F1", "over entities, each right only with its exact span and type", MATCHED, ITEMS)
DSPR = Metric(
    "dspr",
    "DSpr",
    "Spearman's ρ of predicted and gold tree distances, averaged over sentence lengths 5 to 50",
    DISTANCE_RHO,
    WORDS,
    scale=1,
    bounds=(-1.0, 1.0),
    decimals=2,
    lengths=range(5, 51),
)
NSPR = replace(
    DSPR, name="nspr", label="NSpr", meaning=DSPR.meaning.replace("distances", "depths"), hits=DEPTH_RHO
)
ROOT_ACC = Metric("root_acc", "Root accuracy", "the share of sentences with the right root", ROOTS, SENTENCES)
UUAS_NO_PUNCT = Metric(
    "uuas_no_punct",
    "UUAS (no punct.)",
    "UUAS of the spanning trees over the words that are not punctuation",
    PLAIN_EDGES,
    PLAIN_GOLD_EDGES,
)
# Two scores that a control task adds to the rows of the probes that it controls.
CONTROL_ACCURACY, SELECTIVITY = "control_accuracy", "selectivity"

TREE_COLUMNS, TAG_COLUMNS = (WORDS, HEADS, LABELLED, RELATIONS, EDGES), (ITEMS, MATCHED)
TREE_METRICS = (LAS, UAS, UUAS, RELACC)
PREDICTING_METRICS = (LAS, UUAS)  # of a probe, which Sort by Structure sets against a parser's LAS
