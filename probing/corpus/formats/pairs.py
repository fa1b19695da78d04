"""Reads pairs of premise and hypothesis with their label, from TSV, CSV or JSON Lines."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from probing.corpus.examples import corpus_of, example
from probing.corpus.formats.conllu.columns import NUMBER
from probing.corpus.formats.conllu.validation import Fault
from probing.corpus.formats.decode import Text, read_text
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.score_tables import MISSING, column_name
from probing.corpus.sentences import BOUNDARY, Corpus, Sentence
from probing.errors import InputError

_NAMES = (("premise", "sentence1"), ("hypothesis", "hypo", "sentence2"), ("gold_label", "label"))
_NO_LABEL = MISSING - {"none"} | {"-1", "-1.0"}  # copies of SNLI give -1 to pairs without a majority
_LANGUAGES = "The pairs are of several languages, and all were read. To score one, keep only its rows"
_COLUMNS = "The columns are premise, hypothesis and label, in that order or under those names."
_LONE_LABEL = (
    "The first row was read as a pair, though no other has its label. "
    "If it names the columns, call them premise, hypothesis and label"
)
_COLUMN_NAME = re.compile(r"\s*[A-Za-z][\w.-]*\s*", re.ASCII)
_MOST_LABELS = 50
_HEADER_WITHIN = 20  # lines


@dataclass(frozen=True)
class Record:
    line: int
    text: str  # as in the file
    fields: tuple[str, ...] | Fault  # premise, hypothesis and label

    @property
    def checked(self) -> tuple[str, ...] | Fault:
        if isinstance(self.fields, Fault) or all(half.split() for half in self.fields[:2]):
            return self.fields
        return Fault("the premise or the hypothesis is empty", self.line)


def read_inference(data: bytes, name: str, *, encoding: str | None = None) -> Corpus:
    report = Report()
    header, records = read_records(read_text(data, name, report, encoding), name, report)
    corpus = corpus_of([_pair(record, report) for record in records], name, report)
    numbered = sum(pair.forms[0].isdigit() and pair.forms[1] == BOUNDARY for pair in corpus.sentences)
    if not header and numbered > len(corpus.sentences) / 2:
        raise InputError(f"The premises of {name} are numbers. {_COLUMNS}")
    labels = {sentence.tags[0] for sentence in corpus.sentences}
    if len(labels) > _MOST_LABELS or any(label.count(" ") > 3 for label in labels):
        raise InputError(
            f"The labels of {name} look like text, such as {quote(max(labels, key=len))}. {_COLUMNS}"
        )
    return corpus


def _pair(record: Record, report: Report) -> Sentence | Fault:
    if isinstance(fields := record.checked, Fault):
        return fields
    premise, hypothesis, label = (field.split() for field in fields)
    if (tag := normalize("NFKC", " ".join(label)).lower().rstrip(".")) in _NO_LABEL:
        return Fault("a pair has no label", record.line)
    if number := NUMBER.fullmatch(tag):
        tag = number[1]
    elif tag == "contradictory":  # as XNLI's translated training sets call it, unlike its dev and test sets
        report.add("The label contradictory was read as contradiction", level="note")
        tag = "contradiction"
    return example([*premise, BOUNDARY, *hypothesis], [tag], record.line)


def read_records(text: Text, name: str, report: Report) -> tuple[str, list[Record]]:
    """The header as written, if there is one, and the rows. A missing label is empty."""
    lines = list(text.lines())
    if re.match(rb"\s*\[\s*\{", text.data):
        raise InputError(f"{name} is one JSON array. Write JSON Lines: one object on each line.")
    if re.match(rb'\s*\{|[^\t\n]*\n\{"', text.data):  # perhaps after a comment
        header, records = "", [_from_json(n, line) for n, line in enumerate(lines, 1) if line.strip()]
        if len(set(re.findall(rb'"language":\s*"([^"]*)"', text.data))) > 1:
            report.add(_LANGUAGES)
    else:
        header, records = _from_table(lines, name, report)
    return header, [
        Record(r.line, r.text, Fault("it has bytes that are not UTF-8", r.line))
        if not text.damaged.isdisjoint(range(r.line, r.line + r.text.count("\n") + 1))
        else r
        for r in records
    ]


def _places(names: Sequence[str]) -> list[int | None]:
    plain = [column_name(name).replace("_", "") for name in names]
    return [
        next((plain.index(n) for name in wanted if (n := name.replace("_", "")) in plain), None)
        for wanted in _NAMES
    ]


def _from_json(line: int, text: str) -> Record:
    try:
        keys, values = zip(*json.loads(text).items(), strict=True)
    except (ValueError, AttributeError, RecursionError):
        return Record(line, text, Fault("a line is not a JSON object", line, quote(text)))
    premise, hypothesis, label = (None if at is None else values[at] for at in _places(keys))
    if not isinstance(premise, str) or not isinstance(hypothesis, str) or isinstance(label, list | dict):
        return Record(
            line, text, Fault("an object lacks a premise and a hypothesis as text, or one label", line)
        )
    fields = (premise, hypothesis, "" if label is None else str(label))
    if re.search("[\0\ud800-\udfff]", "".join(fields)):
        return Record(line, text, Fault("it has an escape that is no character", line))
    return Record(line, text, fields)


_Row = tuple[int, str, list[str]]  # the first line's number, the text, and the cells


def _quoted(lines: Sequence[str], separator: str, first: int = 1) -> Iterator[_Row]:
    """As a spreadsheet writes. A row whose quotation marks do not add up has no cells."""
    at = 0
    while at < len(lines):
        rest = (lines[n].rstrip(" ") + "\n" for n in range(at, min(at + 50, len(lines))))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            cells, taken = next(reader), reader.line_num
        except csv.Error:
            cells, taken = [lines[at]], 1
        yield first + at, "\n".join(lines[at : at + taken]), cells
        at += taken


def _usual_width(rows: Sequence[_Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(cells) for _, _, cells in rows if len(cells) > 1 and any(cells))
    return widths.most_common(1)[0] if widths else (0, 0)


def _rows(lines: Sequence[str]) -> list[_Row]:
    filled = [line for line in lines[:500] if line.strip()]
    if sum("\t" in line for line in filled) > len(filled) / 2:
        # Research files hold quotation marks as they stand, so those count as quoting only if all do.
        plain, quoted = (
            [(n, line, line.split("\t")) for n, line in enumerate(lines, 1)],
            list(_quoted(lines, "\t")),
        )
        broken = [len(rows) - _usual_width(rows)[1] for rows in (plain, quoted)]
        lost = {n for n, _, cells in quoted if len(cells) == 1} & {
            n for n, _, cells in plain if len(cells) > 1
        }
        joined = len(quoted) < len(plain) and broken[1] >= broken[0]
        return plain if lost or joined else quoted
    separator = max(",;|", key=lambda each: _usual_width(list(_quoted(filled, each)))[1])
    return list(_quoted(lines, separator))


def _heading(rows: Sequence[_Row]) -> int | None:
    return next((at for at, row in enumerate(rows[:_HEADER_WITHIN]) if None not in _places(row[2])[:2]), None)


def has_header(lines: Sequence[str]) -> bool:
    return _heading(_rows(lines)) is not None


def _starts_with_names(rows: Sequence[list[str]]) -> bool:
    """Unknown ones: single words above sentences, and a label that no other row has."""
    bare = [all(map(_COLUMN_NAME.fullmatch, cells[:2])) for cells in rows]
    label = rows[0][2:3]
    return bare[0] and sum(bare) < len(rows) / 2 and not (label and any(c[2:3] == label for c in rows[1:]))


def _first_label_stands_alone(rows: Sequence[list[str]]) -> bool:
    labels = Counter(cells[2].strip().lower() for cells in rows if len(cells) > 2)
    first = rows[0][2].strip().lower() if len(rows[0]) > 2 else None
    return [label for label, count in labels.items() if count == 1] == [first] and len(labels) > 2


def _from_table(lines: Sequence[str], name: str, report: Report) -> tuple[str, list[Record]]:
    rows = [row for row in _rows(lines) if any(cell.strip() for cell in row[2])]
    if (heading := _heading(rows)) is None:
        header, width = "", _usual_width(rows)[0]
        places = [0, 1, 2 if width > 2 else None]
        if width < 2 or sum(any(c.strip() for c in cells[3:]) for _, _, cells in rows) > len(rows) / 2:
            raise InputError(
                f"{name} needs three columns, premise, hypothesis and label, or a header with those names."
            )
        premise, hypothesis, label = _places(rows[0][2])
        if premise == 1 or hypothesis == 0:
            raise InputError(f"The header of {name} names only one of the two texts. {_COLUMNS}")
        if label == 2 or _starts_with_names([cells for _, _, cells in rows]):
            report.add(
                "The column names were skipped, and their order taken as usual", rows[0][0], quote(rows[0][1])
            )
            header, rows = rows[0][1], rows[1:]
        elif _first_label_stands_alone([cells for _, _, cells in rows]):
            report.add(_LONE_LABEL, rows[0][0], quote(rows[0][1]))
    else:
        for line, text, _ in rows[:heading]:
            report.add("Text above the column names was skipped", line, quote(text), level="note")
        (_, header, names), rows = rows[heading], rows[heading + 1 :]
        places, width, names = _places(names), len(names), list(map(column_name, names))
        if "language" in names and len({tuple(c[names.index("language") :][:1]) for _, _, c in rows}) > 1:
            report.add(_LANGUAGES)
    records = []
    for line, text, cells in rows:
        if text == header:
            report.add("A repeated row of column names was skipped", line, level="note")
        elif len(cells) <= max(filter(None, places)) or any(cell.strip() for cell in cells[width:]):
            records.append(Record(line, text, Fault(f"a row does not have {width} cells", line, quote(text))))
        else:
            if "\n" in text:
                report.add("Quotation marks join several lines into one pair", line, quote(text))
            records.append(Record(line, text, tuple("" if at is None else cells[at] for at in places)))
    return header, records
