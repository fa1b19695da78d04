"""Fourth step of reading: which column is which, from a declaration, a header row or the standard order."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from probing.corpus.formats.conllu.cells import as_comment
from probing.corpus.formats.decode import FileText
from probing.corpus.formats.delimited import NUMBER, Dialect
from probing.corpus.formats.report import Report
from probing.errors import InputError

STANDARD = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")

_ALIASES = {"WORD": "FORM", "TOKEN": "FORM", "UPOSTAG": "UPOS", "CPOSTAG": "UPOS", "XPOSTAG": "XPOS"}
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_SAMPLE_LINES = 20_000
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]  # one for each cell of a word line; empty for an unnamed one
    declared: bool = False

    def find(self, name: str) -> int | None:
        return self.names.index(name) if name in self.names else None

    def standard(self, line: str) -> str:
        """A tab-separated line of this file in the ten columns of CoNLL-U."""
        cells = dict(zip(self.names, line.split("\t"), strict=False))
        return "\t".join([cells.get(name, "_") for name in STANDARD])


def declared_names(comment: str) -> tuple[str, ...] | None:
    """The columns that a CoNLL-U Plus comment declares."""
    match = _DECLARATION.match(comment)
    return _names(match[1].split()) if match else None


def header_names(cells: Sequence[str]) -> tuple[str, ...] | None:
    """The columns that a row of names lists."""
    names = _names(cells[0].split() if len(cells) == 1 else cells)
    if "ID" not in names or "FORM" not in names or any(map(NUMBER.fullmatch, names)):
        return None
    return names[: max(at for at, name in enumerate(names) if name) + 1]


def split_at_spaces(line: str) -> list[str]:
    return [cell for cell in line.replace("\t", " ").split(" ") if cell]


def find_columns(text: FileText, dialect: Dialect, name: str, report: Report, *, trees: bool) -> Columns:
    rows: list[list[str]] = []
    other = 0
    for number, line in enumerate(islice(text.lines(), _SAMPLE_LINES), 1):
        comment = as_comment(line, dialect)
        cells = dialect.split(line)
        if not rows:
            names = header_names(cells) if comment is None else declared_names(comment)
            # A header that calls the tree's columns something else may still be in the standard order.
            if names and (comment or len(names) < 8 or {"HEAD", "DEPREL"} <= set(names)):
                return _named(names, name, number, trees)
        if comment is None and any(cells):
            if len(cells) == 1:
                cells = split_at_spaces(line) or cells
            if NUMBER.fullmatch(cells[0]):
                rows.append(cells)
            else:
                other += 1
        if len(rows) == _SAMPLE_ROWS:
            break
    if not rows and not other:
        raise InputError(f"{name} has no words: it holds only comments.")
    if len(rows) < other / 10 or not rows:
        raise InputError(
            f"{name} is not CoNLL-U: it has no numbered word lines, and so no heads. Plain text and tagged "
            "words need one line a word, with the ten columns " + " ".join(STANDARD) + "."
        )
    return _unnamed(rows, name, report, trees)


def _names(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(_ALIASES.get(cell.upper(), cell.upper()) for cell in cells)


def _named(names: tuple[str, ...], name: str, line: int, trees: bool) -> Columns:
    needed = ("ID", "FORM", "HEAD", "DEPREL") if trees else ("ID", "FORM")
    if missing := [column for column in needed if column not in names]:
        raise InputError(
            f"{name}: the columns named in line {line} lack {' and '.join(missing)}. "
            f"Use a file with {', '.join(needed)}.",
            line,
        )
    if twice := [column for column in STANDARD if names.count(column) > 1]:
        raise InputError(f"{name}: line {line} names the column {twice[0]} twice. Rename one.", line)
    return Columns(names, declared=True)


def _unnamed(rows: Sequence[list[str]], name: str, report: Report, trees: bool) -> Columns:
    widths = Counter(_width(row) for row in rows)
    width = max(widths, key=lambda each: (widths[each], each == len(STANDARD)))
    rows = [row for row in rows if _width(row) == width]
    numeric = {
        at
        for at in range(1, min(width, 30))
        if sum(bool(NUMBER.fullmatch(row[at])) for row in rows) > len(rows) / 2
    }
    head = STANDARD.index("HEAD")
    heads_elsewhere = head not in numeric and bool(numeric - {1, 2})  # forms and lemmas may be numbers
    if width == 2 and not trees:
        return Columns(STANDARD[:2])
    if width < 8 or (heads_elsewhere and width != len(STANDARD)):
        raise InputError(
            f"{name} has {width} unnamed column{'s' * (width > 1)}, not the ten of CoNLL-U with the head in "
            "the seventh. Name the file's columns in a first line such as "
            "`# global.columns = ID FORM UPOS HEAD DEPREL`."
        )
    if width > len(STANDARD):
        report.add(f"The file has {width} columns; those after the tenth have no name and were ignored")
    return Columns((STANDARD + ("",) * width)[:width])


def _width(row: Sequence[str]) -> int:
    width = len(row)
    while width > len(STANDARD) and not row[width - 1]:
        width -= 1
    return width
