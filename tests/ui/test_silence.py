"""The dashboard never does something else than was asked, in silence."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest
from filelock import FileLock

import probing
from probing.analysis.results import load_results
from probing.export.bundle import bundle
from probing.jobs.marks import Attempt, write_attempt
from probing.jobs.progress import study_progress
from probing.request import Source
from probing.store.records import Failure
from probing.store.status import TaskStatus, write_status
from probing.store.studies import runner_lock, save_study
from probing.studies.estimates import Cost
from probing.ui.flags import without_flags
from tests import tiny
from tests.stored import file_of, make_study
from tests.training import plan, work
from tests.ui.test_pages import _as_the_server_is_set, click, text_of, upload, visit  # noqa: F401


@pytest.mark.usefixtures("full")
@pytest.mark.parametrize(
    ("name", "key", "value", "instead"),
    [
        ("trees", "model", "org/other", "This is model-1."),
        ("trees", "layer", "17", "This is 2."),
        ("trees", "sentence", "99999", "This is 1."),
        ("trees", "study", "0123abc", "This is Probes."),
        ("ranking", "treebank", "**x**", "This is Treebank-1."),
        ("layers", "models", "org/other", "It is passed over."),
    ],
)
def test_a_link_to_what_is_not_there_says_so_until_the_user_chooses(name, key, value, instead):
    app = visit(name, **{key: value})
    for _ in range(2):  # a study's progress runs the page again
        assert f"The link asks for {key} “{value}”, which is not here. {instead}" in text_of(app)
        app.run()
    assert "The link" not in text_of(app.selectbox("choose-treebank").set_value("Treebank-2").run())


@pytest.mark.usefixtures("full")
def test_a_link_may_use_a_short_name():
    app = visit("trees", model="model-2")
    assert (app.selectbox("choose-model").value, list(app.warning)) == ("org/model-2", [])


def test_other_tasks_shows_the_newest_setting_and_no_other_treebanks_probes(home, model, monkeypatch):
    monkeypatch.setattr("probing.ui.other_tasks.token_reports", lambda *_: ({}, []))
    work(home, plan(home, model(), source=Source(str(tiny.TRAIN), name="Hebrew"), max_train=8, max_dev=8))
    tags = {"task": "upos", "method": "probe", "max_train": 8}
    work(home, plan(home, model(), model(seed=1), **tags))
    work(home, plan(home, model(), epochs=1, **tags))
    app = visit("other_tasks")
    settings, probes = app.selectbox("choose-settings-probe"), app.selectbox("choose-probes")
    assert settings.options == [
        "middle layer, at most 1 epoch (1 model)",
        "middle layer, usual epochs (2 models)",
    ]
    assert (settings.index, probes.value) == (0, "")
    assert not re.search("Left out|Hebrew|seed1", text_of(app))
    settings.select_index(1)
    shown = text_of(probes.select_index(1).run())
    assert ("LAS on Hebrew" in shown, "tiny-bert-seed1" in shown) == (True, True)


def running(home, study, asked, costs=()):
    """As long as the lock is held, the study counts as running."""
    write_attempt(home, study.id, Attempt(asked, costs))
    return FileLock(runner_lock(home, study.id))


def unfinished(home, **settings):
    """A study whose last model has no runs."""
    study = make_study(home, layers="middle", **settings)
    for run in study.tasks[-1].runs:
        file_of(home, run.id, "link").unlink()
    return study


def test_progress_is_never_less_than_the_share_of_finished_runs(home):
    study = unfinished(home)
    write_status(home, study.id, 2, TaskStatus("loading"))
    with running(home, study, "1", (Cost(0, 0, 0), Cost(0, 0, 0), Cost(5, 50, 40))):
        assert study_progress(home, study).summary.startswith("Running: 67% done, 6 of 9 runs finished")


def test_start_says_what_a_study_waits_for_and_which_models_were_refused(home):
    first, second = (unfinished(home, names=[name], name=name) for name in ("First", "Second"))
    done = make_study(home, models=1, layers="middle")
    save_study(home, replace(done, failed=(Failure("org/absent", "There is no such model."),)))
    with running(home, first, "1"), running(home, second, "2"):
        app = visit("start")
    assert "0 of 3 runs finished. It starts after “First”." in text_of(app)
    assert "Done without absent, refused before training: 3 of 3" in text_of(app)
    assert [button.label for button in app.button].count("Cancel") == 2


def test_an_export_is_told_from_a_packed_study(home, monkeypatch):
    monkeypatch.setattr("probing.export.bundle.study_items", lambda *_, **__: [])
    zipped = bundle(load_results(home, make_study(home, models=1, layers="middle"))).zipped()
    app = click(upload(visit("start"), "packed", "paper.zip", zipped), "Open it")
    assert "paper.zip is a study's export" in text_of(app)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Name it with --encoding, or save it.", "Name it with “Encoding”, or save it."),
        ("Use --precision bf16 or fp32; then", "Use “Precision” set to bf16 or fp32; then"),
        ("Name its tokenizer with --tokenizer ID.", "Name its tokenizer with “Tokenizer”."),
        ("max-train must be a whole number", "“Training sentences” must be a whole number"),
        (
            "Raise it with `treeprobe cache --cap 9`.",
            "Raise it with “treeprobe cache --cap 9” (in a terminal).",
        ),
        ("my--model and /a/--dev are missing.", "my--model and /a/--dev are missing."),
    ],
)
def test_a_flag_becomes_the_field(message, shown):
    assert without_flags(message) == shown


def test_no_message_that_a_page_can_show_keeps_a_flag():
    package = Path(probing.__file__).parent
    commands_only = ("cli/", "api/", "ui/", "corpus/formats/plain/", "jobs/slurm", "jobs/keeping/toolkits")
    commands_only += ("jobs/keeping/card", "figures/views/scores")
    left = []
    for path in package.rglob("*.py"):
        if not path.relative_to(package).as_posix().startswith(commands_only):
            tree = ast.parse(path.read_text("utf-8"))
            passed = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}  # docstrings
            for node in ast.walk(tree):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in passed:
                    prose = re.sub("[“`]treeprobe [^”]*", "", without_flags(node.value))
                    left += re.findall(r".*\s--[a-z].*", prose)
    assert left == []
