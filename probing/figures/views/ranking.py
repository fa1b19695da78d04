"""Charts and tables of a ranking."""

from collections.abc import Callable

from probing.analysis.ranking.overall import Overall
from probing.analysis.ranking.ranks import RankedModel, Ranking
from probing.analysis.ranking.rules import rule_name
from probing.analysis.results import Results
from probing.analysis.wording import counted, listed
from probing.figures.spec.charts import Interval, IntervalChart, Point, ScatterChart
from probing.figures.spec.tables import Cell, Score, Table, in_order, number_text
from probing.figures.views.captions import device_name, file_name, on, origin, source, spread_text

BOLD = "Bold: best, or not significantly different from it."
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
                _label(results, ranking, each),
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
    leader = results.name(ranking.entries[0].model) if ranking.entries else "the best model"
    about = (
        f", as the gap to {leader}, with paired {_intervals(ranking)} (uncorrected for multiple comparisons)."
    )
    return IntervalChart(
        name=_name("gaps", ranking),
        title=f"Gap to the best model {on(results, ranking.treebank, ranking.split)}",
        x_label=f"Δ {ranking.metric.label} to the best model ({ranking.split})",
        caption=_caption(results, ranking, about),
        intervals=[
            Interval(
                results.name(e.model),
                e.gap or 0.0,
                e.gap_low,
                e.gap_high,
                results.slot(e.model),
                _note(ranking, e),
            )
            for e in ranking.entries
        ],
        zero_line=True,
    )


def size_chart(results: Results, ranking: Ranking) -> ScatterChart:
    return _cost_chart(results, ranking, "size", "Parameters (millions)", lambda e: e.parameters / 1e6, "")


def time_chart(results: Results, ranking: Ranking) -> ScatterChart:
    ids = {run for entry in ranking.entries for run in entry.runs}
    devices = sorted({device_name(result.run) for result in results.runs if result.run.id in ids})
    about = " Time covers embedding and training" + f" ({listed(devices)})" * bool(devices) + "."
    return _cost_chart(results, ranking, "time", "Time (seconds)", lambda entry: entry.seconds, about)


def ranking_table(results: Results, ranking: Ranking) -> Table:
    others = [metric for metric in results.method.metrics if metric != ranking.metric]
    layered, gap = bool(results.method.layers), f"Δ {ranking.metric.label}"
    scores = _scores(ranking)
    rows: list[list[Cell]] = [
        [
            entry.rank,
            _label(results, ranking, entry),
            *(
                [str(entry.layer) if results.task(ranking.treebank, entry.model).model.hidden_size else None]
                if layered
                else []
            ),
            scores[entry.model],
            span(entry, ranking.metric.decimals),
            entry.gap,
            *(Score(entry.scores[metric.name], decimals=metric.decimals) for metric in others),
            millions(entry.parameters),
        ]
        for entry in ranking.entries + ranking.controls
    ]
    about = f"{spread_text(rows)}, with {_intervals(ranking)} and the gap to the best model. {BOLD}"
    if (ranks := [entry.rank or 0 for entry in ranking.entries]) != sorted(ranks):
        about += " Rank: one plus the number of significantly better models."
    return Table(
        name=_name("ranking-table", ranking),
        title=f"Ranking {on(results, ranking.treebank, ranking.split)}",
        caption=_caption(results, ranking, about),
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
    splits = listed([f"{results.title(each.treebank, each.split)} {each.split}" for each in overall.rankings])
    if len(shared := {each.split for each in overall.rankings}) == 1 and all(
        results.title(each.treebank, each.split) == results.name(each.treebank) for each in overall.rankings
    ):
        splits = f"each treebank ({shared.pop()})"
    scores = [_scores(ranking) for ranking in overall.rankings]
    rows: list[list[Cell]] = [
        [results.name(row.model), *(own.get(row.model) for own in scores), row.mean_rank, row.mean_gap]
        for row in overall.rows
    ]
    caption = (
        f"{metric} {where(overall.rule)}{spread_text(rows)}, with the mean rank and gap to the best model "
        f"over {counted(len(overall.common), 'treebank')}. {BOLD} {origin(results, f'on {splits}')}"
    )
    return Table(
        name=file_name("treebanks", overall.metric.name, overall.rule),
        title="Models across treebanks",
        caption=caption,
        columns=["Model", *map(results.name, treebanks), "Mean rank", f"Mean Δ {metric}"],
        rows=rows,
        decimals=overall.metric.decimals,
        csv_names={f"Mean Δ {metric}": "Mean behind"},
    )


def millions(parameters: float | None) -> Score | None:
    return Score(parameters / 1e6, decimals=0 if parameters >= 1e7 else 1) if parameters else None


def cost_entries(results: Results, ranking: Ranking) -> list[RankedModel]:
    """Of a series only the last, since its checkpoints have one cost and one colour."""
    return [e for e in ranking.entries if results.is_latest(results.task(ranking.treebank, e.model).model)]


def _cost_chart(
    results: Results,
    ranking: Ranking,
    cost: str,
    x_label: str,
    read: Callable[[RankedModel], float],
    about: str,
) -> ScatterChart:
    points = [
        Point(
            read(entry),
            entry.score,
            results.name(entry.model),
            results.slot(entry.model),
            y_error=_half_width(entry),
        )
        for entry in cost_entries(results, ranking)
    ]
    costs = [point.x for point in points]
    return ScatterChart(
        name=_name(f"score-by-{cost}", ranking),
        title=f"Score against {cost} {on(results, ranking.treebank, ranking.split)}",
        x_label=x_label,
        y_label=_axis(ranking),
        caption=_caption(
            results,
            ranking,
            f" against {'model size' if cost == 'size' else cost}, with {_intervals(ranking)}.{about}",
        ),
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
        return "of each model"
    return f"at {'' if rule.isdecimal() else 'the '}{rule_name(rule)}"


def _caption(results: Results, ranking: Ranking, about: str) -> str:
    selected = " (selected by cross-validation)" * (ranking.rule == "best" and ranking.split != "test")
    what = f"{ranking.metric.label} {where(ranking.rule)}{selected}"
    return f"{what}{about} {source(results, ranking.treebank, ranking.split)}"


def _label(results: Results, ranking: Ranking, entry: RankedModel) -> str:
    return results.name(results.task(ranking.treebank, entry.model).label)


def _note(ranking: Ranking, entry: RankedModel) -> str:
    layer = "" if ranking.rule == "last" else f"{rule_name(str(entry.layer))}, "
    return f"{layer}rank {entry.rank}" if entry.rank else "control"


def _scores(ranking: Ranking) -> dict[str, Score]:
    """By model."""
    ranked = in_order([Score(e.score, e.std, bold=e.rank == 1) for e in ranking.entries], ranking.metric.sign)
    scores = [*ranked, *(Score(entry.score, entry.std) for entry in ranking.controls)]
    return {
        entry.model: score for entry, score in zip(ranking.entries + ranking.controls, scores, strict=True)
    }


def span(entry: RankedModel, decimals: int) -> str | None:
    ends = [number_text(end, decimals) for end in (entry.low, entry.high) if end is not None]
    return "–".join(ends) or None


def _half_width(entry: RankedModel) -> float | None:
    if entry.low is None or entry.high is None:
        return None
    return max(entry.high - entry.score, entry.score - entry.low)
