"""Axes on a sheet, with margins worked out from their text so that nothing is clipped or scaled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from probing.figures.layout.scales import Scale, categories
from probing.figures.layout.typography import printable, shorten
from probing.figures.paper.fonts import Fonts
from probing.figures.paper.sheet import SIZE, SMALL, Key, Sheet, draw_key, height_of, wrapped
from probing.figures.spec.charts import Chart

_RIGHT = 5


@dataclass(frozen=True)
class Frame:
    """What surrounds a plot. Lengths are in points."""

    chart: Chart
    fonts: Fonts
    width: float
    down: Scale
    height: float

    @property
    def y_label(self) -> str:
        return wrapped(self.chart.y_label, max(self.height, 50), SIZE, self.fonts)

    @property
    def left(self) -> float:
        ticks = max((self.fonts.measure(label, SMALL) for label in self.down.labels), default=0)
        return height_of(self.y_label) + 2 * bool(self.y_label) + ticks + 6

    @property
    def plot_width(self) -> float:
        return self.width - self.left - _RIGHT

    def draw(self, across: Scale, keys: Sequence[Key] = (), upright: bool = False, extra: float = 0) -> Axes:
        """The sheet and its empty axes, with the legends and then `extra` points below them."""
        fonts, left, plot_width = self.fonts, self.left, self.plot_width
        x_label = wrapped(self.chart.x_label, plot_width, SIZE, fonts)
        top = 6
        depths = [fonts.measure(name, SMALL) if upright else height_of(name, SMALL) for name in across.labels]
        ticks_end = top + self.height + 5 + max(depths, default=0)
        y = ticks_end + height_of(x_label) + 2
        total = y + sum(key.height for key in keys) + extra + 1
        sheet = Sheet(self.width, total, fonts)
        for key in keys:
            draw_key(sheet, key, min(left + (plot_width - key.width) / 2, self.width - key.width - 1), y)
            y += key.height
        box = left / self.width, 1 - (top + self.height) / total, plot_width / self.width, self.height / total
        axes = sheet.add_axes(box)
        if across.log:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        if not upright:
            across = self._inside(across)
        axes.set_xticks(across.ticks, across.labels, rotation=90 * upright, linespacing=1.1)
        axes.set_yticks(self.down.ticks, self.down.labels, va="center", ma="right", linespacing=1.1)
        axes.set(xlim=(across.low, across.high), ylim=(self.down.low, self.down.high))
        axes.set_xlabel(x_label, va="top", linespacing=1.1)
        axes.set_ylabel(self.y_label, va="top", linespacing=1.1)
        axes.xaxis.set_label_coords(left + plot_width / 2, ticks_end + 1, sheet.points)
        axes.yaxis.set_label_coords(1, top + self.height / 2, sheet.points)
        axes.set_title("", y=1)  # a fixed place spares matplotlib measuring every tick at each draw
        return axes

    def _inside(self, across: Scale) -> Scale:
        """Without the ticks whose labels would touch each other or leave the sheet."""
        spans = [
            (self.plot_width * across.fraction(tick), self.fonts.measure(label, SMALL) / 2)
            for tick, label in zip(across.ticks, across.labels, strict=True)
        ]
        kept = [i for i, (x, half) in enumerate(spans) if x + half <= self.plot_width + _RIGHT]
        for step in range(1, len(kept) + 1):
            some = [spans[i] for i in kept[::step]]
            if all(a + p + 1.5 <= b - q for (a, p), (b, q) in pairwise(some)):
                kept = kept[::step]
                break
        return replace(across, ticks=[across.ticks[i] for i in kept], labels=[across.labels[i] for i in kept])


def names_across(names: Sequence[str], frame: Frame) -> tuple[Scale, bool]:
    """Categories along x, and whether they stand upright: they do unless they fit level or are numbers."""
    fonts, room = frame.fonts, frame.plot_width / max(len(names), 1)
    names = [printable(name) for name in names]
    if all(name.isdigit() for name in names):
        return categories(names), False
    level = [wrapped(name, room - 2, SMALL, fonts) for name in names]
    words = (word for name in names for word in name.replace("/", " ").replace("-", " ").split())
    if all(fonts.measure(word, SMALL) <= room - 5 for word in words) or (
        level == names and all(fonts.measure(name, SMALL) <= room - 2 for name in names)
    ):
        return categories(level), False
    turned = [wrapped(name, 75, SMALL, fonts) for name in names]
    if max(height_of(name, SMALL) for name in turned) > room:
        turned = [shorten(name, 130, SMALL, fonts.measure) for name in names]
    return thinned(categories(turned), room), True


def names_down(names: Sequence[str], width: float, fonts: Fonts) -> tuple[Scale, float]:
    """Named rows from the top down, and the height that a row's name needs."""
    texts = [wrapped(name, 0.46 * width, SMALL, fonts) for name in names]
    scale = categories(texts)
    heights = [height_of(text or " ", SMALL) for text in texts]
    # A name of several lines borrows room from its neighbours.
    needed = max([SMALL, *((a + b) / 2 for a, b in pairwise(heights)), *(height - 9 for height in heights)])
    return replace(scale, low=scale.high, high=scale.low), needed


def thinned(scale: Scale, room: float) -> Scale:
    """Every name if each has `room` for a line of type, else every second, or third."""
    step = math.ceil(6.8 / room)
    return replace(scale, ticks=scale.ticks[::step], labels=scale.labels[::step])
