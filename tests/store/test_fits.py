"""A fit is trained once, however many sets of sentences it is scored on."""

import hashlib
from dataclasses import replace

import pytest

import probing
from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.sentences import Sentence
from probing.methods import recipes
from probing.request import Source
from probing.store.inputs.treebanks import content_id, describe
from probing.store.opening import open_home
from probing.store.runs import DamagedRunError, load_run
from probing.store.studies import save_study
from probing.studies.estimates import estimate
from probing.worker.context import Context
from tests import tiny
from tests.forking import forked_workers
from tests.heads.downstream.data import write_data
from tests.stored import file_of, make_study
from tests.training import CPU, plan, remember_cpu, runs_of, train, work

QUICK = {"epochs": 2, "max_train": 24}
STUDIES = {
    "probes": {"layers": "1,2,mix", "seeds": (1, 2), "max_train": 24, "controls": ("random", "neighbour")},
    "five folds": {"recipe": "paper"},
    "frozen parser": {"method": "frozen-parser"} | QUICK,
    "parser": {"method": "parser", "keep_weights": True} | QUICK,
    "upos probe": {"task": "upos", "method": "probe", "layers": "1,2"} | QUICK,
    "ner baseline": {"task": "ner", "method": "baseline"} | QUICK,
    "nli baseline": {"task": "nli", "method": "baseline"} | QUICK,
    "nli fine-tuned": {"task": "nli", "method": "finetune", "keep_weights": True} | QUICK,
}


@pytest.fixture
def new_file(tmp_path):
    (path := tmp_path / "new.conllu").write_text(to_conllu(tiny.sentences()[90:]), "utf-8")
    return path


def no_training(patch):
    patch.setattr(Context, "fit", lambda *_: pytest.fail("it trains"))


@pytest.mark.parametrize("name", STUDIES)
def test_a_test_set_or_a_new_file_trains_nothing_and_scores_as_if_given_at_first(
    home, model, command, new_file, tmp_path, monkeypatch, name
):
    settings, source = STUDIES[name], Source(str(tiny.DEV) if name == "five folds" else "demo")
    if (task := settings.get("task")) in ("ner", "nli"):
        train_file, dev, new_file = (
            f"{write_data(tmp_path, task)}/made-{s}.txt" for s in ("train", "dev", "test")
        )
        source = Source(train_file, dev)
    models, tested = [model()] * ("baseline" not in name), replace(source, test=str(new_file))
    expected = train(remember_cpu(open_home(tmp_path / "at once")), *models, source=tested, **settings)
    work(home, study := plan(home, *models, source=source, **settings))
    fits = {run.fit: run.created for run in runs_of(home, study)}
    no_training(monkeypatch)

    with forked_workers():
        status, answer = command("score", study.id, new_file)
    assert (status, {row["data"] for row in answer["results"]}) == (0, {str(new_file).rpartition("/")[2]})
    assert [
        row.items() >= run.scores["test"].items()
        for row, run in zip(answer["results"], expected, strict=True)
    ] == [True] * len(expected)

    for run in runs_of(home, study):
        home.evaluation(run.fit, expected[0].dataset.test.trees).unlink()
    assert [cost.training for cost in estimate(home, plan(home, *models, source=tested, **settings), CPU)][
        -1
    ] == 0
    found = train(home, *models, source=tested, **settings)
    assert [(run.id, run.scores) for run in found] == [(run.id, run.scores) for run in expected]
    assert {run.fit: run.created for run in found} == fits


def test_dev_belongs_to_a_fit_only_where_the_recipe_looks_at_it(home, model, new_file):
    for recipe, fits in (("robust", 1), ("paper", 2)):
        runs = [
            train(home, model(), recipe=recipe, max_train=8, source=Source("demo", dev))[0]
            for dev in (None, str(new_file))
        ]
        assert len({run.fit for run in runs}) == fits
        assert runs[0].scores != runs[1].scores


def test_an_edited_recipe_is_served_no_stale_run_and_the_old_study_keeps_its_own(home, model, monkeypatch):
    work(home, study := plan(home, model(), max_train=8))
    before = runs_of(home, study)
    monkeypatch.setitem(recipes.PROBE_RECIPES, "paper", replace(recipes.PROBE_RECIPES["paper"], rate=0.01))
    (after,) = train(home, model(), max_train=8)
    assert after.history != before[0].history
    assert runs_of(home, study) == before


def test_a_parser_without_its_weights_says_so_and_is_trained_again_for_a_test_set(
    home, model, command, new_file
):
    save_study(home, study := replace(plan(home, model(), method="parser", **QUICK), decides="a trial"))
    work(home, study)
    status, answer = command("score", study.id, new_file)
    assert (status, answer["results"], "--keep-weights" in answer["failed"][0]["error"]) == (1, [], True)
    (tested,) = train(home, model(), method="parser", source=Source("demo", test=str(new_file)), **QUICK)
    assert tested.fit != runs_of(home, study)[0].fit


def test_score_in_python_names_each_file_and_asks_no_worker_twice(
    home, model, new_file, tmp_path, monkeypatch
):
    work(home, study := plan(home, model(), max_train=8))
    (other := tmp_path / "other").mkdir()
    (twin := other / new_file.name).write_bytes(tiny.DEV.read_bytes())
    with forked_workers(), pytest.warns(UserWarning, match="train|dev"):
        table = probing.score(probing.open_study(study.id), [new_file, twin])
    assert list(table.data) == [str(new_file), str(twin)]
    assert table.las[1] == runs_of(home, study)[0].scores["dev"]["las"] != table.las[0]
    monkeypatch.setattr("probing.jobs.service.start_module", lambda *_, **__: pytest.fail("a worker started"))
    with pytest.warns(UserWarning, match="train"):
        assert list(probing.score(study.id, new_file).las) == [table.las[0]]


@pytest.mark.parametrize(
    ("what", "old", "new"), [("record", '"epochs": 5', '"epochs": 6'), ("link", '"seed": 692', '"seed": 693')]
)
def test_a_changed_digit_is_noticed_and_no_record_holds_a_score(home, what, old, new):
    run = make_study(home, models=1, layers="middle").tasks[0].runs[0]
    text = (path := file_of(home, run.id, what)).read_text("utf-8")
    assert (old in text, '"las"' in text) == (True, False)
    path.write_text(text.replace(old, new), "utf-8")
    with pytest.raises(DamagedRunError):
        load_run(home, run.id)


def test_a_run_records_the_threads_that_it_had(home, model):
    import torch

    assert f"CPU, {torch.get_num_threads()} thread" in train(home, model(), max_train=8)[0].device


def test_odd_labels_in_dev_alone_change_no_id():
    odd = [*tiny.sentences()[:3], Sentence(("a", "b"), (0, 1), ("root", "root"))]
    plain = hashlib.sha256(
        "\n".join(f"{s.heads}\t" + "\t".join(s.relations) for s in odd).encode()
    ).hexdigest()
    part = describe(odd, scored=True)
    assert part.trees == content_id(f"{part.text}\n{plain[:20]}".encode()) != describe(odd).trees


def test_score_warns_of_sentences_that_dev_has(home, model, command):
    work(home, study := plan(home, model(), max_train=8))
    said = [message["text"] for message in command("score", study.id, tiny.DEV)[1]["messages"]]
    assert "34 of 34 test sentences also occur in dev, which flatters scores." in said
