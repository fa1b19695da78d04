"""Everything that a full export of a study holds."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from probing.analysis.agreement.points import Pairs
from probing.analysis.agreement.side_by_side import MethodScore
from probing.analysis.agreement.stored_pairs import stored_pairs
from probing.analysis.choice.decision import choices_of
from probing.analysis.errors.words import Scored, scored_of
from probing.analysis.layers import layer_curves, word_metrics
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results
from probing.analysis.sweeps import sweeps as sweeps_along
from probing.analysis.transfer.sources import rank_sources, target_names
from probing.figures.layout.page import points
from probing.figures.layout.tree_rows import lay_out, paper_sizes
from probing.figures.layout.typography import times_width
from probing.figures.spec.items import Item
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views import (
    agreement,
    choice,
    layers,
    mistakes,
    other_tasks,
    published,
    ranking,
    sentence,
    sweeps,
    transfer,
)
from probing.methods.metrics import LAS
from probing.methods.table import DEPPROBE, FROZEN_PARSER, PARSER
from probing.store.runs import DamagedRunError

Width = Literal["column", "full"]
_Items = Iterator[tuple[Callable[[], Item], Width]]

_SHORT = (5, 9)  # words of a sentence whose tree fits a page
_FEW_POINTS = 12


def study_items(results: Results) -> list[tuple[Item, Width]]:
    """Charts, tables and trees under distinct names, each with the width that suits it.

    An item that needs damaged predictions is passed over.
    """
    items: list[tuple[Item, Width]] = []
    names: Counter[str] = Counter()
    for describe, width in _items(results):
        with suppress(DamagedRunError):
            item = describe()
            names[item.name] += 1
            if names[item.name] > 1:  # models such as a/b and a-b
                item = replace(item, name=f"{item.name}_{names[item.name]}")
            items.append(
                (item, "full" if isinstance(item, TreeDiagram) and not _fits_column(item) else width)
            )
    return items


def _fits_column(tree: TreeDiagram) -> bool:
    room = points("column") - 2
    return lay_out(tree, paper_sizes(tree, times_width, room), times_width)[0].width <= room


def _items(results: Results) -> _Items:
    across, trees = overall(results), results.method.task.trees
    if len(across.rankings) > 1 and len(across.rows) > bool(results.study.request.targets):
        yield partial(ranking.overall_table, results, across), "full"
    if results.study.request.targets:  # each source's own figures are those of a study of that treebank
        yield from _transfer(results)
        return
    choices = {each.treebank: each for each in choices_of(results)}
    for each in across.rankings:
        yield from _sweeps(results, each.treebank)
        if each.entries:
            yield from _ranking(results, each)
        if results.method.layers:
            yield from _layers(results, each)
        if each.treebank in choices:
            yield partial(choice.choice_table, results, choices[each.treebank]), "full"
        if each.entries and trees:
            yield from _mistakes(results, each)
        elif each.entries:
            yield (
                partial(
                    other_tasks.class_table, [MethodScore(results, each, entry) for entry in each.entries]
                ),
                "full",
            )
    if trees:
        yield from _against_parsers(results)


def _transfer(results: Results) -> _Items:
    for name in target_names(results):
        if (ranked := rank_sources(results, name)).sources:
            yield partial(transfer.sources_table, results, ranked), "full"
    width: Width = "full" if len(results.treebanks) > 4 or len(target_names(results)) > 4 else "column"
    for model in dict.fromkeys(result.model for result in results.runs if not result.task.model.control):
        yield partial(transfer.transfer_heatmap, results, model), width
        for chart in transfer.angle_heatmaps(results, model):
            yield partial(replace, chart), width
    for treebank in results.treebanks:
        yield from _sweeps(results, treebank)


def _sweeps(results: Results, treebank: str) -> _Items:
    for axis in (axis for axis in sweeps.AXES if sweeps_along(results, treebank, axis)):
        yield partial(sweeps.sweep_chart, results, treebank, axis), "column"
        yield partial(sweeps.sweep_table, results, treebank, axis), "column"
    for series in sweeps.series_names(results) if results.has_curves(treebank) else ():
        yield partial(sweeps.step_heatmap, results, treebank, series), "full"
    if (selectivity := sweeps.selectivity_chart(results, treebank)).lines:
        yield partial(replace, selectivity), "column"


def _ranking(results: Results, ranked: Ranking) -> _Items:
    yield partial(ranking.ranking_table, results, ranked), "full"
    yield partial(ranking.ranking_chart, results, ranked), "column"
    if len(ranked.entries) > 1:
        yield partial(ranking.gap_chart, results, ranked), "column"
    if len(ranking.cost_entries(results, ranked)) > 1:
        for chart in (ranking.size_chart, ranking.time_chart):
            yield partial(chart, results, ranked), "column"


def _layers(results: Results, ranked: Ranking) -> _Items:
    treebank = ranked.treebank
    curves = [curve for curve in layer_curves(results, treebank) if not curve.model.control]
    order = [entry.model for entry in ranked.entries]
    curves.sort(key=lambda curve: order.index(curve.model.name) if curve.model.name in order else len(order))
    if deep := [curve for curve in curves if len(curve.layers) > 1]:
        yield partial(layers.layer_table, results, treebank), "column" if len(deep) <= 2 else "full"
        for metric in (metric.name for metric in results.method.metrics if metric.charted):
            yield partial(layers.layer_chart, results, treebank, metric), "column"
        if len({curve.model.num_layers for curve in deep}) > 1:
            yield partial(layers.layer_chart, results, treebank, relative=True), "column"
        if word_metrics(results.method):
            yield partial(layers.relation_heatmap, results, treebank, deep[0].model.name), "full"
    if mixed := [curve for curve in curves if curve.alpha]:
        yield partial(layers.alpha_bars, results, treebank, mixed[0].model.name), "column"
        for part in mixed[0].alpha if len(mixed) > 1 else ():
            yield partial(layers.alpha_heatmap, results, treebank, part), "full"


def _mistakes(results: Results, ranked: Ranking) -> _Items:
    """On dev, also where there is a test set, which is not for looking at errors."""
    models = [results.select(ranked.treebank, entry.model, entry.layer) for entry in ranked.entries]
    models = [runs for runs in models if results.is_latest(runs[0].task.model)] or models[:1]
    if LAS in results.method.metrics:
        yield partial(mistakes.relation_errors, results, models[0]), "column"
        yield partial(mistakes.arc_length_chart, results, models), "column"
        yield partial(mistakes.confusion_matrix, results, models[0]), "full"
    index = short_sentence(scored_of(results.home, results.dataset(ranked.treebank).dev))
    for runs in models:
        yield partial(sentence.tree_diagram, results, runs[0], index), "column"


def short_sentence(scored: Scored) -> int:
    """The first, so that an example is not picked by how well any model does."""
    return int(abs(scored.gold.lengths - scored.gold.lengths.clip(*_SHORT)).argmin())


def pairs_of(results: Results) -> list[Pairs]:
    """The study's probes or frozen parsers against the home's parsers, or its parsers against those."""
    methods = [each for each in (DEPPROBE, FROZEN_PARSER) if results.method in (each, PARSER)]
    found = (stored_pairs(results.home, method, study=results.study) for method in methods)
    return [] if results.study.request.targets else [pairs for pairs in found if pairs.points]


def _against_parsers(results: Results) -> _Items:
    for pairs in pairs_of(results):
        width: Width = "column" if len(pairs.points) <= _FEW_POINTS else "full"
        yield partial(agreement.agreement_scatter, pairs, results.study.slots), width
        if pairs.predictor is FROZEN_PARSER:
            yield partial(published.frozen_table, pairs, results.home), "full"
            continue
        yield partial(agreement.agreement_table, pairs), "full"
        for table in published.treebank_tables(pairs, results.home):
            yield partial(replace, table), "full"
