"""Where to write a scatter's labels so that no two overlap, at every size that the plot may take."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

Pair = tuple[float, float]
Box = tuple[float, float, float, float]  # left, right, bottom, top

_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


class Spot(NamedTuple):
    """A box whose centre lies `dx` to the right of and `dy` above the point at fractions `x`, `y`."""

    x: float
    y: float
    dx: float
    dy: float
    width: float
    height: float

    @property
    def nearest(self) -> Pair:
        """The place on the box's edge, relative to the point, where a leader line ends."""
        return (
            math.copysign(max(abs(self.dx) - self.width / 2, 0), self.dx),
            math.copysign(max(abs(self.dy) - self.height / 2, 0), self.dy),
        )


def place_labels(
    points: Sequence[Pair],
    sizes: Mapping[int, Pair],
    smallest: Pair,
    largest: Pair,
    radius: float,
    steps: int = 16,
) -> dict[int, Spot]:
    """A spot for the label of each point in `sizes`: near it, and clear of other points if that can be.

    Points are fractions of the plot; all else is in one unit of length. A label may lie up to `steps`
    steps away, and covering a marker counts as six. One that fits nowhere is left out, since two labels on
    top of each other would both be lost.
    """
    markers = [Spot(x, y, 0, 0, 2 * radius, 2 * radius) for x, y in points]
    placed: dict[int, Spot] = {}
    leaders: list[Spot] = []

    def crowd(index: int) -> float:
        return sum(1 / (0.002 + math.dist(points[index], other) ** 2) for other in points)

    # Points in a cluster choose first: those at its rim have room to spare.
    for index in sorted(sizes, key=crowd, reverse=True):
        point, size, lowest = points[index], sizes[index], steps
        labels = _swept(point, placed.values(), smallest, largest)
        marks = _swept(point, markers + leaders, smallest, largest)
        for distance, dx, dy in _candidates(size, radius, steps):
            if distance >= lowest:
                break
            if _hits(labels, dx, dy, *size) or not _inside(spot := Spot(*point, dx, dy, *size), smallest):
                continue
            cost = distance + 6 * _hits(marks, dx, dy, *size)
            if cost < lowest:
                cost += 6 * any(_hits(labels, dot.dx, dot.dy, 0, 0) for dot in _leader(spot, radius))
            if cost < lowest:
                lowest, placed[index] = cost, spot
        if index in placed:
            leaders += _leader(placed[index], radius)
    return placed


def covers(spot: Spot, points: Sequence[Pair], plot: Pair) -> bool:
    """Whether the label lies over one of these points."""
    centres = _swept((spot.x, spot.y), (Spot(x, y, 0, 0, 0, 0) for x, y in points), plot, plot)
    return _hits(centres, spot.dx, spot.dy, spot.width, spot.height) > 0


def along(line: Sequence[Pair]) -> list[Pair]:
    """Points on a line, which labels then keep clear of as they do of markers."""
    if len(line) != 2:
        return list(line[::3])
    (x, y), (to_x, to_y) = line
    return [(x + (to_x - x) * k / 20, y + (to_y - y) * k / 20) for k in range(21)]


def _leader(spot: Spot, radius: float) -> list[Spot]:
    """The line from a point to its distant label, as a string of dots."""
    dx, dy = spot.nearest
    steps = int(math.hypot(dx, dy) / radius)
    return [Spot(spot.x, spot.y, dx * k / steps, dy * k / steps, 0, 0) for k in range(2, steps)]


def _candidates(size: Pair, radius: float, steps: int) -> Iterator[tuple[int, float, float]]:
    width, height = size
    for distance in range(steps):
        reach = radius * (1.2 + 1.5 * distance)
        for across, up in _DIRECTIONS:
            gap = reach * (0.75 if across and up else 1)
            yield distance, across * (gap + width / 2), up * (gap + height / 2)


def _inside(spot: Spot, plot: Pair) -> bool:
    x, y = spot.x * plot[0] + spot.dx, spot.y * plot[1] + spot.dy
    return (
        spot.width / 2 <= x <= plot[0] - spot.width / 2 and spot.height / 2 <= y <= plot[1] - spot.height / 2
    )


def _swept(origin: Pair, spots: Iterable[Spot], smallest: Pair, largest: Pair) -> list[Box]:
    """The ground that each spot covers, seen from `origin`, as the plot grows from one size to the other."""
    boxes = []
    for x, y, dx, dy, width, height in spots:
        left, right = sorted(((x - origin[0]) * smallest[0] + dx, (x - origin[0]) * largest[0] + dx))
        low, high = sorted(((y - origin[1]) * smallest[1] + dy, (y - origin[1]) * largest[1] + dy))
        boxes.append((left - width / 2, right + width / 2, low - height / 2, high + height / 2))
    return boxes


def _hits(boxes: Sequence[Box], dx: float, dy: float, width: float, height: float) -> int:
    left, right, low, high = dx - width / 2, dx + width / 2, dy - height / 2, dy + height / 2
    return len([1 for a, b, c, d in boxes if c < high and d > low and a < right and b > left])
