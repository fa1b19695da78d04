"""Layer curves, error tables and the search for sentences, against counting one word at a time."""

from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from probing.analysis.errors.mistakes import by_arc_length, by_relation, by_subwords, confusion
from probing.analysis.errors.search import disagreement_counts, error_counts, find_sentences, most_first
from probing.analysis.errors.words import predicted_of
from probing.analysis.layers import layer_curves, relations_by_layer
from probing.analysis.results import load_results
from probing.corpus.evaluation import evaluate
from probing.errors import InputError
from probing.methods.metrics import RELACC
from probing.store.opening import open_home
from tests.stored import make_study

BANK, MODEL = "Treebank-1", "org/model-1"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    home = open_home(tmp_path_factory.mktemp("home"))
    return load_results(home, make_study(home, models=1, seeds=[1, 2], words=["Straße", "한국어", "a", "b"]))


@pytest.fixture
def run(results):
    return predicted_of(results.home, results.runs[0])


def words_of(run):
    """For each word: its place, its gold head and relation, and the predicted ones."""
    return [
        word
        for at, gold in enumerate(run.scored.sentences)
        for word in zip(range(1, len(gold) + 1), gold.heads, gold.relations, *run.tree(at), strict=True)
    ]


def test_predicted_trees_score_as_the_run_says(results, run):
    gold = run.scored.sentences
    trees = [replace(s, heads=run.tree(at)[0], relations=run.tree(at)[1]) for at, s in enumerate(gold)]
    assert evaluate(gold, trees) == results.runs[0].run.scores["dev"]
    with pytest.raises(InputError, match="no sentence 61"):
        run.tree(60)


def test_curves_are_over_the_seeds_of_each_layer(results):
    [curve] = layer_curves(results, BANK, "uuas")
    stored = [result.run.scores["dev"]["uuas"] for result in results.select(layer=3)]
    point = curve.layers[3]
    assert (point.mean, point.low, point.high) == (fmean(stored), min(stored), max(stored))
    assert (list(curve.layers), curve.best) == ([0, 1, 2, 3, 4], 2)
    assert sum(weight.mean for weight in curve.alpha["relations"]) == pytest.approx(1)


def test_a_layer_waits_for_all_its_seeds(results):
    [curve] = layer_curves(replace(results, runs=results.runs[:3]), BANK)
    assert (list(curve.layers), curve.mix) == ([0], None)


def test_relations_by_layer_add_up_to_relacc(results):
    found = relations_by_layer(results, BANK, MODEL, RELACC)
    [curve] = layer_curves(results, BANK, "relacc")
    expected = [score.mean for score in (*curve.layers.values(), curve.mix)]
    assert np.average(found.accuracy, axis=0, weights=found.words) == pytest.approx(expected)


def test_groups_count_their_own_words(run):
    words = words_of(run)
    subwords = np.arange(len(words)) % 7 + 1
    cases = [
        (by_relation([run]), "obj", [word for word in words if word[2] == "obj"]),
        (
            by_arc_length([run]),
            "5–6",
            [word for word in words if word[1] and abs(word[0] - word[1]) in (5, 6)],
        ),
        (
            by_subwords([run], subwords),
            "5+",
            [word for word, n in zip(words, subwords, strict=True) if n >= 5],
        ),
    ]
    for groups, name, members in cases:
        group = next(group for group in groups if group.name == name)
        assert (group.words, sum(each.words for each in groups)) == (len(members), len(words))
        assert group.las == pytest.approx(100 * fmean(word[1:3] == word[3:] for word in members))
        assert group.wrong_head == pytest.approx(100 * fmean(word[1] != word[3] for word in members))


def test_confusion_goes_by_names_whatever_the_runs_label_set(results):
    first = results.runs[0]
    labels = ("top", "unheard", *first.run.labels[:1:-1])
    run = predicted_of(results.home, replace(first, run=replace(first.run, labels=labels)))
    found = confusion([run])
    cells = {(found.gold[i], found.predicted[j]): n for (i, j), n in np.ndenumerate(found.counts) if n}
    assert cells == Counter((word[2], word[4]) for word in words_of(run))
    assert found.predicted[-1] == "unheard"


def test_sentences_are_found_by_text_id_length_and_relation(run):
    gold = run.scored.sentences
    found = find_sentences(run.scored, text="STRASSE  한국어", shortest=5, longest=15, relation="obj")
    assert found
    assert found == [
        at
        for at, each in enumerate(gold)
        if "Straße 한국어" in " ".join(each.forms) and 5 <= len(each) <= 15 and "obj" in each.relations
    ]
    assert find_sentences(run.scored, sent_id="dev-6") == [5, 59]
    assert find_sentences(run.scored, relation="nothing") == []


def test_sentences_are_found_by_errors_and_disagreement(results, run):
    errors = error_counts(run)
    assert errors.sum() == sum(word[1:3] != word[3:] for word in words_of(run))
    assert errors[most_first(errors)[0]] == errors.max()
    other = predicted_of(results.home, results.runs[-1])
    differing = sum(a != b for a, b in zip(words_of(run), words_of(other), strict=True))
    assert disagreement_counts(run, other).sum() == differing
    assert most_first(disagreement_counts(run, run)) == most_first(errors, []) == []
