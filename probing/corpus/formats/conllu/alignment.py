"""Pairs the words of two files that split one text differently, as the CoNLL 2018 shared task did."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from probing.corpus.formats.conllu.completing import tokens_of
from probing.corpus.formats.conllu.writer import lines_of
from probing.corpus.sentences import Sentence

UNPAIRED = -1
_SPACES = re.compile("[ \xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")  # Unicode's category Zs


class _Word(NamedTuple):
    number: int  # counted through the file
    form: str
    start: int  # of its token, in the text
    end: int
    multiword: bool

    def reaches_into(self, end: int) -> bool:
        """Whether it belongs to a stretch of multiword tokens that so far runs to `end`."""
        return self.end <= end or (self.multiword and self.start < end)


@dataclass(frozen=True)
class RunningText:
    """A file's tokens without any space, and where each word and sentence lies in them."""

    characters: str
    words: list[_Word]
    starts: list[int]  # of the sentences

    def first_difference(self, other: "RunningText") -> int:
        shorter = min(len(self.characters), len(other.characters))
        pairs = zip(self.characters, other.characters, strict=False)
        return next((at for at, (a, b) in enumerate(pairs) if a != b), shorter)


def running_text(sentences: Sequence[Sentence]) -> RunningText:
    parts, starts, end = [], [], 0
    words: list[_Word] = []
    for sentence in sentences:
        starts.append(end)
        for token in tokens_of(lines_of(sentence)):
            parts.append(text := _SPACES.sub("", normalize("NFC", token.form)))
            start, end = end, end + len(text)
            for form in sentence.forms[token.words.start : token.words.stop] if token.multiword else [text]:
                words.append(_Word(len(words), form.lower(), start, end, token.multiword))
    return RunningText("".join(parts), words, starts)


def partners(gold: RunningText, predicted: RunningText) -> np.ndarray:
    """For each gold word, the number of its predicted word, or UNPAIRED. The characters must be the same."""
    found = np.full(len(gold.words), UNPAIRED)
    for one, other in _pairs(deque(gold.words), deque(predicted.words)):
        found[one.number] = other.number
    return found


def _pairs(gold: deque[_Word], predicted: deque[_Word]) -> Iterator[tuple[_Word, _Word]]:
    """Plain words pair if they cover the same characters; around multiword tokens, by their forms."""
    while gold and predicted:
        one, other = gold[0], predicted[0]
        if one.multiword or other.multiword:
            yield from _common_subsequence(*_take_stretch(gold, predicted))
        elif (one.start, one.end) == (other.start, other.end):
            yield gold.popleft(), predicted.popleft()
        else:
            (gold if one.start <= other.start else predicted).popleft()


def _take_stretch(*sides: deque[_Word]) -> list[list[_Word]]:
    """Each side's words from the next multiword token to where none of either side sticks out."""
    opening = next(side[0] for side in sides if side[0].multiword)
    for side in sides:
        if not side[0].multiword and side[0].start < opening.start:
            side.popleft()
    end = opening.end
    taken: list[list[_Word]] = [[] for _ in sides]
    while any(side[0].reaches_into(end) for side in sides if side):
        _, at = min((side[0].start, at) for at, side in enumerate(sides) if side)
        taken[at].append(word := sides[at].popleft())
        end = max(end, word.end) if word.multiword else end
    return taken


def _common_subsequence(gold: list[_Word], predicted: list[_Word]) -> Iterator[tuple[_Word, _Word]]:
    """A longest one. Where there are several, gold words are passed over first."""
    longest = np.zeros((len(gold) + 1, len(predicted) + 1), np.int32)  # of the words from there on
    for row in reversed(range(len(gold))):
        same = np.array([word.form == gold[row].form for word in predicted], bool)
        best = np.maximum(longest[row + 1, :-1], longest[row + 1, 1:] + same)
        longest[row, :-1] = np.maximum.accumulate(best[::-1])[::-1]
    row = column = 0
    while longest[row, column]:
        if gold[row].form == predicted[column].form:
            yield gold[row], predicted[column]
            row, column = row + 1, column + 1
        elif longest[row + 1, column] == longest[row, column]:
            row += 1
        else:
            column += 1
