"""Lines of cells: finds what separates them, and splits them. Each format says what a good split is."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons"}
UNQUOTED = "The quotation marks that a spreadsheet puts around cells were removed"
MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null"}
NUMBER = re.compile(r"0*([0-9]{1,9})(?:\.0+)?")  # spreadsheets and pandas write 2 as 2.0

_MOST_LINES = 50  # in one row, so that a mark that is never closed costs one row and little time


class SplitRow(NamedTuple):
    line: int  # where it starts
    text: str  # as in the file
    cells: list[str]
    broken: bool = False  # its quotation marks do not add up, so its one cell is the whole line


@dataclass(frozen=True)
class Dialect:
    separator: str = "\t"  # a space stands for any run of spaces and tabs
    quoted: bool = False  # whether a quotation mark at the start of a cell is a spreadsheet's
    multiline: bool = False  # whether a quoted cell may run on into the next line

    def split(self, line: str) -> list[str]:
        """The cells of one line, unpadded."""
        if self.separator == " ":
            return re.split("[ \t]+", line.strip(" "))
        cells = line.split(self.separator)
        if self.quoted and '"' in line:
            if self.separator == "\t":  # cell by cell: no word holds a tab, but one may be a lone mark
                cells = [self._unquoted(cell) for cell in cells]
            else:
                cells = self._first_row([line])[0] or cells
        # Plain spaces only: a no-break or ideographic space may be a word.
        return [cell.strip(" ") for cell in cells] if " " in line else cells

    def rows(self, lines: Sequence[str]) -> Iterator[SplitRow]:
        at = 0
        while at < len(lines):
            if self.multiline and '"' in lines[at]:
                cells, taken = self._first_row(lines[at : at + _MOST_LINES])
            else:
                cells, taken = self.split(lines[at]), 1
            yield SplitRow(at + 1, "\n".join(lines[at : at + taken]), cells or [lines[at]], not cells)
            at += taken

    def _unquoted(self, cell: str) -> str:
        return (self._first_row([cell])[0] or [cell])[0] if cell.startswith('"') else cell

    def _first_row(self, lines: Sequence[str]) -> tuple[list[str], int]:
        """Its cells, none where it is broken, and the number of its lines."""
        ended = (line.rstrip(" ") + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=self.separator, strict=True, skipinitialspace=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            return [], 1


TABS, QUOTED_TABS, SPACES = Dialect(), Dialect(quoted=True), Dialect(" ")
SPREADSHEETS = tuple(Dialect(separator, quoted=True) for separator in SEPARATORS)


def csv_dialects(separators: str) -> list[Dialect]:
    return [Dialect(separator, quoted=True, multiline=True) for separator in separators]


def sniff(
    lines: Sequence[str], dialects: Iterable[Dialect], fit: Callable[[list[SplitRow]], tuple[int, ...]]
) -> Dialect:
    """The first dialect whose rows fit best. csv.Sniffer is misled by titles, comments and decimal commas."""
    return max(dialects, key=lambda dialect: fit(list(dialect.rows(lines))))


def column_name(cell: str) -> str:
    """Lower case, with _ between words: "Parser LAS" is parser_las."""
    return "_".join(re.findall(r"[^\W_]+", normalize("NFKC", cell).lower()))
