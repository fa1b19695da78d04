"""Charts and tables of how tokenizers split a treebank's words."""

from collections.abc import Mapping, Sequence

import numpy as np

from probing.figures.layout.typography import in_sequence
from probing.figures.spec.charts import BarChart, Bars
from probing.figures.spec.tables import Score, Table
from probing.figures.views.captions import BYTE_FALLBACK, file_name
from probing.store.caches.tokens import TokenReport
from probing.store.names import Names, names_among

Reports = Mapping[str, TokenReport]
_MOST_SUBWORDS = 6


def split_text(subwords: Sequence[str]) -> str:
    return in_sequence(subwords, " · ")


def tokens_table(reports: Reports, treebank: str, split: str, name: Names | None = None) -> Table:
    """`name` is the study's, where there is one."""
    name = name or names_among(reports, [treebank])
    first = next(iter(reports.values()))
    fewest = min(report.fragmentation for report in reports.values())
    script = first.script if first.script == "CJK" else first.script.title() or "its script"
    return Table(
        name=file_name("tokens", treebank, split),
        title="Fragmentation",
        caption=(
            f"Tokenization of {name(treebank)} ({split}; {len(first.counts):,} words). A word is unknown "
            "if any of its subwords is; with byte fallback it counts as its UTF-8 bytes. Last column: share "
            "of the vocabulary in the treebank's script."
        ),
        columns=[
            "Model",
            "Subwords per word",
            "With byte fallback",
            "Unknown words",
            "Unknown (%)",
            "Vocabulary",
            f"In {script} (%)",
        ],
        rows=[
            [
                *(name(model), Score(r.subwords_per_word)),
                Score(r.fragmentation, bold=len(reports) > 1 and r.fragmentation == fewest),
                *(r.unknown_words, r.unknown_share, r.vocabulary, r.script_share),
            ]
            for model, r in reports.items()
        ],
        decimals=2,
        csv_names={"Subwords per word": "Pieces a word"},
    )


def subword_distribution(
    reports: Reports, slots: Mapping[str, int], treebank: str, split: str, name: Names | None = None
) -> BarChart:
    name = name or names_among(reports, [treebank])

    def shares(report: TokenReport) -> list[float]:
        counts = np.bincount(np.minimum(report.with_fallback, _MOST_SUBWORDS), minlength=_MOST_SUBWORDS + 1)[
            1:
        ]
        return (100 * counts / counts.sum()).tolist()

    return BarChart(
        name=file_name("pieces", treebank, split),
        title="Subwords per word",
        x_label="Subwords",
        y_label="Share of words (%)",
        caption=f"Subwords per word in {name(treebank)} ({split}). {BYTE_FALLBACK}",
        categories=[*map(str, range(1, _MOST_SUBWORDS)), f"{_MOST_SUBWORDS}+"],
        series=[Bars(name(model), shares(report), slots[model]) for model, report in reports.items()],
    )


def broken_words_table(
    model: str, report: TokenReport, treebank: str, split: str, name: Names | None = None
) -> Table:
    name = name or names_among([model], [treebank])
    return Table(
        name=file_name("broken-words", treebank, split, model),
        title="The most fragmented words",
        caption=f"The words of {name(treebank)} ({split}) that {name(model)} splits into most subwords.",
        columns=["Word", "Occurrences", "Subwords", "Split"],
        rows=[[w.word, w.occurrences, len(w.subwords), split_text(w.subwords)] for w in report.most_broken],
        csv_names={"Subwords": "Pieces"},
    )
