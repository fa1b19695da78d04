"""Paths in study files and after NAME=, the commands that are printed, and readers that leave early."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from probing.cli.main import main
from probing.corpus.sources import parse_source
from probing.errors import InputError
from probing.request import Request, Source
from probing.settings import TRUST_VARIABLE
from probing.store.inputs.model_files import could_be_path
from probing.store.studies import load_study
from probing.studies.models import parse_specs
from probing.studies.study_file import read_study_file
from tests import tiny
from tests.forking import forked_workers
from tests.stored import make_study
from tests.test_request import asked  # noqa: F401
from tests.training import plan, runs_of, work


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """The current folder, another one, and a function that reads a study file in that."""
    here, there = tmp_path / "here", tmp_path / "there"
    here.mkdir(), there.mkdir()
    monkeypatch.chdir(here)

    def read(text):
        (there / "s.toml").write_text(text, "utf-8")
        return read_study_file("../there/s.toml")

    return here, here / "../there", read


def test_a_path_that_is_missing_beside_the_study_file_is_not_taken_from_the_current_folder(folders, command):
    here, there, read = folders
    shutil.copy(tiny.TRAIN, here / "a.conllu")
    (here / "mine").mkdir()
    values = read(
        'models = "./mine"\nvectors = "a.conllu"\ntokenizer = "./mine"\n'
        'treebanks = [{path = "a.conllu", dev = "a.conllu", test = "a.conllu"}]'
    )
    file, folder = str(there / "a.conllu"), str(there / "mine")
    assert values == {
        "models": (folder,),
        "vectors": file,
        "tokenizer": folder,
        "treebanks": (Source(file, file, file),),
    }
    read('models = "org/a"\ntreebanks = "a.conllu"')
    status, answer = command("rank", "--study", there / "s.toml")
    assert (status, f"{file} does not exist" in answer["error"]) == (2, True)
    with pytest.raises(InputError, match="under models: mine is in the current folder"):
        read('models = "mine"')


def test_a_study_file_keeps_names_to_fetch_and_paths_with_an_equals_sign(folders):
    _, there, read = folders
    (run := there / "runs/lr=3e-5").mkdir(parents=True)
    written = ["runs/lr=3e-5", "A=runs/lr=3e-5+uncased", "B=org/b@v1", "https://hf.co/org/c?a=b"]
    values = read(
        f"models = {written}\ntokenizer = 'runs/lr=3e-5'\n"
        "treebanks = ['runs/lr=3e-5', 'T=runs/lr=3e-5', {path = 'runs/lr=3e-5'}, 'K=UD_Korean-GSD@2.9']"
    )
    assert values["models"] == (str(run), f"A={run}+uncased", "B=org/b@v1", "org/c")
    assert values["tokenizer"] == str(run)
    assert [(source.name, source.path) for source in values["treebanks"]] == [
        *((name, str(run)) for name in (None, "T", None)),
        ("K", "UD_Korean-GSD@2.9"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds = 1\nname =\xa0'x'", r"line 2.*name =\\xa0"),
        ("max_train = true", "under max_train"),
        ("max_train = 1\nmax-train = 2", "twice"),
        ("trust_remote_code = true", "not a setting"),
    ],
)
def test_a_study_file_is_refused_with_what_cannot_be_seen_in_it(folders, text, cause):
    with pytest.raises(InputError, match=cause):
        folders[2](text)


@pytest.mark.parametrize(
    ("typed", "name", "source"),
    [
        ("runs/lr=3e-5+uncased", None, "runs/lr=3e-5+uncased"),
        ("runs/lr=9", None, "runs/lr=9"),
        ("./gone/lr=9", None, "./gone/lr=9"),
        ("A=runs/lr=9", "A", "runs/lr=9"),
        ("lr=3e-5=runs/lr=3e-5", "lr=3e-5", "runs/lr=3e-5"),
        ("lr=9=/gone/lr=9", "lr=9", "/gone/lr=9"),
        ("runs/a=runs/a@v1", "runs/a", "runs/a@v1"),
        ("n=40=demo", "n=40", "demo"),
    ],
)
def test_a_name_ends_where_the_path_begins(folders, typed, name, source):
    (folders[0] / "runs/lr=3e-5").mkdir(parents=True)
    assert parse_source(typed) == Source(source, name=name)
    assert parse_specs([typed])[typed].source == source
    assert could_be_path("a=b=runs")


@pytest.mark.parametrize("name", ["-x", "lr=3e-5"])
def test_the_printed_command_repeats_a_study_whatever_its_folders_are_called(
    home, model, command, tmp_path, name
):
    folder = shutil.copytree(model(), tmp_path / name)
    study = plan(home, folder, source=Source("demo", name=name), max_train=8, max_dev=4)
    work(home, study)
    for printed in (study.request.command(), runs_of(home, study)[0].command):
        _, verb, *words = shlex.split(printed)
        assert main([verb, "--json", *words]) == 0
        assert (home.ids("studies"), study.models[0].name) == ([study.id], name)


def test_every_value_may_start_with_a_dash(asked):  # noqa: F811
    request = Request((Source("-a", "-b", "-c"),), ("-d",), tokenizer="-e")
    assert asked(main, shlex.split(request.command())[1:]) == request


@pytest.mark.parametrize("given_to", ["rank", "resume", "neither"])
def test_printed_commands_trust_remote_code_if_the_user_did(home, model, command, monkeypatch, given_to):
    flag = "--trust-remote-code"
    words = ["rank", "demo", "--model", model(), "--seeds", 1, "--max-train", 8, "--max-dev", 4]
    monkeypatch.setenv(TRUST_VARIABLE, "")
    with forked_workers():
        study_id = command(*words, *[flag] * (given_to == "rank"))[1]["study"]
        command("resume", study_id, *[flag] * (given_to == "resume"))
        monkeypatch.setenv(TRUST_VARIABLE, "")
        command(*words)  # trains nothing, so it needs no trust
    study = load_study(home, study_id)
    for request in (study.request, study.tasks[0].request):
        assert (flag in request.command()) == (given_to != "neither")
    assert (flag in runs_of(home, study)[0].command) == (given_to == "rank")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--help", 0),
        ("show STUDY --runs", 0),
        ("show STUDY --json", 0),
        ("show nothing --json", 2),
        ("check FILE --out /dev/stdout", 0),
    ],
)
def test_a_reader_that_leaves_early_changes_neither_status_nor_messages(home, words, status):
    given = {"STUDY": make_study(home, models=1, layers="middle", sentences=8).id, "FILE": tiny.DEV}
    line = [sys.executable, "-m", "probing", *(given.get(word, word) for word in words.split())]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(line, stdout=writer, stderr=writer if status else subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, b"pipe" in (done.stderr or b"").lower()) == (status, False)
