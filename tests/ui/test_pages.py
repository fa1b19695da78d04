"""Each page without a browser, on an empty home and on a full one."""

import csv
import functools
import html
import io
import subprocess
import sys
import zipfile

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import probing
from probing.store.records import Run
from probing.store.studies import list_studies
from probing.ui.navigation import APP_FOLDER, PAGES
from probing.ui.text import literal
from tests import outside, tiny
from tests.corpus.test_input_cases import CASES
from tests.stored import file_of, make_study
from tests.training import plan, work


@pytest.fixture(autouse=True)
def _as_the_server_is_set(monkeypatch):
    real = st.get_option
    monkeypatch.setattr(st, "get_option", lambda key: "localhost" if key == "server.address" else real(key))


def visit(name, **view):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.query_params.update(view)
    return checked(app.switch_page(f"pages/{name}.py").run())


def checked(app):
    assert [each.value for each in app.exception] == []
    return app


def click(app, label):
    return checked(next(button for button in app.button if button.label == label).click().run())


def text_of(app):
    plain = [
        each.value
        for kind in ("markdown", "caption", "info", "success", "warning", "error")
        for each in app.get(kind)
    ]
    return " ".join(plain).replace("\\", "") + html.unescape(
        " ".join(each.proto.body.replace("<wbr>", "") for each in app.get("html"))
    )


def filled(name, values):
    """A page whose form holds these values."""
    app = visit(name)
    app.session_state[f"form-{name}"] = values
    return checked(app.run())


def upload(app, key, name, data):
    uploader = next(each for each in app.file_uploader if each.key.rpartition("-")[0] == key)
    return checked(uploader.upload(name, data).run())


def view_of(app):
    return {key: value[0] if isinstance(value, list) else value for key, value in app.query_params.items()}


@pytest.mark.parametrize("name", PAGES)
def test_on_an_empty_home_each_page_says_what_to_do(home, name):
    expected = {
        "start": "None yet",
        "new_study": "Choose a treebank",
        "tokens": "Choose a treebank",
        "probe_vs_parser": "54 of 94",
        "other_tasks": "Choose the data",
    }
    app = visit(name)
    assert expected.get(name, "There is no study yet") in text_of(app)
    assert list(app.error) == []


@pytest.mark.parametrize(
    ("name", "view", "charts", "phrase"),
    [
        ("start", {}, 1, "Probes"),
        ("ranking", {}, 4, "model-1 is best"),
        (
            "ranking",
            {"rule": "best", "metric": "uuas", "treebank": "Treebank-2"},
            4,
            "selected by 5-fold cross-validation",
        ),
        ("layers", {}, 1, "LAS by layer"),
        ("layers", {"show": "alpha"}, 3, "α"),
        ("layers", {"show": "relations"}, 1, "Treebank-1"),
        ("probe_vs_parser", {"source": "mine"}, 2, "all 6 points"),
        ("probe_vs_parser", {"source": "treeprobe"}, 1, "all 104 points"),
        ("probe_vs_parser", {"source": "csv"}, 0, "parser_las"),
        ("trees", {"other": "org/model-3", "sentence": "7"}, 0, "sentence 7 (dev-7)"),
        ("trees", {"show": "errors"}, 3, "Treebank-1"),
        ("tokens", {}, 2, "< · b · >"),
        ("export", {}, 0, "provenance"),
    ],
)
def test_on_a_full_home_each_page_draws(full, name, view, charts, phrase):
    app = visit(name, study=full.id, **view)
    assert (len(app.get("plotly_chart")), [each.value for each in app.error]) == (charts, [])
    assert phrase in text_of(app)


@pytest.mark.parametrize("name", ["ranking", "layers", "trees", "export"])
def test_a_study_of_parsers_draws_too(full, stored, name):
    parsers = next(study for study in list_studies(stored[0])[0] if study.name == "parser")
    assert list(visit(name, study=parsers.id).error) == []


def test_the_url_follows_the_view_and_the_view_follows_the_url(full):
    app = visit("trees", study=full.id, model="org/model-2", layer="mix", sentence="4")
    assert (app.selectbox("choose-model").value, app.select_slider("choose-layer").value) == (
        "org/model-2",
        "mix",
    )
    app = click(app, "Next").select_slider("choose-layer").set_value(3).run()
    assert (
        view_of(app).items()
        >= {"study": full.id, "model": "org/model-2", "layer": "3", "sentence": "5"}.items()
    )
    assert "sentence 5 (dev-5)" in text_of(app)


def test_sentences_are_found_by_id_and_by_errors(full):
    app = visit("trees", study=full.id)
    assert "sentence 42 (dev-42)" in text_of(app.text_input("choose-id").input("dev-42").run())
    assert "No sentence fits" in text_of(app.text_input("choose-find").input("zebra").run())
    app.text_input("choose-id").input("")
    app.text_input("choose-find").input("")
    assert view_of(checked(app.selectbox("choose-order").set_value("errors").run()))["sentence"] != "1"


def test_leaving_a_model_out_changes_the_statistics(home):
    app = visit("probe_vs_parser")
    assert "42 of 58" in text_of(app.multiselect[0].select("google/rembert").run())


def test_a_csv_of_parser_scores_is_joined_to_my_probes(full):
    rows = [f"Treebank-{t};org/model-{m};{90 - m},5" for t in (1, 2) for m in (1, 2, 3)]
    data = "\n".join(["Treebank;Model;Parser_LAS", *rows]).encode()
    app = upload(visit("probe_vs_parser", source="csv"), "scores", "p.csv", data)
    assert "6 of 6" in text_of(checked(app))


def test_a_study_is_renamed_and_deleted(home):
    study = make_study(home, models=1, layers="middle")
    app = visit("start")
    app.text_input(f"name-{study.id}").input("**x**")
    assert f"**{literal('**x**')}**" in [each.value for each in click(app, "Rename").markdown]
    assert "None yet" in text_of(click(app, "Delete for good"))
    assert home.ids("runs") == []


@pytest.mark.usefixtures("trained_at_once")
def test_an_upload_is_checked_estimated_and_ranked_and_parsers_follow(home, model):
    app = visit("new_study")
    upload(app, "upload-train", "$a$.conllu", tiny.TRAIN.read_bytes() + b"1\tbroken\n")
    upload(app, "upload-dev", "dev.conllu", tiny.DEV.read_bytes())
    assert "$a$.conllu: Left out" in text_of(app)
    for typed in (model(), "./nowhere"):
        app.text_input("add-model").input(typed).run()
    app.text_input("layers").input("middle")
    app = checked(app.text_input("seeds").input("1").run())
    assert ("About" in text_of(app), "no folder ./nowhere" in text_of(app)) == (True, True)
    assert "--layers middle --recipe paper --seeds 1" in app.code[0].value
    assert "tiny-bert scores" in text_of(click(app, "Start the study"))

    app = visit("ranking")
    app.session_state["parsers"] = True
    assert "About" in text_of(checked(app.run()))
    app.session_state["parsers"] = True
    click(app, "Train parsers")
    assert [study.request.method for study in list_studies(home)[0]] == ["parser", "probe"]


@pytest.mark.usefixtures("trained_at_once")
def test_a_stopped_study_says_so_and_resumes(home, model):
    plan(home, model())
    app = visit("ranking")
    assert "Interrupted: 0 of 1 run finished" in text_of(app)
    assert "tiny-bert scores" in text_of(click(app, "Resume"))

    app = visit("layers")
    app.session_state["add-controls"] = True
    checked(app.run()).session_state["add-controls"] = True
    click(app, "Train controls")
    assert [each.control for each in list_studies(home)[0][0].models] == ["", "random", "neighbour"]


@pytest.mark.usefixtures("trained_at_once")
def test_which_should_i_use_estimates_and_then_fine_tunes(home, model, monkeypatch):
    monkeypatch.setattr("probing.ui.choice.run_detached", work)
    monkeypatch.setattr("probing.methods.recipes.LEAST_STEPS", 1)
    work(home, plan(home, model(), model(seed=1), max_train=20))
    app = visit("ranking")
    assert "no fine-tuning has checked it" in text_of(click(app, "Which should I use?"))
    assert "2 of the 2 models, fine-tuned" in text_of(click(app, "Fine-tune the closest"))
    assert "that it was not fitted on" in text_of(app)
    assert "2 of the 2 models, fine-tuned" in text_of(visit("ranking"))  # now the parsers' own study


@pytest.mark.usefixtures("trained_at_once")
def test_another_task_is_started_and_shown_beside_the_parsing_probe(home, model):
    work(home, plan(home, model(), model(seed=1), max_train=20))
    app = filled(
        "other_tasks", {"way": "Demo", "models": [model(), model(seed=1)], "seeds": "1", "epochs": "1"}
    )
    assert app.code[0].value.count("treeprobe downstream demo") == 3
    click(app, "Start")
    app = visit("other_tasks")
    assert ([each.value for each in app.error], len(app.get("plotly_chart"))) == ([], 1)
    for phrase in ("BiLSTM-CNN-CRF", "learnt its own", "middle-layer LAS on demo", "Pairs right", "NOUN"):
        assert phrase in text_of(app)
    assert "; fine-tuned encoder (at most 1 epoch), seed 1; baseline (at most" in text_of(app)
    for study in list_studies(home)[0][:3]:
        for name in ("ranking", "layers", "trees", "export", "probe_vs_parser"):
            assert list(visit(name, study=study.id).error) == []
    file_of(home, study.tasks[0].runs[0].id, "dev").write_bytes(b"x")
    app = visit("other_tasks")
    assert "is damaged" in text_of(app)
    assert "Resume" in [button.label for button in app.button]


def test_each_input_case_gets_its_outcome_in_the_upload(home):
    app = visit("new_study")
    for name, expected in CASES.items():
        upload(app, "upload-train", name, outside.shared("inputs", name).read_bytes())
        assert bool(app.error) == (expected["outcome"] == "refuse"), name
        if not app.error:
            cells = "".join(f'<td class="number">{expected[key]}</td>' for key in ("sentences", "words"))
            assert cells in text_of(app), name
            assert (f"{name}: " in text_of(app)) == (expected["outcome"] == "warn"), name


def test_the_whole_study_is_zipped_on_a_click(home):
    study = make_study(home, models=1, layers="middle")
    app = click(visit("export"), "Make the zip")
    with zipfile.ZipFile(io.BytesIO(app.session_state["bundle"][1])) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}  # which checks each checksum
    assert {name.partition("/")[0] for name in files} >= {
        "all.tex",
        "figures",
        "tables",
        "trees",
        "repeat.sh",
    }
    rows = csv.DictReader(files["data/runs.csv"].decode("utf-8-sig").splitlines())
    shown = probing.open_study(study.id).results()
    assert [(row["run"], float(row["las"])) for row in rows] == list(zip(shown.run, shown.las, strict=True))


def test_reachable_from_other_machines_it_says_so_and_reads_no_path(home, model, monkeypatch):
    real = st.get_option
    monkeypatch.setattr(st, "get_option", lambda key: "0.0.0.0" if key == "server.address" else real(key))
    app = visit("new_study")
    assert "no login" in app.warning[0].value
    assert "Folder" not in app.segmented_control("way").options
    paths = [{"models": [typed]} for typed in (model(), f"mine={model()}", "tests", "../x")]
    for form in [*paths, {"tokenizer": model()}, {"series": "Run=tests/*"}]:
        app.session_state["form-new_study"] = {"way": "Demo"} | form
        assert "from other machines, so it takes" in text_of(checked(app.run()))


def test_no_page_imports_torch_to_show_results(full):
    code = f"""
import sys
from streamlit.testing.v1 import AppTest
for name in {[name for name in PAGES if name != "tokens"]}:
    app = AppTest.from_file(f"{APP_FOLDER.as_posix()}/pages/{{name}}.py", default_timeout=120)
    assert not app.run().exception
import probing.jobs.tokens, probing.figures.views.tokens
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_default_does_not_carry_over_as_if_it_were_a_choice(home):
    mixed = make_study(home, layers="mix", name="Mix only")
    tested = make_study(home, test=True, name="With a test set", controls=("neighbour",))
    app = checked(visit("ranking", study=mixed.id).selectbox("choose-study").set_value(tested.id).run())
    assert (app.selectbox("choose-rule").value, app.segmented_control("choose-ranked_on").value) == (
        "middle",
        "test",
    )
    app = checked(app.switch_page("pages/trees.py").run())
    for model in ("Next word", "org/model-2"):
        app = checked(app.selectbox("choose-model").set_value(model).run())
    assert view_of(app).items() >= {"study": tested.id, "layer": "2"}.items()
    assert app.segmented_control("choose-split").value == "dev"


def test_damaged_predictions_are_named_and_resume_is_offered(home):
    study = make_study(home, layers="middle")
    file_of(home, study.tasks[0].runs[0].id, "dev").write_bytes(b"x")
    app = visit("ranking")
    assert "is damaged" in text_of(app)
    assert "Resume" in [button.label for button in app.button]


def test_what_the_workers_warned_of_is_said_once(home, command, monkeypatch):
    monkeypatch.setattr("tests.stored.Run", functools.partial(Run, warnings=("Its vectors are constant.",)))
    study = make_study(home, models=1, layers="middle", treebanks=2)
    assert text_of(visit("ranking")).count("Its vectors are constant.") == 1
    assert [each["text"] for each in command("show", study.id)[1]["messages"]] == [
        "Its vectors are constant."
    ]


def test_ranking_names_the_recipe(full):
    assert literal("Trained with the paper recipe.") in [each.value for each in visit("ranking").caption]


def test_all_lines_of_a_fault_can_be_downloaded(home, monkeypatch):
    offered = {}
    monkeypatch.setattr(st, "download_button", lambda label, data, *_, **__: offered.update({label: data}))
    data = tiny.DEV.read_bytes()
    upload(visit("new_study"), "upload-train", "a.conllu", b"1\tbroken\n\n" * 9 + data)
    lines = offered["Download all line numbers"]().split("\n")
    assert "Left out" in lines[0]
    assert lines[1:10] == [str(line) for line in range(1, 18, 2)]


def test_the_table_under_the_layer_chart_has_the_charts_controls(full):
    app = visit("layers", table="True")
    for name in ("model-1 (random weights)", "adjacent-word baseline"):
        assert f">{name}</th>" in text_of(app)
    assert "(random weights)" not in text_of(app.toggle("choose-controls").set_value(False).run())
