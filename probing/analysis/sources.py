"""The one source of pairs that a command or a call asks for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from probing.analysis.csv_pairs import csv_pairs
from probing.analysis.pairs import Pairs, exclude
from probing.analysis.published import published_pairs
from probing.analysis.stored_pairs import stored_pairs
from probing.errors import InputError
from probing.store.home import Home
from probing.treebank.unpack import load


def chosen_pairs(
    home: Callable[[], Home], published: bool, csv: str | Path | None, without: Sequence[str], metric: str
) -> Pairs:
    if published and (csv or metric != "las"):
        raise InputError("The published pairs stand alone, and have LAS only.")
    if published:
        pairs = published_pairs()
    elif csv:
        pairs = csv_pairs(load(csv), Path(csv).name, home(), metric=metric)
    else:
        pairs = stored_pairs(home(), metric=metric)
    for text in without:
        pairs = exclude(pairs, text)
    return pairs
