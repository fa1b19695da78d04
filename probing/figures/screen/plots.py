"""Charts drawn by Plotly, for the dashboard and for interactive HTML."""

import math

import plotly.graph_objects as go

from probing.figures.layout import legends, scales
from probing.figures.layout.labels import place_labels
from probing.figures.layout.typography import sans_width, wrap
from probing.figures.screen import parts
from probing.figures.screen.heatmap import heatmap
from probing.figures.screen.parts import NARROWEST, Json, axis, frame, hover, marks, numbers, reading
from probing.figures.spec.charts import BarChart, Chart, Heatmap, IntervalChart, Line, LineChart, ScatterChart
from probing.figures.spec.styles import DARK, LIGHT, Theme, look, rgba
from probing.store.names import full_name

_ACROSS = NARROWEST - 90
_DOWN = 270


def to_plotly(chart: Chart, dark: bool = False) -> go.Figure:
    """A figure with a clear background and a height of its own, for any width from 450 pixels."""
    # Validation takes ten times as long as the rest; the tests do it instead.
    return go.Figure(plotly_json(chart, dark), _validate=False)


def plotly_json(chart: Chart, dark: bool = False) -> Json:
    """The figure as plotly.js takes it."""
    theme = DARK if dark else LIGHT
    match chart:
        case LineChart():
            data, layout = _lines(chart, theme)
        case BarChart():
            data, layout = _bars(chart, theme)
        case IntervalChart():
            data, layout = _intervals(chart, theme)
        case ScatterChart():
            data, layout = _scatter(chart, theme)
        case Heatmap():
            data, layout = heatmap(chart, theme)
    return {"data": data, "layout": layout}


def _lines(chart: LineChart, theme: Theme) -> tuple[list[Json], Json]:
    across, down, places = scales.line_scales(chart)
    bands, curves, rings = [], [], []
    for number, (line, xs) in enumerate(zip(chart.lines, places, strict=True)):
        pen = legends.line_pen(line)
        group = {"legendgroup": f"line {number}"}
        if line.low is not None and line.high is not None:
            ends = zip(xs, numbers(line.low), numbers(line.high), strict=True)
            edge = [(x, low, high) for x, low, high in ends if None not in (low, high)]
            outline = [(x, low) for x, low, _ in edge] + [(x, high) for x, _, high in reversed(edge)]
            band = {"x": [x for x, _ in outline], "y": [y for _, y in outline], "line": {"width": 0}}
            fill = {"fill": "toself", "fillcolor": rgba(pen.colour, 0.18)}
            bands.append(marks(legends.FIT, theme) | group | band | fill)
        texts = [_line_hover(chart, line, i) for i in range(len(xs))]
        points = {"x": xs, "y": numbers(line.y), "hovertext": texts, "hoverinfo": "text"}
        curves.append(marks(pen, theme, 7 if len(xs) < 20 else 6) | parts.listed(line.label) | group | points)
        if line.best is not None:
            best = {"x": [xs[line.best]], "y": numbers([line.y[line.best]]), "cliponaxis": False}
            rings.append(marks(legends.ring_pen(pen.colour), theme) | group | best)
    references = []
    for reference in chart.references:
        trace = marks(legends.reference_pen(chart, reference), theme, 8)
        # Many points, so that the line answers to the pointer along its length; only the last is seen.
        xs = [across.low + (across.high - across.low) * k / 20.001 for k in range(21)]
        if "marker" in trace:
            trace["marker"]["opacity"] = [0] * 20 + [1]
        owner = next((i for i, line in enumerate(chart.lines) if line.label == reference.series), None)
        trace |= {"x": xs, "y": numbers([reference.y] * 21), "cliponaxis": False, "hoverinfo": "text"}
        trace["hovertext"] = hover(reference.series, reading(reference.label, reference.y))
        trace["legendgroup"] = reference.label if owner is None else f"line {owner}"
        references.append(trace)
    notes = legends.line_notes(chart, theme.soft)
    keys = [parts.legend_entry(label, pen, theme) | {"legendgroup": label} for label, pen in notes]
    layout = frame(chart, theme, 350, [*(line.label for line in chart.lines), *dict(notes)])
    layout["xaxis"] = axis(across, chart.x_label, theme, _ACROSS, grid=False)
    named = any(isinstance(x, str) for line in chart.lines for x in line.x)
    layout["xaxis"] |= parts.names_across(across.labels) if named else parts.ticks(across)
    layout["yaxis"] = axis(down, chart.y_label, theme, _DOWN)
    return bands + references + curves + rings + keys, layout


def _line_hover(chart: LineChart, line: Line, index: int) -> str:
    x = line.x[index]
    low, high = (None if ends is None else ends[index] for ends in (line.low, line.high))
    return hover(
        line.label,
        f"{chart.x_label}: {x}".lstrip(": ") if isinstance(x, str) else reading(chart.x_label, x),
        reading(chart.y_label, line.y[index], low, high),
        legends.BEST if index == line.best else "",
    )


def _bars(chart: BarChart, theme: Theme) -> tuple[list[Json], Json]:
    place, value = ("y", "x") if chart.horizontal else ("x", "y")
    place_label, value_label = (chart.x_label, chart.y_label)[:: -1 if chart.horizontal else 1]
    count = len(chart.categories)
    data = []
    for bars in chart.series:
        low, high = ([None] * count if ends is None else ends for ends in (bars.low, bars.high))
        pen = legends.bar_pen(bars.style)
        pattern = {"shape": pen.hatch, "fillmode": "overlay", "size": 6, "solidity": 0.2}
        trace = parts.listed(bars.label) | {
            "type": "bar",
            "orientation": "h" if chart.horizontal else "v",
            place: list(range(count)),
            value: numbers(bars.values),
            "marker": {
                "color": pen.colour,
                "line": {"width": 0},
                "pattern": pattern | {"fgcolor": theme.background, "fgopacity": 0.75},
            },
            "hoverinfo": "text",
            "hovertext": [
                hover(bars.label, f"{place_label}: {name}".lstrip(": "), reading(value_label, *ends))
                for name, *ends in zip(chart.categories, bars.values, low, high, strict=True)
            ],
        }
        if bars.low is not None and bars.high is not None:
            bars_error = parts.error_bars(bars.values, low, high, theme.ink, 1)
            trace[f"error_{value}"] = bars_error | {"width": 3 if count * len(chart.series) < 30 else 0}
        data.append(trace)
    entries = [bars.label for bars in chart.series if bars.label]
    if chart.horizontal:
        names, row = parts.names_down(chart.categories, chart.y_label, theme)
        layout = frame(chart, theme, 64 + count * (max(row, 13 * len(chart.series)) + 10), entries)
        layout |= {"xaxis": axis(scales.bar_scale(chart), chart.x_label, theme, 220), "yaxis": names}
    else:
        ticks = parts.names_across(chart.categories)
        tallest = max((sans_width(name, parts.SIZE) for name in chart.categories), default=0)
        layout = frame(chart, theme, 320 + (min(tallest, 200) if "autotickangles" in ticks else 0), entries)
        across = axis(scales.categories(chart.categories), chart.x_label, theme, _ACROSS, grid=False)
        layout |= {"xaxis": across | ticks, "yaxis": axis(scales.bar_scale(chart), chart.y_label, theme, 240)}
    return data, layout | {"barmode": "group", "bargap": 0.22}


def _intervals(chart: IntervalChart, theme: Theme) -> tuple[list[Json], Json]:
    data = []
    for place, row in enumerate(chart.intervals):
        pen = legends.marker_pen(row.style)
        text = hover(row.label, reading(chart.x_label, row.value, row.low, row.high), row.note)
        trace = marks(pen, theme, 11) | {"x": numbers([row.value]), "y": [place]}
        if scales.known(row.low) and scales.known(row.high):
            trace["error_x"] = parts.error_bars([row.value], [row.low], [row.high], pen.colour, 2)
        data.append(
            trace | {"hovertext": [text], "hoverinfo": "text", "customdata": [[full_name(row.label)]]}
        )
    names, height = parts.names_down([row.label for row in chart.intervals], chart.y_label, theme)
    across = axis(scales.interval_scale(chart), chart.x_label, theme, 220)
    across |= {"zeroline": chart.zero_line, "zerolinecolor": theme.soft, "zerolinewidth": 1.2, "tickangle": 0}
    below = 40 + 18 * parts.line_count(across["title"]["text"])
    layout = frame(chart, theme, below + max(len(data), 2) * max(height + 8, 34))
    rows = {"showgrid": True, "griddash": "dot", "fixedrange": True}
    return data, layout | {"xaxis": across, "yaxis": names | rows}


def _scatter(chart: ScatterChart, theme: Theme) -> tuple[list[Json], Json]:
    across, down = scales.scatter_scales(chart)
    markers = legends.shapes(chart)
    xs, ys = scales.fit_line(chart)
    fit = {"x": xs, "y": ys, "legendgroup": chart.fit.label if chart.fit else ""}
    data = [marks(legends.FIT, theme) | fit] if xs else []
    for point in scales.drawable(chart):
        trace = marks(legends.point_pen(point, markers), theme, 10)
        readings = []
        for key, label, value, error in (
            ("x", chart.x_label, point.x, point.x_error),
            ("y", chart.y_label, point.y, point.y_error),
        ):
            trace[key] = [float(value)]
            readings.append(reading(label, value))
            if scales.known(error):
                colour = look(point.style).colour
                ends = parts.error_bars([value], [value - error], [value + error], colour, 1)
                trace[f"error_{key}"] = ends | {"width": 0}
                readings[-1] += f" ± {parts.shown(error)}"
        trace["hovertext"] = [hover(point.model, point.shape, *readings, "left out" if point.faded else "")]
        trace |= {"hoverinfo": "text", "customdata": [[full_name(point.model), full_name(point.shape)]]}
        # A click leaves a model out; Plotly would otherwise dim all the points that were not clicked.
        trace["unselected"] = {"marker": {"opacity": 1}}
        data.append(
            trace | {"opacity": 0.25 if point.faded else 1, "legendgroup": point.group or point.model}
        )
    colours, shapes = legends.scatter_legends(chart)
    data += [parts.legend_entry(label, pen, theme, 10) | {"legendgroup": label} for label, pen in colours]
    data += [parts.legend_entry(label, pen, theme, 9) | {"legend": "legend2"} for label, pen in shapes]
    above = parts.legend_height(list(markers))
    layout = frame(chart, theme, 400, [label for label, _ in colours], above)
    # The legend of shapes makes its own room, and needs less of it on a wide page.
    layout["margin"]["t"] -= above
    layout["legend2"] |= {"itemclick": False, "itemdoubleclick": False}
    layout["xaxis"] = axis(across, chart.x_label, theme, _ACROSS)
    layout["yaxis"] = axis(down, chart.y_label, theme, _DOWN)
    return data, layout | {"annotations": _annotations(chart, theme, layout["height"])}


def _annotations(chart: ScatterChart, theme: Theme, height: float) -> list[Json]:
    across, down = scales.scatter_scales(chart)
    points = scales.drawable(chart)
    texts = {i: wrap(point.label, 115, 11) for i, point in enumerate(points) if point.label}
    sizes = {i: (max(sans_width(t, 11) for t in text) + 5, 14.5 * len(text) + 3) for i, text in texts.items()}
    places = [(across.fraction(point.x), down.fraction(point.y)) for point in points]
    # In a crowd only labels with room beside their point are written; the pointer shows the others.
    steps = 4 if len(texts) > 12 else 16
    spots = place_labels(places, sizes, (_ACROSS - 10, 300), (1400, height - 60), 11, steps)
    return [
        {
            "x": math.log10(points[i].x) if chart.log_x else float(points[i].x),
            "y": float(points[i].y),
            "ax": spot.dx,
            "ay": -spot.dy,
            "text": "<br>".join(map(parts.literal, texts[i])),
            "font": {"size": 11, "color": theme.soft if points[i].faded else theme.ink},
            "borderpad": 0,
            "arrowhead": 0,
            "arrowwidth": 0.8,
            "arrowcolor": theme.soft if math.hypot(*spot.nearest) > 12 else "rgba(0,0,0,0)",
            "standoff": 6,
        }
        for i, spot in spots.items()
    ]
