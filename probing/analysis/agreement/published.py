"""The scores published in Sort by Structure, which ship with the package."""

import functools
from dataclasses import replace

from probing.analysis.agreement.csv_pairs import csv_pairs
from probing.analysis.agreement.points import Pairs
from probing.corpus.formats.score_tables import number, read_table
from probing.corpus.sources import DATA
from probing.methods.table import FROZEN_PARSER

CREDIT = (
    "Published by Müller-Eberstein, van der Goot and Plank (Sort by Structure, NAACL 2022): "
    "UD 2.9 dev sets, three seeds."
)
MULTILINGUAL = ("bert-base-multilingual-cased", "xlm-roberta-base", "google/rembert")


@functools.cache
def published_pairs() -> Pairs:
    """The paper's 46 pairs."""
    name = "published-probe-and-parser.csv"
    note = (
        "The paper's probe scores lie 4 to 5 LAS below treeprobe's for the same model, so never mix the two."
    )
    return replace(
        csv_pairs((DATA / name).read_bytes(), name), source="published", description=CREDIT, notes=(note,)
    )


@functools.cache
def published_frozen_pairs() -> Pairs:
    """The paper's 27 parsers on frozen encoders, against the fine-tuned ones."""
    name = "published-frozen-parser.csv"
    table = read_table((DATA / name).read_bytes(), name, ("treebank", "model", "frozen_parser_las"))
    tuned = {(point.treebank, point.model): point for point in published_pairs().points}
    points = tuple(
        replace(
            tuned[row["treebank"], row["model"]],
            predictor=float(row["frozen_parser_las"]),
            predictor_std=number(table, row, "frozen_parser_std"),
        )
        for row in table.rows
    )
    return Pairs(
        source="published",
        description=CREDIT,
        points=points,
        predictor=FROZEN_PARSER,
        name=published_pairs().name,
    )
