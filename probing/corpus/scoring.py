"""Scores predictions against gold. In trees punctuation counts, and the case of a label does not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from probing.corpus.sentences import Sentence
from probing.corpus.tag_scoring import count_tags, unflatten
from probing.methods.method import Method
from probing.methods.metrics import GEOMETRY, TREE_COLUMNS, TREE_METRICS, Sum


@dataclass(frozen=True)
class TreePair:
    """Gold and predicted trees. All but `lengths` are flat, [words], with heads as CoNLL-U numbers them."""

    lengths: np.ndarray
    gold_heads: np.ndarray
    gold_labels: np.ndarray
    heads: np.ndarray
    labels: np.ndarray

    def __post_init__(self) -> None:
        flat = (self.gold_heads, self.gold_labels, self.heads, self.labels)
        if any(array.shape != (self.lengths.sum(),) for array in flat):
            raise ValueError("heads and labels must be flat, with one entry for each word")
        if self.labels.size and (self.gold_labels.dtype.kind in "iu") != (self.labels.dtype.kind in "iu"):
            raise ValueError("gold and predicted labels must both be numbers or both be text")

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """Of each word in its sentence, from 1."""
        return np.arange(len(self.heads)) - self._offsets + 1

    @cached_property
    def right_heads(self) -> np.ndarray:
        return self.gold_heads == self.heads

    @cached_property
    def right_labels(self) -> np.ndarray:
        return self.gold_labels == self.labels

    @property
    def found_edges(self) -> np.ndarray:
        """A gold edge is also found when the gold head is predicted to depend on the word."""
        turned = self.heads[self._offsets + np.maximum(self.gold_heads, 1) - 1] == self.positions
        return (self.gold_heads > 0) & (self.right_heads | turned)

    def added(self, wanted: Sum) -> np.ndarray:
        """[sentences]"""
        if wanted.of_words is None:
            raise ValueError(f"the sum {wanted.name} does not come from trees")
        ends, running = np.cumsum(self.lengths), np.concatenate([[0], wanted.of_words(self).cumsum()])
        return running[ends] - running[ends - self.lengths]

    def counts(self, columns: Sequence[Sum] = TREE_COLUMNS) -> np.ndarray:
        """[sentences, columns]"""
        counts = np.stack([self.added(column) for column in columns], axis=1)
        return counts.astype(np.int32) if counts.dtype.kind == "i" else counts


def tree_pair(
    gold: Sequence[Sentence], names: Sequence[str], heads: np.ndarray, labels: np.ndarray
) -> TreePair:
    """`labels` are places in `names`."""
    lengths = np.array([len(sentence) for sentence in gold], np.int64)
    relations = np.array([name.lower() for name in names], object)
    return TreePair(lengths, *packed(gold), heads.astype(np.int64), relations[labels])


def named(columns: Iterable[Sum], counts: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `counts` [..., columns], by name."""
    return dict(zip((column.name for column in columns), np.moveaxis(counts, -1, 0), strict=True))


def all_sums(method: Method, counts: np.ndarray, sums: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """What an evaluation stores for each sentence, by name."""
    return named(method.columns, counts) | ({} if sums is None else named(GEOMETRY, sums.astype(np.float64)))


def score_predictions(
    method: Method,
    gold: Sequence[Sentence],
    names: Sequence[str],
    labels: np.ndarray,
    heads: np.ndarray | None = None,
    sums: np.ndarray | None = None,
) -> tuple[np.ndarray, dict[str, float]]:
    """The `counts` to store, and each metric that they and `sums` give. `labels` are places in `names`."""
    if heads is None:
        tags = [sentence.tags for sentence in gold]
        counts = count_tags(tags, unflatten(labels, names, tags), method.task.spans)
        known = all_sums(method, counts)
    else:
        trees = tree_pair(gold, names, heads, labels)
        counts = trees.counts(method.columns)
        known = all_sums(method, counts, sums)
        needed = (each for m in method.all_metrics for each in (m.hits, m.out_of) if each.of_words)
        known |= {each.name: trees.added(each) for each in needed if each.name not in known}
    values = {metric.name: metric.value(known) for metric in method.all_metrics if metric.is_in(known)}
    return counts, {name: value for name, value in values.items() if not np.isnan(value)}


def count_correct(
    lengths: ArrayLike, gold_heads: ArrayLike, gold_labels: ArrayLike, heads: ArrayLike, labels: ArrayLike
) -> np.ndarray:
    """`TREE_COLUMNS` for each sentence, from plain lists."""
    sizes, gold, found = (np.asarray(numbers, np.int64) for numbers in (lengths, gold_heads, heads))
    return TreePair(sizes, gold, np.asarray(gold_labels), found, np.asarray(labels)).counts()


def scores(counts: ArrayLike) -> dict[str, float]:
    """`TREE_METRICS`, from what `count_correct` gives."""
    table = np.asarray(counts)
    if table.ndim != 2 or table.shape[1] != len(TREE_COLUMNS) or not len(table):
        raise ValueError("counts must have one row for each sentence, and at least one")
    return {metric.name: metric.value(named(TREE_COLUMNS, table)) for metric in TREE_METRICS}


def packed(sentences: Sequence[Sentence]) -> tuple[np.ndarray, np.ndarray]:
    heads = np.fromiter(chain.from_iterable(each.heads for each in sentences), np.int64)
    return heads, np.fromiter(chain.from_iterable(each.relations for each in sentences), object)
