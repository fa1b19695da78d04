"""The public Python interface."""

import math
import zipfile

import conllu
import pandas
import pytest

import probing
from tests import tiny
from tests.forking import forked_workers
from tests.stored import make_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _quick_workers():
    with forked_workers():
        yield


def token_lists(path, count=None):
    return conllu.parse(path.read_text("utf-8"))[:count]


def test_a_few_lines_rank_draw_and_predict(home, model):
    train, dev = (token_lists(path, 30) for path in (tiny.TRAIN, tiny.DEV))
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


def test_choose_gives_what_its_command_gives(home, model, command):
    one, other = model(), model(seed=1)
    answer = probing.choose("demo", [one, other], budget="1s", seeds=[3], max_train=20, max_dev=10)
    flags = ("--budget", "1s", "--seeds", 3, "--max-train", 20, "--max-dev", 10)
    assert command("choose", "demo", "--model", one, "--model", other, *flags) == (0, answer)
    probes = probing.open_study(answer["study"]).results()
    assert {row["model"]: row["probe"] for row in answer["ranking"]} == dict(
        zip(probes.model, probes.las, strict=True)
    )


def test_a_downstream_score_is_that_of_its_exported_predictions_on_test(home, model, tmp_path):
    train, scored = token_lists(tiny.TRAIN, 40), token_lists(tiny.DEV)
    dev, test = scored[:10], scored[10:]
    study = probing.train_downstream(
        train, "upos", "finetune", model(), dev=dev, test=test, seeds=1, epochs=2
    )
    (row,) = study.results().itertuples()
    (path,) = (
        p for p in study.export(tmp_path / "out") if p.parent.name == "predictions" and "test" in p.name
    )
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines() if line]
    gold = [word["upos"] for sentence in test for word in sentence if isinstance(word["id"], int)]
    assert [tag for _, tag, _ in rows] == gold
    assert (row.task, row.method, row.split) == ("upos", "finetune", "test")
    assert row.accuracy == pytest.approx(100 * sum(tag == found for _, tag, found in rows) / len(gold))


def test_another_task_gives_a_study_ranked_by_its_own_score(home, model):
    study = probing.train_downstream("demo", "upos", "probe", model(), layers=1, seeds=[1, 2], epochs=2)
    assert study.ranking().score[0] == pytest.approx(study.results().accuracy.mean())
    with pytest.raises(probing.InputError, match="not one of the other tasks"):
        probing.train_downstream("demo", "parsing", "probe", model())


def test_token_lists_need_no_trees_for_tagging(home):
    sentences = token_lists(tiny.TRAIN, 20)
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


def test_perplexity_is_that_of_masking_one_subword_at_a_time(home, model):
    import torch
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    folder, text = model(masked=True), "It rained all day ."
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModelForMaskedLM.from_pretrained(folder)
    ids, losses = tokenizer(text)["input_ids"], []
    for place in range(1, len(ids) - 1):
        masked = torch.tensor([[*ids[:place], tokenizer.mask_token_id, *ids[place + 1 :]]])
        losses.append(-network(masked).logits[0, place].log_softmax(-1)[ids[place]].item())
    (found,) = probing.perplexity([text], folder, precision="fp32").perplexity
    assert found == pytest.approx(math.exp(sum(losses) / len(losses)), rel=1e-4)


def test_tokens_counts_what_the_tokenizer_gives(home, model):
    from transformers import AutoTokenizer

    sentences = token_lists(tiny.TRAIN, 20)
    sentences[0][0]["form"] = "猫"
    words = [word["form"] for sentence in sentences for word in sentence if isinstance(word["id"], int)]
    subwords = list(map(AutoTokenizer.from_pretrained(model()).tokenize, words))
    with pytest.warns(UserWarning, match="no folder ./nowhere"):
        found = probing.tokens(sentences, [model(), f"bytes={model('gpt2')}", "./nowhere"])
    assert list(found.model) == ["tiny-bert", "bytes"]
    assert (list(found.words), list(found.unknown_words)) == ([len(words)] * 2, [1, 0])
    assert found.pieces_per_word[0] == pytest.approx(sum(map(len, subwords)) / len(words))
    assert found.unknown_share[0] == pytest.approx(100 / len(words))


def test_an_export_holds_the_studys_numbers_and_is_that_of_the_command(home, command, tmp_path):
    study = probing.open_study(make_study(home, models=2, layers="middle", sentences=20).id)
    folder = tmp_path / "out"
    paths = study.export(folder, short_names={"org/model-1": "One"})
    assert sorted(paths) == sorted(path for path in folder.rglob("*") if path.is_file())
    assert set(study.figure_names()) == {path.stem for path in paths if path.suffix == ".pdf"}
    assert list(pandas.read_csv(folder / "data/runs.csv").las) == pytest.approx(list(study.results().las))
    (ranking,) = folder.glob("tables/ranking*.csv")
    names = pandas.read_csv(ranking)[["Model", "Model short"]]
    assert names.to_numpy().tolist() == [["org/model-1", "One"], ["org/model-2", "model-2"]]

    command("export", study.id, "--short-name", "One=org/model-1", "--out", tmp_path / "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        zipped = {name: archive.read(name) for name in archive.namelist()}
    assert zipped == {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_what_a_user_can_fix_raises_one_family(home):
    with pytest.raises(probing.ModelError, match="no folder"):
        probing.rank("demo", "./nowhere")
    with pytest.raises(probing.TreeprobeError, match="not a recipe"):
        probing.rank("demo", "./nowhere", recipe="best")


def test_every_public_name_exists():
    assert all(hasattr(probing, name) for name in probing.__all__)
