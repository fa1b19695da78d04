"""What a run gets wrong: by relation, by arc length, by a word's subwords, and which labels it confuses.

Each function takes one or more runs on the same sentences, usually the seeds of one layer, and averages them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probing.analysis.errors.words import Predicted, Scored
from probing.methods.metrics import LAS, RELACC, UAS

_ARC_LENGTHS = {"root": 0, "1": 1, "2": 2, "3": 3, "4": 4, "5–6": 5, "7–9": 7, "10+": 10}  # from which length
_SUBWORDS = ("1", "2", "3", "4", "5+")


@dataclass(frozen=True)
class Group:
    """Percentages of the group's words. `las`, `wrong_head` and `wrong_label` add up to 100."""

    name: str
    order: int  # its place among all possible groups
    words: int
    las: float
    uas: float
    relacc: float

    @property
    def wrong_head(self) -> float:
        return 100 - self.uas

    @property
    def wrong_label(self) -> float:
        """With the right head."""
        return self.uas - self.las


@dataclass(frozen=True)
class Confusion:
    gold: tuple[str, ...]  # commonest first
    predicted: tuple[str, ...]  # the same, then labels that no gold word has
    counts: np.ndarray  # [gold, predicted] words, as a mean over the runs


def commonest_relations(scored: Scored) -> list[int]:
    """Places in `scored.relations`."""
    sizes = np.bincount(scored.gold.labels)
    return [at for at in np.argsort(-sizes, kind="stable").tolist() if sizes[at]]


def by_relation(runs: Sequence[Predicted]) -> list[Group]:
    """By gold relation, commonest first."""
    scored = runs[0].scored
    groups = _groups(runs, scored.gold.labels, scored.relations)
    return [groups[at] for at in commonest_relations(scored)]


def by_arc_length(runs: Sequence[Predicted]) -> list[Group]:
    """By the distance in words to the gold head."""
    return list(_groups(runs, *arc_lengths(runs[0].scored)).values())


def arc_lengths(scored: Scored) -> tuple[np.ndarray, list[str]]:
    """The bin of each word, and the names of the bins."""
    gold = scored.gold
    position = np.arange(len(gold.heads)) - np.repeat(gold.starts, gold.lengths) + 1
    length = np.where(gold.heads == 0, 0, abs(gold.heads - position))
    return np.digitize(length, list(_ARC_LENGTHS.values())) - 1, list(_ARC_LENGTHS)


def by_subwords(runs: Sequence[Predicted], subwords: ArrayLike) -> list[Group]:
    """`subwords` holds the number of subwords of each word of the split, in order."""
    counts = np.asarray(subwords, np.int64)
    if counts.shape != runs[0].heads.shape:
        raise ValueError("subwords must be flat, with one entry for each word")
    return list(_groups(runs, counts.clip(1, len(_SUBWORDS)) - 1, _SUBWORDS).values())


def confusion(runs: Sequence[Predicted]) -> Confusion:
    """The runs must share their label set, as those of one task do."""
    scored, names = runs[0].scored, runs[0].relations
    if any(run.relations != names for run in runs):
        raise ValueError("the runs have different label sets")
    size = len(names)
    cells = [np.bincount(scored.gold.labels * size + run.labels, minlength=size**2) for run in runs]
    counts = np.mean(cells, axis=0).reshape(size, size)
    rows = commonest_relations(scored)
    columns = rows + [at for at in range(size) if at not in rows and counts[:, at].any()]
    return Confusion(
        tuple(names[at] for at in rows), tuple(names[at] for at in columns), counts[np.ix_(rows, columns)]
    )


def _groups(runs: Sequence[Predicted], members: np.ndarray, names: Sequence[str]) -> dict[int, Group]:
    """The groups that have words, by their number in `members` [words]."""
    sizes = np.bincount(members)
    right = [
        np.bincount(members, np.mean([run.hits(metric) for run in runs], axis=0))
        for metric in (LAS, UAS, RELACC)
    ]
    return {
        at: Group(names[at], at, size, *(100 * float(each[at]) / size for each in right))
        for at, size in enumerate(sizes.tolist())
        if size
    }
