"""The reader's fast path: takes the sentences that need no repair, checking many lines at once.

It only recognises. All that it is not sure of is handed back as text, to be read line by line, so the
result is the same with or without it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from unicodedata import normalize

import numpy as np

from probing.corpus.formats import limits
from probing.corpus.formats.conllu.validation import base_relation
from probing.corpus.formats.decode import Text, count_lines
from probing.corpus.sentences import Sentence, comment_in

CHUNK_BYTES = 2**20

_LARGEST_CHUNK = 2**23  # past this there are hardly any blank lines, and the arrays would be large
_USUAL_ID = re.compile(rb"# sent_id = (.*)")
_DIGITS = 3
_TAB, _NEWLINE, _SPACE, _HASH, _DASH, _DOT, _ZERO, _UNDERSCORE = b"\t\n #-.0_"
_FORM, _HEAD, _DEPREL = 1, 6, 7


@dataclass(frozen=True)
class _Run:
    """Consecutive sentences, with the bytes and lines that they span."""

    sentences: list[Sentence]
    start: int
    end: int
    next_line: int


def take_regular(text: Text) -> Iterator[list[Sentence] | Text]:
    """A file of ten tab-separated columns, in order, as finished sentences and the text between them."""
    data, taken, taken_line = text.data, 0, 1
    start, line = 0, 1
    while start < len(data):
        cut = data.find(b"\n\n", start + CHUNK_BYTES)
        end = cut + 2 if cut >= 0 else len(data)
        if end - start <= _LARGEST_CHUNK and data.find(b"global.columns", start, end) < 0:
            for run in _runs(data[start:end], line):
                if start + run.start > taken:
                    yield Text(data[taken : start + run.start], first_line=taken_line)
                yield run.sentences
                taken, taken_line = start + run.end, run.next_line
        start, line = end, line + count_lines(memoryview(data)[start:end])
    yield Text(data[taken:], first_line=taken_line)


def _runs(chunk: bytes, first_line: int) -> Iterator[_Run]:
    lines = _Lines(chunk)
    opens = np.flatnonzero(lines.opens)  # [paragraphs], the first line of each
    if len(opens) < 2:
        return
    words = _Words(lines, len(opens))
    good = np.ones(len(opens), bool)
    good[lines.paragraph[lines.irregular]] = False
    good[words.irregular] = False
    # A sentence may go on after a stray blank line, so it is only sure to be whole if a good one follows.
    good &= np.append(good[1:], False)
    if not good.any():
        return

    heads = tuple(words.heads.tolist())
    forms = tuple(normalize("NFC", words.column(_FORM)).split("\t"))
    written = words.column(_DEPREL).split("\t")
    relations = itemgetter(*written)({cell: base_relation(cell) for cell in set(written)})
    bodies = opens + np.bincount(lines.paragraph[lines.comment], minlength=len(opens))
    closes = opens + np.bincount(lines.paragraph[~lines.blank], minlength=len(opens))
    places = lines.starts[[opens, bodies, closes]]
    spans = np.stack([first_line + opens, *places, words.first, words.first + words.sizes], axis=1)
    for first, last in np.flatnonzero(np.diff(good, prepend=False)).reshape(-1, 2).tolist():
        sentences = [
            Sentence(
                forms[a:b],
                heads[a:b],
                relations[a:b],
                chunk[top : end - 1],
                line,
                _sent_id(chunk, top, body),
            )
            for line, top, body, end, a, b in spans[first:last].tolist()
        ]
        start, end = lines.starts[opens[[first, last]]].tolist()
        yield _Run(sentences, start, end, first_line + int(opens[last]))


def _sent_id(chunk: bytes, start: int, end: int) -> str:
    if usual := _USUAL_ID.match(chunk, start, end):
        return usual[1].decode().strip()
    return comment_in(chunk[start:end].decode().split("\n"), "sent_id")


class _Lines:
    """What kind each line of a chunk is. A paragraph is a stretch of lines between blank ones."""

    def __init__(self, chunk: bytes) -> None:
        # The padding ends the last line, and lets a number be read without a check for the end.
        self.data = data = np.frombuffer(chunk + b"\n" * (2 * _DIGITS + 2), np.uint8)
        low = np.flatnonzero(data <= _SPACE)
        kinds = data[low]
        self.marks = low[(kinds == _TAB) | (kinds == _NEWLINE)]  # where each cell ends
        last_marks = np.flatnonzero(data[self.marks] == _NEWLINE)  # [lines], as are those below
        self.first_marks = np.append(0, last_marks[:-1] + 1)
        ends = self.marks[last_marks]
        self.starts = np.append(0, ends[:-1] + 1)
        self.blank, self.comment = self.starts == ends, data[self.starts] == _HASH
        padded_comment = self.comment & (data[ends - 1] <= _SPACE)
        self.opens = ~self.blank & np.append(True, self.blank[:-1])
        self.paragraph = self.opens.cumsum() - 1

        row = ~self.blank & ~self.comment
        self.row = row & (last_marks - self.first_marks == 9)
        # Two separators or spaces in a row are an empty or a padded cell.
        touching = np.zeros_like(row)
        touching[np.searchsorted(ends, low[1:][np.diff(low) == 1])] = True
        self.irregular = (row & (touching | ~self.row)) | (self.comment & np.append(False, row[:-1]))
        self.irregular |= padded_comment

    def number(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The short number at each place, -1 where there is none or it has a leading zero, and its end."""
        values, ends = np.zeros_like(starts), starts.copy()
        for _ in range(_DIGITS):
            digits = self.data[ends] - np.uint8(_ZERO)  # other bytes wrap round to more than 9
            values = np.where(digits <= 9, values * 10 + digits, values)
            ends += digits <= 9
        plain = (ends == starts + 1) | ((ends > starts) & (self.data[starts] != _ZERO))
        return np.where(plain, values, -1), ends


class _Words:
    """The word lines of a chunk. `irregular` lists the paragraphs whose IDs, words or tree are in doubt."""

    def __init__(self, lines: _Lines, paragraphs: int) -> None:
        self.lines = lines
        ids, ends = lines.number(lines.starts[lines.row])  # [rows]
        after, owner = lines.data[ends], lines.paragraph[lines.row]
        word = after == _TAB
        self.owner, self.marks = owner[word], lines.first_marks[lines.row][word]  # [words]
        self.sizes = np.bincount(self.owner, minlength=paragraphs)  # [paragraphs]
        self.first = self.sizes.cumsum() - self.sizes
        self.heads, head_ends = lines.number(self._cell(_HEAD)[0])

        before = word.cumsum() - word - self.first[owner]  # [rows], the words above each in its sentence
        second, second_ends = lines.number(ends + 1)
        pair = (second > 0) & (lines.data[second_ends] == _TAB)
        is_range = pair & (after == _DASH) & (ids == before + 1) & (ids <= self.sizes[owner])
        is_empty_node = pair & (after == _DOT) & (ids == before)
        numbered = (word & (ids == before + 1)) | is_range | is_empty_node

        form_starts, form_ends = self._cell(_FORM)
        letter = lines.data[self._cell(_DEPREL)[0]] | 0x20  # in lower case
        sound = (lines.data[head_ends] == _TAB) & (letter >= ord("a")) & (letter <= ord("z"))
        sound &= form_ends - form_starts <= limits.MAX_CHARACTERS // 3  # NFC at most triples a length
        sound &= self._reach_root()
        written = (form_ends - form_starts > 1) | (lines.data[form_starts] != _UNDERSCORE)
        whole = np.bincount(self.owner[self.heads == 0], minlength=paragraphs) == 1
        whole &= (np.bincount(self.owner[written], minlength=paragraphs) > 0) & (
            self.sizes <= limits.MAX_WORDS
        )
        self.irregular = np.concatenate([owner[~numbered], self.owner[~sound], np.flatnonzero(~whole)])

    def column(self, at: int) -> str:
        """One cell of every word, each followed by its tab."""
        starts, ends = self._cell(at)
        sizes = ends + 1 - starts
        places = np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        return self.lines.data[places].tobytes().decode()

    def _cell(self, at: int) -> tuple[np.ndarray, np.ndarray]:
        return self.lines.marks[self.marks + at - 1] + 1, self.lines.marks[self.marks + at]

    def _reach_root(self) -> np.ndarray:
        inside = (self.heads > 0) & (self.heads <= self.sizes[self.owner])
        ancestor = np.where(inside, self.first[self.owner] + self.heads - 1, np.arange(len(inside)))
        for _ in range(int(self.sizes.max()).bit_length()):  # each round doubles the distance climbed
            ancestor = ancestor[ancestor]
        return self.heads[ancestor] == 0
