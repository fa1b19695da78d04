"""Where a tree's words and arcs go: rows, levels and positions, shared by every tree renderer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise, product
from string import ascii_lowercase

from probing.figures.layout.typography import MIRRORED, Measure, is_right_to_left, printable, shorten
from probing.figures.spec.trees import Arcs, TreeDiagram


@dataclass(frozen=True)
class Sizes:
    """Font sizes of words and labels; the height of a level; the gaps between legs and between words."""

    word: float
    label: float
    level: float
    leg: float
    gap: float
    stroke: float
    slack: float = 1.25  # of an arc beside its label, in ems of that label


SCREEN = Sizes(word=16, label=12, level=21, leg=7, gap=16, stroke=1.25)
PAPER = Sizes(word=9, label=7.5, level=9.5, leg=3, gap=5, stroke=0.55)
_TIGHTER = (
    Sizes(word=8.5, label=7, level=9, leg=2.2, gap=3.5, stroke=0.5, slack=0.55),
    Sizes(word=7.5, label=6.5, level=8.5, leg=1.8, gap=2.6, stroke=0.45, slack=0.4),
    Sizes(word=7, label=6, level=8, leg=1.6, gap=2.2, stroke=0.4, slack=0.35),
)
_EXAMPLE = 9  # words; only to keep so short a tree in one row does type go under 7 pt


@dataclass(frozen=True)
class Arc:
    """An arc, or the part of it that lies in one row.

    Its ends count the row's words from 1; 0 and one past the last are the row's edges, where an arc
    that goes on in another row ends with its `tag`. The root's arc has no head.
    """

    head: int | None
    dependent: int
    label: str
    below: bool
    wrong_head: bool = False
    wrong_label: bool = False
    tag: str = ""
    level: int = 0
    head_offset: float = 0
    dependent_offset: float = 0

    @property
    def span(self) -> tuple[int, int]:
        other = self.dependent if self.head is None else self.head
        return min(other, self.dependent), max(other, self.dependent)


@dataclass(frozen=True)
class TreeRow:
    """`centres` run in reading order, and include the two edges."""

    words: Sequence[str]
    arcs: Sequence[Arc]
    centres: Sequence[float]

    @property
    def width(self) -> float:
        return self.centres[-1]

    def levels(self, below: bool) -> int:
        return max((arc.level for arc in self.arcs if arc.below == below), default=0)

    def height(self, sizes: Sizes) -> float:
        return (self.levels(False) + self.levels(True) + 2) * sizes.level + 1.4 * sizes.word


def paper_sizes(tree: TreeDiagram, measure: Measure, width: float) -> Sizes:
    """The largest that keep the tree in one row. One that needs several anyway has the usual ones."""
    allowed = (each for each in (PAPER, *_TIGHTER) if each.label >= 7 or len(tree.words) <= _EXAMPLE)
    return next((each for each in allowed if lay_out(tree, each, measure)[0].width <= width), PAPER)


def lay_out(tree: TreeDiagram, sizes: Sizes, measure: Measure, width: float | None = None) -> list[TreeRow]:
    """The sentence in one row, or in as many as `width` calls for."""
    words = [printable(word) for word in tree.words]
    if is_right_to_left(tree.words):
        # A bracket that stands alone has no letter beside it to tell a renderer to turn it round.
        words = [word.translate(MIRRORED) if len(word) == 1 else word for word in words]
    arcs = _arcs(tree)
    whole = _row(words, arcs, 0, len(words), sizes, measure)
    if width is None or whole.width <= width:
        return [whole]
    words = [shorten(word, 0.75 * width, sizes.word, measure) for word in words]
    cuts = _cuts(words, arcs, sizes, measure, width)
    tags = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    arcs = [
        replace(arc, tag=next(tags)) if any(arc.span[0] <= cut < arc.span[1] for cut in cuts) else arc
        for arc in sorted(arcs, key=lambda arc: (arc.span[0], arc.below, -arc.span[1]))
    ]
    return [_row(words, arcs, a, b, sizes, measure) for a, b in pairwise(cuts)]


def pages(rows: Sequence[TreeRow], sizes: Sizes, height: float) -> list[list[TreeRow]]:
    result: list[list[TreeRow]] = [[]]
    for row in rows:
        if result[-1] and sum(other.height(sizes) for other in [*result[-1], row]) > height:
            result.append([])
        result[-1].append(row)
    return result


def _arcs(tree: TreeDiagram) -> list[Arc]:
    def side(arcs: Arcs, gold: Arcs | None) -> list[Arc]:
        return [
            Arc(
                head=int(arcs.heads[i]) if arcs.heads[i] not in (0, i + 1) else None,
                dependent=i + 1,
                label=printable(arcs.relations[i]),
                below=gold is not None,
                wrong_head=gold is not None and arcs.heads[i] != gold.heads[i],
                wrong_label=gold is not None and arcs.relations[i] != gold.relations[i],
            )
            for i in range(len(tree.words))
        ]

    above = side(tree.gold, None) if tree.gold else []
    return above + (side(tree.predicted, tree.gold) if tree.predicted else [])


def _cuts(words: list[str], arcs: list[Arc], sizes: Sizes, measure: Measure, width: float) -> list[int]:
    """Where rows end: near the full width, at the place that cuts the fewest arcs."""
    arcs = [replace(arc, tag="mm") for arc in arcs]
    cuts = [0]
    while cuts[-1] < len(words):
        start = cuts[-1]
        end = start + 1
        while end < len(words) and _row(words, arcs, start, end + 1, sizes, measure).width <= width:
            end += 1
        if end < len(words):
            near = range(end, end - (end - start) // 5 - 1, -1)
            end = min(near, key=lambda cut: sum(arc.span[0] <= cut < arc.span[1] for arc in arcs))
        cuts.append(end)
    if len(cuts) > 2 and cuts[-1] - cuts[-2] < 3:
        # A word or two alone in the last row would look lost.
        half = (cuts[-3] + cuts[-1] + 1) // 2
        spans = (cuts[-3], half), (half, cuts[-1])
        if all(_row(words, arcs, start, end, sizes, measure).width <= width for start, end in spans):
            cuts[-2] = half
    return cuts


def _row(words: list[str], arcs: list[Arc], start: int, end: int, sizes: Sizes, measure: Measure) -> TreeRow:
    edge = end - start + 1

    def local(word: int) -> int:
        return min(max(word - start, 0), edge)

    inside = []
    for arc in arcs:
        here = start < arc.dependent <= end
        if here or (arc.head is not None and start < arc.head <= end):
            head = None if arc.head is None else local(arc.head)
            inside.append(replace(arc, head=head, dependent=local(arc.dependent), label=arc.label * here))
    placed = []
    for below in (False, True):
        placed += _spread_legs(_stack([arc for arc in inside if arc.below == below]), edge, sizes)
    return TreeRow(words[start:end], placed, _centres(words[start:end], placed, sizes, measure))


def _stack(arcs: list[Arc]) -> list[Arc]:
    """Each arc one level above the shorter arcs that it shares a stretch with; roots above all they touch."""
    tops: dict[int, int] = {}  # the highest level over the gap that follows each word
    result = []
    for arc in sorted(arcs, key=lambda arc: (arc.head is None, arc.span[1] - arc.span[0], arc.span)):
        first, last = arc.span
        gaps = range(first - 1, last + 1) if arc.head is None else range(first, last)
        level = 1 + max(tops.get(gap, 0) for gap in gaps)
        tops.update(dict.fromkeys(gaps, level))
        result.append(replace(arc, level=level))
    return result


def _spread_legs(arcs: list[Arc], edge: int, sizes: Sizes) -> list[Arc]:
    """Legs side by side on each word, in the order that keeps nested arcs from crossing."""
    legs: dict[int, list[tuple[int, int, int]]] = {}
    for i, arc in enumerate(arcs):
        first, last = arc.span
        if arc.head is None:
            legs.setdefault(first, []).append((0, 0, i))
        else:
            legs.setdefault(last, []).append((-1, arc.level, i))
            legs.setdefault(first, []).append((1, -arc.level, i))
    offsets: dict[tuple[int, int | None], float] = {
        (i, word): (place - (len(ends) - 1) / 2) * sizes.leg
        for word, ends in legs.items()
        if 0 < word < edge
        for place, (_, _, i) in enumerate(sorted(ends))
    }
    return [
        replace(
            arc,
            head_offset=offsets.get((i, arc.head), 0),
            dependent_offset=offsets.get((i, arc.dependent), 0),
        )
        for i, arc in enumerate(arcs)
    ]


def _centres(words: Sequence[str], arcs: Sequence[Arc], sizes: Sizes, measure: Measure) -> list[float]:
    """Words as close together as they, their legs and the labels between them allow."""
    edge = len(words) + 1
    halves = [0.0, *(measure(word, sizes.word) / 2 for word in words), 0.0]
    needs: dict[int, list[tuple[int, float]]] = {}
    for arc in arcs:
        label = measure(arc.label, sizes.label)
        halves[arc.dependent] = max(halves[arc.dependent], abs(arc.dependent_offset))
        if arc.head is None:
            halves[arc.dependent] = max(halves[arc.dependent], abs(arc.dependent_offset) + label / 2)
            continue
        halves[arc.head] = max(halves[arc.head], abs(arc.head_offset))
        first, last = arc.span
        inward = (arc.head_offset - arc.dependent_offset) * (1 if arc.head == first else -1)
        tag = measure(arc.tag, sizes.label) + sizes.leg if first == 0 or last == edge else 0
        needs.setdefault(last, []).append((first, label + sizes.slack * sizes.label + inward + tag))
    centres = [0.0]
    for i in range(1, edge + 1):
        beside = centres[-1] + halves[i - 1] + halves[i] + sizes.gap * (0.5 if i in (1, edge) else 1)
        centres.append(max([beside, *(centres[first] + need for first, need in needs.get(i, ()))]))
    return centres
