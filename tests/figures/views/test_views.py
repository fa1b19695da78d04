"""Charts and tables hold the stored numbers, and say where they come from."""

import re
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from matplotlib.text import Text

from probing.analysis.agreement.points import exclude
from probing.analysis.agreement.published import published_frozen_pairs, published_pairs
from probing.analysis.agreement.stored_pairs import stored_pairs
from probing.analysis.errors.words import predicted_of
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import load_results
from probing.figures.layout import legends, scales
from probing.figures.paper.drawing import to_matplotlib
from probing.figures.spec.charts import Chart
from probing.figures.spec.tables import Table, is_bold, plain_rows
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views import agreement, layers, mistakes, ranking
from probing.figures.views import published as paper
from probing.figures.views import sentence as trees
from probing.figures.views.captions import file_name
from probing.figures.views.contents import study_items
from probing.store.opening import open_home
from tests.stored import file_of, make_study

BANK, NAMES = "Ελληνικά", ["a/b", "a-b", "50% <x>"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    home = open_home(tmp_path_factory.mktemp("home"))
    options = {"names": NAMES, "treebanks": [BANK], "blocks": [2, 2, 4], "quality": [0.7, 0.7, 0.3]}
    make_study(home, method="parser", **options)
    return load_results(home, make_study(home, controls=["random", "neighbour"], **options))


def test_every_item_of_an_export_is_named_and_says_where_it_comes_from(results):
    items = [item for item, _ in study_items(results)]
    assert len({item.name for item in items}) == len(items)
    assert sum(isinstance(item, TreeDiagram) for item in items) == 3
    assert sum(isinstance(item, Chart) for item in items) == 16
    for item in items:
        assert re.fullmatch("[a-z0-9][a-z0-9_-]*", item.name)
        assert all(word in item.caption for word in (BANK, "dev", "seed")), item.name
        if isinstance(item, Chart):
            assert item.x_label
            assert item.rows()
    assert items == [item for item, _ in study_items(results)]


@pytest.mark.parametrize(
    "options",
    [
        {"layers": "mix", "seeds": [1], "sentences": 1},
        {"layers": "middle", "treebanks": 2, "test": True},
        {"layers": "0,1", "folds": True},
        {"method": "frozen-parser"},
    ],
)
def test_any_study_exports_at_any_stage(tmp_path, options):
    home = open_home(tmp_path)
    results = load_results(home, make_study(home, models=2, **options))
    assert study_items(replace(results, runs=())) == []
    assert len(study_items(replace(results, runs=results.runs[:-1]))) < len(study_items(results))


def test_damaged_predictions_cost_only_their_own_items(tmp_path):
    home = open_home(tmp_path)
    results = load_results(home, make_study(home, models=2, blocks=2, seeds=[1]))
    file_of(home, results.runs[0].run.id, "dev").write_bytes(b"")
    assert len(study_items(results)) > 15


def test_the_best_is_bold_with_those_tied_with_it(results):
    table = ranking.ranking_table(results, rank_models(results, BANK))
    assert [is_bold(row[3]) for row in table.rows] == [True, True] + [False] * 5
    [table] = paper.treebank_tables(stored_pairs(results.home), results.home)
    assert [is_bold(row[5]) for row in table.rows] == [True, True, False]
    table = layers.layer_table(results, BANK)
    assert [is_bold(row[1]) for row in table.rows] == [False, True, False, False, False, False]


@pytest.mark.parametrize("seeds", [[1], [1, 2]])
def test_a_caption_speaks_of_a_deviation_only_where_there_is_one(tmp_path, seeds):
    home = open_home(tmp_path)
    make_study(home, models=2, treebanks=2, seeds=seeds, method="parser")
    results = load_results(home, make_study(home, models=2, treebanks=2, seeds=seeds))
    items = [item for item, _ in study_items(results)] + paper.treebank_tables(stored_pairs(home), home)
    tables = [item for item in items if isinstance(item, Table)]
    deviations = [any("±" in cell for row in plain_rows(table) for cell in row) for table in tables]
    assert ["±" in table.caption for table in tables] == deviations
    assert any(deviations) == (len(seeds) > 1)


def test_curves_hold_the_stored_scores_and_controls_follow_their_model(results):
    chart = layers.layer_chart(results, BANK, "uuas", models=[NAMES[2]], relative=True)
    line, control = chart.lines
    means = [
        fmean(r.run.scores["dev"]["uuas"] for r in results.select(BANK, NAMES[2], at)) for at in range(5)
    ]
    assert (line.x, line.y, line.best) == ([0, 0.25, 0.5, 0.75, 1], means, 2)
    assert (line.style, control.style, control.muted) == (2, 2, True)
    assert [reference.label for reference in chart.references] == ["layer mix", "adjacent-word baseline"]
    assert {each.label for each in layers.layer_chart(results, BANK, controls=False).references} == {
        "layer mix"
    }


def test_what_means_something_else_is_drawn_otherwise(results):
    chart = layers.layer_chart(results, BANK, models=NAMES[:1])
    control, mix = legends.line_pen(chart.lines[1]), legends.reference_pen(chart, chart.references[0])
    assert (control.dash != mix.dash, control.hollow != mix.hollow) == (True, True)
    for model in (each.name for each in results.study.models if each.control):
        head, label = mistakes.relation_errors(results, results.select(BANK, model)[:1]).series
        assert legends.bar_pen(head.style).colour != legends.bar_pen(label.style).colour


def test_charts_side_by_side_share_their_range(results):
    models = [results.select(BANK, name, 1) for name in NAMES[1:]]
    alone, beside = (
        {scales.bar_scale(mistakes.relation_errors(results, runs, beside=others)).high for runs in models}
        for others in ((), models)
    )
    assert (len(alone), beside) == (2, {max(alone)})
    assert (
        len({layers.alpha_heatmap(results, BANK, part).value_range for part in ("structure", "relations")})
        == 1
    )


def test_a_figure_for_paper_has_no_title(results):
    for item in (layers.layer_chart(results, BANK), trees.tree_diagram(results, results.runs[0], 0)):
        texts = [text.get_text() for text in to_matplotlib(replace(item, title="Heading")).findobj(Text)]
        assert (len(texts) > 5, "Heading" in texts) == (True, False)


def test_rows_of_weights_and_confusions_add_up(results):
    alpha = layers.alpha_heatmap(results, BANK)
    matrix = mistakes.confusion_matrix(results, results.select(BANK, NAMES[0], 1), most=3)
    assert matrix.column_labels[-1] == "(other)"
    for row in (*alpha.values, *matrix.values):
        assert sum(filter(None, row)) == pytest.approx(100)


def test_models_with_other_tokenizers_share_one_axis_of_pieces(results):
    words = np.arange(results.dataset(BANK).dev.words)
    models = [results.select(BANK, name, 1) for name in NAMES[:2]]
    whole, cut = mistakes.subwords_chart(results, models, [words * 0 + 1, words % 9 + 1]).lines
    assert whole.x == cut.x == ["1", "2", "3", "4", "5+"]
    assert whole.y == [pytest.approx(fmean(r.run.scores["dev"]["las"] for r in models[0])), *[None] * 4]


def test_distance_matrices_share_a_scale(results):
    sentence = predicted_of(results.home, results.runs[0]).scored.sentences[0]
    gold, predicted = trees.distance_heatmaps(results, results.runs[0], sentence, np.eye(len(sentence)))
    assert gold.value_range == predicted.value_range
    assert all(gold.values[at][head - 1] == 1 for at, head in enumerate(sentence.heads) if head)


def test_leaving_a_model_out_fades_it_and_moves_the_fit():
    whole = agreement.agreement_scatter(published_pairs())
    pairs = exclude(published_pairs(), "rembert")
    chart = agreement.agreement_scatter(pairs)
    assert [(p.model, p.style) for p in chart.points] == [(p.model, p.style) for p in whole.points]
    assert sum(point.faded for point in chart.points) == 9
    assert {point.style for point in chart.points if point.group == "language-specific"} == {3}
    kept = np.array([(point.predictor, point.parser) for point in pairs.points])
    assert (chart.fit.slope, chart.fit.intercept) == pytest.approx(np.polyfit(*kept.T, 1))
    assert plain_rows(agreement.agreement_table(pairs)) == [
        ["Probe LAS", "37", "0.78", "0.78", "< 0.001", "0.89", "42 of 58 (72%)", "6 of 9", "0.37"],
        ["Bigger model", "37", "–", "–", "–", "–", "30 of 58 (52%)", "3 of 9", "0.64"],
    ]


def test_the_papers_tables_come_back():
    tables = paper.treebank_tables(published_pairs())
    assert len(tables) == 9
    assert plain_rows(tables[0])[2] == ["RemBERT", "32", "1152", "576", "85.4 ± 0.2", "20.7 ± 0.1"]
    frozen = paper.frozen_table(published_frozen_pairs())
    assert [row[1].mean for row in frozen.rows] == [65, 60, 58]
    assert "Müller-Eberstein" in frozen.caption


def test_names_in_other_scripts_stay_apart():
    assert len({file_name(name) for name in ("한국어", "中文", "", "x" * 300, "x" * 301)}) == 5
