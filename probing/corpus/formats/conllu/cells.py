"""Third step of reading: how the lines of a file split into cells."""

import csv
import re
from dataclasses import dataclass
from itertools import islice

from probing.corpus.formats.decode import Text

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons"}
UNQUOTED = "The quotation marks that a spreadsheet puts around cells were removed"
SAMPLE_BYTES = 2**22
_START_BYTES = 2**16

_AFTER_NUMBER = re.compile(rb'(?m)^ *(?:"?\d{1,9}(?:\.0)?"?)(?: *([\t,;])| )')
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
# No treebank writes these by itself: a quoted comment or underscore, or a doubled mark in a quoted cell.
_SPREADSHEET_QUOTES = re.compile(rb'"(?:(?<![^\n]")#|(?<=\t")(?:_"|"""|[^\t\n"]+""[^\t\n]*")(?![^\t\n]))')
_QUOTED_ID = re.compile(rb'(?m)^"[0-9]+"\t')
_PADDED_ROW = re.compile(rb"(?m)^(?:#[^\t\n]*)?\t{7,}$")


@dataclass(frozen=True)
class Dialect:
    separator: str = "\t"
    quoted: bool = False  # whether a quotation mark at the start of a cell is a spreadsheet's

    def split(self, line: str) -> list[str]:
        """The cells of a line, unpadded. A quoted cell never runs on into the next line."""
        cells = line.split(self.separator)
        if self.quoted and '"' in line:
            cells = self._unquote(line, cells)
        # Plain spaces only: a no-break or ideographic space may be a word.
        return [cell.strip(" ") for cell in cells] if " " in line else cells

    def comment(self, line: str) -> str | None:
        """The line as a comment, without the empty cells that pad it; None if it is no comment."""
        line = line.lstrip(" \t")
        if self.quoted and line.startswith('"#'):
            line = self.separator.join(self.split(line))
        return line.rstrip(" \t" + self.separator) if line.startswith("#") else None

    def _unquote(self, line: str, cells: list[str]) -> list[str]:
        if self.separator == "\t":
            return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(cell)) else cell for cell in cells]
        try:
            return next(csv.reader([line], delimiter=self.separator, strict=True, skipinitialspace=True))
        except csv.Error:
            return cells


def find_dialect(text: Text) -> Dialect:
    """The separator that follows most word numbers. Spaces count as tabs that an editor replaced."""
    after_number = islice(_AFTER_NUMBER.finditer(text.data, 0, SAMPLE_BYTES), 2000)
    votes = [(match[1] or b"\t").decode() for match in after_number]
    if not votes:  # a table whose first column is not the word number
        votes = re.findall("[\t,;]", text.data[:10_000].decode("utf-8", "replace"))
    separator = max(SEPARATORS, key=votes.count)
    return Dialect(separator, separator != "\t" or _spreadsheet_quoted(text.data))


def _spreadsheet_quoted(data: bytes) -> bool:
    """Decided for the whole file: in plain CoNLL-U a quotation mark is a word or a part of one."""
    if b'"' not in data:
        return False
    if _QUOTED_ID.search(data, 0, _START_BYTES):
        return True
    if b'\t"\t' in data:  # a spreadsheet would have doubled a lone mark
        return False
    if data.startswith(b'"') or _SPREADSHEET_QUOTES.search(data):
        return True
    return b'\t"' in data and bool(_PADDED_ROW.search(data[:SAMPLE_BYTES]))
