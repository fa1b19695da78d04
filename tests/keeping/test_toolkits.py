"""The files for other toolkits. Their commands run against a program that records its arguments."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from probing.analysis.choice.decision import decide
from probing.analysis.results import load_results
from probing.corpus.formats.conllu.reader import read_file
from tests import tiny
from tests.training import plan, work

SMALL = {"max_train": 16, "max_dev": 8}


def arguments_of(script, program, folder):
    (folder / program).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (folder / program).chmod(0o755)
    variables = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "MACHAMP": str(folder)}
    return subprocess.check_output(["sh", script, "--more"], env=variables, text=True).splitlines()


def test_the_chosen_encoder_is_written_with_the_whole_treebank(home, model, command, tmp_path):
    study = plan(home, model(), model(seed=1), **SMALL)
    work(home, study)
    results = load_results(home, study)
    chosen = results.task("demo", decide(results, "demo").chosen[0]).model
    status, answer = command("save", study.id, "--for", "hopsparser", "--out", tmp_path / "out")
    assert (status, answer["model"]) == (0, chosen.name)
    config = yaml.safe_load((tmp_path / "out" / "hopsparser.yaml").read_text())
    assert (config["lexers"][-1]["model"], config["lr"]["base"]) == (chosen.weights.source, 3e-5)
    assert len(read_file(tmp_path / "out" / "train.conllu").sentences) == len(tiny.sentences())


@pytest.mark.skipif(not shutil.which("sh"), reason="there is no POSIX shell")
def test_a_models_folder_stays_text_in_every_file(home, model, command, tmp_path):
    odd = str(shutil.copytree(model(), tmp_path / 'it\'s "$(odd)": #é'))
    study = plan(home, model(seed=1), f"odd={odd}", **SMALL)
    out = {toolkit: tmp_path / f"for '{toolkit}" for toolkit in ("hopsparser", "stanza", "machamp")}
    for toolkit, folder in out.items():
        assert command("save", study.id, "--for", toolkit, "--model", "odd", "--out", folder)[0] == 0
    assert yaml.safe_load((out["hopsparser"] / "hopsparser.yaml").read_bytes())["lexers"][-1]["model"] == odd
    assert arguments_of(out["hopsparser"] / "train.sh", "hopsparser", tmp_path)[-1] == "--more"
    assert f"--bert_model={odd}" in arguments_of(out["stanza"] / "train.sh", "python", tmp_path)
    parameters = out["machamp"] / "params.json"
    assert str(parameters) in arguments_of(out["machamp"] / "train.sh", "python", tmp_path)
    assert json.loads(parameters.read_bytes().partition(b" + ")[2]) == {"transformer_model": odd}


def test_what_a_toolkit_would_read_otherwise_is_refused(home, model, command, tmp_path):
    study = plan(home, f"low={model()}+uncased", **SMALL)
    words = ("save", study.id, "--for", "stanza", "--out", tmp_path / "out")
    assert "no results to choose by" in command(*words)[1]["error"]
    assert "lower-cased by treeprobe" in command(*words, "--model", "low")[1]["error"]
