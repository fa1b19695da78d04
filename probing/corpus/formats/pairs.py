"""Reads pairs of premise and hypothesis with their label, from TSV, CSV or JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from probing.corpus.examples import corpus_of, example
from probing.corpus.formats.conllu.validation import Fault
from probing.corpus.formats.decode import FileText, read_text
from probing.corpus.formats.delimited import MISSING, NUMBER, TABS, SplitRow, column_name, csv_dialects, sniff
from probing.corpus.formats.report import Report, quote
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
_STRAY_LABEL = "A label that no other pair has was read as a class of its own. Check its spelling"
_USUAL_CLASS = 10  # pairs a label, above which a label that occurs once stands out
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
    if header and not records:
        raise InputError(f"{name} has column names but no pairs.")
    pairs = [_pair(record, report) for record in records]
    labels = Counter(pair.tags[0] for pair in pairs if isinstance(pair, Sentence))
    for pair in pairs if labels.total() >= _USUAL_CLASS * len(labels) else ():
        if isinstance(pair, Sentence) and labels[pair.tags[0]] == 1:
            report.add(_STRAY_LABEL, pair.line, quote(pair.tags[0]), unit="pair")
    corpus = corpus_of(pairs, name, report)
    numbered = sum(pair.forms[0].isdigit() and pair.forms[1] == BOUNDARY for pair in corpus.sentences)
    if not header and numbered > len(corpus.sentences) / 2:
        raise InputError(f"The premises of {name} are numbers. {_COLUMNS}")
    if len(labels) > _MOST_LABELS or any(label.count(" ") > 3 for label in labels):
        longest = max(corpus.sentences, key=lambda pair: len(pair.tags[0]))
        shown = f"{quote(longest.tags[0])} in line {longest.line}"
        raise InputError(f"The labels of {name} look like text, such as {shown}. {_COLUMNS}", longest.line)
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


def read_records(text: FileText, name: str, report: Report) -> tuple[str, list[Record]]:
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


def _usual_width(rows: Sequence[SplitRow]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1 and any(row.cells))
    return widths.most_common(1)[0] if widths else (0, 0)


def _rows(lines: Sequence[str]) -> list[SplitRow]:
    filled = [line for line in lines[:500] if line.strip()]
    tabbed = sum("\t" in line for line in filled) > len(filled) / 2
    dialect = sniff(filled, csv_dialects("\t" if tabbed else ",;|"), lambda rows: _usual_width(rows)[1:])
    quoted = list(dialect.rows(lines))
    if not tabbed:
        return quoted
    # Research files hold quotation marks as they stand, so those count as quoting only if all do.
    plain = list(TABS.rows(lines))
    odd = [len(rows) - _usual_width(rows)[1] for rows in (plain, quoted)]
    lost = any(len(row.cells) == 1 < len(plain[row.line - 1].cells) for row in quoted)
    joined = len(quoted) < len(plain) and odd[1] >= odd[0]
    return plain if lost or joined else quoted


def _heading(rows: Sequence[SplitRow]) -> int | None:
    named = (at for at, row in enumerate(rows[:_HEADER_WITHIN]) if None not in _places(row.cells)[:2])
    return next(named, None)


def has_header(lines: Sequence[str]) -> bool:
    return _heading(_rows(lines)) is not None


def _unknown_header(rows: Sequence[SplitRow], name: str, report: Report) -> bool:
    """Whether the first row holds names other than ours: single words above texts, and no other's label."""
    first = rows[0]
    premise, hypothesis, label = _places(first.cells)
    if premise == 1 or hypothesis == 0:
        raise InputError(f"The header of {name} names only one of the two texts. {_COLUMNS}")
    labels = Counter(row.cells[2].strip().lower() for row in rows if len(row.cells) > 2)
    lone = [each for each, count in labels.items() if count == 1]
    own = first.cells[2].strip().lower() if len(first.cells) > 2 else None
    bare = [all(map(_COLUMN_NAME.fullmatch, row.cells[:2])) for row in rows]
    if label == 2 or (bare[0] and sum(bare) < len(rows) / 2 and own in (None, *lone)):
        report.add(
            "The column names were skipped, and their order taken as usual", first.line, quote(first.text)
        )
        return True
    if lone == [own] and len(labels) > 2:
        report.add(_LONE_LABEL, first.line, quote(first.text))
    return False


def _from_table(lines: Sequence[str], name: str, report: Report) -> tuple[str, list[Record]]:
    rows = [row for row in _rows(lines) if any(cell.strip() for cell in row.cells)]
    if (heading := _heading(rows)) is None:
        header, width = "", _usual_width(rows)[0]
        places = [0, 1, 2 if width > 2 else None]
        if width < 2 or sum(any(c.strip() for c in row.cells[3:]) for row in rows) > len(rows) / 2:
            raise InputError(
                f"{name} needs three columns, premise, hypothesis and label, or a header with those names."
            )
        if _unknown_header(rows, name, report):
            header, rows = rows[0].text, rows[1:]
    else:
        for row in rows[:heading]:
            report.add("Text above the column names was skipped", row.line, quote(row.text), level="note")
        (_, header, names, _), rows = rows[heading], rows[heading + 1 :]
        places, width, names = _places(names), len(names), list(map(column_name, names))
        if "language" in names and len({tuple(row.cells[names.index("language") :][:1]) for row in rows}) > 1:
            report.add(_LANGUAGES)
    records = []
    for line, text, cells, _ in rows:
        if text == header:
            report.add("A repeated row of column names was skipped", line, level="note")
        elif len(cells) <= max(filter(None, places)) or any(cell.strip() for cell in cells[width:]):
            records.append(Record(line, text, Fault(f"a row does not have {width} cells", line, quote(text))))
        else:
            if "\n" in text:
                report.add("Quotation marks join several lines into one pair", line, quote(text))
            records.append(Record(line, text, tuple("" if at is None else cells[at] for at in places)))
    return header, records
