"""Charts and tables of a ranking."""

from collections.abc import Callable

from probing.analysis.ranking.overall import Overall
from probing.analysis.ranking.ranks import RankedModel, Ranking
from probing.analysis.ranking.rules import rule_name
from probing.analysis.results import Results
from probing.analysis.wording import counted, listed
from probing.figures.spec.charts import Interval, IntervalChart, Point, ScatterChart
from probing.figures.spec.tables import Cell, Score, Table, number_text
from probing.figures.views.captions import file_name, on, source, spread_text, training

BOLD = "Bold: the best, and those not significantly different from it in Holm-corrected paired tests."
_INTERVALS = "95% intervals over sentences and seeds"


def ranking_chart(results: Results, ranking: Ranking) -> IntervalChart:
    entries = ranking.entries + ranking.controls
    return IntervalChart(
        name=_name("ranking", ranking),
        title=f"Ranking {on(results, ranking.treebank, ranking.split)}",
        x_label=_axis(ranking),
        caption=_caption(results, ranking, f", with {_intervals(ranking)}."),
        intervals=[
            Interval(
                results.task(ranking.treebank, each.model).label,
                each.score,
                each.low,
                each.high,
                results.slot(each.model),
                _note(ranking, each),
            )
            for each in entries
        ],
    )


def gap_chart(results: Results, ranking: Ranking) -> IntervalChart:
    leader = ranking.entries[0].model if ranking.entries else "the leader"
    about = (
        f", as the gap to {leader}, with paired {_intervals(ranking)}. Each interval is for one "
        "comparison; ranks correct for making many, so a model whose interval misses zero can share rank 1."
    )
    return IntervalChart(
        name=_name("gaps", ranking),
        title=f"Gap to the leader {on(results, ranking.treebank, ranking.split)}",
        x_label=f"Δ {ranking.metric.label} to the leader ({ranking.split})",
        caption=_caption(results, ranking, about),
        intervals=[
            Interval(e.model, e.gap or 0.0, e.gap_low, e.gap_high, results.slot(e.model), _note(ranking, e))
            for e in ranking.entries
        ],
        zero_line=True,
    )


def size_chart(results: Results, ranking: Ranking) -> ScatterChart:
    return _cost_chart(results, ranking, "size", "Parameters (millions)", lambda e: e.parameters / 1e6, "")


def time_chart(results: Results, ranking: Ranking) -> ScatterChart:
    ids = {run for entry in ranking.entries for run in entry.runs}
    devices = sorted({result.run.device for result in results.runs if result.run.id in ids})
    about = " Time is for embedding once and training every run that the score needs"
    about += f", on {listed(devices)}." if devices else "."
    return _cost_chart(results, ranking, "time", "Time (seconds)", lambda entry: entry.seconds, about)


def ranking_table(results: Results, ranking: Ranking) -> Table:
    others = [metric for metric in results.method.metrics if metric != ranking.metric]
    layered, gap = bool(results.method.layers), f"Δ {ranking.metric.label}"
    rows: list[list[Cell]] = [
        [
            entry.rank,
            results.task(ranking.treebank, entry.model).label,
            *(
                [str(entry.layer) if results.task(ranking.treebank, entry.model).model.hidden_size else None]
                if layered
                else []
            ),
            _score(entry),
            span(entry, ranking.metric.decimals),
            entry.gap,
            *(Score(entry.scores[metric.name], decimals=metric.decimals) for metric in others),
            millions(entry.parameters),
        ]
        for entry in ranking.entries + ranking.controls
    ]
    about = f"{spread_text(rows)}, with {_intervals(ranking)}. {gap} is the gap to the best. {BOLD}"
    return Table(
        name=_name("ranking-table", ranking),
        title=f"Ranking {on(results, ranking.treebank, ranking.split)}",
        caption=_caption(results, ranking, about + (" Controls are not ranked." if ranking.controls else "")),
        columns=[
            *("Rank", "Model", *(["Layer"] if layered else [])),
            *(ranking.metric.label, "95% interval", gap),
            *(metric.label for metric in others),
            "Params (M)",
        ],
        rows=rows,
        decimals=ranking.metric.decimals,
        csv_names={gap: "Behind"},
        rules=[len(ranking.entries)] if ranking.controls and ranking.entries else [],
    )


def overall_table(results: Results, overall: Overall) -> Table:
    metric, treebanks = overall.metric.label, [ranking.treebank for ranking in overall.rankings]
    splits = listed(
        [f"{results.dataset(each.treebank).title(each.split)} {each.split}" for each in overall.rankings]
    )
    rows: list[list[Cell]] = [
        [
            row.model,
            *(_score(row.entries[name]) if name in row.entries else None for name in treebanks),
            row.mean_rank,
            row.mean_gap,
        ]
        for row in overall.rows
    ]
    caption = (
        f"{metric} {where(overall.rule)}{spread_text(rows)}. {BOLD} Mean rank "
        f"and mean Δ {metric} to the best are over {counted(len(overall.common), 'treebank')}. "
        f"{splits}; {training(results)}."
    )
    return Table(
        name=file_name("treebanks", overall.metric.name, overall.rule),
        title="Models across treebanks",
        caption=" ".join([caption, *overall.notes]),
        columns=["Model", *treebanks, "Mean rank", f"Mean Δ {metric}"],
        rows=rows,
        decimals=overall.metric.decimals,
        csv_names={f"Mean Δ {metric}": "Mean behind"},
    )


def millions(parameters: float | None) -> Score | None:
    return Score(parameters / 1e6, decimals=0 if parameters >= 1e7 else 1) if parameters else None


def _cost_chart(
    results: Results,
    ranking: Ranking,
    cost: str,
    x_label: str,
    read: Callable[[RankedModel], float],
    about: str,
) -> ScatterChart:
    points = [
        Point(read(entry), entry.score, entry.model, results.slot(entry.model), y_error=_half_width(entry))
        for entry in ranking.entries
    ]
    costs = [point.x for point in points]
    return ScatterChart(
        name=_name(f"score-by-{cost}", ranking),
        title=f"Score against {cost} {on(results, ranking.treebank, ranking.split)}",
        x_label=x_label,
        y_label=_axis(ranking),
        caption=_caption(results, ranking, f" against {cost}, with {_intervals(ranking)}.{about}"),
        points=points,
        log_x=bool(costs) and 0 < 5 * min(costs) < max(costs),
    )


def _name(kind: str, ranking: Ranking) -> str:
    return file_name(kind, ranking.treebank, ranking.split, ranking.metric.name, ranking.rule)


def _axis(ranking: Ranking) -> str:
    return f"{ranking.metric.label} ({ranking.split})"


def _intervals(ranking: Ranking) -> str:
    several = any(len(entry.seeds) > 1 for entry in ranking.entries)
    return _INTERVALS if several else _INTERVALS.removesuffix(" and seeds")


def where(rule: str) -> str:
    if rule == "last":
        return "of the trained models"
    return f"at {'' if rule.isdecimal() else 'the '}{rule_name(rule)}"


def _caption(results: Results, ranking: Ranking, about: str) -> str:
    origin = source(results, ranking.treebank, ranking.split)
    return " ".join([f"{ranking.metric.label} {where(ranking.rule)}{about}", origin, *ranking.notes])


def _note(ranking: Ranking, entry: RankedModel) -> str:
    layer = "" if ranking.rule == "last" else f"{rule_name(str(entry.layer))}, "
    return f"{layer}rank {entry.rank}" if entry.rank else "control"


def _score(entry: RankedModel) -> Score:
    return Score(entry.score, entry.std, bold=entry.rank == 1)


def span(entry: RankedModel, decimals: int) -> str | None:
    ends = [number_text(end, decimals) for end in (entry.low, entry.high) if end is not None]
    return "–".join(ends) or None


def _half_width(entry: RankedModel) -> float | None:
    if entry.low is None or entry.high is None:
        return None
    return max(entry.high - entry.score, entry.score - entry.low)
