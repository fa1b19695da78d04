"""The ranges and ticks of a chart's axes, worked out once for both renderers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeGuard

from probing.figures.spec.charts import (
    BarChart,
    Heatmap,
    IntervalChart,
    LineChart,
    Numbers,
    Point,
    ScatterChart,
)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[float]
    labels: Sequence[str]
    log: bool = False

    def fraction(self, value: float) -> float:
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def floats(values: Numbers) -> list[float]:
    return [float(value) if known(value) else math.nan for value in values]


def whiskers(values: Numbers, low: Numbers, high: Numbers) -> tuple[list[float], list[float]]:
    """How far each interval reaches below and above its value."""
    middle = floats(values)
    return (
        [max(value - end, 0) for value, end in zip(middle, floats(low), strict=True)],
        [max(end - value, 0) for value, end in zip(middle, floats(high), strict=True)],
    )


def fixed(low: float, high: float, most: int = 7, whole: bool = False) -> Scale:
    """At most `most` round ticks between the two ends."""
    if high <= low:
        low, high = low - 1, low + 1
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * k for k in (1, 2, 5, 10, 20) if (high - low) / (power * k) < most)
    step = max(step, 1) if whole else step
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    ticks = [round(k * step, 12) for k in range(first, last + 1)]
    places = max(0, -math.floor(math.log10(step) + 1e-9))
    return Scale(low, high, ticks, [f"{tick:z,.{places}f}".replace("-", "−") for tick in ticks])


def around(values: Iterable[float | None], pad: float = 0.06, most: int = 7, whole: bool = False) -> Scale:
    numbers = list(filter(known, values)) or [0.0, 1.0]
    margin = (max(numbers) - min(numbers)) * pad or 1.0
    return fixed(min(numbers) - margin, max(numbers) + margin, most, whole)


def logarithmic(values: Iterable[float | None]) -> Scale:
    numbers = [value for value in values if known(value) and value > 0] or [1.0]
    margin = max((max(numbers) / min(numbers)) ** 0.08, 1.1)
    low, high = min(numbers) / margin, max(numbers) * margin
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [k * 10.0**power for power in powers for k in steps if low <= k * 10.0**power <= high]
        if len(ticks) <= 7:
            break
    if len(ticks) < 3:
        ticks = list(fixed(low, high, 5).ticks)
    return Scale(low, high, ticks, [f"{tick:,.0f}" if tick >= 1e3 else f"{tick:g}" for tick in ticks], True)


def categories(labels: Sequence[str]) -> Scale:
    return Scale(-0.5, max(len(labels), 1) - 0.5, range(len(labels)), labels)


def _doublings(values: Sequence[float]) -> tuple[Scale, dict[float, float]]:
    """Ticks at the values themselves, where there is room. Zero stands one doubling before the rest."""
    least = min((value for value in values if value > 0), default=1)
    place = {value: math.log2(value or least / 2) for value in values}
    across, ticks = around(place.values(), 0.06), list[float]()
    for value in reversed(values):
        room = (across.high - across.low) * (len(f"{value:,.0f}") + 2) / 44
        if not ticks or place[ticks[-1]] - place[value] >= room:
            ticks.append(value)
    ticks.reverse()
    return Scale(
        across.low, across.high, [place[tick] for tick in ticks], [f"{tick:,.0f}" for tick in ticks]
    ), place


def line_scales(chart: LineChart) -> tuple[Scale, Scale, list[list[float]]]:
    """The two axes, and each line's positions along x."""
    every = [x for line in chart.lines for x in line.x]
    if any(isinstance(x, str) for x in every):
        names = list(dict.fromkeys(map(str, every)))
        places = [[float(names.index(str(x))) for x in line.x] for line in chart.lines]
        across = categories(names)
    elif chart.log_x and every:
        across, place = _doublings(sorted(set(map(float, every))))
        places = [[place[float(x)] for x in line.x] for line in chart.lines]
    else:
        places = [[float(x) for x in line.x] for line in chart.lines]
        whole = all(float(x).is_integer() for x in every)
        across = around(map(float, every), 0.04, 9 if whole else 7, whole)
    heights = [y for line in chart.lines for y in _present(line.y, line.low, line.high)]
    return across, around([*heights, *(reference.y for reference in chart.references)]), places


def bar_scale(chart: BarChart) -> Scale:
    values = [
        0.0,
        chart.reach,
        *(y for bars in chart.series for y in _present(bars.values, bars.low, bars.high)),
    ]
    low, high = min(values) * 1.06, max(values) * 1.06
    return fixed(low, high if high > low else 1.0, 6)


def interval_scale(chart: IntervalChart) -> Scale:
    ends = [x for row in chart.intervals for x in (row.value, row.low, row.high)]
    return around([*ends, 0.0] if chart.zero_line else ends, most=6)


def drawable(chart: ScatterChart) -> list[Point]:
    return [p for p in chart.points if known(p.x) and known(p.y) and (p.x > 0 or not chart.log_x)]


def scatter_scales(chart: ScatterChart) -> tuple[Scale, Scale]:
    points = drawable(chart)
    xs = [p.x + side * (p.x_error if known(p.x_error) else 0) for p in points for side in (-1, 1)]
    ys = [p.y + side * (p.y_error if known(p.y_error) else 0) for p in points for side in (-1, 1)]
    return logarithmic(xs) if chart.log_x else around(xs, most=8), around(ys, 0.08)


def fit_line(chart: ScatterChart) -> tuple[list[float], list[float]]:
    """Points along the fitted line; many of them, as it bends on a logarithmic axis."""
    used = [point.x for point in drawable(chart) if not point.faded]
    if chart.fit is None or not used:
        return [], []
    steps = 60 if chart.log_x else 1
    xs = [min(used) + (max(used) - min(used)) * k / steps for k in range(steps + 1)]
    return xs, [chart.fit.slope * x + chart.fit.intercept for x in xs]


def colour_scale(chart: Heatmap) -> Scale:
    if chart.value_range:
        return fixed(*chart.value_range, most=6)
    values = _present(*chart.values) or [0.0, 1.0]
    return fixed(min(values), max(values), 6)


def _present(*series: Numbers | None) -> list[float]:
    return [value for values in series if values is not None for value in values if known(value)]
