"""What the commands print. Users' text is never read as markup."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from probing.corpus.sentences import Message
from probing.figures.layout.typography import printable
from probing.figures.spec.tables import Table, is_bold, numeric_columns, plain_rows


def console(*, stderr: bool = False) -> Console:
    """In a pipe or a log, lines are not wrapped."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 400
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def say(arguments: Namespace, text: str = "", style: str = "") -> None:
    if not arguments.json:
        console().print(printable(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    console(stderr=True).print(printable(text), soft_wrap=True)


def warn_each(level: str, texts: Iterable[str]) -> None:
    for text in texts:
        warn(f"{level}: {text}")


def warn_of(messages: Iterable[Message]) -> None:
    for message in messages:
        warn(f"{message.level}: {message.text}")


def show_table(arguments: Namespace, table: Table) -> None:
    if arguments.json:
        return
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, numeric in zip(table.columns, numeric_columns(table), strict=True):
        grid.add_column(Text(name), justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
    for cells, texts in zip(table.rows, plain_rows(table), strict=True):
        grid.add_row(
            *(Text(printable(t), "bold" if is_bold(c) else "") for c, t in zip(cells, texts, strict=True))
        )
    console().print(grid)
    if table.caption:
        say(arguments, table.caption, "dim")
    say(arguments)
