"""A tree as SVG for the screen: one row at its natural size, in the browser's fonts."""

import math
import re
from html import escape

from probing.figures.layout.tree_rows import SCREEN, lay_out
from probing.figures.layout.tree_scene import DASH, SceneText, Shape, compose
from probing.figures.layout.typography import cjk_region, is_right_to_left, printable, sans_width
from probing.figures.spec.styles import DARK, LIGHT
from probing.figures.spec.trees import TreeDiagram

_FONT = "Arial, Helvetica, 'Liberation Sans', 'Noto Sans', sans-serif"
_LANGUAGES = {"KR": "ko", "JP": "ja", "SC": "zh"}


def tree_svg(tree: TreeDiagram, dark: bool = False) -> str:
    """The picture alone: the page shows the title and the caption."""
    scene = compose(tree, lay_out(tree, SCREEN, sans_width), SCREEN, DARK if dark else LIGHT, sans_width)
    width, height = math.ceil(scene.width), math.ceil(scene.height)
    sentence = printable(" ".join(tree.words))
    has_han = re.search("[\u3400-\u9fff]", sentence)
    language = f' xml:lang="{_LANGUAGES[cjk_region(sentence)]}"' if has_han else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="Dependency tree of: {escape(sentence)}" '
        f'font-family="{_FONT}" text-anchor="middle" direction="ltr"{language}>'
        + "".join(map(_shape, scene.lines + scene.boxes))
        + "".join(map(_text, scene.texts))
        + "</svg>"
    )


def svg_size(svg: str) -> tuple[int, int]:
    """The width and height in pixels of what `tree_svg` returned."""
    width, height = re.findall(r'viewBox="0 0 (\d+) (\d+)"', svg)[0]
    return int(width), int(height)


def _shape(shape: Shape) -> str:
    path = "".join(step + " ".join([f"{x:.1f},{y:.1f}" for x, y in points]) for step, points in shape.steps)
    stroke = f' stroke="{shape.stroke}" stroke-width="{shape.width:.2f}"' if shape.stroke else ""
    if shape.dashed:
        stroke += f' stroke-dasharray="{DASH[0] * shape.width:.1f} {DASH[1] * shape.width:.1f}"'
    return f'<path d="{path}" fill="{shape.fill or "none"}"{stroke}/>'


def _text(text: SceneText) -> str:
    direction = ' direction="rtl"' if not text.text.isascii() and is_right_to_left([text.text]) else ""
    return (
        f'<text x="{text.x:.1f}" y="{text.y:.1f}" font-size="{text.size:g}" fill="{text.colour}"{direction}>'
        f"{escape(text.text)}</text>"
    )
