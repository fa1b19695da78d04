"""Learning curves, scores by probe rank and by training step, and selectivity."""

from probing.analysis.layers import finished_layers, layer_curves, spread
from probing.analysis.ranking.rules import resolve_rule
from probing.analysis.results import Results
from probing.analysis.sweeps import Axis, by_rank, by_size, by_step, sweeps
from probing.figures.spec.charts import Heatmap, Line, LineChart
from probing.figures.spec.tables import Cell, Score, Table
from probing.figures.views.captions import (
    data_text,
    file_name,
    on,
    origin,
    score_axis,
    source,
    spread_text,
)
from probing.figures.views.ranking import where
from probing.methods.metrics import RELACC, SELECTIVITY

AXES: dict[Axis, str] = {by_size: "training sentences", by_rank: "probe rank", by_step: "training step"}


def _source(results: Results, treebank: str, split: str, axis: Axis) -> str:
    """As `source`, without what the axis varies."""
    data = data_text(results, treebank, split, sized=axis is not by_size)
    return origin(results, f"on {data}", with_rank=axis is not by_rank)


def sweep_chart(
    results: Results,
    treebank: str,
    axis: Axis,
    rule: str | None = None,
    metric: str | None = None,
    split: str | None = None,
) -> LineChart:
    score, split, rule = (
        results.method.metric(metric),
        results.split(treebank, split),
        resolve_rule(results, rule),
    )
    lines = [
        Line(
            each.label,
            list(each.points),
            [entry.score for entry in each.points.values()],
            results.slot(each.model),
            [entry.low for entry in each.points.values()],
            [entry.high for entry in each.points.values()],
        )
        for each in sweeps(results, treebank, axis, rule, metric, split)
    ]
    places = sorted({float(x) for line in lines for x in line.x})
    log = axis is not by_step or (len(places) > 2 and places[len(places) // 2] < places[-1] / 5)
    return LineChart(
        name=file_name(f"{score.name}-by-{AXES[axis]}", treebank, split, rule),
        title=f"{score.label} by {AXES[axis]} {on(results, treebank, split)}",
        x_label=AXES[axis].capitalize() + " (log scale)" * log,
        y_label=score_axis(results, treebank, split, score),
        caption=(
            f"{score.label} {where(rule)} by {AXES[axis]}, with 95% intervals."
            f"{' Samples are nested.' * (axis is by_size)} "
            f"{_source(results, treebank, split, axis)}"
        ),
        lines=lines,
        log_x=log,
    )


def sweep_table(
    results: Results,
    treebank: str,
    axis: Axis,
    rule: str | None = None,
    metric: str | None = None,
    split: str | None = None,
) -> Table:
    score, split, rule = (
        results.method.metric(metric),
        results.split(treebank, split),
        resolve_rule(results, rule),
    )
    found = sweeps(results, treebank, axis, rule, metric, split)
    rows: list[list[Cell]] = [
        [at, *(Score(e.score, e.std) if (e := each.points.get(at)) else None for each in found)]
        for at in sorted({at for each in found for at in each.points})
    ]
    return Table(
        name=file_name(f"{AXES[axis]}-table", treebank, split, score.name, rule),
        title=f"{score.label} by {AXES[axis]} {on(results, treebank, split)}",
        caption=f"{score.label} {where(rule)} by {AXES[axis]}{spread_text(rows)}. "
        + _source(results, treebank, split, axis),
        columns=[AXES[axis].capitalize(), *(each.label for each in found)],
        rows=rows,
        decimals=score.decimals,
    )


def series_names(results: Results) -> list[str]:
    return list(dict.fromkeys(model.series for model in results.study.models if model.series))


def step_heatmap(
    results: Results, treebank: str, series: str, metric: str | None = None, split: str = "dev"
) -> Heatmap:
    score = results.method.metric(metric)
    curves = [each for each in layer_curves(results, treebank, metric, split) if each.model.series == series]
    curves.sort(key=lambda curve: not curve.model.control)
    layers = sorted({layer for curve in curves for layer in curve.layers})
    return Heatmap(
        name=file_name(f"{score.name}-by-step-and-layer", treebank, split, series),
        title=f"{score.label} of {series} by step and layer {on(results, treebank, split)}",
        x_label="Layer",
        y_label="Training step",
        caption=f"{score.label} of each checkpoint of {series} by layer. {source(results, treebank, split)}",
        row_labels=["random" if curve.model.control else f"{curve.model.step:,}" for curve in curves],
        column_labels=list(map(str, layers)),
        values=[[own.mean if (own := curve.layers.get(at)) else None for at in layers] for curve in curves],
        value_label=score.label,
        show_values=True,
        decimals=score.decimals,
    )


def selectivity_chart(results: Results, treebank: str, split: str = "dev") -> LineChart:
    """It has no line until a control task has finished."""
    lines = []
    for task in results.tasks(treebank):
        found = {
            layer: spread([result.run.scores[split][SELECTIVITY] for result in runs])
            for layer, runs in finished_layers(results, task).items()
            if layer != "mix" and all(SELECTIVITY in result.run.scores[split] for result in runs)
        }
        if found and results.is_latest(task.model):
            means, lows, highs = zip(
                *((each.mean, each.low, each.high) for each in found.values()), strict=True
            )
            lines.append(
                Line(results.name(task.label), list(found), means, results.slot(task.model.name), lows, highs)
            )
    return LineChart(
        name=file_name("selectivity-by-layer", treebank, split),
        title=f"Selectivity by layer {on(results, treebank, split)}",
        x_label="Layer",
        y_label=f"Selectivity ({results.dataset(treebank).split_name(split)})",
        caption=(
            f"Selectivity by layer: {RELACC.label} minus accuracy on the control task. "
            f"{'Bands span the seeds. ' * (len(results.study.request.seeds) > 1)}"
            f"{source(results, treebank, split)}"
        ),
        lines=lines,
    )
