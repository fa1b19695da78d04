"""What a Study gives a notebook: its probes as arrays, its words, and its ranking as HTML."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import probing
from probing.request import Source
from tests import tiny
from tests.forking import forked_workers
from tests.stimuli import CLAUSES
from tests.stored import make_study
from tests.training import plan, work

pytestmark = pytest.mark.filterwarnings("ignore::probing.errors.TreeprobeWarning")
GOLD = tiny.sentences(tiny.DEV)


def trained(home, model, **settings):
    record = plan(home, model(), **{"max_train": 24} | settings)
    assert set(work(home, record)) == {""}
    return probing.open_study(record.id)


@pytest.fixture
def vectors(home, model):
    with forked_workers():
        return probing.embed(tiny.DEV, model(), layers="all")


def image(matrix, layers, layer):
    return np.einsum("lwh,lrh->wr", layers, matrix) if layer == "mix" else layers[layer] @ matrix.T


def heads_from(points, root):
    tree = nx.minimum_spanning_tree(nx.from_numpy_array(1 + cdist(points, points, "sqeuclidean")))
    parents = dict(nx.bfs_predecessors(tree, root))
    return [parents.get(word, -1) + 1 for word in range(len(points))]


def parsed(probe, layers):
    logits = image(probe.L, layers, probe.layer) + probe.bias
    root = int((logits[:, 0] - logsumexp(logits, axis=1)).argmax())
    labels = [probe.labels[0 if at == root else 1 + row[1:].argmax()] for at, row in enumerate(logits)]
    return list(zip(heads_from(image(probe.B, layers, probe.layer), root), labels, strict=True))


def stored(words):
    return list(zip(words.predicted_head, words.predicted_relation, strict=True))


@pytest.mark.parametrize("recipe", ["paper", "robust"])
def test_b_and_l_on_raw_vectors_give_the_stored_trees(home, model, vectors, recipe):
    study = trained(home, model, layers="2,mix", recipe=recipe)
    for layer in (2, "mix"):
        probe = study.probe(model(), layer)
        assert [word for each in vectors for word in parsed(probe, each)] == stored(study.words(layer=layer))
        assert probe.bias.any() == (recipe == "robust")
    assert probe.B.shape == (tiny.BLOCKS + 1, 128, tiny.WIDTH)
    assert {name: pytest.approx(each.sum()) for name, each in probe.alpha.items()} == {
        "structure": 1,
        "relations": 1,
    }


def test_each_fold_gives_the_trees_of_its_own_sentences(home, model, vectors):
    study = trained(home, model, source=Source(str(tiny.DEV)), max_train=None)
    with pytest.raises(probing.InputError, match=r"cross-validated.*fold=0 to 4"):
        study.probe()
    words = study.words(split="5-fold")
    probes = [study.probe(fold=fold) for fold in words.groupby("sentence").fold.first()]
    assert [word for pair in zip(probes, vectors, strict=True) for word in parsed(*pair)] == stored(words)


def test_a_structural_probe_has_depths_and_no_labels(home, model, vectors):
    study = trained(home, model, method="structural", recipe="robust")
    probe, words, heads = study.probe(), study.words(), []
    for each in vectors:
        depths = np.square(image(probe.D, each, probe.layer) + probe.depth_bias).sum(1)
        heads += heads_from(image(probe.B, each, probe.layer), int(depths.argmin()))
    assert heads == list(words.predicted_head)
    assert (probe.L, probe.labels, "predicted_relation" in words) == (None, (), False)


def test_a_sweep_gives_the_ranked_probe_unless_another_is_named(home, model):
    study = trained(home, model, probe_rank=(2, 4), max_train=(4, 8), controls=("task",))
    assert [len(study.probe(probe_rank=rank).B) for rank in (2, 4)] == [2, 4]
    assert study.probe().run == study.ranking().runs[0][0] == study.words().run[0]
    assert set(study.words(train_sentences=4).train_sentences) == {4}
    table = study.table()
    assert list(table.run) == list(study.results().run)
    assert (set(table.probe_rank), str(table.train_sentences.dtype)) == ({2, 4}, "Int64")
    assert table.selectivity.notna().any()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "which treebank= is meant.*Treebank-1 and Treebank-2"),
        ({"treebank": "Treebank-1"}, "which model="),
        ({"treebank": "Treebank-1", "model": "org/model-1"}, "which layer="),
        ({"model": "bert"}, "model='bert'.*org/model-1"),
        ({"layer": 9}, "layer=9.*4 and mix"),
        ({"seed": 5}, "seed=5.*692"),
    ],
)
def test_a_probe_that_is_not_named_is_refused_with_the_choices(home, given, message):
    with pytest.raises(probing.InputError, match=message):
        probing.open_study(make_study(home, treebanks=2, sentences=5).id).probe(**given)


def test_a_parser_has_words_and_no_probe(home):
    study = probing.open_study(make_study(home, method="parser", models=1, test=True).id)
    with pytest.raises(probing.InputError, match="no linear maps"):
        study.probe()
    words = study.words()
    las = 100 * (words.right_head & words.right_relation).groupby([words.run, words.split]).mean()
    assert dict(las) == pytest.approx(dict(study.table().set_index(["run", "split"]).las))
    assert len(study.words(seed=692, split="test")) == study._record.datasets[0].test.words


def test_a_transfer_study_gives_its_sources_angles_and_the_words_of_a_target(home, model):
    with forked_workers():
        study = probing.transfer(["A=demo", f"B={tiny.DEV}"], f"T={CLAUSES}", model(), seeds=1, max_train=10)
    sources, table = study.sources(), study.table().query("target == 'T'")
    assert dict(zip(sources.source, sources.score, strict=True)) == pytest.approx(
        dict(zip(table.source, table.las, strict=True))
    )
    assert study.angles()[["source", "other"]].values.tolist() == [["A", "B"]]
    assert len(study.words(treebank="A", split="to T")) == 16 * 8
    assert "<td>A</td>" in study._repr_html_()
    with pytest.raises(probing.InputError, match="no targets"):
        probing.open_study(make_study(home, models=1, layers="middle").id).sources()


def test_a_study_shows_its_ranking_with_names_as_text(home):
    study = probing.open_study(make_study(home, names=["<img src=x>", "a&b"], name="<script>").id)
    html = study._repr_html_()
    assert ("<img" in html, "<script" in html, html.count("<tr>")) == (False, False, 3)
    assert html.index("<td>&lt;img src=x&gt;</td>") < html.index("<td>a&amp;b</td>")
    assert f"{study.ranking().score[0]:.1f}" in html
