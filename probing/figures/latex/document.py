"""A two-column document of ACL's measures that shows every exported figure, table and tree."""

import re
from collections.abc import Sequence

from probing.errors import InputError
from probing.figures.latex.escaping import OTHER_SCRIPT, caption, floats
from probing.figures.latex.tikz import tree_latex
from probing.figures.layout.page import points
from probing.figures.spec.items import Item
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram

_PREAMBLE = r"""% Compile with pdfLaTeX, or with XeLaTeX if a table or a caption is not in the Latin script.
\documentclass[11pt,a4paper,twocolumn]{article}
\usepackage[textwidth=16cm,textheight=24.7cm,columnsep=0.6cm,centering]{geometry}
\usepackage{iftex}
\ifXeTeX\usepackage{fontspec}\fi
\usepackage[T1]{fontenc}
\usepackage{times,graphicx,booktabs,tikz-dependency}
\usepackage[font=small,justification=raggedright]{caption}
\renewcommand{\topfraction}{0.95}
\renewcommand{\dbltopfraction}{0.95}
\renewcommand{\textfraction}{0.05}"""


def latex_document(entries: Sequence[tuple[Item, str, str]]) -> str:
    """Each entry is an item, the path of its files (relative, without a suffix), and its width.

    pdfLaTeX cannot set a tree in another script than Latin, and takes that tree's PDF instead.
    """
    parts = [_PREAMBLE, OTHER_SCRIPT, r"\begin{document}"]
    for number, (item, path, width) in enumerate(entries):
        if re.search(r'[%#\\{}"~^\x00-\x1f]', path):
            raise InputError(f"LaTeX cannot read a file named {path!r}. Use letters, digits, - and _.")
        points(width)
        if number and number % 12 == 0:
            parts.append(r"\clearpage")  # LaTeX can hold back only so many floats
        parts.append(_entry(item, path, width))
    return "\n".join([*parts, *[r"\null"] * (not entries), r"\end{document}", ""])


def _entry(item: Item, path: str, width: str) -> str:
    source = rf"\input{{{path}.tex}}"
    if isinstance(item, Table):
        return source
    if not isinstance(item, TreeDiagram):
        # The height matters only to a chart with more rows than a page holds.
        size = r"width=\linewidth,height=0.88\textheight,keepaspectratio"
        picture = rf"\includegraphics[{size}]{{{path}.pdf}}"
        return floats("figure", width, item.name, caption(item.caption or item.title), [picture])
    if r"\otherscript" not in tree_latex(item, width):
        return source
    from probing.figures.paper.tree_plot import page_count

    count = page_count(item, width)
    pictures = [rf"\includegraphics[page={page + 1}]{{{path}.pdf}}" for page in range(count)]
    fallback = floats("figure", width, item.name, caption(item.caption or item.title), pictures)
    return f"\\ifXeTeX\n{source}\n\\else\n{fallback}\\fi"
