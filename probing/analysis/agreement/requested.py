"""The one source of pairs that a command or a call asks for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from probing.analysis.agreement.csv_pairs import csv_pairs
from probing.analysis.agreement.ordering import agree
from probing.analysis.agreement.points import Pairs, exclude
from probing.analysis.agreement.published import published_pairs
from probing.analysis.agreement.stored_pairs import stored_pairs
from probing.corpus.formats.unpack import load
from probing.errors import InputError
from probing.methods.table import DEPPROBE
from probing.store.home import Home


def chosen_pairs(
    home: Callable[[], Home],
    published: bool,
    csv: str | Path | None,
    without: Sequence[str],
    metric: str,
    setting: int,
    encoding: str | None,
) -> Pairs:
    score = DEPPROBE.metric(metric)
    if published and (csv or score != published_pairs().metric):
        raise InputError("The published pairs stand alone, and have LAS only.")
    if published:
        pairs = published_pairs()
    elif csv:
        pairs = csv_pairs(load(csv), Path(csv).name, home(), metric=score, encoding=encoding)
    else:
        pairs = stored_pairs(home(), metric=score)
    if setting != 1:
        if not 1 <= setting <= len(pairs.settings):
            raise InputError(
                f"There is no setting {setting}: these pairs have {max(len(pairs.settings), 1)}."
            )
        chosen = stored_pairs(home(), metric=score, setting=pairs.settings[setting - 1])
        pairs = replace(chosen, settings=pairs.settings)
    for text in without:
        pairs = exclude(pairs, text)
    return pairs


def report_of(pairs: Pairs) -> dict[str, Any]:
    about = {"source": pairs.source, "description": pairs.description, "settings": list(pairs.settings)}
    return agree(pairs).as_json() | about
