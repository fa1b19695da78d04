"""The formats that need no layout: CSV, Markdown and CoNLL-U."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real

from probing.corpus.formats.conllu.writer import lines_of, to_conllu, with_tree
from probing.corpus.sentences import Sentence, comment_in, source_of
from probing.figures.layout.typography import ISOLATES, printable
from probing.figures.spec.tables import Score, Table, is_bold, numeric_columns, plain_rows
from probing.figures.spec.trees import Arcs, TreeDiagram
from probing.store.names import Name, full_name


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """Numbers in full, and an apostrophe before any text that a spreadsheet would run as a formula."""
    names = dict.fromkeys(key for row in rows for key in row)
    return _csv([[name, *(row.get(name) for row in rows)] for name in names], "_short")


def table_csv(table: Table) -> str:
    """Unrounded, with deviations and the bold marks in columns of their own."""
    columns: list[list[object]] = []
    for index, shown in enumerate(table.columns):
        name, cells = table.csv_names.get(shown, full_name(shown)), [row[index] for row in table.rows]
        columns.append([name, *(cell.mean if isinstance(cell, Score) else cell for cell in cells)])
        deviations = [cell.std if isinstance(cell, Score) else None for cell in cells]
        if any(deviation is not None for deviation in deviations):
            columns.append([f"{name} std", *deviations])
        if any(map(is_bold, cells)):
            columns.append([f"{name} bold", *map(is_bold, cells)])
    # A column that is headed by a model has its short name in a column of its own, like any other.
    headings = [shown for shown in table.columns if isinstance(shown, Name)]
    columns += [[f"{shown.full} short", *[str(shown)] * len(table.rows)] for shown in headings]
    return _csv(columns, " short")


def table_markdown(table: Table) -> str:
    body = [
        [f"**{text}**" if is_bold(cell) else _markdown(text) for cell, text in zip(row, texts, strict=True)]
        for row, texts in zip(table.rows, plain_rows(table), strict=True)
    ]
    rule = ["---:" if numeric else ":---" for numeric in numeric_columns(table)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in [map(_markdown, table.columns), rule, *body])
    caption = _markdown(table.caption.strip() or table.title.strip())
    return "\n\n".join(filter(None, (grid, re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", caption)))) + "\n"  # no list


def tree_conllu(tree: TreeDiagram) -> str:
    """The gold sentence as its file has it, and then a copy with the predicted tree, whose id says so."""
    stem = "-".join(printable(tree.name).split())
    sentence = tree.sentence or Sentence(tuple(map(_conllu_cell, tree.words)))

    def copy(arcs: Arcs | None, ending: str) -> Sentence:
        own = with_tree(sentence, arcs.heads, list(map(_conllu_cell, arcs.relations))) if arcs else sentence
        others = (line for line in lines_of(own) if not comment_in([line], "sent_id"))
        name = f"# sent_id = {sentence.sent_id or stem}{ending}"
        return replace(own, source=source_of((name, *others)))

    gold = [copy(None if tree.sentence else tree.gold, "")] if tree.gold or not tree.predicted else []
    return to_conllu(gold + ([copy(tree.predicted, "-predicted")] if tree.predicted else []))


def _conllu_cell(text: str) -> str:
    return printable(text).strip() or "_"


def _markdown(text: str) -> str:
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", text)


def _csv(columns: Sequence[Sequence[object]], ending: str) -> str:
    """Each column starts with its heading. Names are written in full, and again short in a last column."""
    short = [
        [f"{heading}{ending}", *(str(cell) if isinstance(cell, Name) else cell for cell in cells)]
        for heading, *cells in columns
        if any(isinstance(cell, Name) for cell in cells)
    ]
    file = io.StringIO()
    csv.writer(file).writerows(map(_csv_cell, row) for row in zip(*columns, *short, strict=True))
    return file.getvalue()


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return "" if math.isnan(value) else repr(float(value))
    text = re.sub(f"[{ISOLATES}]", "", value.full if isinstance(value, Name) else str(value))
    return "'" + text if re.match(r"[\t\r\n]|\s*[=+\-@＝＋－＠]", text) else text
