"""Charts and tables of how probes carry over from one treebank to another."""

from probing.analysis.ranking.rules import rule_name
from probing.analysis.results import Results
from probing.analysis.transfer.angles import angles
from probing.analysis.transfer.sources import SourceRanking, rank_sources, target_names
from probing.analysis.wording import listed
from probing.figures.spec.charts import Heatmap
from probing.figures.spec.tables import Cell, Score, Table, in_order
from probing.figures.views.captions import file_name, origin, spread_text
from probing.figures.views.ranking import BOLD, span, where


def _sizes(results: Results) -> str:
    sizes = sorted({dataset.train.sentences for dataset in results.study.datasets})
    amount = f"{sizes[0]:,}{f' to {sizes[-1]:,}' * (len(sizes) > 1)}"
    return origin(results, f"trained on {amount} sentences per source")


def transfer_heatmap(
    results: Results, model: str, rule: str | None = None, metric: str | None = None
) -> Heatmap:
    rankings = [rank_sources(results, name, rule, metric) for name in target_names(results)]
    found = {
        (each.name, ranking.target): each.entry.score
        for ranking in rankings
        for each in ranking.sources
        if each.entry.model == model
    }
    score, rule = rankings[0].metric, rankings[0].rule
    return Heatmap(
        name=file_name("transfer", score.name, rule, model),
        title=f"Transfer with {results.name(model)}",
        x_label="Target",
        y_label="Source",
        caption=(f"Transfer {score.label} of {results.name(model)} {where(rule)}. {_sizes(results)}"),
        row_labels=list(map(results.name, results.treebanks)),
        column_labels=[results.name(ranking.target) for ranking in rankings],
        values=[
            [found.get((source, ranking.target)) for ranking in rankings] for source in results.treebanks
        ],
        value_label=score.label,
        show_values=True,
        decimals=score.decimals,
    )


def sources_table(results: Results, ranking: SourceRanking) -> Table:
    """The target's own treebank comes last, and is not ranked."""
    metric, own = ranking.metric, [each for each in ranking.sources if each.is_target]
    several = len({each.entry.model for each in ranking.sources}) > 1
    name, target = results.name, results.name(ranking.target)
    scores = in_order(
        [Score(e.entry.score, e.entry.std, e.entry.rank == 1) for e in ranking.others], metric.sign
    )
    scores += [Score(each.entry.score, each.entry.std) for each in own]
    rows: list[list[Cell]] = [
        [
            None if each.is_target else each.entry.rank,
            name(each.name),
            *[name(each.entry.model)] * several,
            score,
            span(each.entry, metric.decimals),
            None if each.is_target else each.entry.gap,
            Score(100 * each.target.unseen_words / each.target.part.words, decimals=1),
            listed(each.target.unseen, 4) or None,
        ]
        for each, score in zip((*ranking.others, *own), scores, strict=True)
    ]
    scored = f"{ranking.sources[0].target.part.sentences:,} sentences of " if ranking.sources else ""
    model = "" if several or not ranking.sources else f" of {name(ranking.sources[0].entry.model)}"
    held_out = " (on its held-out part)" * any(each.entry.rank is None for each in own)
    return Table(
        name=file_name("sources", ranking.target, metric.name, ranking.rule),
        title=f"Sources for {target}",
        caption=(
            f"{metric.label}{model} {where(ranking.rule)} on "
            f"{scored}{target}, by source{spread_text(rows)}. {BOLD} "
            f"{f'Below the rule: the target itself{held_out}, unranked. ' * bool(own and ranking.others)}"
            f"Unseen: words whose relation the source lacks. {_sizes(results)}"
        ),
        columns=[
            "Rank",
            "Source",
            *["Model"] * several,
            metric.label,
            "95% interval",
            f"Δ {metric.label}",
            "Unseen (%)",
            "Lacks",
        ],
        rows=rows,
        decimals=metric.decimals,
        rules=[len(ranking.others)] if own and ranking.others else [],
    )


def angle_heatmaps(results: Results, model: str) -> list[Heatmap]:
    """One for each of the probe's maps. Each colour scale spans its angles, which lie close together."""
    found = [each for each in angles(results) if each.model == model]
    pairs = {frozenset(each.treebanks): each.degrees for each in found}
    return [
        Heatmap(
            name=file_name("angles", part, model),
            title=f"Subspace angles for {part} in {results.name(model)}",
            caption=(
                f"Mean principal angle between the treebanks' subspaces for {part} in {results.name(model)} "
                f"({rule_name(str(found[0].layer))}). {_sizes(results)}"
            ),
            row_labels=list(map(results.name, results.treebanks)),
            column_labels=list(map(results.name, results.treebanks)),
            values=[
                [pairs.get(frozenset((a, b)), {}).get(part) for b in results.treebanks]
                for a in results.treebanks
            ],
            value_label="Angle (°)",
            show_values=True,
            reverse=True,
        )
        for part in (found[0].degrees if found else ())
    ]
