"""Which pen draws each part of a chart, and so what its legend says."""

from dataclasses import dataclass, replace
from itertools import cycle

from probing.figures.spec.charts import Line, LineChart, Point, Reference, ScatterChart
from probing.figures.spec.styles import DOTTED, GREY, TREEBANK_MARKERS, Dash, look

BEST = "best layer"  # what the ring on a curve means
_REFERENCE_DASHES: tuple[Dash, ...] = ((9, 5), (7, 3, 1, 3), (3, 3))  # none is dotted, as a control is


@dataclass(frozen=True)
class Pen:
    """A line (unless `dash` is None), a marker (unless it is empty), or a bar (if `hatch` is given)."""

    colour: str
    marker: str = ""
    dash: Dash | None = None
    hollow: bool = False
    dotted: bool = False
    thin: bool = False
    ring: bool = False
    hatch: str | None = None
    half: str = ""


Legend = list[tuple[str, Pen]]
FIT = Pen(GREY, dash=(6, 3), thin=True)


def ring_pen(colour: str) -> Pen:
    return Pen(colour, "circle", ring=True)


def bar_pen(style: int) -> Pen:
    return Pen(look(style).colour, hatch=look(style).hatch)


def marker_pen(style: int) -> Pen:
    return Pen(look(style).colour, look(style).marker)


def line_pen(line: Line) -> Pen:
    pen = replace(marker_pen(line.style), dash=look(line.style).dash)
    return replace(pen, dash=DOTTED, hollow=True, thin=True) if line.muted else pen


def reference_pen(chart: LineChart, reference: Reference) -> Pen:
    """The dash says what the line is; the colour, and the marker at its end, say whose it is."""
    kinds = list(dict.fromkeys(other.label for other in chart.references))
    dash = _REFERENCE_DASHES[kinds.index(reference.label) % len(_REFERENCE_DASHES)]
    style = look(reference.style)
    return Pen(style.colour, style.marker if reference.style >= 0 else "", dash, thin=True)


def line_notes(chart: LineChart, ink: str) -> Legend:
    """The legend's entries after those of the curves."""
    notes: dict[str, Pen] = {}
    for reference in chart.references:
        pen = reference_pen(chart, reference)
        notes[reference.label] = replace(pen, colour=ink, marker="") if reference.label in notes else pen
    if any(line.best is not None for line in chart.lines):
        notes[BEST] = ring_pen(ink)
    return [(label, pen) for label, pen in notes.items() if label]


def shapes(chart: ScatterChart) -> dict[str, str]:
    names = dict.fromkeys(point.shape for point in chart.points if point.shape)
    return dict(zip(names, cycle(TREEBANK_MARKERS)))


def point_pen(point: Point, markers: dict[str, str]) -> Pen:
    style = look(point.style)
    if not markers:
        return marker_pen(point.style)
    marker = markers.get(point.shape, "circle")
    return Pen(style.colour, marker, hollow=style.hollow, dotted=style.dotted, half=style.half)


def scatter_legends(chart: ScatterChart) -> tuple[Legend, Legend]:
    """The legend of colours, with the fitted line, and the legend of shapes."""
    markers = shapes(chart)
    groups = {p.group or p.model: point_pen(replace(p, shape=""), markers) for p in chart.points}
    fit = [(chart.fit.label, FIT)] if chart.fit and chart.fit.label else []
    return [*groups.items(), *fit], [(name, Pen(GREY, marker)) for name, marker in markers.items()]
