"""Charts of a study's runs on the user's own sentences. Each is of one file."""

from collections.abc import Sequence

from probing.analysis.errors.breakdown import GroupScore, Measured, measure
from probing.analysis.errors.stimuli import Evaluated, Seeds, by_seeds
from probing.analysis.errors.subsets import BUILT_IN, whole
from probing.analysis.results import Results
from probing.analysis.wording import counted
from probing.figures.spec.charts import CONTROL, BarChart, Bars, Heatmap, Line, LineChart, Reference
from probing.figures.spec.styles import beside_greys
from probing.figures.views.captions import file_name, origin, subject
from probing.figures.views.scores import few_text, group_name, interval_text, intervals_text, topic
from probing.figures.views.sentence import Origin
from probing.methods.metrics import Metric
from probing.methods.recipes import FOLDS

MOST_GROUPS = 20  # in a chart; the table has all
_MOST_LINES = 4


def stimuli_origin(results: Results, runs: Sequence[Evaluated]) -> Origin:
    stimuli, dataset = runs[0].stimuli, runs[0].result.task.dataset
    seeds = list(dict.fromkeys(each.result.run.seed for each in runs))
    amount = f"{FOLDS - 1} of {FOLDS} folds" if dataset.folds else f"{dataset.train.sentences:,}"
    trained = f"{amount} of {dataset.trained(results.name)}"
    sizes = f"{counted(len(stimuli.sentences), 'sentence')}; trained on {trained}"
    return Origin((stimuli.name,), f"{stimuli.name}.", origin(results, f"on {stimuli.name} ({sizes})", seeds))


def verdict(seeds: Seeds, groups: Sequence[GroupScore], metric: Metric) -> str:
    """One sentence on one model and layer. `groups` are its own."""
    stimuli, who = seeds[0].stimuli, subject(seeds[0].result)
    (overall,) = measure([seeds], whole(stimuli), metric)
    if overall.value is None:
        return f"{who} has no {metric.noun} on {stimuli.name}."
    ends = interval_text(overall, metric)
    text = f"On {stimuli.name}, {who} scores {metric.text(overall.value)} {metric.noun}"
    text += f" (95% interval {ends})" * bool(ends)
    # A group too small for an interval would usually be both the best and the worst.
    sure = [(g.scores[metric.name], group_name(g.subset)) for g in groups]
    ranked = sorted((each.value or 0.0, name) for each, name in sure if each.low is not None)
    if len(ranked) > 1 and ranked[0][0] < ranked[-1][0]:
        low, high = (f"{metric.text(value)} for “{name}”" for value, name in (ranked[0], ranked[-1]))
        text += f"; by {topic(groups[0].by)}, from {low} to {high}"
    return f"{text}."


def layer_chart(results: Results, runs: Sequence[Evaluated], metric: Metric) -> LineChart:
    """A line for each model."""
    stimuli, cells = runs[0].stimuli, by_seeds(runs)
    scores = list(zip(cells, measure(cells, whole(stimuli), metric), strict=True))
    lines, references = [], []
    for model in dict.fromkeys(each.result.model for each in runs):
        own = [(seeds, score) for seeds, score in scores if seeds[0].result.model == model]
        task = own[0][0][0].result.task
        style = results.slot(results.controlled(task).model.name)
        for seeds, score in own:
            if score.value is not None and not task.method.needs_encoder:
                references.append(Reference(results.name(task.label), score.value, style))
            elif score.value is not None and seeds[0].result.run.layer == "mix":
                references.append(Reference("layer mix", score.value, style, results.name(model)))
        if (
            task.method.needs_encoder
            and (line := _line(results.name(model), own, style, bool(task.model.control))).x
        ):
            lines.append(line)
    banded = f" Bands are {intervals_text(cells)}." * any(line.low for line in lines)
    return LineChart(
        name=file_name("stimuli", stimuli.name, metric.name, "by-layer"),
        title=f"{metric.label} by layer on {stimuli.name}",
        x_label="Layer",
        y_label=metric.label,
        caption=f"{metric.label} by layer (0: embeddings).{banded} " + stimuli_origin(results, runs).run,
        lines=lines,
        references=references,
    )


def groups_chart(results: Results, groups: Sequence[GroupScore], metric: Metric) -> BarChart:
    """Of one key, with a bar in each group for each model and layer."""
    key, cells = groups[0].by, _by_cell(_scored(groups, metric))
    series: list[Bars] = []
    for own in cells:
        result, scores = own[0].seeds[0].result, [g.scores[metric.name] for g in own[:MOST_GROUPS]]
        slot = results.slot(result.model)
        slot = beside_greys(slot) if len(cells) == 2 else slot
        style = CONTROL - 2 if any(bars.style == slot for bars in series) else slot  # another layer of it
        values, low, high = _columns(scores)
        series.append(Bars(subject(result), values, style, low, high))
    about = (
        f"{metric.label} by {topic(key)}{_cut(cells[0])}, with {intervals_text([g.seeds for g in groups])}."
    )
    few = few_text([group.subset for group in cells[0][:MOST_GROUPS]])
    return BarChart(
        name=file_name("stimuli", groups[0].seeds[0].stimuli.name, metric.name, "by", key),
        title=f"{metric.label} by {topic(key)}",
        x_label=metric.label,
        y_label=_axis(groups[0]),
        caption=" ".join(filter(None, (about, few, _source(results, groups)))),
        categories=[_sized(group) for group in cells[0][:MOST_GROUPS]],
        series=series,
        horizontal=True,
    )


def groups_by_layer(results: Results, groups: Sequence[GroupScore], metric: Metric) -> LineChart | Heatmap:
    """Of one key and model: a line for each of a few groups, and for more a row each."""
    cells, first = _by_cell(_scored(groups, metric)), groups[0].seeds[0]
    key, model = groups[0].by, first.result.model
    rows = list(zip(*cells, strict=True))[:MOST_GROUPS]  # [groups][layers]
    name = file_name("stimuli", first.stimuli.name, metric.name, "by", key, "and-layer", model)
    title, about = (
        f"{metric.label} by {topic(key)} and layer",
        f"{metric.label} of {results.name(model)} by {topic(key)} and layer",
    )
    if len(rows) > _MOST_LINES:
        return Heatmap(
            name=name,
            title=title,
            x_label="Layer",
            y_label=_axis(groups[0]),
            caption=f"{about}{_cut(cells[0])}. {_source(results, groups)}",
            row_labels=[_sized(row[0]) for row in rows],
            column_labels=[str(group.seeds[0].result.run.layer) for group in rows[0]],
            values=[[group.scores[metric.name].value for group in row] for row in rows],
            value_label=metric.label,
            show_values=True,
            decimals=metric.decimals - 1 if metric.scale > 1 else metric.decimals,
        )
    # Greys beside the model's own colour, since any other colour would be another model's.
    styles = (beside_greys(results.slot(model)), *(CONTROL - n for n in range(1, _MOST_LINES)))
    lines = [
        _line(group_name(row[0].subset), [(g.seeds, g.scores[metric.name]) for g in row], style)
        for row, style in zip(rows, styles, strict=False)
    ]
    banded = f" Bands are {intervals_text([g.seeds for g in groups])}." * any(line.low for line in lines)
    return LineChart(
        name=name,
        title=title,
        x_label="Layer",
        y_label=metric.label,
        caption=f"{about}.{banded} {_source(results, groups)}",
        lines=lines,
    )


def _line(label: str, scores: Sequence[tuple[Seeds, Measured]], style: int, muted: bool = False) -> Line:
    """Through the numbered layers."""
    by_layer = {at: score for seeds, score in scores if isinstance(at := seeds[0].result.run.layer, int)}
    layers = sorted(by_layer)
    values, low, high = _columns([by_layer[layer] for layer in layers])
    banded = any(end is not None for end in low)
    return Line(label, layers, values, style, low if banded else None, high if banded else None, muted=muted)


def _columns(scores: Sequence[Measured]) -> list[list[float | None]]:
    return [[s.value for s in scores], [s.low for s in scores], [s.high for s in scores]]


def _scored(groups: Sequence[GroupScore], metric: Metric) -> Sequence[GroupScore]:
    """Without the groups in which the metric counts nothing, such as the roots for UUAS."""
    names = {group.subset.name for group in groups if group.scores[metric.name].value is not None}
    return [group for group in groups if group.subset.name in names] or groups


def _by_cell(groups: Sequence[GroupScore]) -> list[list[GroupScore]]:
    cells: dict[int, list[GroupScore]] = {}
    for group in groups:
        cells.setdefault(id(group.seeds), []).append(group)
    return list(cells.values())


def _sized(group: GroupScore) -> str:
    subset = group.subset
    return f"{group_name(subset)} ({len(subset.sentences) if subset.words is None else subset.size:,})"


def _axis(group: GroupScore) -> str:
    name = topic(group.by).capitalize() if group.by in BUILT_IN else topic(group.by)
    return f"{name} ({'sentences' if group.subset.words is None else 'words'})"


def _cut(groups: Sequence[GroupScore]) -> str:
    return f", for the first {MOST_GROUPS} of {len(groups):,} groups" * (len(groups) > MOST_GROUPS)


def _source(results: Results, groups: Sequence[GroupScore]) -> str:
    return stimuli_origin(results, [each for own in _by_cell(groups) for each in own[0].seeds]).run
