"""Reads a table of names and numbers as spreadsheets save it, in any usual separator and number style."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from probing.corpus.formats.decode import read_text
from probing.corpus.formats.delimited import MISSING, SplitRow, column_name, csv_dialects, sniff
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.score_rows import (
    NAMES,
    SUMS_UP,
    ScoreRow,
    plain_summary,
    readings_of,
    unify_spellings,
    without_summaries,
)
from probing.corpus.sentences import Message
from probing.errors import InputError

MAX_LINES = 200_000

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 100  # lines


@dataclass(frozen=True)
class ScoreTable:
    name: str
    columns: tuple[str, ...]  # as `column_name` writes them
    rows: tuple[ScoreRow, ...]
    messages: tuple[Message, ...]
    decimal_marks: Mapping[str, str]  # by column; empty where the file does not show which it uses


def read_table(data: bytes, name: str, required: Sequence[str], *, encoding: str | None = None) -> ScoreTable:
    """The rows below the first line that names all the `required` columns."""
    report = Report()
    text = read_text(data, name, report, encoding)
    if text.damaged:
        line = min(text.damaged)
        raise InputError(f"{name}: line {line} has bytes that are not UTF-8. Save the file as UTF-8.", line)
    if text.data.count(b"\n") > MAX_LINES:
        raise InputError(f"{name} is over the limit of {MAX_LINES:,} lines for a table.")
    lines = list(text.lines())
    wanted = [column_name(column) for column in required]
    top = lines[:_HEADER_WITHIN]
    dialect = sniff(top, csv_dialects(_SEPARATORS), lambda rows: max(_likeness(row, wanted) for row in rows))
    header = max(dialect.rows(top), key=lambda row: _likeness(row, wanted))
    start, columns = header.line, [column_name(cell) for cell in header.cells]
    if missing := [column for column in wanted if column not in columns]:
        raise InputError(
            f"{name} has no column {', '.join(missing)}. Its header, taken to be line {start}, "
            f"must name {', '.join(wanted)}.",
            start,
        )
    for at, above in enumerate(lines[: start - 1], 1):
        if above.strip(_SEPARATORS + ' "') and not above.lower().startswith("sep="):
            report.add("Text above the column names was skipped", at, quote(above), level="note")
    records = [_record(row, name) for row in dialect.rows(lines) if row.line >= start][1:]
    if twice := [column for column, count in Counter(columns).items() if column and count > 1]:
        raise InputError(f"{name}: line {start} names the column {twice[0]} twice. Rename one.", start)
    read = list(_rows(records, columns, wanted, name, report))
    unify_spellings(read, report)
    rows = tuple(without_summaries(read, report))
    if not rows:
        raise InputError(f"{name} has column names but no rows.", start)
    named = tuple(filter(None, columns))
    return ScoreTable(name, named, rows, report.messages(), _decimal_marks(rows, named, dialect.separator))


def number(table: ScoreTable, row: ScoreRow, column: str) -> float | None:
    """The number in a cell; None where the cell is empty or says N/A, or the table lacks the column."""
    cell = row.get(column, "")
    if cell.lower() in MISSING:
        return None
    readings = readings_of(cell)
    place = f"{table.name}, line {row.line}: {column} is {quote(cell)}"
    if not readings:
        raise InputError(f"{place}, which is not a number. Write it like 83.5.", row.line)
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if not table.decimal_marks[column]:
        raise InputError(
            f"{place}, which may mean {readings['.']:g} or {readings[',']:g}. Save the table "
            "with commas between cells, decimal points and no thousands separators.",
            row.line,
        )
    return readings[table.decimal_marks[column]]


def _likeness(row: SplitRow, wanted: Sequence[str]) -> tuple[int, ...]:
    """To a header: the wanted columns that it names, then how early it comes, then all that it names."""
    names = set(map(column_name, row.cells)) - {""}
    return (len(names.intersection(wanted)), -row.line, len(names)) if names else ()


def _record(row: SplitRow, name: str) -> tuple[int, list[str]]:
    if row.broken:
        raise InputError(
            f"{name}: the row in line {row.line} cannot be read. Check its quotation marks.", row.line
        )
    return row.line, [normalize("NFC", cell).strip() for cell in row.cells]


def _rows(
    records: Sequence[tuple[int, list[str]]],
    columns: Sequence[str],
    wanted: Sequence[str],
    name: str,
    report: Report,
) -> Iterator[ScoreRow]:
    width = len(columns)
    filled = [(line, cells) for line, cells in records if any(cells)]
    widths = Counter(len(cells) for _, cells in filled)
    for line, cells in filled:
        row = ScoreRow(((column, cell) for column, cell in zip(columns, cells, strict=False) if column), line)
        if wanted and all(column_name(row.get(column, "")) == column for column in wanted):
            report.add("A repeated row of column names was skipped", line, level="note")
        elif len(wanted) > 1 and (sum(map(bool, cells)) == 1 or cells[0].startswith("# ")):
            report.add("Text that is not a row of the table was skipped", line, quote(max(cells, key=len)))
        elif label := plain_summary([cells[0], *(row.get(c, "") for c in wanted)], bool(columns[0])):
            report.add(SUMS_UP, line, quote(label))
        elif all(row.get(column, "").lower() in MISSING for column in NAMES) and not any(
            map(readings_of, cells)
        ):
            report.add(
                "A row without names or numbers, such as one of units, was skipped", line, level="note"
            )
        elif any(cells[width:]) or any(column not in row for column in wanted):
            raise InputError(
                f"{name}: line {line} has {len(cells)} cells for {width} columns. Keep one cell for each "
                "column, and put quotation marks around a cell that holds the separator, such as 83,5.",
                line,
            )
        else:
            if len(row) < sum(map(bool, columns)):
                report.add("A short row was read as ending in empty cells. Check that none is lost", line)
            elif len(cells) > width and len(widths) > 1:
                report.add("A long row was read without its last, empty cells. Check its columns", line)
            row.update({column: "" for column in columns if column and column not in row})
            yield row


def _decimal_marks(rows: Sequence[ScoreRow], columns: Sequence[str], separator: str) -> dict[str, str]:
    """1,234 is settled by the cells that allow one reading only: in its column, or else in the table."""
    shown: dict[str, set[str]] = {column: set() for column in columns}
    for row in rows:
        for column, cell in row.items():
            if len(readings := readings_of(cell)) == 1:
                shown[column].update(readings)
    overall = set().union(*shown.values())
    marks = {}
    for column in columns:
        evidence = shown[column] or overall
        # Where commas are decimal marks, spreadsheets separate cells with something else.
        if not evidence and separator == "," and not any("," in row[column] for row in rows):
            evidence = {"."}
        marks[column] = next(iter(evidence)) if len(evidence) == 1 else ""
    return marks
