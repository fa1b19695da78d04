"""Everything that a full export of a study holds."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from probing.analysis.agreement.side_by_side import Standing
from probing.analysis.agreement.stored_pairs import stored_frozen_pairs, stored_pairs
from probing.analysis.choice.decision import decide, trial_of
from probing.analysis.errors.words import scored_of
from probing.analysis.layers import layer_curves
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results
from probing.figures.spec.items import Item
from probing.figures.views import agreement, choice, layers, mistakes, ranking, tasks
from probing.figures.views import published as paper
from probing.figures.views import sentence as trees
from probing.store.runs import DamagedRunError

Width = Literal["column", "full"]
_Plan = Iterator[tuple[Callable[[], Item], Width]]

_SHORT = (5, 9)  # words of a sentence whose tree fits a page


def study_items(results: Results) -> list[tuple[Item, Width]]:
    """Charts, tables and trees under distinct names, each with the width that suits it.

    An item that needs damaged predictions is passed over.
    """
    items: list[tuple[Item, Width]] = []
    names: Counter[str] = Counter()
    for describe, width in _plan(results):
        with suppress(DamagedRunError):
            item = describe()
            names[item.name] += 1
            if names[item.name] > 1:  # models such as a/b and a-b
                item = replace(item, name=f"{item.name}_{names[item.name]}")
            items.append((item, width))
    return items


def _plan(results: Results) -> _Plan:
    across, parsing = overall(results), results.study.request.task == "parsing"
    if len(across.rankings) > 1 and across.rows:
        yield partial(ranking.overall_table, results, across), "full"
    for each in across.rankings:
        if each.entries:
            yield from _ranking(results, each)
        if results.study.request.method == "probe":
            yield from _layers(results, each)
            if trial := trial_of(results, each.treebank):
                yield (
                    partial(choice.choice_table, results, decide(results, each.treebank, trial), trial),
                    "full",
                )
        if each.entries and parsing:
            yield from _mistakes(results, each)
        elif each.entries:
            yield (
                partial(tasks.class_table, [Standing(results, each, entry) for entry in each.entries]),
                "full",
            )
    if parsing:
        yield from _against_parsers(results)


def _ranking(results: Results, ranked: Ranking) -> _Plan:
    yield partial(ranking.ranking_table, results, ranked), "full"
    yield partial(ranking.ranking_chart, results, ranked), "column"
    if len(ranked.entries) > 1:
        for chart in (ranking.gap_chart, ranking.size_chart, ranking.time_chart):
            yield partial(chart, results, ranked), "column"


def _layers(results: Results, ranked: Ranking) -> _Plan:
    treebank = ranked.treebank
    curves = [curve for curve in layer_curves(results, treebank) if not curve.model.control]
    order = [entry.model for entry in ranked.entries]
    curves.sort(key=lambda curve: order.index(curve.model.name) if curve.model.name in order else len(order))
    if deep := [curve for curve in curves if len(curve.layers) > 1]:
        yield partial(layers.layer_table, results, treebank), "full"
        for metric in (metric for metric in results.metrics if metric != "uas"):
            yield partial(layers.layer_chart, results, treebank, metric), "column"
        if len({curve.model.blocks for curve in deep}) > 1:
            yield partial(layers.layer_chart, results, treebank, relative=True), "column"
        if results.study.request.is_depprobe:
            yield partial(layers.relation_heatmap, results, treebank, deep[0].model.name), "full"
    if mixed := [curve for curve in curves if curve.alpha]:
        yield partial(layers.alpha_bars, results, treebank, mixed[0].model.name), "column"
        for part in mixed[0].alpha if len(mixed) > 1 else ():
            yield partial(layers.alpha_heatmap, results, treebank, part), "full"


def _mistakes(results: Results, ranked: Ranking) -> _Plan:
    """On dev, also where there is a test set, which is not for looking at errors."""
    models = [results.select(ranked.treebank, entry.model, entry.layer) for entry in ranked.entries]
    yield partial(mistakes.relation_errors, results, models[0]), "column"
    yield partial(mistakes.arc_length_chart, results, models), "column"
    yield partial(mistakes.confusion_matrix, results, models[0]), "full"
    # The first short sentence, so that the example is not picked by how well any model does.
    lengths = scored_of(results.home, results.dataset(ranked.treebank).dev).gold.lengths
    index = int(abs(lengths - lengths.clip(*_SHORT)).argmin())
    for runs in models:
        yield partial(trees.tree_diagram, results, runs[0], index), "full"


def _against_parsers(results: Results) -> _Plan:
    home, study = results.home, results.study
    slots = study.slots
    if study.request.method != "frozen-parser" and (pairs := stored_pairs(home, study=study)).points:
        yield partial(agreement.agreement_scatter, pairs, slots), "full"
        yield partial(agreement.agreement_table, pairs), "full"
        for table in paper.treebank_tables(pairs, home):
            yield partial(replace, table), "full"
    if study.request.method != "probe" and (frozen := stored_frozen_pairs(home, study=study)).points:
        yield partial(agreement.agreement_scatter, frozen, slots), "full"
        yield partial(paper.frozen_table, frozen, home), "full"
