"""The rows of a score table: the numbers in their cells, their names, and which of them are totals."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median
from unicodedata import normalize

from probing.corpus.formats.report import Report, quote

NAMES = ("treebank", "model")
_MAY_BE_A_NAME = re.compile("totals?|sum|mean|median|average|avg|overall", re.I)
_SUMMARY = re.compile(rf"(?:grand |sub|macro[ -]|micro[ -])?(?:{_MAY_BE_A_NAME.pattern})\W*", re.I)
SUMS_UP = "A row that sums up other rows was skipped"
_OTHER_MARK = {".": ",", ",": "."}
_STYLES = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][+-]?[0-9]{1,3})?"
    )
    for mark, other in _OTHER_MARK.items()
}


class ScoreRow(dict[str, str]):
    """The cells of one row by column name, and the line where it starts."""

    def __init__(self, cells: Iterable[tuple[str, str]], line: int) -> None:
        super().__init__(cells)
        self.line = line


def plain_summary(cells: Sequence[str], headed: bool) -> str | None:
    """The label of a row of totals that cannot be a result: it lacks a name or a score, or is no name.

    `headed` says whether the first cell stands under a column name.
    """
    labels = [cell for cell in cells if _SUMMARY.fullmatch(cell)]
    could_be_result = (
        all(cells) and any(map(readings_of, cells)) and all(map(_MAY_BE_A_NAME.fullmatch, labels))
    )
    return labels[0] if labels and not (could_be_result and (headed or cells[0] not in labels)) else None


def unify_spellings(rows: Sequence[ScoreRow], report: Report) -> None:
    """Names that differ only in case, width, spaces or a last full stop take their commonest spelling."""
    for column in NAMES:
        usual: dict[str, str] = {}
        for name, _ in Counter(row.get(column, "") for row in rows).most_common():
            usual.setdefault(_folded(name), name)
        for row in rows:
            if (name := row.get(column, "")) != usual[_folded(name)]:
                row[column] = usual[_folded(name)]
                report.add(
                    f"The {column} {quote(name)} was read as {quote(row[column])}", row.line, level="note"
                )


def _folded(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split()).rstrip(".")


def without_summaries(rows: Sequence[ScoreRow], report: Report) -> Iterator[ScoreRow]:
    """A model may be called mean. Rows under such a label are totals only if most of them add up."""
    labelled: dict[tuple[str, str], list[ScoreRow]] = {}
    groups: dict[tuple[str | None, ...], list[ScoreRow]] = {}
    for row in rows:
        places = [(column, row.get(column, "")) for column in (*NAMES, next(iter(row)))]
        if found := next((place for place in places if _SUMMARY.fullmatch(place[1])), None):
            labelled.setdefault(found, []).append(row)
        else:
            for group in _groups_of(row):
                groups.setdefault(group, []).append(row)

    @functools.cache
    def summaries(group: tuple[str | None, ...], column: str) -> list[tuple[float, float]]:
        """What a spreadsheet would put under this column of a group, and how far rounding may move it."""
        found = [_rounded(row[column]) for row in groups.get(group, ()) if readings_of(row[column])]
        values, slack = [value for value, _ in found], min((slack for _, slack in found), default=0)
        return [(way(values), slack) for way in (fmean, median, sum)] if found else []

    def adds_up(row: ScoreRow) -> bool:
        numbers = {column: _rounded(cell) for column, cell in row.items() if readings_of(cell)}
        return any(
            sum(
                any(abs(value - total) <= own + slack for total, slack in summaries(group, column))
                for column, (value, own) in numbers.items()
            )
            > len(numbers) / 2
            for group in _groups_of(row)
        )

    skipped = set()
    for (column, label), its_rows in labelled.items():
        totals = sum(map(adds_up, its_rows)) > len(its_rows) / 2
        for row in its_rows:
            if totals or all(_SUMMARY.fullmatch(row.get(name, "")) for name in NAMES):
                skipped.add(row.line)
                report.add(SUMS_UP, row.line, quote(label))
            else:
                text = f"{quote(label)} was read as a {column}, as its scores do not sum up other rows"
                report.add(f"{text}. If it is a total, remove it", row.line)
    return (row for row in rows if row.line not in skipped)


def _groups_of(row: ScoreRow) -> Iterator[tuple[str | None, ...]]:
    """Its treebank and model, either, or the whole table."""
    return itertools.product(*((row.get(column, ""), None) for column in NAMES))


def _rounded(cell: str) -> tuple[float, float]:
    """A cell's number, and half a unit of its last digit."""
    decimals = re.search("[.,]([0-9]*)[^.,]*$", cell)
    return min(readings_of(cell).values(), key=abs), 0.5 * 10 ** -len(decimals[1] if decimals else "")


def readings_of(cell: str) -> dict[str, float]:
    """What the cell would mean with a decimal point and with a decimal comma."""
    text = normalize("NFKC", cell).replace("−", "-").removeprefix("'").removesuffix("%").strip()
    readings = {
        mark: float(re.sub(f"[{_OTHER_MARK[mark]} '’]", "", text).replace(",", "."))
        for mark, style in _STYLES.items()
        if style.fullmatch(text)
    }
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}
