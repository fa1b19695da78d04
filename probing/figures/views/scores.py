"""The tables of a study's runs on further data: whole, and broken down."""

from collections.abc import Sequence

from probing.analysis.errors.breakdown import GroupScore, Measured, metrics_of
from probing.analysis.errors.stimuli import VARIANTS, Evaluated, Seeds, by_seeds, variant_of
from probing.analysis.errors.subsets import BUILT_IN, Subset
from probing.analysis.layers import spread
from probing.analysis.ranking.standing import best_layer
from probing.analysis.results import Result
from probing.analysis.statistics.bootstrap import MIN_SENTENCES
from probing.figures.spec.tables import Cell, Score, Table, number_text
from probing.figures.views.captions import file_name
from probing.methods.metrics import Metric
from probing.request import FULL
from probing.store.records import Study


def scores_table(study: Study, evaluated: Sequence[Evaluated]) -> Table:
    cells, metrics = by_seeds(sorted(evaluated, key=lambda each: each.stimuli.name)), study.method.metrics
    names, rows = _names(cells)
    for row, seeds in zip(rows, cells, strict=True):
        for metric in metrics:
            values = [each.scores[metric.name] for each in seeds if metric.name in each.scores]
            found = spread(values) if values else None
            row.append(Score(found.mean, found.std, decimals=metric.decimals) if found else None)
    caption = ["Mean ± SD over seeds."] * any(len(seeds) > 1 for seeds in cells)
    caption += ["Relations are scored with subtypes."] * (study.request.labels == FULL)
    return Table(
        name="scores",
        columns=[*names, *(metric.label for metric in metrics)],
        rows=rows,
        caption=" ".join(caption),
    )


def groups_table(study: Study, groups: Sequence[GroupScore], about: str = "") -> Table:
    """Of one key. The first metric that its groups have is given with its interval."""
    key, (names, rows) = groups[0].by, _names([group.seeds for group in groups])
    # A file or a treebank that all rows share goes to the caption, which leaves room for the scores.
    shared = [at for at in (0, 1) if len({row[at] for row in rows}) == 1]
    origin = " ".join(f"{names[at]} {rows[0][at]}." for at in shared)
    names = [name for at, name in enumerate(names) if at not in shared]
    rows = [[cell for at, cell in enumerate(row) if at not in shared] for row in rows]
    main, *others = (metric for metric in metrics_of(study.method, key) if metric.name in groups[0].scores)
    others = [metric for metric in others if metric not in study.method.further]
    for row, group in zip(rows, groups, strict=True):
        row += [group_name(group.subset), len(group.subset.sentences), group.subset.size]
        row += [_score(group, main), interval_text(group.scores[main.name], main) or None]
        row += [_score(group, metric) for metric in others]
    labels = [main.label, "95% interval", *(metric.label for metric in others)]
    how = f"By {topic(key)}, with {intervals_text([group.seeds for group in groups])}."
    return Table(
        name=file_name("scores-by", key),
        title=f"Scores by {topic(key)}",
        columns=[*names, topic(key).capitalize() if key in BUILT_IN else key, "Sentences", "Words", *labels],
        rows=rows,
        rules=[at for at in range(1, len(groups)) if groups[at].seeds is not groups[at - 1].seeds],
        caption=" ".join(filter(None, (how, few_text([group.subset for group in groups]), about, origin))),
    )


def groups_tables(study: Study, groups: Sequence[GroupScore]) -> list[Table]:
    """For a terminal: a comment's groups at every layer, and the many built-in ones at one."""
    tables = []
    for key in dict.fromkeys(group.by for group in groups):
        own = [group for group in groups if group.by == key]
        shown = _at_best_layers(study, own) if key in BUILT_IN else own
        about = "At each model's best layer on dev; --json has every layer." * (len(shown) < len(own))
        tables.append(groups_table(study, shown, about))
    return tables


def topic(key: str) -> str:
    return BUILT_IN.get(key, key.removeprefix("#"))


def group_name(subset: Subset) -> str:
    return "(not given)" if subset.name is None else subset.name


def interval_text(measured: Measured, metric: Metric) -> str:
    ends = [number_text(end, metric.decimals) for end in (measured.low, measured.high) if end is not None]
    return (" to " if metric.bounds[0] < 0 else "–").join(ends)


def intervals_text(cells: Sequence[Seeds]) -> str:
    several = any(len(seeds) > 1 for seeds in cells)
    return "95% intervals over sentences" + (" and seeds" if several else ", which exclude seed variance")


def few_text(groups: Sequence[Subset]) -> str:
    few = any(len(group.sentences) < MIN_SENTENCES for group in groups)
    return f"A group in fewer than {MIN_SENTENCES} sentences has no interval." * few


def _score(group: GroupScore, metric: Metric) -> Score | None:
    value = group.scores[metric.name].value
    return None if value is None else Score(value, decimals=metric.decimals)


def _names(cells: Sequence[Seeds]) -> tuple[list[str], list[list[Cell]]]:
    """The columns that say whose score a row holds, and their cells."""
    variants = [variant_of(seeds[0].result) for seeds in cells]
    further = [name for name in VARIANTS if any(name in each for each in variants)]
    rows: list[list[Cell]] = []
    for (first, *_), variant in zip(cells, variants, strict=True):
        result = first.result
        layer = str(result.run.layer) if result.model == result.task.label else None
        rows.append(
            [
                first.stimuli.name,
                result.name(result.treebank),
                result.label,
                layer,
                *map(variant.get, further),
            ]
        )
    return ["Scored on", "Trained on", "Model", "Layer", *(VARIANTS[name] for name in further)], rows


def _at_best_layers(study: Study, groups: Sequence[GroupScore]) -> list[GroupScore]:
    """The mix only where a model has no other."""
    by_task: dict[int, dict[str, Result]] = {}
    for result in (each.result for group in groups for each in group.seeds):
        by_task.setdefault(id(result.task), {})[result.run.id] = result
    best = {}
    for task, own in by_task.items():
        numbered = [result for result in own.values() if result.run.layer != "mix"]
        best[task] = best_layer(numbered, study.method.metric()) if numbered else "mix"
    return [g for g in groups if g.seeds[0].result.run.layer == best[id(g.seeds[0].result.task)]]
