"""Each model and treebank has one short name, which the study keeps."""

import io

import pytest

from probing.errors import InputError
from probing.store.archive import pack, unpack
from probing.store.names import default_names, rename, short_names
from probing.store.opening import open_home
from probing.store.studies import load_study, rename_study
from tests.stored import make_study
from tests.training import plan

MBERT = "google-bert/bert-base-multilingual-cased"


@pytest.fixture
def study(home):
    names, banks = [MBERT, "org/second"], ["UD_Hebrew-HTB"]
    return make_study(
        home, names=names, treebanks=banks, layers="middle", seeds=(1,), sentences=12, controls=["random"]
    )


@pytest.mark.parametrize(
    "expected",
    [
        {MBERT: "mBERT", "xlm-roberta-base": "XLM-R", "klue/roberta-large": "roberta-large"},
        {"klue/bert-base": "bert-base (klue)", "other/BERT-base": "BERT-base (other)", "a/b": "b"},
        {MBERT: "mBERT", f"{MBERT}+uncased": "mBERT+uncased", f"a/b@{'c' * 40}": "b@ccccccc"},
        {
            "FacebookAI/xlm-roberta-base": "xlm-roberta-base (FacebookAI)",
            "xlm-roberta-base": "xlm-roberta-base",
        },
    ],
)
def test_defaults_are_short_and_distinct(expected):
    assert default_names(expected, ()) == expected


def test_a_default_gives_way_to_a_name_that_the_user_typed():
    assert default_names(["org/mine"], ["UD_A", "A"], ["mine"]) == {
        "org/mine": "mine (org)",
        "mine": "mine",
        "UD_A": "UD_A",
        "A": "A",
    }


def test_names_stay_with_the_study_and_controls_follow_their_model(home, study, tmp_path, monkeypatch):
    assert short_names(home, study)["UD_Hebrew-HTB"] == "Hebrew-HTB"
    rename(home, study, short_names(home, study) | {MBERT: "Multi", "UD_Hebrew-HTB": "HTB"})
    rename(home, study, {"second": "Two"})
    rename_study(home, study, "Another title")
    expected = {MBERT: "Multi", "org/second": "Two", "UD_Hebrew-HTB": "HTB"}
    expected |= {
        f"{full} (random weights)": f"{expected[full]} (random weights)" for full in (MBERT, "org/second")
    }
    assert short_names(home, study) == expected

    pack(home, load_study(home, study.id), file := io.BytesIO())
    monkeypatch.setenv("TREEPROBE_HOME", str(tmp_path / "other"))
    other = open_home()
    assert short_names(other, unpack(other, file, "s.zip")) == expected
    rename(home, study, {MBERT: " "})
    assert short_names(home, study)[MBERT] == "mBERT"


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({"org/second": "mbert"}, "would both be called"),
        ({"org/second": MBERT}, "would both be called"),
        ({MBERT: "X", "UD_Hebrew-HTB": "X"}, "would both be called X"),
        ({"org/third": "X"}, "no model or treebank 'org/third'"),
    ],
)
def test_a_bad_name_changes_nothing(home, study, names, cause):
    before = short_names(home, study)
    with pytest.raises(InputError, match=cause):
        rename(home, study, names)
    assert short_names(home, study) == before


def test_asking_for_the_study_again_keeps_its_names(home, model):
    first = plan(home, f"mine={model()}")
    rename(home, first, {"mine": "Ours"})
    assert short_names(home, plan(home, f"mine={model()}"))["mine"] == "Ours"
