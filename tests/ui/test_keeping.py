"""Nothing that the user gave is lost."""

import csv
import io
import zipfile
from dataclasses import replace

import pytest

from probing.store.names import short_names
from probing.store.studies import list_studies
from tests import tiny
from tests.stored import make_study
from tests.training import plan
from tests.ui.test_pages import _as_the_server_is_set, checked, click, filled, text_of, upload, visit  # noqa: F401

KINDS = ("selectbox", "segmented_control", "select_slider", "radio", "multiselect", "toggle", "checkbox")
KINDS += ("text_input", "text_area")
# These lead to other views, which are visited in their turn, or act at once.
LEFT = (
    "choose-study",
    "choose-show",
    "choose-source",
    "choose-words",
    "choose-part",
    "add-model",
    "short-",
    "way",
)
GIVEN = {"choose-find": "river", "choose-id": "dev", "choose-rule": "mix", "choose-longest": "15"}


def controls(app):
    return {each.key: each for kind in KINDS for each in app.get(kind)}


def values_of(app):
    return {key: each.value for key, each in controls(app).items()}


def change(control):
    if control.type in ("toggle", "checkbox"):
        control.set_value(not control.value)
    elif control.type == "multiselect":
        control.set_value(control.value[1:] or control.options[:1])
    elif control.key in GIVEN or control.type.startswith("text"):
        control.set_value(GIVEN.get(control.key, " "))
    else:
        shown = control.format_func(control.value)
        control.set_value(next(each for each in control.options if each != shown))


def moved(app, name):
    app.query_params.clear()  # as a click in the sidebar does
    return checked(app.switch_page(f"pages/{name}.py").run())


@pytest.mark.usefixtures("full")
@pytest.mark.parametrize(
    ("name", "view", "least"),
    [
        ("new_study", {}, 15),
        ("ranking", {}, 3),
        ("transfer", {}, 3),
        ("layers", {}, 7),
        ("layers", {"show": "alpha"}, 2),
        ("layers", {"show": "relations"}, 3),
        ("probe_vs_parser", {"source": "mine"}, 4),
        ("trees", {}, 12),
        ("trees", {"show": "errors"}, 5),
        ("tokens", {}, 3),
        ("other_tasks", {}, 10),
        ("export", {}, 5),
    ],
)
def test_every_control_is_as_it_was_on_coming_back_and_the_view_after_a_reload(
    name, view, least, monkeypatch
):
    monkeypatch.setattr("probing.jobs.service.Service.distances", lambda _, __, w: [[0] * len(w)] * len(w))
    app, given = visit(name, **view), {}
    while key := next((key for key in controls(app) if key not in given and not key.startswith(LEFT)), None):
        before = controls(app)[key].value
        change(controls(app)[key])
        given[key] = controls(checked(app.run()))[key].value
        assert given[key] != before, key
    assert len(given) >= least
    left, text, url = values_of(app), text_of(app), dict(app.query_params)

    moved(moved(app, "start"), name)
    assert (values_of(app), text_of(app), dict(app.query_params)) == (left, text, url)
    reloaded = visit(name, **url)
    for key in (key for key in left if key.startswith("choose-")):
        assert values_of(reloaded)[key] == left[key], key
    assert "The link asks" not in text_of(reloaded)


@pytest.mark.usefixtures("full")
def test_a_score_chosen_on_one_page_changes_no_other():
    verdict = (app := visit("ranking")).success[0].value
    moved(app, "layers").segmented_control("choose-metric").set_value("relacc").run()
    assert "RelAcc by layer" in text_of(app)
    assert moved(app, "ranking").success[0].value == verdict


def test_each_study_keeps_what_was_chosen_in_it(home):
    first, second = (make_study(home, models=2, name=name) for name in "AB")
    app = visit("trees", study=first.id, layer="3", sentence="9")
    assert app.selectbox("choose-study").set_value(second.id).run().select_slider("choose-layer").value == 2
    assert app.selectbox("choose-study").set_value(first.id).run().select_slider("choose-layer").value == 3
    assert "9 of 60" in text_of(app)


@pytest.mark.usefixtures("full")
def test_each_source_keeps_its_own_models_left_out_and_the_csv_stays():
    def source(name):
        return text_of(checked(app.segmented_control("choose-source").set_value(name).run()))

    app = visit("probe_vs_parser")
    app.multiselect[0].select("google/rembert").run()
    source("csv")
    rows = [f"Treebank-{t},org/model-{m},{90 - m}" for t in (1, 2) for m in (1, 2, 3)]
    upload(app, "scores", "p.csv", "\n".join(["treebank,model,parser_las", *rows]).encode())
    assert "ρ = 0.78" in source("published")
    app.multiselect[0].set_value([]).run()
    moved(moved(app, "tokens"), "probe_vs_parser")
    assert "6 of 6" in source("csv")
    assert "ρ = 0.32" in source("published")


def test_a_replaced_or_refused_train_file_leaves_the_rest_of_the_form(home, model):
    app = upload(visit("new_study"), "upload-train", "a.conllu", tiny.TRAIN.read_bytes())
    app.text_input("add-model").input(model()).run()
    app.segmented_control("recipe").set_value("robust")
    app.text_input("seeds").input("7")
    command = app.text_input("max-train").input("30").run().code[0].value.partition(" --model ")[2]
    assert "--recipe robust --seeds 7 --max-train 30" in command
    assert upload(app, "upload-train", "a.conllu", b"no trees\n").error
    assert not click(app, "a\\.conllu").code
    upload(app, "upload-train", "b.conllu", tiny.TRAIN.read_bytes())
    moved(moved(app, "tokens"), "new_study")
    assert app.code[0].value.endswith(f"b.conllu --model {command}")


@pytest.mark.usefixtures("full")
def test_tokens_keeps_its_file_and_models(model):
    app = upload(visit("tokens", words="other"), "upload-train", "mine.conllu", tiny.DEV.read_bytes())
    shown = text_of(app.text_input("add-model").input(model()).run())
    assert "tiny-bert makes" in shown
    assert text_of(moved(moved(app, "new_study"), "tokens")) == shown


@pytest.mark.usefixtures("trained_at_once")
def test_a_study_of_uploads_is_changed_and_run_again(home, model):
    asked = {"models": [model()], "layers": "1", "seeds": "4", "max-train": "10", "controls": ["neighbour"]}
    app = upload(filled("new_study", asked), "upload-train", "a.conllu", tiny.TRAIN.read_bytes())
    click(upload(app, "upload-dev", "b.conllu", tiny.DEV.read_bytes()), "Start the study")
    app = click(visit("ranking"), "Change and run again").switch_page("pages/new_study.py")
    click(app.text_input("seeds").input("4,5").run(), "Start the study")
    second, first = list_studies(home)[0]
    assert second.request == replace(first.request, seeds=(4, 5))


def test_a_study_of_another_task_fills_its_own_form(home, model):
    study = plan(home, model(), task="upos", method="probe", layers="1", max_train=9)
    assert click(visit("start"), "Change and run again").code[0].value == study.request.command()


def test_short_names_are_kept_with_the_study_and_two_alike_are_refused(home):
    study = make_study(home, layers="middle")
    app = visit("export").text_input("short-org/model-1").input("*One*").run()
    assert "both be called" in text_of(app.text_input("short-org/model-2").input("*One*").run())
    assert app.text_input("short-org/model-2").value == "model-2"
    app.text_input("short-Treebank-1").input("Bank").run()
    assert short_names(home, study).items() >= {"org/model-1": "*One*", "Treebank-1": "Bank"}.items()
    assert "*One* is best" in text_of(visit("ranking"))
    assert visit("trees").selectbox("choose-model").options == ["*One*", "model-2", "model-3"]


def test_the_export_ranks_by_the_rule_chosen_on_ranking(home, monkeypatch):
    monkeypatch.setattr("probing.export.bundle.study_items", lambda *_, **__: [])
    make_study(home, models=1, layers="middle,mix", seeds=(1,))
    app = visit("ranking").selectbox("choose-rule").set_value("mix").run()
    click(moved(app, "export"), "Make the zip")
    with zipfile.ZipFile(io.BytesIO(app.session_state["bundle"][1])) as archive:
        (row,) = csv.DictReader(archive.read("data/ranking.csv").decode("utf-8-sig").splitlines())
    assert row["rule"] == "mix"
