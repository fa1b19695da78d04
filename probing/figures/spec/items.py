"""What charts, trees and tables have in common: their text, and the user's changes to it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from probing.figures.spec.charts import Chart
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram

Item = Chart | TreeDiagram | Table
SomeItem = TypeVar("SomeItem", bound=Item)


def relabel(item: SomeItem, title: str | None, names: Mapping[str, str]) -> SomeItem:
    """The item with another title (`None` keeps it), and short names in its labels, cells and caption.

    A name is replaced only where it stands whole, so `bert-base` leaves `bert-base-cased` alone. One that
    is an ordinary word, as a folder called `best` is, is replaced only where it is the label.
    The file's name and a tree's words and relations stay as they are.
    """
    short = {name: new for name, new in names.items() if name and new}
    if short:
        choices = "|".join(map(re.escape, sorted(short, key=len, reverse=True)))
        whole = re.compile(rf"(?<![\w/-])(?<!\w\.)(?:{choices})(?![\w/@-]|\.\w)")

        def shortened(found: re.Match[str]) -> str:
            name = found[0]
            could_be_prose = name.isdecimal() or (name.isalpha() and name[1:] == name[1:].lower())
            stands_alone = (
                re.fullmatch(rf"{re.escape(name)}(, .*| \(.*)?", found.string) and not found.start()
            )
            return short[name] if stands_alone or not could_be_prose else name

        item = _rewrite(
            item,
            lambda text: whole.sub(shortened, text),
            ("name", "words", "gold", "predicted", "sentence"),
        )
    changed: Any = item
    return changed if title is None else replace(changed, title=title)


def drawn_text(item: Item) -> str:
    """All the text that a picture of the item may show."""
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    _rewrite(item, collect, ("name", "title", "caption", "note", "sentence"))
    return " ".join(texts)


def _rewrite(value: Any, change: Callable[[str], str], kept: tuple[str, ...]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        parts = [_rewrite(part, change, kept) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    if is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in fields(value) if field.name not in kept]
        return replace(value, **{name: _rewrite(getattr(value, name), change, kept) for name in names})
    return value
