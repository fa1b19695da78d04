"""Everything that a full export of a study holds."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from probing.analysis.agreement.side_by_side import MethodScore
from probing.analysis.agreement.stored_pairs import stored_pairs
from probing.analysis.choice.decision import choices_of
from probing.analysis.errors.words import scored_of
from probing.analysis.layers import layer_curves, word_metrics
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results
from probing.analysis.sweeps import sweeps as sweeps_along
from probing.analysis.transfer.sources import rank_sources, target_names
from probing.figures.spec.items import Item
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
            items.append((item, width))
    return items


def _items(results: Results) -> _Items:
    across, trees = overall(results), results.method.task.trees
    if len(across.rankings) > 1 and across.rows:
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
        for chart in (ranking.gap_chart, ranking.size_chart, ranking.time_chart):
            yield partial(chart, results, ranked), "column"


def _layers(results: Results, ranked: Ranking) -> _Items:
    treebank = ranked.treebank
    curves = [curve for curve in layer_curves(results, treebank) if not curve.model.control]
    order = [entry.model for entry in ranked.entries]
    curves.sort(key=lambda curve: order.index(curve.model.name) if curve.model.name in order else len(order))
    if deep := [curve for curve in curves if len(curve.layers) > 1]:
        yield partial(layers.layer_table, results, treebank), "full"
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
    # The first short sentence, so that the example is not picked by how well any model does.
    lengths = scored_of(results.home, results.dataset(ranked.treebank).dev).gold.lengths
    index = int(abs(lengths - lengths.clip(*_SHORT)).argmin())
    for runs in models:
        yield partial(sentence.tree_diagram, results, runs[0], index), "full"


def _against_parsers(results: Results) -> _Items:
    home, study = results.home, results.study
    slots = study.slots
    if study.method in (DEPPROBE, PARSER) and (pairs := stored_pairs(home, study=study)).points:
        yield partial(agreement.agreement_scatter, pairs, slots), "full"
        yield partial(agreement.agreement_table, pairs), "full"
        for table in published.treebank_tables(pairs, home):
            yield partial(replace, table), "full"
    if (
        study.method in (FROZEN_PARSER, PARSER)
        and (frozen := stored_pairs(home, FROZEN_PARSER, study=study)).points
    ):
        yield partial(agreement.agreement_scatter, frozen, slots), "full"
        yield partial(published.frozen_table, frozen, home), "full"
