"""Repairs one line of cells where it can only mean one thing, and says what kind of line it is."""

import re
from dataclasses import dataclass
from typing import Literal

from probing.corpus.formats.conllu.cells import as_comment
from probing.corpus.formats.conllu.columns import Columns, header_names, split_at_spaces
from probing.corpus.formats.delimited import NUMBER, Dialect
from probing.corpus.formats.report import Report

_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]{1,9}[-.][0-9]{1,9}")
_MOST_EXTRA_CELLS = 3  # more than these are two lines that lost the break between them


@dataclass(slots=True)
class ConlluLine:
    kind: Literal["blank", "comment", "header", "word", "between", "stray"]  # between: range or empty node
    text: str = ""
    cells: list[str] | None = None
    fits: bool = True  # whether it has one cell for each column


def read_row(line: str, number: int, dialect: Dialect, columns: Columns, report: Report) -> ConlluLine:
    comment = as_comment(line, dialect)
    if comment is not None:
        return ConlluLine("comment", comment)
    cells = dialect.split(line)
    if not "".join(cells).strip():
        return ConlluLine("blank")
    width, at = len(columns.names), columns.names.index("ID")
    if len(cells) > width and not cells[0] and not at:  # indented with tabs
        cells = dialect.split(line.lstrip("\t"))
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if len(cells) < width and dialect.separator == "\t":
        spaced = split_at_spaces(line)
        if len(spaced) == width and _kind(spaced[at]) != "stray" and _could_be_head(spaced, columns):
            report.add("Spaces were read as the tabs between columns", number)
            cells = spaced
    kind = _kind(cells[at].strip()) if at < len(cells) else "stray"
    if kind == "stray":
        return ConlluLine("header" if header_names(cells) else "stray", "\t".join(cells), cells)
    if len(cells) != width:
        if kind == "word" and not _tree_cells_in_place(cells, columns):
            return ConlluLine(kind, "\t".join(cells), cells, fits=False)
        what = "Missing last cells were read as empty" if len(cells) < width else "Extra cells were ignored"
        report.add(what, number)
        cells += ["_"] * (width - len(cells))
    cells[at] = cells[at].strip()
    if kind == "word":
        _repair_numbers(cells, number, columns, report)
    form = columns.names.index("FORM")
    if "" in cells:
        cells = [cell or ("" if at == form and kind == "word" else "_") for at, cell in enumerate(cells)]
    text = "\t".join(cells)
    return ConlluLine(kind, text, cells, fits=text.count("\t") == len(cells) - 1)


def _kind(cell: str) -> Literal["word", "between", "stray"]:
    if NUMBER.fullmatch(cell):
        return "word"
    return "between" if _RANGE_OR_EMPTY_NODE.fullmatch(cell) else "stray"


def _could_be_head(cells: list[str], columns: Columns) -> bool:
    head = columns.find("HEAD")
    return head is None or cells[head] == "_" or bool(NUMBER.fullmatch(cells[head]))


def _tree_cells_in_place(cells: list[str], columns: Columns) -> bool:
    """A number followed by a label shows that no cell before them was lost or added."""
    head, relation = columns.find("HEAD"), columns.find("DEPREL")
    if head is None or relation is None or not columns.names.index("FORM") < head < relation < len(cells):
        return False
    if len(cells) > len(columns.names) + _MOST_EXTRA_CELLS:
        return False
    return (
        bool(NUMBER.fullmatch(cells[head])) and cells[relation][:1].isalpha() and "=" not in cells[relation]
    )


def _repair_numbers(cells: list[str], number: int, columns: Columns, report: Report) -> None:
    repaired = False
    for at in (columns.find("ID"), columns.find("HEAD")):
        if at is not None and (match := NUMBER.fullmatch(cells[at].strip())) and match[1] != cells[at]:
            cells[at], repaired = match[1], True
    if repaired:
        report.add("Numbers written like 2.0 or 02 were read as whole numbers", number)
