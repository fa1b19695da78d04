"""Scores predicted trees against gold ones. Punctuation counts, and relations have no subtype."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from probing.corpus.formats.conllu.reader import account_for, read_entries
from probing.corpus.formats.conllu.validation import Fault
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.unpack import load
from probing.corpus.sentences import Message, Sentence
from probing.errors import InputError

COUNTS = ("words", "heads", "labelled", "relations", "edges")

_Read = tuple[Sentence | None, Fault | None]


def count_correct(
    lengths: ArrayLike, gold_heads: ArrayLike, gold_labels: ArrayLike, heads: ArrayLike, labels: ArrayLike
) -> np.ndarray:
    """`COUNTS` for each sentence, as int32 [sentences, 5]. All but `lengths` are flat: [words]."""
    sizes = np.asarray(lengths, dtype=np.int64)
    gold, found = np.asarray(gold_heads, dtype=np.int64), np.asarray(heads, dtype=np.int64)
    gold_names, names = np.asarray(gold_labels), np.asarray(labels)
    if any(array.shape != (sizes.sum(),) for array in (gold, found, gold_names, names)):
        raise ValueError("heads and labels must be flat, with one entry for each word")
    if gold.size and (gold_names.dtype.kind in "iu") != (names.dtype.kind in "iu"):
        raise ValueError("gold and predicted labels must both be numbers or both be text")
    ends = np.cumsum(sizes)
    starts = ends - sizes
    offset = np.repeat(starts, sizes)  # [words]
    position = np.arange(len(gold)) - offset + 1
    right_head, right_label = gold == found, gold_names == names
    # A gold edge is also found when the gold head is predicted to depend on the word.
    turned = found[offset + np.maximum(gold, 1) - 1] == position
    edge = (gold > 0) & (right_head | turned)
    hits = np.stack([np.ones_like(edge), right_head, right_head & right_label, right_label, edge], axis=1)
    running = np.concatenate([np.zeros((1, len(COUNTS)), np.int64), hits.cumsum(axis=0)])  # [words + 1, 5]
    return (running[ends] - running[starts]).astype(np.int32)


def scores(counts: ArrayLike) -> dict[str, float]:
    """Percentages from [sentences, 5] counts. Sentences of one word have no edge to miss."""
    table = np.asarray(counts)
    if table.ndim != 2 or table.shape[1] != len(COUNTS) or not len(table):
        raise ValueError("counts must have one row for each sentence, and at least one")
    words, heads, labelled, relations, edges = map(int, table.sum(axis=0, dtype=np.int64))
    gold_edges = words - len(table)
    return {
        "las": 100 * labelled / words,
        "uas": 100 * heads / words,
        "uuas": 100 * edges / gold_edges if gold_edges else 100.0,
        "relacc": 100 * relations / words,
    }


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
    gold_path: str | Path, predicted_path: str | Path
) -> tuple[dict[str, float], tuple[Message, ...]]:
    """Scores two files. A broken gold sentence is left out of both; a broken prediction is scored."""
    gold_report, report = Report(), Report()
    gold, predicted = _read(gold_path, gold_report), _read(predicted_path, report)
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


def _read(path: str | Path, report: Report) -> list[_Read]:
    _, entries = read_entries(load(path), str(path), report, trees=True)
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
