"""What the public functions take, what they refuse, and the table of results."""

import inspect

import conllu
import pandas
import pytest

import probing
from probing.api.values import conllu_of
from tests import tiny
from tests.forking import forked_workers
from tests.stored import make_study
from tests.training import train

WORDS = [["The", "dog", "barks", "."], ["#", "_", "1"]]


def forms(sentences):
    return [[token["form"] for token in sentence] for sentence in sentences]


def test_predict_takes_lists_of_words_and_texts(home, model):
    (run,) = train(home, model(), max_train=16, max_dev=4)
    with forked_workers():
        parsed = probing.predict(run.id, [*WORDS, " ".join(WORDS[0])])
    assert forms(parsed) == [*WORDS, WORDS[0]]
    assert list(parsed[0]) == list(parsed[2])
    assert [[token["head"] for token in sentence].count(0) for sentence in parsed] == [1, 1, 1]


def test_evaluate_takes_what_predict_returns(home, model):
    (run,) = train(home, model(), max_train=16)
    with forked_workers():
        parsed = probing.predict(run.id, tiny.DEV)
    for gold in (tiny.DEV, conllu.parse(tiny.DEV.read_text("utf-8"))):
        assert probing.evaluate(gold, parsed) == pytest.approx(
            {name: run.scores["dev"][name] for name in ("las", "uas", "uuas", "relacc")}
        )
    with pytest.raises(probing.InputError):
        probing.evaluate(tiny.DEV, WORDS)


def test_one_sentence_needs_no_list_around_it():
    with pytest.warns(UserWarning, match="read as one sentence"):
        assert conllu_of(WORDS[0]) == conllu_of(WORDS[:1])
    sentence = conllu.parse(tiny.DEV.read_text("utf-8"))[0]
    assert conllu_of(sentence) == conllu_of([sentence])
    assert conllu_of(pandas.Series(["a b", "c"])) == conllu_of(iter([("a", "b"), ["c"]]))


@pytest.mark.parametrize(
    "given",
    [
        [["a"], []],
        ["a b", " "],
        [["a", ""]],
        [["a", 1]],
        [[{"id": 1, "feats": [1]}]],
        {"a b"},
        pandas.DataFrame(),
    ],
)
def test_what_is_no_sentence_is_refused_and_never_dropped(given):
    with pytest.raises(probing.InputError):
        conllu_of(given)


def test_a_wrong_value_for_any_argument_of_any_public_function_is_an_input_error(home, model, tmp_path):
    study = probing.open_study(make_study(home, models=1, layers="middle", sentences=8).id)
    needed = {
        **dict.fromkeys(("treebank", "data", "sources", "to"), "demo"),
        **dict.fromkeys(("gold", "predicted", "sentences"), tiny.DEV),
        **dict.fromkeys(("models", "model"), model()),
        "files": tiny.DEV,
        "short_names": {},
        "task": "upos",
        "method": "probe",
        "texts": ["a b"],
        "run": study.results().run[0],
        "study": study.id,
        "name": "ranking-treebank",
        "out": tmp_path / "out",
        "folder": tmp_path / "parser",
    }
    public = [getattr(probing, name) for name in probing.__all__]
    methods = [getattr(study, name) for name in dir(study) if not name.startswith("_")]
    for function in filter(inspect.isroutine, [*public, *methods]):
        parameters = inspect.signature(function).parameters
        usual = {name: needed[name] for name, each in parameters.items() if each.default is each.empty}
        for name in parameters:
            for wrong in (object(), -1.5, b"x", [object()], *[None] * (name in usual)):
                with pytest.raises(probing.InputError):
                    function(**usual | {name: wrong})


def test_the_table_sorts_compares_by_layer_and_goes_to_parquet(home, tmp_path):
    stored = make_study(home, models=1, blocks=2, seeds=[1], sentences=8, test=True, controls=["neighbour"])
    study = probing.open_study(stored.id)
    table = study.table()
    dev = table[table.split == "dev"].sort_values(["layer", "model"])
    assert list(zip(dev.method, dev.layer.fillna(-1), dev.mix, strict=True)) == [
        *(("probe", layer, False) for layer in (0, 1, 2)),
        ("neighbour", -1, False),
        ("probe", -1, True),
    ]
    assert list(dev[dev.layer < 1].model) == ["org/model-1"]
    assert list(table[table.split == "test"].las) == list(study.results().las)
    table.to_parquet(tmp_path / "table.parquet")
    pandas.testing.assert_frame_equal(pandas.read_parquet(tmp_path / "table.parquet"), table)
