"""Charts and tables of where each model keeps syntax."""

from collections.abc import Collection

from probing.analysis.layers import Curve, finished_layers, layer_curves, relations_by_layer, word_metrics
from probing.analysis.results import Results
from probing.analysis.statistics.ties import near_best
from probing.errors import InputError, StoreError
from probing.figures.spec.charts import BarChart, Bars, Heatmap, Line, LineChart, Reference
from probing.figures.spec.styles import beside_greys
from probing.figures.spec.tables import Cell, Score, Table, in_order
from probing.figures.views.captions import capital, file_name, on, score_axis, source, spread_text
from probing.methods.layer_names import Layer
from probing.methods.metrics import Metric

Models = Collection[str] | None  # None stands for all, and of a series its last checkpoint


def layer_chart(
    results: Results,
    treebank: str,
    metric: str | None = None,
    *,
    models: Models = None,
    relative: bool = False,
    controls: bool = True,
    split: str = "dev",
) -> LineChart:
    """`relative` puts depth from 0 to 1 on the x axis, which lines up models of different depths."""
    score, lines, references = results.method.metric(metric), [], []
    for curve in _curves(results, treebank, metric, split, models, controls):
        model, style = curve.model, results.slot(results.controlled(curve.task).model.name)
        if not curve.task.method.needs_encoder:
            references += [
                Reference(results.name(curve.task.label), each.mean, style) for each in curve.layers.values()
            ]
            continue
        if curve.mix and not model.control:
            references.append(Reference("layer mix", curve.mix.mean, style, results.name(model.name)))
        if not curve.layers:
            continue
        layers, scores = list(curve.layers), curve.layers.values()
        ringed = curve.best if len(layers) > 1 and not model.control else None
        banded = any(each.std is not None for each in scores)
        lines.append(
            Line(
                label=results.name(model.name),
                x=[layer / max(model.num_layers, 1) for layer in layers] if relative else layers,
                y=[each.mean for each in scores],
                style=style,
                low=[each.low for each in scores] if banded else None,
                high=[each.high for each in scores] if banded else None,
                best=None if ringed is None else layers.index(ringed),
                muted=bool(model.control),
            )
        )
    axis = "depth" if relative else "layer"
    caption = f"{score.label} by {'relative ' * relative}{axis} (0: embeddings)."
    marks = ["bands span the seeds"] * any(line.low for line in lines)
    marks += [f"rings mark the best layer{' on dev' * (split != 'dev')}"] * any(
        line.best is not None for line in lines
    )
    caption += f" {capital('; '.join(marks))}." * bool(marks)
    return LineChart(
        name=file_name(f"{score.name}-by-{axis}", treebank, split),
        title=f"{score.label} by {axis} {on(results, treebank, split)}",
        x_label="Relative depth (layer / number of layers)" if relative else "Layer",
        y_label=score_axis(results, treebank, split, score),
        caption=f"{caption} {source(results, treebank, split)}",
        lines=lines,
        references=references,
    )


def layer_table(
    results: Results,
    treebank: str,
    metric: str | None = None,
    *,
    models: Models = None,
    controls: bool = False,
    split: str = "dev",
) -> Table:
    score = results.method.metric(metric)
    curves = _curves(results, treebank, metric, split, models, controls)
    numbers = sorted({n for curve in curves if curve.task.method.needs_encoder for n in curve.layers})
    columns = [
        _control_column(curve, numbers) if curve.model.control else _column(results, curve, score, split)
        for curve in curves
    ]
    layers: list[Layer] = [*numbers]
    if any(curve.mix for curve in curves):
        layers.append("mix")
    rows: list[list[Cell]] = [[str(layer), *(column.get(layer) for column in columns)] for layer in layers]
    return Table(
        name=file_name("layer-table", treebank, split, score.name),
        title=f"{score.label} by layer {on(results, treebank, split)}",
        caption=(
            f"{score.label} by layer{spread_text(rows)}. "
            "Bold: not significantly worse than the model's best layer. "
            f"{source(results, treebank, split)}"
        ),
        columns=["Layer", *(results.name(curve.model.name) for curve in curves)],
        rows=rows,
        decimals=score.decimals,
        rules=[len(numbers)] if 0 < len(numbers) < len(layers) else [],
    )


def alpha_bars(results: Results, treebank: str, model: str) -> BarChart:
    alpha = next((c.alpha for c in layer_curves(results, treebank) if c.model.name == model), None)
    name = results.name(model)
    if not alpha:
        raise InputError(
            f"{name} has no finished layer mix on {results.name(treebank)}. Add mix to the layers."
        )
    series = []
    # Grey beside the model's own colour, since any other colour would be another model's.
    for (part, weights), style in zip(alpha.items(), (beside_greys(results.slot(model)), -2), strict=False):
        banded = weights[0].std is not None
        low, high = [100 * each.low for each in weights], [100 * each.high for each in weights]
        means = [100 * each.mean for each in weights]
        series.append(Bars(part, means, style, low if banded else None, high if banded else None))
    return BarChart(
        name=file_name("alpha", treebank, model),
        title=f"Layer weights of {name}",
        x_label="Layer",
        y_label="Weight in the mix (%)",
        caption=(
            f"Layer weights (softmax of α) of {name} for structure and for relations."
            f"{' Whiskers span the seeds.' * (series[0].low is not None)} {source(results, treebank, 'dev')}"
        ),
        categories=[str(layer) for layer in range(len(series[0].values))],
        series=series,
    )


def alpha_heatmap(
    results: Results, treebank: str, part: str = "structure", *, models: Models = None
) -> Heatmap:
    """`part` is structure or relations."""
    curves = [c for c in _curves(results, treebank, None, "dev", models, controls=False) if part in c.alpha]
    weights = [[100 * each.mean for each in curve.alpha[part]] for curve in curves]
    width = max(map(len, weights), default=0)
    highest = max((100 * w.mean for c in curves for each in c.alpha.values() for w in each), default=100)
    return Heatmap(
        name=file_name("alpha", part, treebank),
        title=f"Layer weights for {part} {on(results, treebank)}",
        x_label="Layer",
        y_label="Model",
        caption=f"Layer weights (softmax of α) for {part}; rows sum to 100%. "
        + source(results, treebank, "dev"),
        row_labels=[results.name(curve.model.name) for curve in curves],
        column_labels=[str(layer) for layer in range(width)],
        values=[[*row, *[None] * (width - len(row))] for row in weights],
        value_label="Weight (%)",
        value_range=(0, highest),  # from 0, or noise looks like a peak; and the same for both parts
        show_values=True,
        decimals=0,
    )


def relation_heatmap(
    results: Results,
    treebank: str,
    model: str,
    metric: str | None = None,
    *,
    most: int | None = 20,
    split: str = "dev",
) -> Heatmap:
    """The `most` commonest relations by layer. `metric` is one of `word_metrics`."""
    score = results.method.metric(metric) if metric else word_metrics(results.method)[0]
    found = relations_by_layer(results, treebank, model, score, split)
    labels = [f"{name} ({words:,})" for name, words in zip(found.relations, found.words, strict=True)][:most]
    shown = (
        "each gold relation"
        if len(labels) == len(found.words)
        else f"the {most} most frequent gold relations"
    )
    return Heatmap(
        name=file_name("relations-by-layer", treebank, split, score.name, model),
        title=f"Relations by layer in {results.name(model)}",
        x_label="Layer",
        y_label="Gold relation (words)",
        caption=(
            f"{score.label} of {results.name(model)} by layer for {shown}. {source(results, treebank, split)}"
        ),
        row_labels=labels,
        column_labels=[str(layer) for layer in found.layers],
        values=found.accuracy[:most].tolist(),
        value_label=score.label,
        value_range=score.bounds,
        show_values=True,
        decimals=max(score.decimals - 1, 0),
    )


def _curves(
    results: Results, treebank: str, metric: str | None, split: str, models: Models, controls: bool
) -> list[Curve]:
    """A random-weights control comes and goes with its model."""
    return [
        curve
        for curve in layer_curves(results, treebank, metric, split)
        if controls or not curve.model.control
        if not curve.task.method.needs_encoder
        or (
            results.is_latest(curve.model)
            if models is None
            else results.controlled(curve.task).model.name in models
        )
    ]


def _control_column(curve: Curve, numbers: list[int]) -> dict[Layer, Score]:
    """Nothing is bold, and a baseline without an encoder scores the same at every layer."""
    cells: dict[Layer, Score] = {layer: Score(s.mean, s.std) for layer, s in curve.layers.items()}
    if curve.task.method.needs_encoder:
        return cells
    return {layer: only for only in cells.values() for layer in numbers}


def _column(results: Results, curve: Curve, metric: Metric, split: str) -> dict[Layer, Score]:
    finished = finished_layers(results, curve.task)
    rivals = [[result.run for result in finished[layer]] for layer in curve.layers]
    try:
        bold = near_best(results.home, rivals, metric, split)
    except StoreError:  # the scores are still known, but cannot be tested
        bold = [False] * len(rivals)
    scores = [Score(s.mean, s.std, strong) for s, strong in zip(curve.layers.values(), bold, strict=True)]
    cells: dict[Layer, Score] = dict(zip(curve.layers, in_order(scores, metric.sign), strict=True))
    if mix := curve.mix:
        as_good = any(each.bold and metric.sign * (mix.mean - each.mean) >= 0 for each in cells.values())
        cells["mix"] = Score(mix.mean, mix.std, as_good)
    return cells
