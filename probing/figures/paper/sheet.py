"""The sheet that a paper figure is drawn on: matplotlib's settings, text, pens and legends, in points."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Bbox

from probing.figures.layout.legends import Legend, Pen
from probing.figures.layout.typography import wrap
from probing.figures.paper.fonts import Fonts
from probing.figures.spec.styles import GREY, LIGHT, marker_scale

SIZE = 8
SMALL = 7.5
LINE = 9.2
_MARKERS: dict[str, Any] = {
    **{"circle": "o", "square": "s", "diamond": "D", "cross": "P", "x": "X", "star": "*"},
    **{"triangle-up": "^", "triangle-down": "v", "triangle-left": "<", "triangle-right": ">"},
    **{"pentagon": "p", "hexagon": "h", "hexagram": (6, 1, 0)},
    **{"diamond-tall": "d", "star-diamond": (4, 1, 0), "star-square": (4, 1, 45)},
    "triangle-ne": [(-2, 1), (1, 1), (1, -2), (-2, 1)],
    "triangle-sw": [(2, -1), (-1, -1), (-1, 2), (2, -1)],
    "diamond-wide": [(-1, 0), (0, 0.55), (1, 0), (0, -0.55), (-1, 0)],
}
_HALVES = {"left": (-1, -1, 0, 1), "right": (0, -1, 1, 1), "bottom": (-1, -1, 1, 0), "top": (-1, 0, 1, 1)}
_SETTINGS: dict[Any, Any] = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")},
    "font.size": SIZE,
    "text.parse_math": False,
    "text.color": LIGHT.ink,
    "text.hinting": "none",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "treeprobe",
    "savefig.dpi": 300,
    "hatch.linewidth": 0.5,
    "axes.linewidth": 0.5,
    "axes.edgecolor": LIGHT.soft,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": LIGHT.grid,
    "grid.linewidth": 0.5,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"labelsize": SMALL, "major.size": 2, "major.width": 0.5, "major.pad": 2}.items()
    },
}
# matplotlib's settings and font objects belong to the process, and Streamlit draws from many threads.
_LOCK = threading.RLock()


@contextmanager
def settings(fonts: Fonts | None = None) -> Iterator[None]:
    """Draw alone, and whatever the user's own matplotlib style says."""
    with _LOCK:
        nested = matplotlib.rcParams["svg.hashsalt"] == _SETTINGS["svg.hashsalt"]
        with matplotlib.rc_context(None if nested else _SETTINGS):
            if fonts:
                matplotlib.rcParams["font.family"] = list(fonts.families)
            yield


class Sheet(Figure):
    """A figure whose `savefig` embeds TrueType fonts, for whoever calls it."""

    def __init__(self, width: float, height: float, fonts: Fonts) -> None:
        super().__init__(figsize=(width / 72, height / 72))
        self.fonts = fonts
        # Points from the top left corner.
        self.points = Affine2D().scale(1 / width, -1 / height).translate(0, 1) + self.transFigure

    def savefig(self, fname: Any, **options: Any) -> None:
        with settings(self.fonts):
            super().savefig(fname, **options)

    def write(self, x: float, baseline: float, text: str, size: float, **options: Any) -> None:
        for number, line in enumerate(text.split("\n") if text else ()):
            y = baseline + number * size * LINE / SIZE
            self.text(x, y, line, size=size, transform=self.points, **options)


def wrapped(text: str, width: float, size: float, fonts: Fonts) -> str:
    return "\n".join(wrap(text, width, size, fonts.measure))


def height_of(text: str, size: float = SIZE) -> float:
    return (text.count("\n") + 1) * size * LINE / SIZE if text else 0


def strokes(pen: Pen, size: float = 3.4) -> list[dict[str, Any]]:
    """The options of the `Line2D`s that draw with this pen."""
    line: dict[str, Any] = {"color": pen.colour, "linestyle": "none", "linewidth": 0.75 if pen.thin else 1}
    if pen.dash is not None:
        line["linestyle"] = (0, pen.dash) if pen.dash else "solid"
    if pen.ring:
        return [line | {"marker": "o", "markersize": 8, "markerfacecolor": "none", "markeredgewidth": 0.7}]
    if pen.marker:
        line |= {
            "marker": _MARKERS[pen.marker],
            "markersize": size * marker_scale(pen.marker),
            "markerfacecolor": "white" if pen.hollow else pen.colour,
            "markeredgewidth": 0.8 if pen.hollow else 0.3,
        }
    lines, inside = [line], {"markeredgewidth": 0, "linestyle": "none"}
    if pen.half:  # matplotlib's own half fills leave stars and polygons full
        line |= {"markerfacecolor": "white", "markeredgewidth": 0.5}
        whole = MarkerStyle(line["marker"])
        half = whole.get_path().transformed(whole.get_transform())
        half = half.clip_to_bbox(Bbox.from_extents(*_HALVES[pen.half]))
        scale = 2 * np.abs(half.vertices).max()  # which matplotlib divides a path by
        lines.append(inside | {"marker": half, "markersize": line["markersize"] * scale, "color": pen.colour})
    if pen.dotted:
        ink = LIGHT.ink if pen.hollow or pen.half else "white"
        lines.append(inside | {"marker": "o", "markersize": size * 0.36, "color": ink})
    return lines


def fill(pen: Pen) -> dict[str, Any]:
    hatch = (pen.hatch or "") * (4 if pen.hatch == "." else 6)
    if pen.colour == GREY:  # pale, since in greyscale every model's colour is about as dark as this one
        return {
            "facecolor": "#E4E4E4",
            "hatch": hatch,
            "hatchcolor": GREY,
            "edgecolor": GREY,
            "linewidth": 0.4,
        }
    return {"facecolor": pen.colour, "hatch": hatch, "hatchcolor": "white", "linewidth": 0}


@dataclass(frozen=True)
class Key:
    """A legend laid out: each entry with the place of its top left corner. No pen means text alone."""

    entries: Sequence[tuple[float, float, str, Pen | None]]
    sample: float
    width: float
    height: float


def lay_out_key(legend: Legend | Sequence[tuple[str, None]], width: float, fonts: Fonts) -> Key:
    """As few rows as fit, read down each column."""
    listed = [(label, pen) for label, pen in legend if label]
    sample = max((0 if pen is None else 12 if pen.dash is None else 24 for _, pen in listed), default=0)
    entries = [(wrapped(label, width - sample, SMALL, fonts), pen) for label, pen in listed]
    for rows in range(1, len(entries) + 1):
        placed, x, height = [], 0.0, 0.0
        for column in (entries[i * rows : (i + 1) * rows] for i in range(math.ceil(len(entries) / rows))):
            y = 0.0
            for label, pen in column:
                placed.append((x, y, label, pen))
                y += height_of(label, SMALL) + 0.8
            x += sample + max(fonts.measure(label, SMALL) for label, _ in column) + 8
            height = max(height, y)
        if x - 8 <= width or rows == len(entries):
            return Key(placed, sample, x - 8, height + 3)
    return Key([], 0, 0, 0)


def draw_key(sheet: Sheet, key: Key, left: float, top: float) -> None:
    for dx, dy, label, pen in key.entries:
        x, y = left + dx, top + dy + 6
        sheet.write(x + key.sample, y + 2.3, label, SMALL)
        if pen is None:
            continue
        if pen.hatch is not None:
            sheet.add_artist(Rectangle((x, y - 3.2), 9, 6.4, transform=sheet.points, **fill(pen)))
            continue
        xs = [x + (key.sample - 3) * share for share in (0, 0.5, 1)]
        for options in strokes(pen, 4.6 if pen.dash is None else 3.4):
            sheet.add_artist(Line2D(xs, [y] * 3, markevery=[1], transform=sheet.points, **options))
