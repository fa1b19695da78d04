"""Reads named entities: a word and its IOB2 tag a line, or the columns of CoNLL-2003 or Universal NER."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from probing.corpus.examples import corpus_of, example
from probing.corpus.formats.conllu.validation import Fault
from probing.corpus.formats.decode import read_text
from probing.corpus.formats.delimited import (
    QUOTED_TABS,
    SPACES,
    SPREADSHEETS,
    TABS,
    UNQUOTED,
    Dialect,
    SplitRow,
    sniff,
)
from probing.corpus.formats.entity_tags import GOING_ON, LEFT_OPEN, TAG, Scheme, scheme_of
from probing.corpus.formats.report import Report, quote
from probing.corpus.sentences import Corpus, Sentence
from probing.errors import InputError

_NOUN_CHUNKS = {"NP", "NC"}  # as CoNLL-2003 calls them in English and in German
_SAMPLE = 2000  # lines that decide the layout
_Rows = list[tuple[int, list[str]]]  # line numbers and cells
# A spreadsheet quotes a word that holds a comma or a quotation mark, and leaves no such mark alone.
_QUOTED_WORD = re.compile(rb'(?<![^\t\n])"(?=[^\t\n]*(?:""|,))(?:[^"\t\n]|"")++"\t')
_LONE_MARK = re.compile(rb'(?<![^\t\n])"\t')


@dataclass(frozen=True)
class _Layout:
    width: int
    word: int
    tag: int
    fitting: int  # lines of the sample
    sentence: tuple[int, ...] = ()  # columns that together name each word's sentence


def _filled(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _layout(sample: Iterable[SplitRow]) -> _Layout:
    rows = [_filled(row.cells) for row in sample if any(map(TAG.fullmatch, row.cells[1:]))]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    rows = [cells for cells in rows if len(cells) == width]
    columns = list(zip(*rows, strict=True))
    ids = list(takewhile(_numbers_rows, columns[:-2]))  # columns that count words or sentences
    word = len(ids)
    tags = {at: list(filter(TAG.fullmatch, columns[at])) for at in range(word + 1, width)}
    kinds = {
        at: {tag[2:] for tag in found} - {""} for at, found in tags.items() if len(found) > len(rows) / 2
    }
    if not kinds:
        return _Layout(0, 0, 0, 0)
    # CoNLL-2003 has chunks before its entities. Nested entities, and Universal NER's extras, come after.
    last = kinds[max(kinds)]
    entities = (at for at, own in kinds.items() if at == max(kinds) or not own & _NOUN_CHUNKS)
    tag = min(at for at in entities if word or not last or kinds[at] & last)
    sentence = tuple(at for at, column in enumerate(ids) if _repeats(column))
    return _Layout(width, word, tag, len(tags[tag]), sentence)


def _repeats(column: Sequence[str]) -> bool:
    return sum(a == b for a, b in pairwise(column)) >= len(column) / 2


def _numbers_rows(column: Sequence[str]) -> bool:
    return sum(map(str.isdigit, column)) > 0.9 * len(column) or _repeats(column)


def read_entities(data: bytes, name: str, *, encoding: str | None = None) -> Corpus:
    report = Report()
    text = read_text(data, name, report, encoding)
    lines = [line.strip(" ") for line in islice(text.lines(), _SAMPLE)]
    dialect = sniff(lines, (TABS, SPACES, *SPREADSHEETS), lambda rows: (_layout(rows).fitting,))
    if dialect == TABS and _QUOTED_WORD.search(text.data) and not _LONE_MARK.search(text.data):
        dialect = QUOTED_TABS
    if dialect == QUOTED_TABS:
        report.add(UNQUOTED)
    layout = _layout(dialect.rows(lines))
    if not layout.fitting:
        raise InputError(
            f"{name} has no column of IOB2 tags such as O, B-PER and I-PER. Write a word and its tag on "
            "each line, with a blank line between sentences."
        )
    split = (dialect.split(line.strip(" ")) for line in text.lines())
    column = (
        cells[layout.tag]
        for cells in split
        if len(cells) > layout.tag and (TAG.fullmatch(cells[layout.tag]) or not cells[0].startswith("#"))
    )
    scheme = scheme_of(column, report)
    blocks = _blocks(text.lines(), dialect, layout, scheme, report)
    found = [_sentence(rows, layout, scheme, text.damaged, report) for rows in blocks]
    if layout.width > 2 and (first := next((each for each in found if isinstance(each, Sentence)), None)):
        columns = f"Words were read from column {layout.word + 1}, and tags from {layout.tag + 1}"
        report.add(columns, first.line, quote(f"{first.forms[0]} {first.tags[0]}"), level="note")
    corpus = corpus_of(found, name, report)
    if all(tag == "O" for sentence in corpus.sentences for tag in sentence.tags):
        raise InputError(f"{name} has no entity: every tag is O.")
    return corpus


def _blocks(
    lines: Iterator[str], dialect: Dialect, layout: _Layout, scheme: Scheme, report: Report
) -> Iterator[_Rows]:
    rows: _Rows = []
    begun = False
    for number, line in enumerate(lines, 1):
        cells = _filled(dialect.split(line.strip(" ")))
        tagged = len(cells) > layout.tag and cells[layout.tag] in scheme
        begun |= tagged
        if not cells or cells[0] == "-DOCSTART-":
            if rows:
                yield rows
            rows = []
        elif _is_comment(line, tagged and len(cells) == layout.width, bool(rows), layout):
            if not layout.word and re.match(r"#\w", line):  # perhaps a hashtag that lacks its tag
                report.add("A line with # and no tag was skipped as a comment", number, quote(line))
        elif not begun:
            report.add("Text above the first word was skipped", number, quote(line))
        else:
            if rows and _starts_anew(cells, rows, layout):
                yield rows
                rows = []
            rows.append((number, cells))
    if rows:
        yield rows


def _is_comment(line: str, tagged: bool, in_sentence: bool, layout: _Layout) -> bool:
    """Where words stand first, one may start with #, and must not be lost for a bad tag."""
    return line.startswith("#") and not tagged and not (in_sentence and layout.word == 0)


def _starts_anew(cells: list[str], rows: _Rows, layout: _Layout) -> bool:
    """Without a blank line, by the columns before the word."""
    first, last = rows[0][1], rows[-1][1]
    if layout.sentence:
        return any(cells[at:][:1] not in ([""], [], first[at:][:1]) for at in layout.sentence)
    return bool(layout.word) and cells[0].isdigit() and cells[0] == first[0] != last[0]


def _sentence(
    rows: _Rows, layout: _Layout, scheme: Scheme, damaged: frozenset[int], report: Report
) -> Sentence | Fault:
    tags: list[str] = []
    open_type = None
    for line, cells in rows:
        if line in damaged:
            return Fault("a line has bytes that are not UTF-8", line)
        if not layout.tag < len(cells) <= layout.width:
            return Fault(
                f"a line does not have the {layout.width} columns of the others", line, quote(" ".join(cells))
            )
        if cells[layout.tag] not in scheme:
            return Fault("a tag is not O, B-… or I-…", line, quote(cells[layout.tag]))
        if "\t" in cells[layout.word]:
            return Fault("a word holds a tab", line)
        mark, kind = scheme[cells[layout.tag]]
        if mark == "I" and kind != open_type:
            report.add(
                "An I- tag that continues nothing was read as B-, as in IOB1", line, quote(cells[layout.tag])
            )
        tags.append(
            "O" if mark == "O" else f"{'I' if mark in GOING_ON and kind == open_type else 'B'}-{kind}"
        )
        open_type = kind if mark in LEFT_OPEN else None
    return example([cells[layout.word] for _, cells in rows], tags, rows[0][0])
