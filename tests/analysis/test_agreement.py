"""Probe against parser: the statistics, and the three sources of pairs."""

import json
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from probing.analysis.agreement.csv_pairs import csv_pairs
from probing.analysis.agreement.ordering import agree
from probing.analysis.agreement.points import exclude
from probing.analysis.agreement.published import published_frozen_pairs, published_pairs
from probing.analysis.agreement.stored_pairs import stored_pairs
from probing.analysis.results import load_results
from probing.analysis.statistics.correlation import pearson, tau_p_value, weighted_tau
from probing.errors import InputError
from probing.methods.metrics import UUAS
from probing.methods.table import FROZEN_PARSER
from probing.store.names import rename
from probing.store.opening import open_home
from tests.stored import make_study

HEADER = "treebank,model,parser_las,probe_las\n"


@pytest.fixture
def home(tmp_path):
    return open_home(tmp_path)


def table(text, home=None):
    return csv_pairs(text.encode(), "mine.csv", home)


@pytest.mark.parametrize(
    ("text", "pooled", "within", "by_size"),
    [
        ("", (46, 0.32, 0.58, 0.79), (94, 54, 9, 2, 0.62), (94, 55, 9, 4, 0.39)),
        ("RemBERT", (37, 0.78, 0.78, 0.89), (58, 42, 9, 6, 0.37), (58, 30, 9, 3, 0.64)),
    ],
)
def test_the_published_pairs_give_the_known_figures(text, pooled, within, by_size):
    found = json.loads(json.dumps(agree(exclude(published_pairs(), text)).as_json()))
    assert tuple(round(found[key], 2) for key in ("n", "pearson", "tau_w", "p_better")) == pooled
    keys = ("pairs", "pairs_right", "treebanks", "best_picks", "las_lost")
    assert tuple(round(found["within"][key], 2) for key in keys) == within
    assert tuple(round(found["by_size"][key], 2) for key in keys) == by_size
    assert found["p_value"] < 0.001


def test_published_frozen_parsers_meet_their_fine_tuned_ones():
    points = {(p.treebank, p.model): (p.predictor, p.parser) for p in published_frozen_pairs().points}
    assert len(points) == 27
    assert points["KO-GSD", "xlm-roberta-base"] == (49, 86.1)


@pytest.mark.parametrize("values", [3, 8, 1000])
def test_correlations_equal_scipys_with_and_without_ties(values):
    generator = np.random.default_rng(values)
    for size in (6, 15, 60):
        x, y = map(tuple, generator.integers(values, size=(2, size)).astype(float))
        assert weighted_tau(x, y) == pytest.approx(stats.weightedtau(x, y).statistic)
        assert pearson(x, y) == pytest.approx(stats.pearsonr(x, y).statistic)


@pytest.mark.parametrize(("y", "error"), [((2, 1, 3, 5, 5), 1e-9), ((3, 1, 2, 7, 4, 9, 5, 6, 4), 0.05)])
def test_the_permutation_p_value_equals_scipys(y, error):
    x = tuple(range(len(y)))
    expected = stats.permutation_test(
        (y,),
        lambda order: stats.weightedtau(x, order).statistic,
        permutation_type="pairings",
        n_resamples=499,
        random_state=0,
    )
    assert tau_p_value(x, y) == pytest.approx(expected.pvalue, abs=error)


@pytest.mark.parametrize("rows", ["A,a,80,50\nA,b,81,51\n", "A,a,80,50\nA,b,81,50\nA,c,82,50\nA,d,83,50\n"])
def test_too_few_points_get_no_statistic(rows):
    found = agree(table(HEADER + rows))
    assert (found.pearson, found.tau_w, found.p_better, found.p_value) == (None,) * 4
    assert "too few" in " ".join(found.notes)


def test_tied_parsers_are_left_out_and_tied_probes_count_half():
    within = agree(table(HEADER + "A,a,82,60\nA,b,80,60\nA,c,80,50\nB,a,70,40\n")).within
    assert (within.pairs, within.pairs_right, within.treebanks) == (2, 1.5, 1)
    assert (within.best_picks, within.las_lost) == (0.5, 1)


def test_a_table_may_hold_seeds_gaps_and_fractions():
    pairs = table("Treebank;Model;Parser LAS;Probe LAS\nA;a;0,8;50\nA;a;0,9;52\nA;b;;40\n")
    assert [(point.predictor, point.parser) for point in pairs.points] == [(51, 85)]
    assert all(word in " ".join(pairs.notes) for word in ("averaged", "line 4", "fractions"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treebank,model,parser_las\nA,a,80\n", "no column probe_las"),
        (HEADER + "A,a,180,50\n", "line 2.*0 to 100"),
        (HEADER + "A,,80,50\n", "line 2.*name both"),
        (HEADER + "A,a,80,\n", "no row with a score"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(text, message):
    with pytest.raises(InputError, match=message):
        table(text)


def test_stored_probes_meet_parsers_of_the_same_sentences_and_model(home):
    probes = load_results(home, make_study(home, layers="0,middle", controls=["neighbour"]))
    assert not stored_pairs(home).points
    parsers = load_results(home, make_study(home, method="parser", models=2))
    make_study(home, method="parser", sentences=30)
    pairs = stored_pairs(home, metric=UUAS)
    assert [point.model for point in pairs.points] == ["org/model-1", "org/model-2"]
    for point in pairs.points:
        probe = fmean(result.run.scores["dev"]["uuas"] for result in probes.select(None, point.model, 2))
        parser = fmean(result.run.scores["dev"]["las"] for result in parsers.select(None, point.model))
        assert (point.predictor, point.parser) == pytest.approx((probe, parser))
    assert "No parser on the same sentences for model-3" in " ".join(pairs.notes)
    assert not stored_pairs(home, FROZEN_PARSER).points
    make_study(home, method="frozen-parser", models=1)
    assert len(stored_pairs(home, FROZEN_PARSER).points) == 1


def test_other_recipes_and_samples_are_named_and_not_mixed_in(home):
    for method in ("probe", "parser"):
        make_study(home, method=method, layers="middle", seeds=[1])
        make_study(home, method=method, layers="middle", seeds=[1], models=1, sentences=30)
    robust = make_study(home, layers="middle", seeds=[1], models=2, recipe="robust")
    pairs = stored_pairs(home)
    assert len(pairs.points) == 3
    assert "2 pairs of another setting: probe with the robust recipe" in pairs.notes[0]
    assert "30 dev" in pairs.notes[1]
    assert stored_pairs(home, setting=pairs.settings[1]).points == stored_pairs(home, study=robust).points


def test_parser_scores_from_a_table_join_the_stored_probes(home):
    make_study(home, layers="middle")
    rows = "treebank-1,org/model-1,90\nTreebank-1,model-2,85\nTreebank-1,other/model-3,80\n"
    pairs = table("treebank,model,parser_las\n" + rows, home)
    assert [(point.model, point.parser) for point in pairs.points] == [
        ("org/model-1", 90),
        ("org/model-2", 85),
    ]
    assert "other/model-3 on Treebank-1 (line 4)" in pairs.notes[-1]
    with pytest.raises(InputError, match="stored: model-1 on Treebank-1"):
        table("treebank,model,parser_las\nX,y,80\n", home)


def test_a_table_may_use_short_names(home):
    study = make_study(home, layers="middle", models=2, treebanks=["UD_Hebrew-HTB"], seeds=[1])
    rename(home, study, {"org/model-1": "One"})
    pairs = table("treebank,model,parser_las\nHebrew-HTB,one,90\nUD_Hebrew-HTB,org/model-2,85\n", home)
    assert [(p.treebank, p.model, pairs.name(p.model)) for p in pairs.points] == [
        ("UD_Hebrew-HTB", "org/model-1", "One"),
        ("UD_Hebrew-HTB", "org/model-2", "model-2"),
    ]
    assert [point.model for point in exclude(pairs, "one").left_out] == ["org/model-1"]
