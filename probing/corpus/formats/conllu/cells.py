"""Third step of reading: how the lines of a treebank split into cells."""

import re
from itertools import islice

from probing.corpus.formats.decode import FileText
from probing.corpus.formats.delimited import (
    NUMBER,
    QUOTED_TABS,
    SPACES,
    SPREADSHEETS,
    TABS,
    Dialect,
    SplitRow,
    sniff,
)

_SAMPLE_LINES = 500
# No treebank writes these by itself: a quoted comment or underscore, or a doubled mark in a quoted cell.
_SPREADSHEET_QUOTES = re.compile(rb'"(?:(?<![^\n]")#|(?<=\t")(?:_"|"""|[^\t\n"]+""[^\t\n]*")(?![^\t\n]))')
_QUOTED_ID = re.compile(rb'(?m)^"[0-9]+"\t')
_PADDED_ROW = re.compile(rb"(?m)^(?:#[^\t\n]*)?\t{7,}$")


def as_comment(line: str, dialect: Dialect) -> str | None:
    """The line without the empty cells that pad it; None if it is no comment."""
    line = line.lstrip(" \t")
    if dialect.quoted and line.startswith('"#'):
        line = dialect.separator.join(dialect.split(line))
    return line.rstrip(" \t" + dialect.separator) if line.startswith("#") else None


def find_dialect(text: FileText) -> Dialect:
    """Spaces count as tabs that an editor replaced."""
    sample = islice((line for line in text.lines() if line and not line.startswith("#")), _SAMPLE_LINES)
    dialect = sniff(list(sample), (*SPREADSHEETS, SPACES), _numbered)
    if dialect not in (QUOTED_TABS, SPACES):
        return dialect
    return QUOTED_TABS if _spreadsheet_quoted(text.data) else TABS


def _numbered(rows: list[SplitRow]) -> tuple[int, int]:
    """How many rows start with a number, and, for columns in another order, how many have one."""
    split = [row.cells for row in rows if len(row.cells) > 1]
    first = sum(bool(NUMBER.fullmatch(cells[0])) for cells in split)
    return first, sum(any(map(NUMBER.fullmatch, cells)) for cells in split)


def _spreadsheet_quoted(data: bytes) -> bool:
    """Decided for the whole file: in plain CoNLL-U a quotation mark is a word or a part of one."""
    if _QUOTED_ID.search(data, 0, 2**16):
        return True
    if b'"' not in data or b'\t"\t' in data:  # a spreadsheet would have doubled a lone mark
        return False
    if data.startswith(b'"') or _SPREADSHEET_QUOTES.search(data):
        return True
    return b'\t"' in data and bool(_PADDED_ROW.search(data, 0, 2**22))
