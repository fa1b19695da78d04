"""Whole probe tasks: sweeps, the mix, folds, controls, and what each run records."""

import shlex
import shutil

import numpy as np
import pytest
import torch

from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.splits import deal
from probing.encoders.arithmetic import Arithmetic
from probing.figures.spec.tables import is_bold
from probing.figures.views.tokens import tokens_table
from probing.request import Source
from probing.store.deleting import delete_study
from probing.store.fits import unpack_arrays
from probing.store.opening import open_home
from probing.store.runs import load_weights
from probing.worker import tokens
from probing.worker.loops import embedding, stacking
from probing.worker.predicting import distances, predict
from tests import tiny
from tests.stored import file_of
from tests.training import las, plan, remember_cpu, train, work


def test_one_pass_serves_every_layer_seed_recipe_and_the_mix(home, model, monkeypatch):
    loads, load = [], embedding.load_encoder
    monkeypatch.setattr(
        embedding, "load_encoder", lambda *args, **more: loads.append(1) or load(*args, **more)
    )
    runs = train(home, model(), layers="all,mix", seeds=(1, 2), max_train=32)
    assert [(run.layer, run.seed) for run in runs] == [(n, s) for n in (0, 1, 2, 3, "mix") for s in (1, 2)]
    train(home, model(), seeds=(3,), max_train=32)
    train(home, model(), recipe="robust", max_train=32)
    assert len(loads) == 1
    assert [sum(weights) for weights in runs[-1].alpha.values()] == pytest.approx([1, 1])
    assert runs[-1].alpha["structure"] != runs[-1].alpha["relations"]
    assert len(runs[-1].alpha["structure"]) == tiny.BLOCKS + 1


def test_a_result_does_not_depend_on_the_probes_beside_it(home, model, tmp_path, monkeypatch):
    monkeypatch.setattr(stacking, "_CPU_STACK", 3)
    other = remember_cpu(open_home(tmp_path / "other"))
    (alone,), sweep = train(other, model(), layers="2"), train(home, model(), layers="all")
    assert sweep[2].id == alone.id
    np.testing.assert_allclose(
        load_weights(home, alone)["maps"], load_weights(other, alone)["maps"], atol=1e-4
    )


def test_a_probe_learns_and_records_how_it_came_about(home, model):
    (run,) = train(home, model(), recipe="robust")
    assert run.scores["dev"]["relacc"] > 35  # the commonest relation has 15%
    assert (run.epochs, run.training.precision, run.dataset.train.sentences) == (150, "fp32", 120)
    assert run.versions["torch"] == torch.__version__
    assert min(run.seconds, run.embedding_seconds, run.parameters) > 0
    assert shlex.split(run.command)[:5] == ["treeprobe", "rank", "demo", "--model", f"tiny-bert={model()}"]
    matrix = np.array(distances(home, run.id, ["The", "dog", "barks"], "cpu"))
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-5)
    assert matrix[0, 1] > matrix[0, 0] == pytest.approx(0, abs=1e-5)


def test_a_small_file_is_scored_whole_by_five_folds_that_never_saw_the_sentence(home, model, monkeypatch):
    seen, trainer = [], stacking.train_stack
    monkeypatch.setattr(
        stacking, "train_stack", lambda s, data, *rest: seen.append(data.lanes[0]) or trainer(s, data, *rest)
    )
    (run,) = train(home, model(), source=Source(str(tiny.DEV)))
    sentences, stored = tiny.sentences(tiny.DEV), unpack_arrays(file_of(home, run.id, "dev"))
    assert (run.dataset.folds, len(stored["counts"]), len(seen)) == (True, len(sentences), 5)
    assert all(number not in seen[fold] for number, fold in enumerate(deal(sentences)))
    again = predict(home, run.id, [sentence.forms for sentence in sentences], "cpu")
    assert [head for heads, _ in again for head in heads] == stored["heads"].tolist()


def test_a_test_set_is_scored_by_the_probe_that_dev_chose_and_changes_nothing(home, model, tmp_path):
    (test := tmp_path / "test.conllu").write_text(to_conllu(tiny.sentences()[:30]), "utf-8")
    (plain,) = train(remember_cpu(open_home(tmp_path / "plain")), model())
    (tested,) = train(home, model(), source=Source("demo", test=str(test)))
    gold = tiny.sentences()[:30]
    trees = predict(home, tested.id, [sentence.forms for sentence in gold], "cpu")
    right = [
        a == b for s, (heads, _) in zip(gold, trees, strict=True) for a, b in zip(s.heads, heads, strict=True)
    ]
    assert tested.scores["test"]["uas"] == pytest.approx(100 * np.mean(right))
    assert tested.scores["test"] != tested.scores["dev"] == plain.scores["dev"]


def test_controls_are_runs_of_their_own(home, model):
    trained, random, neighbour = train(home, model(seed=7), controls=("random", "neighbour"))
    assert (random.model.control, random.parameters) == ("random", trained.parameters)
    assert random.history != trained.history
    gold = [(word, head, len(s)) for s in tiny.sentences(tiny.DEV) for word, head in enumerate(s.heads, 1)]
    right = sum(head == (word + 1) % (length + 1) for word, head, length in gold)
    assert neighbour.scores["dev"]["uas"] == pytest.approx(100 * right / len(gold))


def test_bf16_is_recorded_and_scores_as_fp32_does(home, model):
    exact, rounded = (train(home, model(), precision=each, seeds=(1, 2, 3)) for each in ("fp32", "bf16"))
    assert {run.training.precision for run in rounded} == {"bf16"}
    assert np.mean(las(rounded)) == pytest.approx(np.mean(las(exact)), abs=1.0)


def test_the_token_report_counts_pieces_and_unknown_words(home, model):
    (wordpiece, bytewise) = plan(home, model(), model("gpt2")).models
    report = tokens.report(home, wordpiece, [["the", "λόγος", "thee"], ["the", "a"]])
    assert (report.counts, report.unknown_words, report.script) == ((1, 1, 2, 1, 1), 1, "LATIN")
    assert [(word.word, word.subwords) for word in report.most_broken] == [("thee", ("the", "##e"))]
    assert 80 < report.script_share < 100
    assert tokens.subwords_of(home, bytewise, ["the", "λ"]) == [["▁the"], ["▁", "\\xce", "\\xbb"]]


@pytest.mark.parametrize("recipe", ["paper", "robust"])
def test_bf16_vectors_train_in_fp32_as_on_a_gpu(home, model, monkeypatch, recipe):
    monkeypatch.setattr(Arithmetic, "on_cpu", False)
    runs = train(home, model(), precision="bf16", layers="2,mix", recipe=recipe, max_train=8)
    assert min(run.scores["dev"]["relacc"] for run in runs) > 10


def test_a_run_still_predicts_after_its_model_moved_and_its_first_study_went(home, model, tmp_path):
    old = shutil.copytree(model(), tmp_path / "old")
    first = plan(home, old, source=Source(str(tiny.DEV)))
    work(home, first)
    (copy := tmp_path / "copy.conllu").write_text(f"# note\n{tiny.DEV.read_text('utf-8')}", "utf-8")
    (run,) = train(home, old.rename(tmp_path / "new"), source=Source(str(copy)))
    delete_study(home, first.id)
    assert run.id == first.tasks[0].runs[0].id
    assert len(list(predict(home, run.id, [["Dogs", "bark"]], "cpu"))) == 1


def test_outlier_dimensions_are_warned_of_where_the_recipe_reads_raw_vectors(home, model, tmp_path):
    import transformers

    network = transformers.AutoModel.from_pretrained(model())
    for layer in network.encoder.layer[1:]:
        layer.output.LayerNorm.weight.data[5] = 500
        layer.output.dense.weight.data[5] *= 100
    network.save_pretrained(tmp_path / "uneven")
    raw, standardised = (
        train(home, tmp_path / "uneven", tokenizer=model(), layers="all", recipe=recipe, max_train=8)[0]
        for recipe in ("paper", "robust")
    )
    assert ["outlier dimensions at layers 2–3," in text for text in raw.warnings] == [True]
    assert standardised.warnings == train(home, model(), layers="all", max_train=8)[0].warnings == ()


def test_a_tokenizer_that_loses_the_words_is_not_the_least_fragmenting(home, model):
    greek = [["λόγος", "ἦν", "the"]]
    reports = {
        each.family: tokens.report(home, each, greek) for each in plan(home, model(), model("gpt2")).models
    }
    assert (reports["bert"].counts, reports["bert"].with_fallback) == ((1, 1, 1), (10, 5, 1))
    assert reports["gpt2"].with_fallback == reports["gpt2"].counts
    known = tokens.report(home, plan(home, model()).models[0], [["thee", "thee", "thee"]])
    rows = tokens_table({"unknown": reports["bert"], "known": known}, "bank", "dev").rows
    assert [row[0] for row in rows if any(map(is_bold, row))] == ["known"]
