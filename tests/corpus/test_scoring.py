"""LAS and UAS against the official UD scorer, and the other scores against cases counted on paper."""

import random

import pytest
from udtools import udeval

from probing.corpus.evaluation import evaluate, evaluate_files
from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.formats.conllu.writer import to_conllu, with_tree
from probing.corpus.scoring import count_correct, scores
from probing.corpus.sources import DATA
from probing.errors import InputError
from tests.corpus.samples import GOOD, read, tree
from tests.outside import shared


def perturbed(sentence, chance):
    """Another valid tree: some words move up to their grandparent, and some get another relation."""
    heads, relations = list(sentence.heads), list(sentence.relations)
    for at, head in enumerate(heads):
        if head and heads[head - 1] and chance.random() < 0.4:
            heads[at] = heads[head - 1]
        if head and chance.random() < 0.3:
            relations[at] = chance.choice(["obj", "punct", "nmod:poss", f"{relations[at]}:sub"])
    return with_tree(sentence, heads, relations)


@pytest.fixture
def score_texts(tmp_path):
    def score(gold, predicted):
        (tmp_path / "gold").write_bytes(gold.encode())
        (tmp_path / "predicted").write_bytes(predicted.encode())
        return evaluate_files(tmp_path / "gold", tmp_path / "predicted")

    return score


@pytest.mark.parametrize("treebank", ["demo", "Hebrew"])
def test_las_and_uas_equal_the_official_scorers(tmp_path, treebank):
    gold, predicted = DATA / "demo-train.conllu", tmp_path / "predicted.conllu"
    if treebank == "Hebrew":  # it is rich in multiword tokens
        gold = shared("treebanks", "UD_Hebrew-HTB", "he_htb-ud-dev.conllu")
    chance, sentences = random.Random(0), read_file(gold).sentences
    changed = [perturbed(sentence, chance) for sentence in sentences]
    predicted.write_bytes(to_conllu(changed).encode())
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, predicted)))
    ours, messages = evaluate_files(gold, predicted)
    assert ours["las"] == pytest.approx(100 * official["LAS"].f1)
    assert ours["uas"] == pytest.approx(100 * official["UAS"].f1)
    assert 40 < ours["las"] < ours["uas"] < 95
    assert (ours, messages) == (evaluate(sentences, changed), ())


@pytest.mark.parametrize(
    ("gold", "predicted", "uas", "uuas"),
    [
        ((0, 1, 2), (0, 1, 2), 100, 100),
        ((0, 1, 2), (2, 3, 0), 0, 100),  # the same chain, turned round
        ((0, 1, 2), (0, 1, 1), 200 / 3, 50),
        ((0, 1, 1, 1), (2, 0, 2, 2), 0, 100 / 3),
        ((0, 1, 2, 3), (3, 4, 0, 1), 0, 0),
        ((0,), (0,), 100, 100),
    ],
)
def test_uuas_counts_edges_whichever_way_they_point(gold, predicted, uas, uuas):
    found = evaluate(read(tree(*gold)).sentences, read(tree(*predicted)).sentences)
    assert (found["uas"], found["uuas"]) == pytest.approx((uas, uuas))


def test_counts_are_by_sentence_and_scores_by_word():
    counts = count_correct([2, 3], [2, 0, 0, 1, 2], [1, 0, 0, 1, 2], [0, 1, 0, 1, 1], [0, 1, 0, 2, 2])
    assert counts.tolist() == [[2, 0, 0, 0, 1], [3, 2, 1, 2, 1]]
    assert scores(counts) == pytest.approx({"las": 20, "uas": 40, "uuas": 200 / 3, "relacc": 40})


@pytest.mark.parametrize("counterpart", [tree(0, 1, stem="x"), ""])
def test_a_broken_gold_sentence_is_left_out_of_both_files(score_texts, counterpart):
    found, (message,) = score_texts(GOOD + tree(2, 1, stem="x") + GOOD, GOOD + counterpart + GOOD)
    assert found["las"] == 100
    assert "Left out of both files" in message.text


def test_a_prediction_that_is_no_tree_is_still_scored(score_texts):
    found, (message,) = score_texts(GOOD * 2, GOOD + tree(2, 1, 2))
    assert found["uas"] == pytest.approx(500 / 6)
    assert "Not a valid tree" in message.text


@pytest.mark.parametrize(
    ("predicted", "cause"),
    [
        (GOOD + GOOD.replace("w2", "x"), "sentence 2 .line 5.: it goes on with 'xw3', not 'w2w3'"),
        (GOOD + tree(2, 0), "from 'w3' on, the gold sentence 2"),
        (GOOD, "2 gold and 1 predicted"),
        (GOOD * 3, "2 gold and 3 predicted"),
        (tree("_", "_", "_") * 2, "has no heads"),
    ],
)
def test_files_that_do_not_match_are_refused(score_texts, predicted, cause):
    with pytest.raises(InputError, match=cause):
        score_texts(GOOD * 2, predicted)
