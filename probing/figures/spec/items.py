"""What charts, trees and tables have in common."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass

from probing.figures.spec.charts import Chart
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram

Item = Chart | TreeDiagram | Table
_UNDRAWN = ("name", "title", "caption", "note", "sentence")


def drawn_text(item: Item) -> str:
    """All the text that a picture of the item may show."""
    return " ".join(_texts(item))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _texts(part)
    elif is_dataclass(value):
        yield from _texts([getattr(value, each.name) for each in fields(value) if each.name not in _UNDRAWN])
