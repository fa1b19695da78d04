"""A laid-out tree as strokes, arrowheads, boxes and text, for SVG and matplotlib to paint alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from probing.figures.layout.tree_rows import Arc, Sizes, TreeRow
from probing.figures.layout.typography import Measure, is_right_to_left
from probing.figures.spec.styles import Theme
from probing.figures.spec.trees import TreeDiagram

XY = tuple[float, float]  # y grows downwards
Step = tuple[str, Sequence[XY]]  # an SVG path command, M, L or Q, and its points
DASH = (3.2, 2.0)


@dataclass(frozen=True)
class Shape:
    steps: Sequence[Step]
    stroke: str | None
    width: float = 0
    fill: str | None = None
    dashed: bool = False


@dataclass(frozen=True)
class SceneText:
    """Centred on `x`, with its baseline at `y`."""

    text: str
    x: float
    y: float
    size: float
    colour: str


@dataclass
class Scene:
    """Painted in the order of its fields, so that a crossing arc passes behind a label."""

    sizes: Sizes
    theme: Theme
    measure: Measure
    width: float
    height: float = 0
    lines: list[Shape] = field(default_factory=list)
    boxes: list[Shape] = field(default_factory=list)
    texts: list[SceneText] = field(default_factory=list)


def compose(
    tree: TreeDiagram,
    rows: Sequence[TreeRow],
    sizes: Sizes,
    theme: Theme,
    measure: Measure,
    room: float = math.inf,
) -> Scene:
    """The rows one below the other, and the key. `room` is the width at which the key wraps."""
    key = _key_entries(tree, rows)
    widths = [_key_width(kind, text, sizes, measure) for kind, text in key]
    scene = Scene(sizes, theme, measure, max(*(row.width for row in rows), min(sum(widths), room), 1))
    mirrored = is_right_to_left(tree.words)
    for number, row in enumerate(rows):
        if number:
            rule = _path([(0, scene.height), (scene.width, scene.height)], 0)
            scene.lines.append(Shape(rule, theme.grid, sizes.stroke))
        _add_row(scene, row, mirrored)
    x = math.inf
    for (kind, text), width in zip(key, widths, strict=True):
        if x + width > scene.width + 0.01:
            x, scene.height = 0, scene.height + 1.6 * sizes.label
        # The key starts where the sentence does, which is what a scrolling frame shows first.
        left = scene.width - x - width + sizes.label if mirrored else x + sizes.gap / 2
        _add_key_entry(scene, kind, text, left, scene.height - 0.85 * sizes.label)
        x += width
    return scene


def _add_row(scene: Scene, row: TreeRow, mirrored: bool) -> None:
    sizes = scene.sizes
    top = scene.height + (row.levels(False) + 1) * sizes.level
    bottom = top + 1.4 * sizes.word
    scene.height += row.height(sizes)

    def place(index: int, offset: float = 0) -> float:
        x = row.centres[index] + offset
        return scene.width - x if mirrored else x

    for index, word in enumerate(row.words, 1):
        scene.texts.append(
            SceneText(word, place(index), top + 1.02 * sizes.word, sizes.word, scene.theme.ink)
        )
    for arc in row.arcs:
        legs = [
            place(index, offset)
            for other in row.arcs
            if other.below == arc.below and other.level > arc.level
            for index, offset in ((other.head, other.head_offset), (other.dependent, other.dependent_offset))
            if index is not None and arc.span[0] < index < arc.span[1]
        ]
        end = place(arc.dependent, arc.dependent_offset)
        start = end if arc.head is None else place(arc.head, arc.head_offset)
        _add_arc(scene, arc, start, end, bottom if arc.below else top, len(row.words) + 1, legs)


def _add_arc(
    scene: Scene, arc: Arc, start: float, end: float, base: float, edge: int, legs: list[float]
) -> None:
    sizes, theme = scene.sizes, scene.theme
    outward = 1 if arc.below else -1
    y = base + outward * (arc.level + 0.2) * sizes.level
    colour = theme.wrong_head if arc.wrong_head else theme.soft
    tip = 0.5 * sizes.label
    first, last = [(start, base), (start, y)], [(end, y), (end, base + outward * tip * 0.8)]
    if arc.head in (0, edge):
        start = _add_tag(scene, arc.tag, start, end, y, colour)
        first = [(start, y)]
    if arc.dependent in (0, edge):
        last = [(_add_tag(scene, arc.tag, end, start, y, colour), y)]
    else:
        back = base + outward * tip
        head = [(end, base), (end - 0.42 * tip, back), (end + 0.42 * tip, back), (end, base)]
        scene.boxes.append(Shape(_path(head, 0), None, fill=colour))
    points = last if arc.head is None else first + last
    weight = sizes.stroke * (1.35 if arc.wrong_head else 1)
    scene.lines.append(Shape(_path(points, 0.5 * sizes.label), colour, weight, dashed=arc.wrong_head))
    if arc.label:
        x = _clear_of(legs, start, end, scene.measure(arc.label, sizes.label) + 0.7 * sizes.label)
        ink = theme.wrong_label if arc.wrong_label else theme.wrong_head if arc.wrong_head else theme.ink
        _add_label(scene, arc.label, x, y, ink, arc.wrong_label)


def _clear_of(legs: list[float], start: float, end: float, width: float) -> float:
    """The middle of an arc, or of its widest free stretch if another arc crosses it there."""
    middle = (start + end) / 2
    if all(abs(leg - middle) > width / 2 for leg in legs):
        return middle
    stops = sorted([start, end, *legs])
    left, right = max(pairwise(stops), key=lambda pair: pair[1] - pair[0])
    return (left + right) / 2 if right - left >= width else middle


def _add_tag(scene: Scene, tag: str, edge: float, towards: float, y: float, colour: str) -> float:
    """Write an arc's tag at the row's edge, and say where its line begins."""
    size = scene.sizes.label
    width = math.copysign(scene.measure(tag, size) + scene.sizes.leg, towards - edge)
    scene.texts.append(SceneText(tag, edge + width / 2, y + 0.28 * size, size, colour))
    return edge + width


def _add_label(scene: Scene, text: str, x: float, y: float, colour: str, boxed: bool) -> None:
    size = scene.sizes.label
    dx, dy = (
        scene.measure(text, size) / 2 + size * min(0.26 if boxed else 0.16, scene.sizes.slack / 3),
        size * (0.56 if boxed else 0.45),
    )
    ring = [(x, y - dy), (x + dx, y - dy), (x + dx, y + dy), (x - dx, y + dy), (x - dx, y - dy), (x, y - dy)]
    outline = colour if boxed else None
    scene.boxes.append(Shape(_path(ring, 0.2 * size), outline, scene.sizes.stroke, scene.theme.background))
    scene.texts.append(SceneText(text, x, y + 0.27 * size, size, colour))


def key_sentence(tree: TreeDiagram, rows: Sequence[TreeRow]) -> str:
    """The key in words, for a caption."""
    parts = []
    if tree.gold and tree.predicted:
        labels = "; boxed: wrong label" * tree.labelled
        parts.append(f"Gold above, predicted below (dashed: wrong head{labels}).")
    if any(arc.tag for row in rows for arc in row.arcs):
        parts.append("Letters join arcs across rows.")
    return " ".join(parts)


def _key_entries(tree: TreeDiagram, rows: Sequence[TreeRow]) -> list[tuple[str, str]]:
    entries = []
    if tree.gold and tree.predicted:
        entries += [("", "gold above, predicted below"), ("dash", "wrong head")]
        entries += [("box", "wrong label")] * tree.labelled
    if any(arc.tag for row in rows for arc in row.arcs):
        entries.append(("", "a, b, … join arcs across rows"))
    return entries


def _key_width(kind: str, text: str, sizes: Sizes, measure: Measure) -> float:
    return measure(text, sizes.label) + sizes.label * (4.4 if kind == "dash" else 1.8)


def _add_key_entry(scene: Scene, kind: str, text: str, x: float, y: float) -> None:
    sizes, theme = scene.sizes, scene.theme
    if kind == "dash":
        sample = _path([(x, y), (x + 2.1 * sizes.label, y)], 0)
        scene.lines.append(Shape(sample, theme.wrong_head, 1.35 * sizes.stroke, dashed=True))
        x += 2.6 * sizes.label
    colour = {"dash": theme.wrong_head, "box": theme.wrong_label}.get(kind, theme.soft)
    _add_label(scene, text, x + scene.measure(text, sizes.label) / 2, y, colour, kind == "box")


def _path(points: Sequence[XY], radius: float) -> list[Step]:
    """A line through the points, with its corners rounded."""
    steps: list[Step] = [("M", [points[0]])]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        steps.append(("L", [_towards(corner, before, radius)]))
        if radius:
            steps.append(("Q", [corner, _towards(corner, after, radius)]))
    return [*steps, ("L", [points[-1]])]


def _towards(corner: XY, other: XY, distance: float) -> XY:
    share = min(0.5, distance / (math.dist(corner, other) or 1))
    return corner[0] + (other[0] - corner[0]) * share, corner[1] + (other[1] - corner[1]) * share
