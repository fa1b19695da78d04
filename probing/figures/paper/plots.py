"""Curves, bars, intervals and scatters drawn by matplotlib."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from probing.figures.layout import legends, scales
from probing.figures.layout.labels import Spot, along, covers, place_labels
from probing.figures.layout.legends import Pen
from probing.figures.layout.page import TALLEST
from probing.figures.layout.scales import Scale, floats, known
from probing.figures.paper.fonts import Fonts
from probing.figures.paper.frame import Frame, names_across, names_down
from probing.figures.paper.sheet import SMALL, Key, fill, height_of, lay_out_key, strokes, wrapped
from probing.figures.spec.charts import BarChart, IntervalChart, LineChart, Numbers, Point, ScatterChart
from probing.figures.spec.styles import LIGHT


def _plot_height(width: float) -> float:
    return 78 + 0.16 * width


def _plot(axes: Axes, xs: Numbers, ys: Numbers, pen: Pen, size: float = 3.4, **options: Any) -> None:
    for stroke in strokes(pen, size):
        axes.plot(floats(xs), floats(ys), **stroke | options)
        options.pop("label", None)


def lines(chart: LineChart, width: float, fonts: Fonts) -> Axes:
    across, down, places = scales.line_scales(chart)
    frame = Frame(chart, fonts, width, down, _plot_height(width))
    upright = False
    if any(isinstance(x, str) for line in chart.lines for x in line.x):
        across, upright = names_across(across.labels, frame)
    curves = [(line.label, legends.line_pen(line)) for line in chart.lines]
    keys = [lay_out_key(part, width - 2, fonts) for part in (curves, legends.line_notes(chart, LIGHT.soft))]
    axes = frame.draw(across, keys, upright)
    axes.grid(axis="y")
    for reference in chart.references:
        pen = legends.reference_pen(chart, reference)
        inside = down.low <= reference.y <= down.high
        _plot(axes, [across.low, across.high], [reference.y] * 2, pen, markevery=[1], clip_on=not inside)
    for number, (line, xs) in enumerate(zip(chart.lines, places, strict=True)):
        pen = legends.line_pen(line)
        if line.low is not None and line.high is not None:
            axes.fill_between(xs, floats(line.low), floats(line.high), color=pen.colour, alpha=0.18, lw=0)
        # Markers that touch would hide the dashes. A curve with gaps keeps all, or lone points would vanish.
        step = math.ceil(9 * len(xs) / frame.plot_width) if all(map(known, line.y)) else 1
        marked = [i for i in range(len(xs)) if (i - number) % step == 0 or i == line.best]
        _plot(axes, xs, line.y, pen, markevery=marked, label=line.label)
        if line.best is not None:
            _plot(axes, [xs[line.best]], [line.y[line.best]], legends.ring_pen(pen.colour), zorder=3)
    return axes


def bars(chart: BarChart, width: float, fonts: Fonts) -> Axes:
    count, values = len(chart.categories), scales.bar_scale(chart)
    legend = [(b.label, legends.bar_pen(b.style)) for b in chart.series]
    key = lay_out_key(legend, width - 2, fonts)
    if chart.horizontal:
        names, name_height = names_down(chart.categories, width, fonts)
        row = min(5.5 * len(chart.series) + 5, (TALLEST - 50 - key.height) / max(count, 1))
        axes = Frame(chart, fonts, width, names, max(count, 2) * max(name_height + 3, row)).draw(
            values, [key]
        )
    else:
        frame = Frame(chart, fonts, width, values, _plot_height(width))
        across, upright = names_across(chart.categories, frame)
        axes = frame.draw(across, [key], upright)
    axes.grid(axis="x" if chart.horizontal else "y")
    thickness = 0.8 / max(len(chart.series), 1)
    draw = axes.barh if chart.horizontal else axes.bar
    for number, series in enumerate(chart.series):
        places = [i - 0.4 + thickness * (number + 0.5) for i in range(count)]
        drawn = draw(places, floats(series.values), thickness, label=series.label)
        for bar in drawn:
            bar.set(**fill(legends.bar_pen(series.style)))
        if series.low is not None and series.high is not None:
            whisker = axes.hlines if chart.horizontal else axes.vlines
            whisker(places, floats(series.low), floats(series.high), color=LIGHT.ink, linewidth=0.6)
    return axes


def intervals(chart: IntervalChart, width: float, fonts: Fonts) -> Axes:
    count = max(len(chart.intervals), 2)
    names, name_height = names_down([row.label for row in chart.intervals], width, fonts)
    row_height = max(name_height, min(name_height + 4, (TALLEST - 50) / count))
    axes = Frame(chart, fonts, width, names, count * row_height).draw(scales.interval_scale(chart))
    axes.grid()
    if chart.zero_line:
        axes.axvline(0, color=LIGHT.soft, linewidth=0.6)
    for place, row in enumerate(chart.intervals):
        pen = legends.marker_pen(row.style)
        if known(row.low) and known(row.high):
            axes.plot([row.low, row.high], [place] * 2, color=pen.colour, lw=1, marker="|", markersize=4)
        _plot(axes, [row.value], [place], pen, 4.6, label=row.label)
    return axes


def scatter(chart: ScatterChart, width: float, fonts: Fonts) -> Axes:
    across, down = scales.scatter_scales(chart)
    points, markers = scales.drawable(chart), legends.shapes(chart)
    crowded = sum(bool(point.label) for point in points) > 12
    frame = Frame(chart, fonts, width, down, _plot_height(width) * (1.7 if crowded else 1.3))
    texts, spots, numbers = _labels(points, scales.fit_line(chart), across, frame)
    keys = [lay_out_key(part, width - 2, fonts) for part in legends.scatter_legends(chart)]
    axes = frame.draw(across, [*keys, numbers])
    axes.grid()
    _plot(axes, *scales.fit_line(chart), legends.FIT)
    for point in points:
        pen, alpha = legends.point_pen(point, markers), 0.3 if point.faded else 1
        whisker: dict[str, Any] = {"color": pen.colour, "linewidth": 0.5, "alpha": alpha, "zorder": 1.9}
        if known(point.x_error):
            axes.plot([point.x - point.x_error, point.x + point.x_error], [point.y] * 2, **whisker)
        if known(point.y_error):
            axes.plot([point.x] * 2, [point.y - point.y_error, point.y + point.y_error], **whisker)
        _plot(axes, [point.x], [point.y], pen, 4.6, alpha=alpha, label=point.model)
    for index, spot in spots.items():
        place = points[index].x, points[index].y
        if math.hypot(*spot.nearest) > 6:
            leader = {"arrowstyle": "-", "linewidth": 0.35, "color": LIGHT.soft, "shrinkA": 0, "shrinkB": 2.5}
            axes.annotate("", place, spot.nearest, textcoords="offset points", arrowprops=leader, zorder=1.8)
        axes.annotate(
            texts[index],
            place,
            (spot.dx, spot.dy),
            textcoords="offset points",
            ha="center",
            va="center",
            size=SMALL,
            linespacing=1.1,
            color=LIGHT.soft if points[index].faded else LIGHT.ink,
        )
    return axes


def _labels(
    points: Sequence[Point], fit: tuple[list[float], list[float]], across: Scale, frame: Frame
) -> tuple[dict[int, str], dict[int, Spot], Key]:
    """Labels beside their points; where some would be lost, far away or over a point, numbers and a list."""
    fonts, plot = frame.fonts, (frame.plot_width, frame.height)
    places = [(across.fraction(point.x), frame.down.fraction(point.y)) for point in points]
    if len(points) <= 12:
        places += along([(across.fraction(x), frame.down.fraction(y)) for x, y in zip(*fit, strict=True)])

    def place(texts: dict[int, str]) -> dict[int, Spot]:
        sizes = {i: (fonts.measure(text, SMALL) + 2, height_of(text, SMALL)) for i, text in texts.items()}
        return place_labels(places, sizes, plot, plot, radius=2.8, steps=30)

    wide, narrow = (
        {i: wrapped(p.label, share * plot[0], SMALL, fonts) for i, p in enumerate(points) if p.label}
        for share in (0.55, 0.25)
    )
    for texts in [wide] if narrow == wide else [wide, narrow]:
        spots = place(texts)
        far = sum(math.hypot(*spot.nearest) > 20 for spot in spots.values())
        hides = any(covers(spot, places[: len(points)], plot) for spot in spots.values())
        if len(spots) == len(texts) and far <= max(2, len(texts) // 6) and not hides:
            return texts, spots, lay_out_key([], frame.width, fonts)
    names = list(dict.fromkeys(points[i].label for i in texts))
    texts = {i: str(names.index(points[i].label) + 1) for i in texts}
    listed = [(f"{number}  {name}", None) for number, name in enumerate(names, 1)]
    return texts, place(texts), lay_out_key(listed, frame.width - 2, fonts)
