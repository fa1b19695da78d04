"""Each method on each task, from the command to the export."""

import gzip
import io

import numpy as np
import pytest

from probing.analysis.agreement.side_by_side import comparisons, rows_of
from probing.analysis.agreement.stored_pairs import stored_pairs
from probing.analysis.errors.classes import tags_of
from probing.analysis.results import load_results
from probing.analysis.statistics.bootstrap import estimate, resample
from probing.corpus.scoring import named
from probing.corpus.tag_scoring import count_tags
from probing.errors import InputError
from probing.export import methods_text
from probing.export.data import prediction_files
from probing.figures.views.contents import study_items
from probing.methods.metrics import F1, TAG_COLUMNS
from probing.methods.table import method_named
from probing.store.archive import pack, unpack
from probing.store.inputs.word_vectors import pin_vectors, read_vectors
from probing.store.opening import open_home
from probing.store.studies import find_study
from tests.heads.downstream.data import write_data
from tests.training import work

LEAST = {"upos": 45, "ner": 10, "nli": 80}  # the commonest tag gives 18, no entity 0, and one label 50


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    def run(home, study, *_):
        return {at: reason for at, reason in enumerate(work(home, study)) if reason}

    monkeypatch.setattr("probing.cli.training.run_here", run)


@pytest.mark.parametrize("method", ["probe", "finetune", "baseline"])
@pytest.mark.parametrize("task", LEAST)
def test_it_learns_is_scored_as_predicted_and_can_be_exported_and_moved(
    home, model, command, tmp_path, task, method
):
    words = ["--task", task, "--method", method, "--model", model(), "--seeds", "1"]
    words += (
        ["--layers", "0,1", "--rank-by", "best", "--epochs", 60] if method == "probe" else ["--epochs", 8]
    )
    status, answer = command("downstream", write_data(tmp_path, task), *words)
    metric, split = "f1" if task == "ner" else "accuracy", "dev" if task == "upos" else "test"
    assert (status, answer["failed"], answer["results"][0]["split"]) == (0, [], split)
    assert answer["ranking"][0]["low"] <= answer["ranking"][0]["score"] <= answer["ranking"][0]["high"]
    if method != "finetune":  # a random encoder that hardly moves knows too little
        assert answer["ranking"][0]["score"] > LEAST[task]
    results = load_results(home, study := find_study(home, answer["study"]))
    first = results.runs[0]
    assert first.run.history["train_loss"][-1] < first.run.history["train_loss"][0]
    assert (
        F1.value(named(TAG_COLUMNS, count_tags(*tags_of(home, first, split), task == "ner")))
        == answer["results"][0][metric]
    )
    assert any(item.name.startswith("classes") for item, _ in study_items(results))
    assert "GREEK-BERT" in methods_text.as_bibtex(methods_text.paragraph(results))
    (exported,) = (data.decode() for name, data in prediction_files(results) if f"-{split}-" in name)
    rows = [[line.split("\t") for line in block.splitlines()] for block in exported.strip().split("\n\n")]
    gold, found = ([[cells[column] for cells in block] for block in rows] for column in (-2, -1))
    (chosen,) = results.select(layer=answer["ranking"][0]["layer"])
    assert (
        F1.value(named(TAG_COLUMNS, count_tags(gold, found, task == "ner")))
        == chosen.run.scores[split][metric]
    )
    assert command(*first.run.command.split()[1:])[1]["results"] == answer["results"][:1]
    assert not stored_pairs(home).points
    assert command("show", study.id, "--runs")[0] == 0

    pack(home, study, file := io.BytesIO())
    unpack(other := open_home(tmp_path / "other"), file, "packed")
    (comparison,) = comparisons(other).values()
    assert rows_of(other, comparison)[0][0].methods[study.method].entry.score == answer["ranking"][0]["score"]


def test_a_search_takes_the_lowest_dev_loss(command, tmp_path, monkeypatch):
    points = [{"head_rate": 1e-7}, {"head_rate": 1e-3}, {"head_rate": 1e-6}]
    monkeypatch.setattr("probing.methods.method.Method.grid_points", lambda *_: points)
    words = ["--task", "nli", "--method", "baseline", "--search", "--epochs", 1, "--seeds", "1,2"]
    status, answer = command("downstream", write_data(tmp_path, "nli"), *words)
    assert (status, [row["settings"] for row in answer["results"]]) == (0, [points[1]] * 2)
    assert answer["ranking"][0]["std"] == pytest.approx(
        np.std([r["accuracy"] for r in answer["results"]], ddof=1)
    )


def test_a_baseline_takes_word_vectors_and_says_how_many_it_found(home, command, tmp_path):
    (file := tmp_path / "w.vec.gz").write_bytes(gzip.compress(b"3 2\nthe 1 0 \nzzz 0 1\n. 1 1\n"))
    assert {
        w: v.tolist() for w, v in read_vectors(home, pin_vectors(home, str(file)), {"the", "a"}).items()
    } == {"the": [1, 0]}
    words = ["--task", "upos", "--method", "baseline", "--vectors", file, "--epochs", 1, "--seeds", "1"]
    (row,) = command("downstream", "demo", *words)[1]["results"]
    assert (row["model"], row["recipe"]) == ("BiLSTM-CNN-CRF (w.vec.gz)", None)
    assert 10 < row["settings"]["vector_coverage"] < 25


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"9 2\nthe 1 0\n", "cut short"),
        (b"the 1 0\na 1\n", "line 2"),
        (b"the 1 nan\n", "line 1"),
        (b"\xba\x16O/\x0c\x00 \x00\x01", "not a .bin"),
        (gzip.compress(b"the 1 0\n", mtime=0)[:-9], "cannot be read"),
    ],
)
def test_bad_word_vectors_are_refused(home, tmp_path, data, cause):
    (file := tmp_path / "w.vec").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        pin_vectors(home, str(file))


@pytest.mark.parametrize(
    "words",
    [
        "demo --task ner --method baseline",
        "demo --task upos",
        "demo --task upos --method finetune",
        "demo --task upos --method probe --model x --layers mix",
        "demo --task upos --method probe --model x --search",
        "demo --task upos --method finetune --model x --vectors y",
    ],
)
def test_requests_that_make_no_sense_are_refused(command, words):
    status, answer = command("downstream", *words.split())
    assert (status, list(answer)) == (2, ["error"])


def test_a_column_of_the_comparison_has_one_setting(home, model, command):
    words = ["downstream", "demo", "--task", "upos", "--method", "probe", "--seeds", 1, "--model", model()]
    full = command(*words, "--model", model(seed=1), "--epochs", 2)[1]
    command(*words, "--epochs", 1, "--name", "One epoch")
    rows, notes = rows_of(home, *comparisons(home).values())
    assert [row.methods[method_named("upos", "probe")].entry.score for row in rows] == [
        row["score"] for row in full["ranking"]
    ]
    assert "One epoch" in notes[-1]


def test_a_later_study_with_fewer_seeds_does_not_hide_an_earlier_one(home, model, command):
    words = ["downstream", "demo", "--task", "upos", "--method", "probe", "--epochs", 1, "--model", model()]
    for seeds in ("1,2", "3"):
        command(*words, "--seeds", seeds)
    (row,), notes = rows_of(home, *comparisons(home).values())
    assert row.methods[method_named("upos", "probe")].entry.seeds == (1, 2)
    assert any("Two seeds" in note for note in notes)


def test_the_interval_of_f1_resamples_its_own_denominator():
    random = np.random.default_rng(0)
    gold = random.poisson(2, 400)
    right = random.binomial(gold, 0.7)
    out_of = gold + right + random.poisson(0.5, 400) ** 2
    found = estimate(resample([2 * right[None, None]], [out_of[None, None]])[0])
    drawn = random.integers(400, size=(4000, 400))
    assert found.value == pytest.approx(200 * right.sum() / out_of.sum())
    assert found.error == pytest.approx(np.std(200 * right[drawn].sum(1) / out_of[drawn].sum(1)), rel=0.06)
