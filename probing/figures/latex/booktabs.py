"""Tables as booktabs LaTeX that fits the page.

In this order, a table that is too wide takes smaller type, wraps its headings and then its text,
spans both columns, and is cut into blocks of columns. One that is too long goes on in another float.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from probing.figures.latex.escaping import caption, escape, floats, with_header
from probing.figures.layout.page import TALLEST, points
from probing.figures.layout.typography import times_width, unbreakable, wrap
from probing.figures.spec.tables import Table, is_bold, numeric_columns, plain_rows

# Type, its size in an 11-point article (ACL's is no larger), and the space on each side of a column.
_TYPES = ((r"\small", 10, 5), (r"\footnotesize", 9, 4), (r"\scriptsize", 8, 3))
_NARROWEST_TEXT = 11  # ems


@dataclass(frozen=True)
class _Block:
    """Some of the table's columns, and their widths in ems."""

    columns: Sequence[int]
    widths: Sequence[float]


def table_latex(table: Table, width: str = "column") -> str:
    """A whole float with its caption, to paste or to `\\input`."""
    table = replace(table, columns=[name.replace("Δ ", "Δ\u00a0") for name in table.columns])
    texts = [
        [
            text if isinstance(cell, str) else text.replace("-", "−")
            for cell, text in zip(row, plain, strict=True)
        ]
        for row, plain in zip(table.rows, plain_rows(table), strict=True)
    ]
    width, (command, size, gap), blocks = _fit(table, texts, width)
    pages: list[list[str]] = [[]]
    used = 0.0
    for block in blocks:
        head, head_lines = _row(table.columns, [False] * len(table.columns), table, block, "b")
        lines: list[str] = []
        used += (head_lines + 2) * 1.25 * size
        for index, row in enumerate(table.rows):
            line, count = _row(texts[index], list(map(is_bold, row)), table, block, "t")
            height = count * 1.25 * size + 6 * (index in table.rules)
            if used + height > TALLEST and (lines or pages[-1]):
                pages[-1] += [_tabular(table, block, head, lines)] if lines else []
                pages.append([])
                lines, used = [], (head_lines + 2) * 1.25 * size
            lines += [r"\midrule", line] if index in table.rules and lines else [line]
            used += height
        pages[-1].append(_tabular(table, block, head, lines))
    start = f"{{{command}\\setlength{{\\tabcolsep}}{{{gap}pt}}\n"
    bodies = [start + "\n\\par\\medskip\n".join(page) + r"\par}" for page in pages]
    source = floats("table", width, table.name, caption(table.caption or table.title), bodies)
    return with_header("booktabs", source)


def _fit(table: Table, texts: list[list[str]], width: str) -> tuple[str, tuple[str, int, int], list[_Block]]:
    every = range(len(table.columns))
    whole, wrapped, least = [], [], []
    for index, numeric in enumerate(numeric_columns(table)):
        cells = max((_ems(row[index]) for row in texts), default=0)
        word = max((_ems(stretch.rstrip()) for stretch in unbreakable(table.columns[index])), default=0)
        word = min(word, _NARROWEST_TEXT)
        whole.append(max(cells, _ems(table.columns[index])))
        wrapped.append(max(cells, word))
        least.append(max(min(cells, 2 * _NARROWEST_TEXT if numeric else _NARROWEST_TEXT), word))

    def spread(columns: Sequence[int], smallest: list[float], room: float, size: int, gap: int) -> _Block:
        """Spare room goes first to the cells, then to the headings. No widths if there is too little."""
        widths = [smallest[i] for i in columns]
        spare = (room - 2 * gap * (len(columns) - 1)) / size - sum(widths)
        if spare < 0:
            return _Block(columns, [])
        for goal in (wrapped, whole):
            wishes = [goal[i] - now for i, now in zip(columns, widths, strict=True)]
            share = min(1, spare / sum(wishes)) if sum(wishes) > 0 else 0
            widths = [now + share * wish + 1e-6 for now, wish in zip(widths, wishes, strict=True)]
            spare -= share * sum(wishes)
        return _Block(columns, widths)

    for span in dict.fromkeys((width, "full")):
        for smallest, fonts in ((whole, _TYPES[:2]), (wrapped, _TYPES), (least, _TYPES)):
            for font in fonts:
                if (block := spread(every, smallest, points(span), *font[1:])).widths:
                    return span, font, [block]
    room, font = points("full"), _TYPES[-1]
    groups = [[0]]
    for index in every[1:]:
        if len(groups[-1]) > 1 and not spread([*groups[-1], index], least, room, *font[1:]).widths:
            groups.append([0])
        groups[-1].append(index)
    return "full", font, [spread(group, least, room, *font[1:]) for group in groups if table.columns]


def _ems(text: str) -> float:
    return times_width(text, 1)


def _row(cells: Sequence[str], bold: list[bool], table: Table, block: _Block, align: str) -> tuple[str, int]:
    """A row's source and its number of lines, which are broken here: TeX cannot break a model's name."""
    numeric = numeric_columns(table)
    parts, most = [], 1
    for index, width in zip(block.columns, block.widths, strict=True):
        lines = [escape(line) for line in wrap(cells[index], width, 1, times_width)]
        if bold[index]:
            lines = [rf"\textbf{{{line}}}" for line in lines]
        text, most = r"\\".join(lines), max(most, len(lines))
        column = f"@{{}}{'r' if numeric[index] else 'l'}@{{}}"
        parts.append(rf"\begin{{tabular}}[{align}]{{{column}}}{text}\end{{tabular}}" if lines[1:] else text)
    return " & ".join(parts) + r" \\", most


def _tabular(table: Table, block: _Block, head: str, lines: list[str]) -> str:
    numeric = numeric_columns(table)
    columns = "".join("r" if numeric[index] else "l" for index in block.columns)
    start = rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
    return "\n".join([start, r"\toprule", head, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}"])
