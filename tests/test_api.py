"""The public Python interface."""

import conllu
import pytest

import probing
from probing.corpus.formats.conllu.writer import to_conllu
from probing.worker import predicting
from tests import tiny
from tests.training import work

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    monkeypatch.setattr(
        "probing.api.training.run_here", lambda home, study: dict(enumerate(work(home, study)))
    )
    monkeypatch.setattr(
        "probing.jobs.service.Service.predict",
        lambda self, run, forms: list(predicting.predict(self._home, run, forms, "cpu")),
    )


def test_a_few_lines_rank_draw_and_predict(home, model):
    train, dev = (conllu.parse(to_conllu(tiny.sentences(path)[:30])) for path in (tiny.TRAIN, tiny.DEV))
    with pytest.warns(UserWarning, match="no folder ./nowhere"):
        study = probing.rank(
            train, [model(), model("gpt2"), "./nowhere"], dev=dev, layers=[1, 2], seeds=[1, 2]
        )
    results, ranking = study.results(), study.ranking()
    assert ranking.set_index("model").score.to_dict() == pytest.approx(
        results[results.layer == 2].groupby("model").las.mean().to_dict()
    )
    assert set(study.ranking(by=1).layer) == {1}
    assert [failure["model"] for failure in study.failed] == ["./nowhere"]
    name = next(name for name in study.figure_names() if "layer" in name)
    assert study.figure(name).get_figwidth() == pytest.approx(7.7 / 2.54, abs=0.01)
    assert study.interactive_figure(name).data
    assert probing.open_study(study.id).results().equals(results)

    parsed = probing.predict(results.run[0], dev)
    pairs = [pair for sentences in zip(dev, parsed, strict=True) for pair in zip(*sentences, strict=True)]
    words = [(gold, found) for gold, found in pairs if isinstance(gold["id"], int)]
    assert 100 * sum(g["head"] == f["head"] for g, f in words) / len(words) == pytest.approx(results.uas[0])


def test_parsers_and_probes_meet_in_correlate(home, model):
    probing.rank("demo", model(), seeds=[1], max_train=32)
    study = probing.train_parsers("demo", model(), epochs=1, recipe="robust", seeds=[1], max_train=32)
    assert list(study.results().method) == ["parser"]
    assert probing.correlate()["n"] == 1
    assert probing.evaluate(tiny.DEV, tiny.DEV)["las"] == 100


@pytest.mark.parametrize(("seeds", "meant"), [("692", {692}), (692, {692}), ("1,20", {1, 20})])
def test_seeds_and_controls_may_be_written_as_their_flags_are(home, model, seeds, meant):
    study = probing.rank("demo", model(), seeds=seeds, controls="random,neighbour", max_train=16, max_dev=8)
    results = study.results()
    assert set(results[results.control.isna()].seed) == meant
    assert set(results.control.dropna()) == {"random", "neighbour"}


def test_choose_without_time_goes_by_the_estimate(home, model):
    answer = probing.choose("demo", [model(), model(seed=1)], budget="1s", seeds=[1], max_train=20)
    (choice,) = answer["choices"]
    assert (choice["evidence"], choice["models"][0]) == ("estimate", answer["ranking"][0]["model"])
    with pytest.raises(probing.ModelError, match="no folder"):
        probing.choose("demo", "./nowhere")


def test_another_task_gives_a_study_ranked_by_its_own_score(home, model):
    study = probing.train_downstream("demo", "upos", "probe", model(), layers=1, seeds=[1, 2], epochs=2)
    assert study.ranking().score[0] == pytest.approx(study.results().accuracy.mean())
    with pytest.raises(probing.InputError, match="not one of the other tasks"):
        probing.train_downstream("demo", "parsing", "probe", model())


def test_token_lists_need_no_trees_for_tagging(home):
    sentences = conllu.parse(to_conllu(tiny.sentences()[:20]))
    for token in (token for sentence in sentences for token in sentence):
        token["head"] = token["deprel"] = None
    study = probing.train_downstream(sentences, "upos", "baseline", seeds=[1], epochs=1)
    assert len(study.results()) == 1


def test_perplexity_is_the_same_for_a_list_and_for_its_file(home, model, tmp_path):
    texts = ["The dog barks.", "It rained all day."]
    (file := tmp_path / "texts.txt").write_text("\n".join(texts))
    found = probing.perplexity(texts, model(masked=True))
    assert list(found.text) == texts
    assert (found.perplexity > 1).all()
    assert probing.perplexity(file, model(masked=True)).equals(found)
    with pytest.raises(probing.InputError, match="index 1 is ' '"):
        probing.perplexity([texts[0], " "], model(masked=True))


def test_what_a_user_can_fix_raises_one_family(home):
    with pytest.raises(probing.ModelError, match="no folder"):
        probing.rank("demo", "./nowhere")
    with pytest.raises(probing.TreeprobeError, match="not a recipe"):
        probing.rank("demo", "./nowhere", recipe="best")


def test_every_public_name_exists():
    assert all(hasattr(probing, name) for name in probing.__all__)
