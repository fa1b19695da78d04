"""A saved parser stands alone, and parses as its run does."""

import io
import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import conllu
import psutil
import pytest
import torch
import transformers
import yaml

import probing
from probing.jobs.keeping import picking
from probing.methods.recipes import PARSER_RECIPES
from probing.request import Source
from probing.worker.loops.readers import forget_models
from probing.worker.predicting import predict
from probing.worker.saved import writing
from probing.worker.saved.parsing import FolderParser
from tests import tiny
from tests.encoders import zoo
from tests.encoders.test_sources import adapt
from tests.forking import forked_workers
from tests.training import plan, runs_of, train, work

FORMS = [list(sentence.forms) for sentence in tiny.sentences(tiny.DEV)]
SMALL = {"max_train": 16, "max_dev": 8, "recipe": "robust"}
TUNED = SMALL | {"method": "parser", "epochs": 2, "keep_weights": True}
FROZEN = SMALL | {"method": "frozen-parser", "epochs": 1}
PROBE = SMALL | {"recipe": "paper"}

pytestmark = pytest.mark.filterwarnings("ignore::probing.errors.TreeprobeWarning")


@pytest.fixture(autouse=True)
def _quick_workers():
    with forked_workers():
        yield


def trees(sentences):
    return [([token["head"] for token in each], [token["deprel"] for token in each]) for each in sentences]


@pytest.fixture
def old(tmp_path):
    """Folders that the first release with `save` wrote, with their trees. The file is never made again."""
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


@pytest.mark.parametrize(
    "settings", [TUNED, FROZEN, PROBE | {"layers": "mix"}], ids=["tuned", "frozen", "mix"]
)
def test_a_copy_parses_alike_without_the_home_and_the_base_model(home, tmp_path, monkeypatch, settings):
    base = tiny.save_model(tmp_path / "base")
    left = json.loads((base / "tokenizer_config.json").read_text()) | {"trained_in": str(tmp_path)}
    (base / "tokenizer_config.json").write_text(json.dumps(left))
    (run,) = train(home, base, **settings)
    expected = list(predict(home, run.id, FORMS, "cpu"))
    files = probing.save(run.id, tmp_path / "out")
    assert {path.suffix for path in files} == {".json", ".md", ".safetensors"}
    for data in map(Path.read_bytes, files):
        assert str(tmp_path).encode() not in data
        assert not any(" ".join(each.forms[:4]).encode() in data for each in tiny.sentences())
    (tmp_path / "out").rename(tmp_path / "moved")
    shutil.rmtree(base)
    shutil.rmtree(home.root)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with probing.load(tmp_path / "moved") as parser:
        assert trees(parser(FORMS)) == expected
        assert parser([]) == []
    assert not home.root.exists()


def test_a_parser_of_an_earlier_recipe_parses_and_is_saved_as_it_was_trained(
    home, model, tmp_path, monkeypatch
):
    with monkeypatch.context() as earlier:
        earlier.setitem(PARSER_RECIPES, "robust", PARSER_RECIPES["robust"].unstabilised)
        (run,) = train(home, model(), **TUNED)
        expected = list(predict(home, run.id, FORMS, "cpu"))
    forget_models()
    assert list(predict(home, run.id, FORMS, "cpu")) == expected
    writing.write_parser(home, run.id, tmp_path / "out", "it")
    assert FolderParser(home, tmp_path / "out", "cpu").parse(FORMS) == expected


def lora(folder):
    adapt(
        zoo.save(folder / "base", "llama", torch.bfloat16), folder / "lora", transformers.AutoModelForCausalLM
    )
    return folder / "lora"


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (lora, TUNED),
        (lambda folder: zoo.save(folder, "xmod") + "+lang-en_XX+uncased", TUNED),
        (lambda folder: tiny.save_model(folder, "bart"), TUNED),
        (lambda folder: tiny.save_model(folder, "t5"), TUNED),
        (lambda folder: zoo.save(folder, "gemma3", torch.bfloat16), PROBE),
        (lambda folder: tiny.save_model(folder, "xlm-roberta"), FROZEN | {"precision": "bf16"}),
        (lambda folder: tiny.save_model(folder, "gpt2"), PROBE | {"echo": True, "probe_rank": (4,)}),
    ],
    ids=["lora", "xmod", "bart", "t5", "gemma3", "bf16", "echo"],
)
def test_every_way_of_reading_travels(home, tmp_path, make, settings):
    (run,) = train(home, make(tmp_path / "model"), **settings)
    expected = list(predict(home, run.id, FORMS, "cpu"))
    writing.write_parser(home, run.id, tmp_path / "out", "it")
    shutil.rmtree(tmp_path / "model")
    assert FolderParser(home, tmp_path / "out", "cpu").parse(FORMS) == expected


def test_a_copy_that_parses_otherwise_is_refused_and_leaves_nothing(
    home, model, command, tmp_path, monkeypatch
):
    (run,) = train(home, model(), **FROZEN)
    chains = lambda _, forms: [(list(range(len(each))), ["x"] * len(each)) for each in forms]  # noqa: E731
    monkeypatch.setattr(FolderParser, "parse", chains)
    status, answer = command("save", run.id, "--out", tmp_path / "in" / "out")
    if sys.platform == "linux":  # where the worker is a fork, and so has the fault
        assert (status, list((tmp_path / "in").iterdir())) == (1, [])
        assert "cannot be saved" in answer["error"]


@pytest.mark.parametrize("kind", ["parser", "probe"])
def test_format_1_still_opens(home, old, kind):
    expected = json.loads((old / "expected.json").read_text())
    found = FolderParser(home, old / kind, "cpu").parse(expected["sentences"])
    assert list(map(list, found)) == expected[kind]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: record | {"format": 2, "model": None}, "newer treeprobe .format 2"),
        (lambda record: record | {"model": record["model"] | {"backwards": True}}, "uses backwards"),
        (lambda record: record | {"labels": 3}, "damaged .labels"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(old, change, cause):
    path = old / "probe" / "treeprobe.json"
    path.write_text(json.dumps(change(json.loads(path.read_text()))))
    with pytest.raises(probing.InputError, match=cause):
        probing.load(path.parent)


@pytest.mark.parametrize("name", ["encoder/tokenizer_config.json", "head.safetensors"])
def test_an_incomplete_folder_is_refused(home, old, name):
    (old / "probe" / name).unlink()
    with pytest.raises(probing.InputError, match="incomplete or has changed"):
        FolderParser(home, old / "probe", "cpu")


def test_the_card_has_scores_data_and_the_licences_that_are_known(home, command, tmp_path):
    base, bank = tiny.save_model(tmp_path / "base"), tmp_path / "bank"
    bank.mkdir()
    for path in (tiny.TRAIN, tiny.DEV):
        shutil.copy(path, bank)
    (run,) = train(
        home, base, source=Source(str(bank), name="a: <b> | *c*"), add_train=(f"more={tiny.DEV}",), **PROBE
    )
    assert command("save", run.id, "--out", tmp_path / "first")[0] == 0
    assert (tmp_path / "first" / "README.md").read_text("utf-8").count("not known to treeprobe") == 3

    (base / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    (bank / "README.md").write_text("License: CC BY-NC-SA 3.0\n")
    assert command("save", run.id, "--out", tmp_path / "second")[0] == 0
    _, front, card = (tmp_path / "second" / "README.md").read_text("utf-8").split("---\n", 2)
    (result,) = yaml.safe_load(front)["model-index"][0]["results"]
    assert result["dataset"]["name"] == "a: <b> | *c*"
    assert result["metrics"][0]["value"] == round(run.scores["dev"]["las"], 2)
    for fact in (
        "apache-2.0",
        "Further data: more",
        "The treebank more: not known",
        "CC BY-NC-SA 3.0",
        r"a: \<b\> \| \*c\*, 16 sentences, a sample of",
    ):
        assert fact in card


def test_a_study_gives_its_best_models_best_run_that_has_weights(home, model, command, tmp_path, monkeypatch):
    study = plan(home, model(), model(seed=1), seeds=(1, 2), **PROBE)
    work(home, study)
    runs = sorted(runs_of(home, study), key=lambda run: -run.scores["dev"]["las"])
    leader = probing.open_study(study.id).ranking().model[0]
    best, second = (run for run in runs if run.model.name == leader)
    status, answer = command("save", study.id, "--out", tmp_path / "out")
    assert (status, answer["run"]) == (0, best.id)
    assert best.id in answer["notes"][0]
    assert sorted(answer["files"]) == sorted(str(p) for p in (tmp_path / "out").rglob("*") if p.is_file())
    assert "no empty folder" in command("save", study.id, "--out", tmp_path / "out")[1]["error"]
    other = next(run for run in runs if run.model.name != leader)
    assert picking.pick(home, study.id, other.model.name).run.id == other.id
    monkeypatch.setattr(picking, "has_weights", lambda _, run: run.id != best.id)
    assert picking.pick(home, study.id).run.id == second.id


def test_what_is_no_parser_is_refused(home, model, command, tmp_path):
    study = plan(home, model(), controls=("neighbour",), **PROBE)
    work(home, study)
    probe, control = runs_of(home, study)
    for words, cause in [
        (["save", control.id], "is a control"),
        (["save", study.id, "--model", "other"], "Choose from tiny-bert"),
        (["save", "nothing"], "no run or study"),
        (["predict", tmp_path, tiny.DEV], "no saved parser"),
        (["predict", probe.id, tiny.DEV, "--probabilities"], "no probabilities"),
    ]:
        status, answer = command(*words, "--out", tmp_path / "out")
        assert (status, cause in answer["error"], (tmp_path / "out").exists()) == (2, True, False), answer


def test_a_run_and_its_folder_give_the_same_probabilities(home, model, command, tmp_path, monkeypatch):
    (run,) = train(home, model(), **TUNED)
    probing.save(run.id, tmp_path / "out")
    found = []
    for named in (run.id, tmp_path / "out"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"The dog barks. Yes")))
        text = command("predict", named, "-", "--input", "text", "--probabilities")[1]["conllu"]
        misc = [token["misc"] for sentence in conllu.parse(text) for token in sentence]
        assert all(0 < float(each["ArcProb"]) < float(each["HeadProb"]) <= 1 for each in misc)
        assert misc[-1]["HeadProb"] == "1.0000"  # a word alone can only be the root
        found.append([float(each["ArcProb"]) for each in misc])
    assert found[0] == pytest.approx(found[1], abs=2e-4)


def test_calls_share_a_worker_which_ends_with_its_parser(home, old):
    def workers():
        return {child.pid for child in psutil.Process(os.getpid()).children()}

    probing.predict(old / "probe", [["a", "b"]])
    before = workers()
    assert len(probing.predict(old / "parser", ["One. Two."], input="text")) == 2
    assert workers() == before
    parser = probing.load(old / "probe")
    assert len(workers() - before) == 1
    del parser
    assert workers() == before
