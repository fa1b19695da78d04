"""Trees as tikz-dependency source, laid out like the pictures so that they fit the page."""

from dataclasses import replace

from probing.figures.latex.escaping import caption, escape, floats, with_header
from probing.figures.layout.page import TALLEST, points
from probing.figures.layout.tree_rows import Arc, Sizes, TreeRow, lay_out, pages, paper_sizes
from probing.figures.layout.tree_scene import key_sentence
from probing.figures.layout.typography import is_right_to_left, times_width
from probing.figures.spec.trees import TreeDiagram


def tree_latex(tree: TreeDiagram, width: str = "column") -> str:
    """A whole float with its caption, to paste or to `\\input`. A long tree takes rows, then floats."""
    sizes = paper_sizes(tree, times_width, points(width) - 2)
    sizes = replace(sizes, level=sizes.level + 1)
    rows = lay_out(tree, sizes, times_width, points(width) - 2)
    bodies = [
        "\n".join([_styles(sizes), *(_row(tree, row, rows, sizes) for row in page)])
        for page in pages(rows, sizes, TALLEST)
    ]
    text = caption(tree.caption or tree.title, key_sentence(tree, rows))
    return with_header("tikz-dependency", floats("figure", width, tree.name, text, bodies))


def _styles(sizes: Sizes) -> str:
    return rf"""\tikzset{{
  word/.style={{font=\fontsize{{{sizes.word}}}{{11}}\selectfont,
    inner sep=0pt, text height=9pt, text depth=4pt}},
  arc line/.style={{draw=black!65, line width=0.5pt, rounded corners=2.5pt, ->, >=stealth}},
  arc label/.style={{font=\fontsize{{{sizes.label}}}{{9}}\selectfont, draw=none, fill=white, text=black,
    inner sep=1pt, inner xsep={min(1, 1.6 * sizes.slack):.1f}pt, text height={sizes.label * 2 / 3:.1f}pt,
    text depth=1.5pt, rounded corners=1.5pt}},
  wrong head/.style={{draw=orange!60!red!80!black, densely dashed, line width=0.7pt}},
  wrong label/.style={{draw=violet, text=violet, solid, line width=0.5pt}}}}"""


def _row(tree: TreeDiagram, row: TreeRow, rows: list[TreeRow], sizes: Sizes) -> str:
    mirrored = is_right_to_left(tree.words)
    sign, count = -1 if mirrored else 1, len(row.words)
    order = list(range(1, count + 1))[::sign]
    sentence = " ".join(tree.words)
    cells = [
        (rf"\&[{abs(row.centres[word] - row.centres[word - sign]):.1f}pt, between origins] " if place else "")
        + escape(row.words[word - 1], sentence)
        for place, word in enumerate(order)
    ]
    lines = [
        # The package scales its labels to 0.7, which would print them under 7 pt.
        r"\begin{dependency}[edge slant=0pt, edge horizontal padding=0pt, edge vertical padding=0pt,",
        r"    edge style={arc line}, label style={arc label, scale=1/0.7}]",
        r"  \begin{deptext}[column sep=0pt, nodes={word}]",
        *(f"    {cell}" for cell in cells),
        r"  \\ \end{deptext}",
        *(f"  {_arc(arc, row, order, sign, sizes)}" for arc in _drawing_order(row)),
    ]
    # The size is stated, so that rows line up and a font wider than foreseen cannot push into the margin.
    start = -sign * row.centres[1]
    end = start + sign * max(other.width for other in rows)
    up, down = ((row.levels(below) + 1) * sizes.level for below in (False, True))
    first = rf"\wordref{{1}}{{{order.index(1) + 1}}}"
    lines.append(
        rf"  \pgfresetboundingbox\path ({first}.north) +({start:.1f}pt,{up:.1f}pt)"
        rf" ({first}.south) +({end:.1f}pt,-{down:.1f}pt);"
    )
    return "\n".join([*lines, r"\end{dependency}\par\smallskip"]) if count else ""


def _drawing_order(row: TreeRow) -> list[Arc]:
    """High arcs first, so that they pass behind labels; and legs beside a root's, which cannot move."""
    roots = {(arc.dependent, arc.below): arc.dependent_offset for arc in row.arcs if arc.head is None}
    return [
        replace(
            arc,
            head_offset=arc.head_offset - roots.get((arc.head or 0, arc.below), 0),
            dependent_offset=arc.dependent_offset - roots.get((arc.dependent, arc.below), 0),
        )
        for arc in sorted(row.arcs, key=lambda arc: (arc.below, -arc.level, arc.dependent))
    ]


def _arc(arc: Arc, row: TreeRow, order: list[int], sign: int, sizes: Sizes) -> str:
    height = (arc.level + 0.1) * sizes.level
    line = "arc line" + ", wrong head" * arc.wrong_head
    box = "arc label" + ", wrong label" * arc.wrong_label
    label = escape(arc.label)
    if arc.head is not None and not (arc.head in order and arc.dependent in order):
        return _cut_arc(arc, row, order, sign, sizes, line, box)
    options = ["edge below"] * arc.below
    options += ["edge style={wrong head}"] * arc.wrong_head + ["label style={wrong label}"] * arc.wrong_label
    end = order.index(arc.dependent) + 1
    if arc.head is None:
        # A root is four units high, from the middle of its word; below the words it ignores `edge height`.
        options.append(f"edge unit distance={(height + 6.5) / 4:.2f}pt")
        return rf"\deproot[{', '.join(options)}]{{{end}}}{{{label}}}"
    options += ["rounded corners=2pt", f"edge height={height:.1f}pt"]
    options.append(f"edge start x offset={sign * arc.head_offset:z.1f}pt")
    options.append(f"edge end x offset={sign * arc.dependent_offset:z.1f}pt")
    return rf"\depedge[{', '.join(options)}]{{{order.index(arc.head) + 1}}}{{{end}}}{{{label}}}"


def _cut_arc(arc: Arc, row: TreeRow, order: list[int], sign: int, sizes: Sizes, line: str, box: str) -> str:
    """tikz-dependency has no arc to another row, so plain TikZ draws it from the word to the row's edge."""
    assert arc.head is not None
    arrives = arc.dependent in order
    word, edge = (arc.dependent, arc.head) if arrives else (arc.head, arc.dependent)
    offset = arc.dependent_offset if arrives else arc.head_offset
    reach = row.centres[edge] - row.centres[word] - offset
    reach -= (times_width(arc.tag, sizes.label) + 2) * (1 if reach > 0 else -1)
    height = (arc.level + 0.1) * sizes.level
    side, rise = ("south", -height) if arc.below else ("north", height)
    label = f" node[{box}] {{{escape(arc.label)}}}" if arc.label else ""
    return (
        rf"\draw[{line}, {'<-' if arrives else '-'}] "
        rf"([xshift={sign * offset:z.1f}pt]\wordref{{1}}{{{order.index(word) + 1}}}.{side})"
        rf" -- ++(0,{rise:.1f}pt) --{label} ++({sign * reach:.1f}pt,0)"
        rf" node[arc label, anchor={'west' if sign * reach > 0 else 'east'}] {{{arc.tag}}};"
    )
