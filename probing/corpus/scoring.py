"""Scores predictions against gold. In trees punctuation counts, and relations have no subtype."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from probing.corpus.formats.conllu.reader import account_for, read_entries
from probing.corpus.formats.conllu.validation import Fault
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.unpack import load
from probing.corpus.sentences import Message, Sentence
from probing.corpus.tag_scoring import count_tags, unflatten
from probing.errors import InputError
from probing.methods.method import Method
from probing.methods.metrics import TREE_COLUMNS, TREE_METRICS, Sum

_Read = tuple[Sentence | None, Fault | None]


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
    return TreePair(lengths, *_packed(gold), heads.astype(np.int64), np.array(names, object)[labels])


def named(columns: Iterable[Sum], counts: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `counts` [..., columns], by name."""
    return dict(zip((column.name for column in columns), np.moveaxis(counts, -1, 0), strict=True))


def score_predictions(
    method: Method,
    gold: Sequence[Sentence],
    names: Sequence[str],
    labels: np.ndarray,
    heads: np.ndarray | None = None,
) -> tuple[np.ndarray, dict[str, float]]:
    """The `counts` to store, and every metric of the method. `labels` are places in `names`, and flat."""
    if heads is None:
        tags = [sentence.tags for sentence in gold]
        counts = count_tags(tags, unflatten(labels, names, tags), method.task.spans)
        sums = named(method.columns, counts)
    else:
        trees = tree_pair(gold, names, heads, labels)
        counts = trees.counts(method.columns)
        sums = named(method.columns, counts)
        needed = (each for metric in method.metrics for each in (metric.hits, metric.out_of))
        sums |= {each.name: trees.added(each) for each in needed if each.name not in sums}
    return counts, {metric.name: metric.value(sums) for metric in method.metrics}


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


def evaluate(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
    """LAS, UAS, UUAS and RelAcc of two lists that hold the same words."""
    _check_same_words(gold, predicted)
    for side, sentences in (("gold", gold), ("predicted", predicted)):
        for number, sentence in enumerate(sentences, 1):
            if not len(sentence) == len(sentence.heads) == len(sentence.relations):
                raise InputError(
                    f"The {side} {_place(number, sentence)} has no tree to score.", sentence.line or None
                )
    lengths = [len(sentence) for sentence in gold]
    return scores(count_correct(lengths, *_packed(gold), *_packed(predicted)))


def evaluate_files(
    gold_path: str | Path, predicted_path: str | Path, *, encoding: str | None = None
) -> tuple[dict[str, float], tuple[Message, ...]]:
    """Scores two files. A broken gold sentence is left out of both; a broken prediction is scored."""
    gold_report, report = Report(), Report()
    gold, predicted = _read(gold_path, gold_report, encoding), _read(predicted_path, report, encoding)
    usable = [sentence for sentence, fault in gold if sentence is not None and not fault]
    faults = [fault for _, fault in gold if fault]
    account_for(usable, faults, str(gold_path), gold_report, "Left out of both files")

    kept = []
    for sentence, fault in _counterparts(gold, predicted, len(usable)):
        if fault and sentence is None:
            raise InputError(
                f"{predicted_path}: the sentence in line {fault.line} cannot be scored: {fault.cause}. "
                "Correct it, or predict again.",
                fault.line,
            )
        if fault:
            # Leaving it out would raise the score of a parser that fails on the hard sentences.
            text = f"Not a valid tree, and scored word by word as it stands: {fault.cause}"
            report.add(text, fault.line, fault.detail, unit="sentence")
        if sentence is not None:
            kept.append(sentence)
    if kept and all(max(sentence.heads) < 0 for sentence in kept):
        raise InputError(f"{predicted_path} has no heads. Give the file that `predict` wrote.")
    messages = [
        replace(message, text=f"{path}: {message.text}")
        for path, findings in ((gold_path, gold_report), (predicted_path, report))
        for message in findings.messages()
    ]
    return evaluate(usable, kept), tuple(messages)


def _read(path: str | Path, report: Report, encoding: str | None) -> list[_Read]:
    _, entries = read_entries(load(path), str(path), report, trees=True, encoding=encoding)
    return [(entry.sentence, entry.fault) for entry in entries if entry.sentence or entry.fault]


def _counterparts(gold: list[_Read], predicted: list[_Read], usable: int) -> list[_Read]:
    """The predictions for the usable gold sentences. Those for the broken ones may be there or not."""
    if len(predicted) == len(gold):
        return [found for (_, fault), found in zip(gold, predicted, strict=True) if not fault]
    spare = len(predicted) - usable
    kept, at, broken = [], 0, 0
    for sentence, fault in gold:
        if sentence is None or fault:
            broken += 1
            continue
        while min(broken, spare) > 0 and getattr(predicted[at][0], "forms", None) != sentence.forms:
            at, broken, spare = at + 1, broken - 1, spare - 1
        kept += predicted[at : at + 1]
        at, broken = at + 1, 0
    return kept + predicted[at + broken :]


def _check_same_words(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> None:
    advice = "Both must hold the same words in the same order."
    for number, (expected, found) in enumerate(zip(gold, predicted, strict=False), 1):
        if expected.forms != found.forms:
            pairs = enumerate(zip(expected.forms, found.forms, strict=False), 1)
            difference = next(
                (f"word {at} is {quote(b)}, not {quote(a)}" for at, (a, b) in pairs if a != b),
                f"it has {len(found)} words, not {len(expected)}",
            )
            raise InputError(
                f"The predicted {_place(number, found)} is not the gold {_place(number, expected)}: "
                f"{difference}. {advice}",
                found.line or None,
            )
    if len(gold) != len(predicted):
        common = min(len(gold), len(predicted))
        side, extra = ("gold", gold[common]) if len(gold) > common else ("predicted", predicted[common])
        raise InputError(
            f"There are {len(gold):,} gold and {len(predicted):,} predicted sentences: "
            f"the {side} {_place(common + 1, extra)} has no counterpart. {advice}",
            extra.line or None,
        )
    if not gold:
        raise InputError("There are no sentences to score.")


def _place(number: int, sentence: Sentence) -> str:
    known = ", ".join(filter(None, (sentence.sent_id, f"line {sentence.line}" if sentence.line else "")))
    return f"sentence {number}" + (f" ({known})" if known else "")


def _packed(sentences: Sequence[Sentence]) -> tuple[np.ndarray, np.ndarray]:
    heads = np.fromiter(chain.from_iterable(each.heads for each in sentences), np.int64)
    return heads, np.fromiter(chain.from_iterable(each.relations for each in sentences), object)
