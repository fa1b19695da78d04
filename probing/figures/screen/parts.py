"""The parts that Plotly charts share, as plain dicts: text, axes, markers, legends and the frame."""

import html
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from probing.figures.layout.legends import Pen
from probing.figures.layout.scales import Scale, known, whiskers
from probing.figures.layout.typography import printable, sans_width, wrap
from probing.figures.spec.charts import Chart, Numbers
from probing.figures.spec.styles import Theme, marker_scale

Json = dict[str, Any]

# The page decides a chart's width, so all text is fitted to the narrowest.
NARROWEST = 450
FONT = '"Source Sans", "Source Sans Pro", Arial, Helvetica, "Liberation Sans", sans-serif'
SIZE = 12
LINE = 16
UPRIGHT_IF_NARROW = {"autotickangles": [0, -90]}
_TITLE = 15
_LEGEND_TEXT = NARROWEST - 70


def literal(text: str) -> str:
    """Plotly reads tags and entities in all text, and dollars too where MathJax is loaded."""
    return html.escape(printable(text), quote=False).replace("$", "&#36;")


def wrapped(text: str, width: float, size: float = SIZE) -> str:
    return "<br>".join(map(literal, wrap(text, width, size)))


def line_count(text: str) -> int:
    return text.count("<br>") + 1 if text else 0


def numbers(values: Numbers) -> list[float | None]:
    return [float(value) if known(value) else None for value in values]


def shown(value: float | None) -> str:
    if not known(value):
        return "–"
    return f"{value:z.3g}" if abs(value) < 1 else f"{value:,.2f}".rstrip("0").rstrip(".")


def reading(label: str, value: float | None, low: float | None = None, high: float | None = None) -> str:
    interval = f" ({shown(low)} to {shown(high)})" if known(low) and known(high) else ""
    return f"{label}{': ' if label else ''}{shown(value)}{interval}"


def hover(heading: str, *lines: str) -> str:
    parts = [f"<b>{wrapped(heading, 260)}</b>"] if heading else []
    return "<br>".join(parts + [wrapped(line, 280) for line in lines if line])


def axis(scale: Scale, label: str, theme: Theme, room: float, grid: bool = True) -> Json:
    """A numeric axis. Plotly picks its own linear ticks, so that they follow the user's zoom."""
    result: Json = {
        "title": {"text": wrapped(label, room, 13), "font": {"size": 13}, "standoff": 8},
        "range": [scale.low, scale.high],
        "automargin": True,
        "showgrid": grid,
        "gridcolor": theme.grid,
        "zeroline": False,
        "showline": not grid,
        "linecolor": theme.soft,
        "tickfont": {"size": SIZE, "color": theme.soft},
        "ticks": "outside",
        "ticklen": 4,
        "tickcolor": "rgba(0,0,0,0)" if grid else theme.soft,
    }
    if scale.log:
        ends = [math.log10(scale.low), math.log10(scale.high)]
        result |= {"type": "log", "range": ends} | ticks(scale)
    return result


def ticks(scale: Scale) -> Json:
    return {"tickvals": list(scale.ticks), "ticktext": [literal(label) for label in scale.labels]}


def names_across(names: Sequence[str]) -> Json:
    """Ticks for categories along x: level where they fit, thinned if they are numbers, else upright."""
    room = (NARROWEST - 80) / max(len(names), 1)
    places = list(range(len(names)))
    longest = max((sans_width(word, SIZE) for name in names for word in name.split()), default=0)
    if all(name.isdigit() for name in names):
        places = places[:: math.ceil((longest + 4) / room)]
    elif longest + 3 > room and len(names) > 6:
        size = min(SIZE, max(8, int(room)))
        texts = [wrapped(name, 150) if room > 2 * LINE else literal(name) for name in names]
        return {"tickvals": places, "ticktext": texts, "tickfont": {"size": size}, **UPRIGHT_IF_NARROW}
    texts = [wrapped(names[i], max(room - 3, min(longest, 30))) for i in places]
    return {"tickvals": places, "ticktext": texts, "tickangle": 0}


def names_down(names: Sequence[str], label: str, theme: Theme) -> tuple[Json, int]:
    """An axis of named rows, from the top down, and the height that a row's name needs."""
    texts = [wrapped(name, 185) for name in names]
    scale = Scale(max(len(names), 1) - 0.5, -0.5, (), ())
    result = axis(scale, label, theme, max(120, 20 * len(names)), grid=False) | {
        "tickvals": list(range(len(names))),
        "ticktext": texts,
        "tickfont": {"size": SIZE, "color": theme.ink},
        "showline": False,
        "tickcolor": "rgba(0,0,0,0)",
    }
    lines = [1, *map(line_count, texts), 1]
    return result, LINE * max(a + b for a, b in pairwise(lines)) // 2


def marks(pen: Pen, theme: Theme, size: float = 7) -> Json:
    """The keys of a scatter trace that draw with this pen."""
    result: Json = {"type": "scatter", "hoverinfo": "skip", "showlegend": False}
    modes = []
    if pen.dash is not None:
        width = 1.4 if pen.thin else 2
        dash = ",".join(f"{length * width:g}px" for length in pen.dash) or "solid"
        result["line"] = {"color": pen.colour, "width": width, "dash": dash}
        modes.append("lines")
    if pen.ring:
        result["marker"] = {"symbol": "circle-open", "size": 16, "color": pen.colour, "line": {"width": 1.6}}
    elif pen.marker:
        edge = pen.colour if pen.hollow else theme.ink if pen.dotted else theme.background
        result["marker"] = {
            "symbol": pen.marker + ("-dot" if pen.dotted else ""),
            "size": size * (1 + (marker_scale(pen.marker) - 1) * 0.3),
            "color": theme.background if pen.hollow else pen.colour,
            "line": {"color": edge, "width": 1.7 if pen.hollow else 1.2 if pen.dotted else 0.6},
        }
    return result | {"mode": "+".join([*modes, "markers"] if pen.marker else modes)}


def listed(label: str) -> Json:
    return {"name": wrapped(label, _LEGEND_TEXT), "showlegend": bool(label)}


def legend_entry(label: str, pen: Pen, theme: Theme, size: float = 7) -> Json:
    return marks(pen, theme, size) | listed(label) | {"x": [None], "y": [None]}


def error_bars(values: Numbers, low: Numbers, high: Numbers, colour: str, thickness: float = 1.2) -> Json:
    below, above = whiskers(values, low, high)
    return {
        "type": "data",
        "symmetric": False,
        "array": numbers(above),
        "arrayminus": numbers(below),
        "color": colour,
        "thickness": thickness,
        "width": 3,
    }


def legend_height(labels: Sequence[str]) -> int:
    """At the narrowest width. Plotly sets a level legend in columns as wide as its widest entry."""
    entries = [wrap(label, _LEGEND_TEXT, SIZE) for label in labels if label]
    if not entries:
        return 0
    widest = max(sans_width(line, SIZE) for entry in entries for line in entry) + 50
    columns = max(1, int((NARROWEST - 20) // widest))
    rows = [entries[i : i + columns] for i in range(0, len(entries), columns)]
    return 14 + sum(4 + LINE * max(map(len, row)) for row in rows)


def title_height(chart: Chart) -> int:
    return 14 + 20 * len(wrap(chart.title, NARROWEST - 50, _TITLE)) if chart.title else 12


def frame(chart: Chart, theme: Theme, body: float, below: Sequence[str] = (), above: int = 0) -> Json:
    """A layout with `body` pixels for the plot and its x axis, a legend `below`, and room `above`."""
    top = title_height(chart)
    height = round(top + above + body + legend_height(below))
    title = wrapped(chart.title, NARROWEST - 50, _TITLE)
    legend = {
        "orientation": "h",
        "xref": "container",
        "yref": "container",
        "x": 0.01,
        "xanchor": "left",
        "font": {"size": SIZE, "color": theme.ink},
        "bgcolor": "rgba(0,0,0,0)",
        "maxheight": height,
        "traceorder": "normal",
    }
    return {
        "template": {},
        "height": height,
        "margin": {"l": 10, "r": 16, "t": top + above, "b": 10},
        "font": {"family": FONT, "size": SIZE, "color": theme.ink},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "title": {
            "text": title,
            "font": {"size": _TITLE, "weight": 600},
            "x": 0,
            "xanchor": "left",
            "y": 1 - 22 / height,
            "yanchor": "auto" if not title else "bottom" if line_count(title) == 1 else "top",
            "pad": {"l": 8},
        },
        "showlegend": bool(below),
        "legend": legend | {"y": 0, "yanchor": "bottom"},
        "legend2": legend | {"y": 1 - (top - 6) / height, "yanchor": "top"},
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": theme.background,
            "bordercolor": theme.soft,
            "align": "left",
            "font": {"family": FONT, "size": SIZE, "color": theme.ink},
        },
        "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": theme.soft, "activecolor": theme.ink},
    }
