"""Scores a file of predicted trees against a gold one, even if it splits words or sentences differently."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from probing.corpus.formats.conllu.alignment import UNPAIRED, RunningText, partners, running_text
from probing.corpus.formats.conllu.reader import account_for, read_trees
from probing.corpus.formats.conllu.roots import ReadSentence, allow_several_roots, has_several_roots
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.unpack import load
from probing.corpus.labels import merged_labels, spellings, with_subtypes
from probing.corpus.scoring import count_correct, packed, scores
from probing.corpus.sentences import Message, Sentence
from probing.errors import InputError
from probing.methods.metrics import LAS, RELACC, UAS, UUAS
from probing.options import check_one_of
from probing.request import FULL, LABELS, UNIVERSAL

Scores = dict[str, float]
_ROOT, _NOWHERE = -2, -3  # as heads, beside the numbers of words


def evaluate_files(
    gold: str | Path | bytes,
    predicted: str | Path | bytes,
    *,
    encoding: str | None = None,
    labels: str = UNIVERSAL,
) -> tuple[Scores, tuple[Message, ...]]:
    """Scores two files. A broken gold sentence is left out of both; a broken prediction is scored."""
    check_one_of("choice of labels", labels, LABELS)
    gold_name, gold_read, gold_report = _read(gold, "The gold sentences", encoding)
    name, read, report = _read(predicted, "The predictions", encoding)
    if has_several_roots(gold_read):  # joined as for training, unless the parser kept the convention
        kept_apart = has_several_roots(read)
        gold_read = allow_several_roots(gold_read, gold_report, join=not kept_apart)
        read = allow_several_roots(read, report, join=False) if kept_apart else read
    expected: Sequence[Sentence] = [sentence for sentence, fault in gold_read if sentence and not fault]
    faults = [fault for _, fault in gold_read if fault]
    account_for(list(expected), faults, gold_name, gold_report, "Left out of both files")
    found = _scorable(_counterparts(gold_read, read, len(expected)), name, report)
    messages: list[Message] = [
        replace(message, text=f"{whose}: {message.text}")
        for whose, findings in ((gold_name, gold_report), (name, report))
        for message in findings.messages()
    ]
    if labels == FULL:
        expected, found = with_subtypes(expected), with_subtypes(found)
    else:
        messages += merged_labels(expected)
    try:
        result, remarks = _compared(expected, found)
    except InputError as error:
        if not faults:
            raise
        advice = f"Correct the broken gold sentence in line {faults[0].line} first, which was left out."
        raise InputError(f"{error} {advice}", error.line) from None
    return result, (*messages, *remarks, *_other_case(expected, found))


def evaluate(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Scores:
    """LAS, UAS, UUAS and RelAcc of two lists that hold the same text."""
    return _compared(gold, predicted)[0]


def _read(
    source: str | Path | bytes, unnamed: str, encoding: str | None
) -> tuple[str, list[ReadSentence], Report]:
    """Bytes are UTF-8, whatever the encoding of a file beside them."""
    report = Report()
    if isinstance(source, bytes):
        return unnamed, read_trees(source, unnamed, report, None), report
    return str(source), read_trees(load(source), str(source), report, encoding), report


def _counterparts(gold: list[ReadSentence], predicted: list[ReadSentence], usable: int) -> list[ReadSentence]:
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


def _scorable(predicted: list[ReadSentence], name: str, report: Report) -> Sequence[Sentence]:
    kept = []
    for sentence, fault in predicted:
        if fault and sentence is None:
            raise InputError(
                f"{name}: the sentence in line {fault.line} cannot be scored: {fault.cause}. "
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
        raise InputError(f"{name} has no heads. Give the file that `predict` wrote.")
    return kept


def _compared(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> tuple[Scores, list[Message]]:
    for side, sentences in (("gold", gold), ("predicted", predicted)):
        if not sentences:
            raise InputError(f"There are no {side} sentences to score.")
        for number, sentence in enumerate(sentences, 1):
            if not len(sentence) == len(sentence.heads) == len(sentence.relations):
                raise InputError(
                    f"The {side} {_place(number, sentence)} has no tree to score.", sentence.line or None
                )
    if [sentence.forms for sentence in gold] == [sentence.forms for sentence in predicted]:
        return scores(count_correct(list(map(len, gold)), *packed(gold), *packed(predicted))), []
    texts = running_text(gold), running_text(predicted)
    if texts[0].characters != texts[1].characters:
        raise _other_text(gold, predicted, *texts)
    partner = partners(*texts)
    text = (
        "The files split words or sentences differently, and were aligned by their characters, as the "
        f"official UD scorer does: {np.count_nonzero(partner != UNPAIRED):,} words match, of "
        f"{len(partner):,} gold and {len(texts[1].words):,} predicted ones, in {len(gold):,} and "
        f"{len(predicted):,} sentences. The scores are F1."
    )
    return _f1_scores(gold, predicted, partner), [Message("warning", None, text)]


def _arcs(sentences: Sequence[Sentence]) -> tuple[np.ndarray, np.ndarray]:
    """Heads as the numbers of words, counted through the file from 0, and relations."""
    lengths = np.array(list(map(len, sentences)))
    heads, relations = packed(sentences)
    inside = (heads > 0) & (heads <= np.repeat(lengths, lengths))
    numbers = np.repeat(np.cumsum(lengths) - lengths, lengths) + heads - 1
    return np.select([inside, heads == 0], [numbers, _ROOT], _NOWHERE), relations


def _f1_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence], partner: np.ndarray) -> Scores:
    (gold_heads, gold_relations), (heads, relations) = _arcs(gold), _arcs(predicted)
    paired = partner != UNPAIRED
    words = partner[paired]
    wanted = np.where(gold_heads == _ROOT, _ROOT, partner[gold_heads.clip(0)])[paired]
    right_heads, right_labels = heads[words] == wanted, relations[words] == gold_relations[paired]
    edges = (wanted >= 0) & (right_heads | (heads[wanted.clip(0)] == words))
    total = len(gold_heads) + len(heads)
    all_edges = total - len(gold) - len(predicted)
    return {
        metric.name: metric.ratio(2 * hits, np.array(out_of))
        for metric, hits, out_of in (
            (LAS, right_heads & right_labels, total),
            (UAS, right_heads, total),
            (UUAS, edges, all_edges),
            (RELACC, right_labels, total),
        )
    }


def _other_text(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], expected: RunningText, found: RunningText
) -> InputError:
    at, advice = expected.first_difference(found), "Both must hold the same text, however they split it."
    in_gold, in_predicted = (bisect_right(text.starts, at) for text in (expected, found))
    one, other = gold[in_gold - 1], predicted[in_predicted - 1]
    wanted, given = (text.characters[at : at + 20] for text in (expected, found))
    if wanted and given:
        return InputError(
            f"The predicted {_place(in_predicted, other)} is not the gold {_place(in_gold, one)}: it goes on "
            f"with {quote(given)}, not {quote(wanted)}. {advice}",
            other.line or None,
        )
    side, number, extra = ("gold", in_gold, one) if wanted else ("predicted", in_predicted, other)
    return InputError(
        f"There are {len(gold):,} gold and {len(predicted):,} predicted sentences: from "
        f"{quote(wanted or given)} on, the {side} {_place(number, extra)} has no counterpart. {advice}",
        extra.line or None,
    )


def _other_case(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> list[Message]:
    expected, found = spellings(gold), spellings(predicted)
    if not (differing := sorted(key for key in expected if found.get(key, expected[key]) != expected[key])):
        return []
    text = (
        f"The files write labels in different case, such as {quote(found[differing[0]])} for "
        f"{quote(expected[differing[0]])}. That counts as right here, and as wrong in the official UD scorer."
    )
    return [Message("warning", None, text)]


def _place(number: int, sentence: Sentence) -> str:
    known = ", ".join(filter(None, (sentence.sent_id, f"line {sentence.line}" if sentence.line else "")))
    return f"sentence {number}" + (f" ({known})" if known else "")
