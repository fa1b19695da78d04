"""Charts of what runs get wrong. `Runs` are those of one model and layer, and are averaged."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from probing.analysis.errors.mistakes import Group, by_arc_length, by_relation, by_subwords, confusion
from probing.analysis.errors.words import Predicted, predicted_of
from probing.analysis.results import Result, Results
from probing.figures.spec.charts import BarChart, Bars, Heatmap, Line, LineChart
from probing.figures.spec.styles import beside_greys
from probing.figures.views.captions import BYTE_FALLBACK, file_name, on, score_axis, source_of_runs, subject
from probing.methods.metrics import LAS

Runs = Sequence[Result]

_FEW_WORDS = 10


def errors_verdict(results: Results, runs: Runs, *, split: str = "dev") -> str:
    wrong = {g.name: g.words * (100 - g.las) for g in by_relation(_predicted(results, runs, split))}
    if not (total := sum(wrong.values())):
        return f"{subject(runs[0])} gets every word right."
    worst = max(wrong, key=wrong.__getitem__)
    share = f"{wrong[worst] / total:.0%} of its wrong words"
    return f"{subject(runs[0])} makes most errors on the relation {worst}: {share}."


def relation_errors(
    results: Results, runs: Runs, *, most: int | None = 15, split: str = "dev", beside: Sequence[Runs] = ()
) -> BarChart:
    """It shares its range with the charts of the runs that are shown `beside` it."""
    others = [group for each in beside for group in by_relation(_predicted(results, each, split))[:most]]
    every = by_relation(_predicted(results, runs, split))
    groups, first = every[:most], runs[0]
    shown = "each gold relation" if len(groups) == len(every) else f"the {most} most frequent gold relations"
    return BarChart(
        name=_name("errors-by-relation", first, split),
        title=f"Errors of {subject(first)}",
        x_label="Words wrong (%)",
        y_label="Gold relation (words)",
        caption=f"Attachment and label errors of {subject(first)} for {shown}. "
        + source_of_runs(results, runs, split),
        categories=[f"{group.name} ({group.words:,})" for group in groups],
        series=[
            Bars(
                "wrong head", [group.wrong_head for group in groups], beside_greys(results.slot(first.model))
            ),
            Bars("right head, wrong label", [group.wrong_label for group in groups], -3),
        ],
        horizontal=True,
        reach=max((max(group.wrong_head, group.wrong_label) for group in others), default=0),
    )


def arc_length_chart(results: Results, models: Sequence[Runs], *, split: str = "dev") -> LineChart:
    """A line for each model."""
    groups = [
        [g for g in by_arc_length(_predicted(results, runs, split)) if g.order]  # the first has the roots
        for runs in models
    ]
    about = f"by gold arc length, for lengths with at least {_FEW_WORDS} words."
    return _lines(results, models, groups, split, "arc length", "arc length", "Arc length (words)", about)


def subwords_chart(
    results: Results,
    models: Sequence[Runs],
    subwords: Sequence[ArrayLike],
    *,
    split: str = "dev",
) -> LineChart:
    """`subwords` gives, for each model, the number of subwords of each word of the split."""
    groups = [
        [
            group
            for group in by_subwords(_predicted(results, runs, split), counts)
            if group.words >= _FEW_WORDS
        ]
        for runs, counts in zip(models, subwords, strict=True)
    ]
    about = f"by subwords per word, for groups of at least {_FEW_WORDS} words. {BYTE_FALLBACK}"
    return _lines(results, models, groups, split, "pieces", "subwords", "Subwords of the word", about)


def confusion_matrix(results: Results, runs: Runs, *, most: int | None = 15, split: str = "dev") -> Heatmap:
    found, first = confusion(_predicted(results, runs, split)), runs[0]
    rows = found.gold[:most]
    shares = 100 * found.counts[: len(rows)] / found.counts[: len(rows)].sum(axis=1, keepdims=True)
    values, columns = shares[:, : len(rows)].tolist(), list(rows)
    if len(found.predicted) > len(rows):
        columns.append("(other)")
        values = [
            [*row, rest] for row, rest in zip(values, shares[:, len(rows) :].sum(1).tolist(), strict=True)
        ]
    shown = "each gold relation" if rows == found.gold else f"the {most} most frequent gold relations"
    return Heatmap(
        name=_name("confusion", first, split),
        title=f"Relations predicted by {subject(first)}",
        x_label="Predicted relation",
        y_label="Gold relation",
        caption=(
            f"Confusion matrix of {subject(first)} for {shown}; rows sum to 100%. "
            f"{source_of_runs(results, runs, split)}"
        ),
        row_labels=rows,
        column_labels=columns,
        values=values,
        value_label="Words (%)",
        value_range=(0, 100),
        show_values=True,
        decimals=0,
    )


def _predicted(results: Results, runs: Runs, split: str) -> list[Predicted]:
    return [predicted_of(results.home, result, split) for result in runs]


def _name(kind: str, result: Result, split: str) -> str:
    return file_name(kind, result.treebank, split, result.model, result.run.layer)


def _lines(
    results: Results,
    models: Sequence[Runs],
    groups: Sequence[Sequence[Group]],
    split: str,
    stem: str,
    topic: str,
    x_label: str,
    about: str,
) -> LineChart:
    treebank = models[0][0].treebank
    categories = [
        name for _, name in sorted({(group.order, group.name) for each in groups for group in each})
    ]
    lines: list[Line] = []
    for runs, each in zip(models, groups, strict=True):
        scores = {group.name: group.las for group in each if group.words >= _FEW_WORDS}
        values = [scores.get(name) for name in categories]
        slot = results.slot(runs[0].model)
        again = any(line.style == slot for line in lines)  # another layer of the same model
        lines.append(Line(subject(runs[0]), categories, values, slot, muted=again))
    origin = source_of_runs(results, [result for runs in models for result in runs], split)
    return LineChart(
        name=file_name(LAS.name, "by", stem, treebank, split),
        title=f"LAS by {topic} {on(results, treebank, split)}",
        x_label=x_label,
        y_label=score_axis(results, treebank, split, LAS),
        caption=f"LAS {about} {origin}",
        lines=lines,
    )
