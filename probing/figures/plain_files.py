"""The formats that need no layout: CSV, Markdown and CoNLL-U."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real

from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.sentences import Sentence
from probing.figures.layout.typography import printable
from probing.figures.spec.tables import Score, Table, is_bold, numeric_columns, plain_rows
from probing.figures.spec.trees import TreeDiagram


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """Numbers in full, and an apostrophe before any text that a spreadsheet would run as a formula."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    return _csv([columns, *([row.get(key) for key in columns] for row in rows)]) if rows else ""


def table_csv(table: Table) -> str:
    """Unrounded, with deviations and the bold marks in columns of their own."""
    columns: list[list[object]] = []
    for index, name in enumerate(table.csv_names.get(shown, shown) for shown in table.columns):
        cells = [row[index] for row in table.rows]
        columns.append([name, *(cell.mean if isinstance(cell, Score) else cell for cell in cells)])
        deviations = [cell.std if isinstance(cell, Score) else None for cell in cells]
        if any(deviation is not None for deviation in deviations):
            columns.append([f"{name} std", *deviations])
        if any(map(is_bold, cells)):
            columns.append([f"{name} bold", *map(is_bold, cells)])
    return _csv(zip(*columns, strict=True))


def table_markdown(table: Table) -> str:
    body = [
        [f"**{text}**" if is_bold(cell) else _markdown(text) for cell, text in zip(row, texts, strict=True)]
        for row, texts in zip(table.rows, plain_rows(table), strict=True)
    ]
    rule = ["---:" if numeric else ":---" for numeric in numeric_columns(table)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in [map(_markdown, table.columns), rule, *body])
    title = f"**{_markdown(table.title.strip())}**" if table.title.strip() else ""
    caption = re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _markdown(table.caption.strip()))  # not a list
    return "\n\n".join(filter(None, (title, grid, caption))) + "\n"


def tree_conllu(tree: TreeDiagram) -> str:
    """The sentence once for each of its trees; the ids end in `gold` and `predicted`."""
    words = tuple(map(_conllu_cell, tree.words))
    stem = "-".join(printable(tree.name).split())
    sentences = [
        Sentence(
            words,
            tuple(map(int, arcs.heads)),
            tuple(map(_conllu_cell, arcs.relations)),
            sent_id=f"{stem}-{kind}",
        )
        for kind, arcs in (("gold", tree.gold), ("predicted", tree.predicted))
        if arcs
    ]
    return to_conllu(sentences or [Sentence(words, sent_id=stem)])


def _conllu_cell(text: str) -> str:
    return printable(text).strip() or "_"


def _markdown(text: str) -> str:
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", text)


def _csv(rows: Iterable[Iterable[object]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows(map(_csv_cell, row) for row in rows)
    return file.getvalue()


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return "" if math.isnan(value) else repr(float(value))
    text = str(value)
    return "'" + text if re.match(r"[\t\r\n]|\s*[=+\-@＝＋－＠]", text) else text
