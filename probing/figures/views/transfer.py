"""Charts and tables of how probes carry over from one treebank to another."""

from probing.analysis.ranking.rules import rule_name
from probing.analysis.results import Results
from probing.analysis.transfer.angles import angles
from probing.analysis.transfer.sources import SourceRanking, rank_sources, target_names
from probing.analysis.wording import listed
from probing.figures.spec.charts import Heatmap
from probing.figures.spec.tables import Cell, Score, Table
from probing.figures.views.captions import file_name, spread_text, training
from probing.figures.views.ranking import BOLD, span, where


def _sizes(results: Results) -> str:
    sizes = sorted({dataset.train.sentences for dataset in results.study.datasets})
    return (
        f"{sizes[0]:,}{f' to {sizes[-1]:,}' * (len(sizes) > 1)} training sentences a source; "
        f"{training(results)}."
    )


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
        title=f"Transfer with {model}",
        x_label="Target",
        y_label="Source",
        caption=(
            f"{score.label} of {model} {where(rule)}, trained on each row's treebank and scored on "
            "each column's. "
            f"{_sizes(results)}"
        ),
        row_labels=results.treebanks,
        column_labels=[ranking.target for ranking in rankings],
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
    rows: list[list[Cell]] = [
        [
            None if each.is_target else each.entry.rank,
            each.name,
            *[each.entry.model] * several,
            Score(each.entry.score, each.entry.std, bold=each.entry.rank == 1 and not each.is_target),
            span(each.entry, metric.decimals),
            None if each.is_target else each.entry.gap,
            Score(100 * each.target.unseen_words / each.target.part.words, decimals=1),
            listed(each.target.unseen, 4) or None,
        ]
        for each in (*ranking.others, *own)
    ]
    scored = f"{ranking.sources[0].target.part.sentences:,} sentences of " if ranking.sources else ""
    model = "" if several or not ranking.sources else f" of {ranking.sources[0].entry.model}"
    return Table(
        name=file_name("sources", ranking.target, metric.name, ranking.rule),
        title=f"Sources for {ranking.target}",
        caption=(
            f"{metric.label}{model} {where(ranking.rule)} on "
            f"{scored}{ranking.target}{spread_text(rows)}. {BOLD} "
            f"Unseen: words whose relation the source lacks, which count as wrong. {_sizes(results)}"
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
    """One for each of the probe's maps. The colours span the angles found, which lie close together."""
    found = [each for each in angles(results) if each.model == model]
    pairs = {frozenset(each.treebanks): each.degrees for each in found}
    return [
        Heatmap(
            name=file_name("angles", part, model),
            title=f"Subspace angles for {part} in {model}",
            caption=(
                f"Mean principal angle between the maps for {part} that two treebanks give {model} at "
                f"{rule_name(str(found[0].layer))}; a smaller angle means more alike. {_sizes(results)}"
            ),
            row_labels=results.treebanks,
            column_labels=results.treebanks,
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
