"""Trees drawn by matplotlib, in as many rows as the width calls for."""

from collections.abc import Sequence

from matplotlib.collections import PathCollection
from matplotlib.path import Path

from probing.figures.layout.page import TALLEST, points
from probing.figures.layout.tree_rows import TreeRow, lay_out, pages, paper_sizes
from probing.figures.layout.tree_scene import DASH, Shape, compose
from probing.figures.paper.fonts import Fonts, fonts_for
from probing.figures.paper.sheet import Sheet, settings
from probing.figures.spec.items import drawn_text
from probing.figures.spec.styles import LIGHT
from probing.figures.spec.trees import TreeDiagram

_CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3}


def tree_pages(tree: TreeDiagram, width: float, fonts: Fonts) -> list[list[TreeRow]]:
    sizes = paper_sizes(tree, fonts.measure, width - 2)
    return pages(lay_out(tree, sizes, fonts.measure, width - 2), sizes, TALLEST - 50)


def page_count(tree: TreeDiagram, width: str) -> int:
    """The number of pages in the tree's PDF."""
    with settings():
        return len(tree_pages(tree, points(width), fonts_for(drawn_text(tree))))


def tree_sheet(tree: TreeDiagram, rows: Sequence[TreeRow], width: float, fonts: Fonts) -> Sheet:
    scene = compose(tree, rows, paper_sizes(tree, fonts.measure, width - 2), LIGHT, fonts.measure, width - 2)
    left, top = (width - scene.width) / 2, 1
    sheet = Sheet(width, top + scene.height + 1, fonts)

    def path(shape: Shape) -> Path:
        steps = [((left + x, top + y), _CODES[step]) for step, places in shape.steps for x, y in places]
        return Path([place for place, _ in steps], [code for _, code in steps])

    shapes = scene.lines + scene.boxes
    drawing = PathCollection(
        list(map(path, shapes)),
        facecolors=[shape.fill or "none" for shape in shapes],
        edgecolors=[shape.stroke or "none" for shape in shapes],
        linewidths=[shape.width for shape in shapes],
        linestyles=[(0, DASH) if shape.dashed else "solid" for shape in shapes],
        transform=sheet.points,
        snap=False,
    )
    sheet.add_artist(drawing)
    for text in scene.texts:
        sheet.write(left + text.x, top + text.y, text.text, text.size, color=text.colour, ha="center")
    return sheet
