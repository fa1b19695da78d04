"""Any model's and layer's figure, and short names, from Python and the command."""

import pytest

import probing
from probing.analysis.errors.words import predicted_of
from probing.analysis.results import load_results
from probing.figures.views.asked import KINDS
from tests.stored import make_study


@pytest.fixture
def study(home, monkeypatch):
    """Its figures come back as descriptions."""
    monkeypatch.setattr("probing.figures.paper.drawing.to_matplotlib", lambda item, _: item)
    return probing.open_study(make_study(home, models=2, blocks=2, sentences=12, seeds=(1, 2)).id)


def test_every_kind_of_figure_is_drawn_for_the_model_and_layer_named(study, home):
    study.rename({"org/model-2": "Second"})
    for kind, about in KINDS.items():
        layer = {"layer": 2} if "layer" in about.takes else {}
        text = repr(study.figure(kind, model="Second", **layer))
        assert ("Second" + " (layer 2)" * bool(layer) in text, "model-1" in text) == (True, False), kind
    assert "(layer 1)" in study.figure("confusion", model="org/model-2").caption
    tree = study.figure("tree", model="Second", layer="mix", seed=2, sentence="dev-7")
    (result,) = load_results(home, study._record).select(None, "org/model-2", "mix", 2)
    assert tree.predicted.heads == predicted_of(home, result).tree(6)[0]
    assert study.figure("tree", model="Second", layer="mix", seed=2, sentence=7) == tree


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("confusion", {"layer": 1}, "Say which model="),
        ("confusion", {"model": "model-1", "layer": 9}, "No finished run has layer=9"),
        ("alpha", {"model": "model-1", "layer": 1}, "takes no layer="),
        ("tree", {"model": "model-1", "sentence": 13}, "the number 13"),
        ("gaps", {"model": "model-1"}, "name a kind of figure"),
    ],
)
def test_a_figure_that_is_not_there_is_refused(study, name, arguments, cause):
    with pytest.raises(probing.InputError, match=cause):
        study.figure(name, **arguments)


def test_a_name_given_by_the_command_is_read_by_people_and_not_by_programs(study, command):
    status, answer = command("rename", study.id, "--short-name", "First=org/model-1")
    assert (status, answer["short_names"]) == (0, study.short_names)
    assert ("Treebank-1: First " in study._repr_html_(), "org/" in study._repr_html_()) == (True, False)
    assert list(study.ranking().model) == ["org/model-1", "org/model-2"]
    assert command("show", study.id)[1]["ranking"][0]["model"] == "org/model-1"
    assert command("rename", study.id, "--short-name", "first=model-2")[0] == 2
