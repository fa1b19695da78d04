"""Where to write a scatter's labels so that no two overlap, at every size that the plot may take."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

Pair = tuple[float, float]

_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


@dataclass(frozen=True)
class Spot:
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
    points: Sequence[Pair], sizes: Mapping[int, Pair], smallest: Pair, largest: Pair, radius: float
) -> dict[int, Spot]:
    """A spot for the label of each point in `sizes`: near it, and clear of other points if that can be.

    Points are fractions of the plot; all else is in one unit of length. A label that fits nowhere is
    left out, since two labels on top of each other would both be lost.
    """
    markers = [Spot(x, y, 0, 0, 2 * radius, 2 * radius) for x, y in points]
    placed: dict[int, Spot] = {}
    for index, size in sizes.items():
        lowest = math.inf
        taken = list(placed.values())
        for distance, spot in _candidates(points[index], size, radius):
            if distance >= lowest:
                break
            if not _inside(spot, smallest) or any(_meet(spot, other, smallest, largest) for other in taken):
                continue
            cost = distance + 6 * sum(_meet(spot, marker, smallest, largest) for marker in markers)
            if cost < lowest:
                lowest, placed[index] = cost, spot
    return placed


def _candidates(point: Pair, size: Pair, radius: float) -> Iterator[tuple[int, Spot]]:
    width, height = size
    for distance in range(16):
        reach = radius * (1.2 + 1.5 * distance)
        for across, up in _DIRECTIONS:
            gap = reach * (0.75 if across and up else 1)
            dx, dy = across * (gap + width / 2), up * (gap + height / 2)
            yield distance, Spot(*point, dx, dy, width, height)


def _inside(spot: Spot, plot: Pair) -> bool:
    x, y = spot.x * plot[0] + spot.dx, spot.y * plot[1] + spot.dy
    return (
        spot.width / 2 <= x <= plot[0] - spot.width / 2 and spot.height / 2 <= y <= plot[1] - spot.height / 2
    )


def _meet(a: Spot, b: Spot, smallest: Pair, largest: Pair) -> bool:
    return _close(a.y - b.y, a.dy - b.dy, smallest[1], largest[1], (a.height + b.height) / 2) and _close(
        a.x - b.x, a.dx - b.dx, smallest[0], largest[0], (a.width + b.width) / 2
    )


def _close(fraction: float, offset: float, short: float, long: float, reach: float) -> bool:
    # The distance between two centres is linear in the plot's length, so its two ends bound it.
    first, last = fraction * short + offset, fraction * long + offset
    return (first < reach or last < reach) and (first > -reach or last > -reach)
