"""A new probe and a new metric need their records and nothing else, to be ranked, shown and exported."""

import csv
import shlex
from statistics import fmean

import pytest

from probing.analysis.errors.words import predicted_of
from probing.analysis.layers import layer_curves
from probing.analysis.results import load_results
from probing.cli.main import main
from probing.figures.rendering import render
from probing.methods.table import METHODS
from probing.store.runs import load_weights
from probing.store.studies import list_studies
from tests import tiny
from tests.forking import forked_workers
from tests.methods.toys import TOY_PROBE
from tests.stored import make_study
from tests.ui.test_pages import _as_the_server_is_set, text_of, visit  # noqa: F401

BANK = "Treebank-1"


@pytest.fixture(autouse=True)
def _registered():
    METHODS.append(TOY_PROBE)
    yield
    METHODS.remove(TOY_PROBE)


@pytest.fixture
def study(home):
    """Made up, so that one model is clearly the better."""
    settings = {"layers": "all", "blocks": 2, "models": 2, "controls": ("neighbour",), "quality": [0.3, 0.9]}
    return make_study(home, method="toy", recipe="quick", **settings)


def plain_offset(home, result):
    predicted = predicted_of(home, result)
    return fmean(
        abs(head - gold)
        for number, sentence in enumerate(predicted.scored.sentences)
        for head, gold in zip(predicted.tree(number)[0], sentence.heads, strict=True)
    )


def test_rank_trains_the_probe_and_its_command_asks_for_it_again(home, command, model):
    words = ["rank", "demo", "--probe", "toy", "--model", model(), "--seeds", "1"]
    with forked_workers():
        status, first = command(*words, "--layers", "all")
        scored = command("score", first["study"], tiny.DEV)[1]["results"]
    (stored,) = list_studies(home)[0]
    assert (status, stored.method, stored.request.recipe) == (0, TOY_PROBE, "quick")
    results = load_results(home, stored)
    expected = pytest.approx([plain_offset(home, result) for result in results.runs])
    assert [row["head_offset"] for row in first["results"]] == expected
    assert [row["head_offset"] for row in scored] == expected
    assert load_weights(home, run := results.runs[0].run)["maps"].shape == (
        1,
        8 + len(run.labels),
        tiny.WIDTH,
    )
    assert run.history["dev_loss"][-1] < run.history["dev_loss"][0]
    assert command(*shlex.split(stored.request.command())[1:])[1]["study"] == stored.id
    assert command("show", stored.id)[1]["ranking"][0]["metric"] == "head_offset"
    assert "Head offset by layer" in text_of(visit("layers", study=stored.id, table="True"))
    assert command("export", stored.id, "--out", home.root / "toy.zip")[1]["notes"] == []
    assert "takes no layer 'mix'" in command(*words, "--layers", "mix")[1]["error"]


def test_show_ranks_by_the_new_metric_in_its_direction(home, command, study, capsys):
    results, answer = load_results(home, study), command("show", study.id)[1]
    expected = [plain_offset(home, result) for result in results.runs]
    assert [row["head_offset"] for row in answer["results"]] == pytest.approx(expected)
    best, second = answer["ranking"]
    assert (best["model"], best["metric"], best["rank"], second["rank"]) == (
        "org/model-2",
        "head_offset",
        1,
        2,
    )
    assert best["score"] == pytest.approx(
        fmean(plain_offset(home, r) for r in results.select(BANK, best["model"], 1))
    )
    assert 0 < best["low"] < best["score"] < best["high"] < second["low"]
    assert 0 < second["gap_low"] < second["gap"] == pytest.approx(second["score"] - best["score"])
    assert [curve.best for curve in layer_curves(results, BANK)][:2] == [1, 1]

    assert main(["show", study.id]) == 0
    shown = capsys.readouterr().out
    assert f"model-2 is best with {best['score']:.3f} Head offset" in shown
    assert "DepProbe" not in shown


@pytest.mark.parametrize(
    ("page", "view", "phrase"),
    [
        ("layers", {"table": "True"}, "Head offset by layer"),
        ("layers", {"show": "relations"}, "Head offset of model-1 by layer for each gold relation"),
        ("ranking", {"rule": "best"}, "model-2 is best"),
    ],
)
def test_the_pages_draw_them(study, page, view, phrase):
    app = visit(page, study=study.id, **view)
    assert (list(app.error), bool(app.get("plotly_chart"))) == ([], True)
    assert phrase in text_of(app)
    assert "Toy probe on Treebank-1 dev" in text_of(app)


def test_the_export_has_them(home, command, study, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "probing.export.bundle.render_all", lambda item, *_: {"csv": render(item, "csv", "full")}
    )
    out = tmp_path / "out"
    assert command("export", study.id, "--out", out, "--short-name", "Adjacent=Next word")[0] == 0
    assert ",Adjacent\n" in next(out.glob("tables/ranking-table-*.csv")).read_text("utf-8")
    rows = list(csv.DictReader((out / "data" / "runs.csv").read_text("utf-8").splitlines()))
    assert float(rows[0]["head_offset"]) == pytest.approx(
        plain_offset(home, load_results(home, study).runs[0])
    )
    assert rows[0]["method"] == "toy"
    assert "org/model-2,best,1," in (out / "figures" / "head-offset-by-layer-treebank-1-dev.csv").read_text(
        "utf-8"
    )
    assert "We train a toy probe of rank 8." in (methods := (out / "methods.txt").read_text("utf-8"))
    assert "DepProbe" not in methods
    assert "--probe toy" in (out / "repeat.sh").read_text("utf-8")
