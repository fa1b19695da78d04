"""Tables as plain data, and their cells as text for the screen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

MISSING = "–"


@dataclass(frozen=True)
class Score:
    """A number, with its standard deviation if it has one. `decimals` overrides the table's."""

    mean: float
    std: float | None = None
    bold: bool = False
    decimals: int | None = None


Cell = str | int | float | Score | None


@dataclass(frozen=True, kw_only=True)
class Table:
    """Rows of cells under `columns`. Text is literal, an int has no decimals, and `None` is a dash.

    `name` is the file stem. `rules` lists the rows, counted from 0, that have a rule above them.
    """

    name: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    caption: str = ""
    decimals: int = 1
    rules: Sequence[int] = ()
    csv_names: Mapping[str, str] = field(default_factory=dict)  # of the columns that a CSV calls otherwise


def in_order(scores: Sequence[Score], sign: int = 1) -> list[Score]:
    """No score stays bold that is worse than a plain one, though a noisy one may pass the same test."""
    plain = max((sign * score.mean for score in scores if not score.bold), default=-math.inf)
    return [replace(score, bold=score.bold and sign * score.mean >= plain) for score in scores]


def number_text(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}" if math.isfinite(value) else MISSING


def cell_text(cell: Cell, decimals: int) -> str:
    if cell is None:
        return MISSING
    if isinstance(cell, Score):
        places = decimals if cell.decimals is None else cell.decimals
        mean = number_text(cell.mean, places)
        if cell.std is None or not math.isfinite(cell.std):
            return mean
        return f"{mean} ± {number_text(cell.std, places)}"
    return number_text(cell, decimals) if isinstance(cell, float) else str(cell)


def plain_rows(table: Table) -> list[list[str]]:
    """The body as strings, unescaped and without bold; the header is `table.columns`."""
    return [[cell_text(cell, table.decimals) for cell in row] for row in table.rows]


def is_bold(cell: Cell) -> bool:
    return isinstance(cell, Score) and cell.bold


def numeric_columns(table: Table) -> list[bool]:
    """For each column, whether it holds numbers and so is aligned to the right."""
    return [
        any(isinstance(row[i], int | float | Score) for row in table.rows) for i in range(len(table.columns))
    ]
