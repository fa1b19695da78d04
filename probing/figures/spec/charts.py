"""Charts as plain data, described once and drawn twice: by `screen` (Plotly) and by `paper` (matplotlib).

All text is literal: no Markdown, HTML, LaTeX or mathematics. A missing number is `None` or NaN.
A `style` is a model's slot (0, 1, 2, …), which always gives the same colour, marker, dash and hatch.
Negative slots (`CONTROL`, `CONTROL - 1`, …) are grey. `rows()` gives a chart's data as tidy rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

CONTROL = -1
SOLID = -100  # dark grey, for a control beside other greys

TidyRow = dict[str, str | float | None]
Numbers = Sequence[float | None]


@dataclass(frozen=True, kw_only=True)
class Described:
    """What every chart has. `name` is its file stem. The title is for a screen, and the caption for paper."""

    name: str
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Line:
    """One curve. `low` and `high` bound its band; `best` is the index into `x` of the point to ring.

    `x` holds numbers, or categories such as "1", "2", "4+" (then in every line of the chart).
    `muted` draws a model's control: the model's colour, but thin, dotted and with hollow markers.
    """

    label: str
    x: Sequence[float] | Sequence[str]
    y: Numbers
    style: int = 0
    low: Numbers | None = None
    high: Numbers | None = None
    best: int | None = None
    muted: bool = False


@dataclass(frozen=True)
class Reference:
    """A horizontal line, such as a baseline or a model's mix, in the look of its `style`.

    Give every model's mix the same `label`, and the model's name as `series`: references with one
    label share one entry in the legend.
    """

    label: str
    y: float
    style: int = CONTROL
    series: str = ""


@dataclass(frozen=True, kw_only=True)
class LineChart(Described):
    """Curves over layers, relative depth or categories."""

    lines: Sequence[Line]
    references: Sequence[Reference] = ()
    log_x: bool = False  # for counts that double, such as sizes, ranks and steps

    def rows(self) -> list[TidyRow]:
        rows: list[TidyRow] = [
            {"series": line.label, "kind": "best" if i == line.best else "point", "x": line.x[i], "y": y}
            | _bounds(line.low, line.high, i)
            for line in self.lines
            for i, y in enumerate(line.y)
        ]
        blank: TidyRow = {"low": None, "high": None}
        return rows + [
            {"series": ref.series, "kind": ref.label, "x": None, "y": ref.y, **blank}
            for ref in self.references
        ]


@dataclass(frozen=True)
class Bars:
    """One series of bars, a value for each category. `low` and `high` are the ends of the error bars."""

    label: str
    values: Numbers
    style: int = 0
    low: Numbers | None = None
    high: Numbers | None = None


@dataclass(frozen=True, kw_only=True)
class BarChart(Described):
    """Series side by side in each category. `x_label` names the axis that is drawn horizontally.

    Long category names need `horizontal`. The axis goes at least to `reach`, as for a chart beside it.
    """

    categories: Sequence[str]
    series: Sequence[Bars]
    horizontal: bool = False
    reach: float = 0.0

    def rows(self) -> list[TidyRow]:
        return [
            {"series": bars.label, "category": category, "value": bars.values[i]}
            | _bounds(bars.low, bars.high, i)
            for bars in self.series
            for i, category in enumerate(self.categories)
        ]


@dataclass(frozen=True)
class Interval:
    """One row of a ranking. `note`, such as "layer 6, rank 1", shows on hover and in the data."""

    label: str
    value: float
    low: float | None = None
    high: float | None = None
    style: int = 0
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class IntervalChart(Described):
    """A point and its interval in each row, from the top down. `zero_line` suits gaps to a leader."""

    intervals: Sequence[Interval]
    zero_line: bool = False

    def rows(self) -> list[TidyRow]:
        return [
            {"label": row.label, "value": row.value, "low": row.low, "high": row.high, "note": row.note}
            for row in self.intervals
        ]


@dataclass(frozen=True)
class Point:
    """One point of a scatter. The errors are half-widths; `label` is written beside the point.

    The colour legend lists `group`, or else `model`: give many models one group and one `style`
    (say "language-specific") to keep it short. `shape` is the treebank, which has its own legend.
    Without shapes the marker is that of the style. `faded` marks a point that is left out.
    """

    x: float
    y: float
    model: str
    style: int = 0
    shape: str = ""
    group: str = ""
    x_error: float | None = None
    y_error: float | None = None
    label: str = ""
    faded: bool = False


@dataclass(frozen=True)
class Trend:
    """The line y = slope · x + intercept, drawn across the points that are not faded."""

    slope: float
    intercept: float
    label: str = "least-squares fit"


@dataclass(frozen=True, kw_only=True)
class ScatterChart(Described):
    """Points by model and treebank. In Plotly's click events, `customdata[0]` is the model's full name."""

    points: Sequence[Point]
    fit: Trend | None = None
    log_x: bool = False

    def rows(self) -> list[TidyRow]:
        return [
            {
                "model": point.model,
                "group": point.group,
                "treebank": point.shape,
                "x": point.x,
                "y": point.y,
                "x_error": point.x_error,
                "y_error": point.y_error,
                "left_out": int(point.faded),
            }
            for point in self.points
        ]


@dataclass(frozen=True, kw_only=True)
class Heatmap(Described):
    """`values[row][column]`, first row on top. Labels may repeat, as the words of a sentence do.

    High values are the strong colour, or low ones with `reverse`, which suits distances.
    `show_values` writes each value with `decimals` places, where the cells have room for it.
    """

    row_labels: Sequence[str]
    column_labels: Sequence[str]
    values: Sequence[Numbers]
    value_label: str = ""
    value_range: tuple[float, float] | None = None
    show_values: bool = False
    decimals: int = 1
    reverse: bool = False

    def rows(self) -> list[TidyRow]:
        return [
            {"row": row, "column": column, "value": value}
            for row, values in zip(self.row_labels, self.values, strict=True)
            for column, value in zip(self.column_labels, values, strict=True)
        ]


Chart = LineChart | BarChart | IntervalChart | ScatterChart | Heatmap


def _bounds(low: Numbers | None, high: Numbers | None, index: int) -> TidyRow:
    return {"low": None if low is None else low[index], "high": None if high is None else high[index]}
