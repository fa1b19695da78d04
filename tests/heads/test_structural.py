"""The structural probe and Hewitt and Manning's scores, against plain scipy, networkx and autograd."""

from collections import defaultdict
from statistics import fmean

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from probing.analysis.results import load_results, result_rows
from probing.corpus.gold import gold_of
from probing.corpus.labels import punctuation
from probing.corpus.scoring import named
from probing.corpus.sentences import Sentence
from probing.encoders.arithmetic import Arithmetic
from probing.errors import InputError
from probing.heads.batches import Targets
from probing.heads.geometry import Geometry
from probing.heads.structural import StructuralProbe
from probing.methods.metrics import DSPR, GEOMETRY, NSPR, ROOT_ACC, UUAS_NO_PUNCT
from tests import tiny
from tests.training import plan, work

CPU = Arithmetic(torch.device("cpu"))


def random_sentence(random, size):
    """Punctuation is never a head, so that the gold tree without it is unique."""
    order, heads, relations = random.permutation(size), [0] * size, ["root"] * size
    parents = [order[0]]
    for word in order[1:]:
        heads[word], relations[word] = int(random.choice(parents)) + 1, random.choice(["dep", "dep", "punct"])
        parents += [word] * (relations[word] != "punct")
    return Sentence(tuple(f"w{at}" for at in range(size)), tuple(heads), tuple(map(str, relations)))


def gold_geometry(sentence):
    graph = nx.Graph([(word, head - 1) for word, head in enumerate(sentence.heads) if head])
    graph.add_nodes_from(range(len(sentence)))
    apart = nx.floyd_warshall_numpy(graph, range(len(sentence)))
    return apart, apart[sentence.heads.index(0)]


def spanning_edges(apart, words):
    graph = nx.Graph((a, b, {"weight": apart[a, b]}) for a in words for b in words if a < b)
    return set(map(frozenset, nx.minimum_spanning_tree(graph).edges))


def test_the_scores_are_those_of_scipy_and_networkx():
    random = np.random.default_rng(0)
    sentences = [random_sentence(random, size) for size in [1, 2, 4, 5, 5, 5, 6, 9, 9, 17, 50, 51]]
    size, golds = 51, list(map(gold_geometry, sentences))
    distances, depths = random.random((len(sentences), size, size)), random.random((len(sentences), size))
    distances += distances.transpose(0, 2, 1)
    for at, (apart, deep) in enumerate(golds):
        distances[at, : len(apart), : len(apart)] += apart / 2
        depths[at, : len(deep)] += deep / 2
    geometry = Geometry(sentences, 1, CPU)
    tensors = (torch.from_numpy(each).float() for each in (depths, distances, depths))
    geometry.add(np.arange(len(sentences)), *tensors)
    sums = named(GEOMETRY, geometry.sums[0]) | {"words": np.array(list(map(len, sentences)))}

    of_rows, of_depths, roots, found, wanted = defaultdict(list), defaultdict(list), [], 0, 0
    for sentence, (apart, deep), distance, depth in zip(sentences, golds, distances, depths, strict=True):
        n, words = len(sentence), [at for at, name in enumerate(sentence.relations) if name != "punct"]
        if 5 <= n <= 50:
            of_rows[n] += [spearmanr(distance[row, :n], apart[row]).statistic for row in range(n)]
            of_depths[n].append(spearmanr(depth[:n], deep).statistic)
        roots.append(min(words, key=depth.__getitem__) == sentence.heads.index(0))
        found += len(spanning_edges(distance, words) & spanning_edges(apart, words))
        wanted += len(words) - 1
    assert 0 < found < wanted
    assert [metric.value(sums) for metric in (DSPR, NSPR, ROOT_ACC, UUAS_NO_PUNCT)] == pytest.approx(
        [
            fmean(map(fmean, of_rows.values())),
            fmean(map(fmean, of_depths.values())),
            100 * fmean(roots),
            100 * found / wanted,
        ],
        abs=1e-5,
    )


def test_the_loss_and_its_gradient_are_those_of_one_sentence_at_a_time():
    random = np.random.default_rng(1)
    sentences = [random_sentence(random, size) for size in [9, 7, 4, 3, 2]]
    gold = gold_of(sentences, ("root", "dep"))
    targets, head = Targets(gold, False, CPU), StructuralProbe({"structure": 5, "depth": 5})
    numbers, shape = targets.lay_out([np.arange(len(sentences))], np.arange(len(gold.heads)))
    batch = targets.batch(torch.from_numpy(numbers), shape)
    outputs = torch.from_numpy(random.normal(size=(len(gold.heads), 10))).float().requires_grad_()
    losses = []
    for own, (apart, deep) in zip(
        outputs.split(gold.lengths.tolist()), map(gold_geometry, sentences), strict=True
    ):
        distances = (own[:, None, :5] - own[None, :, :5]).square().sum(2)
        depths = own[:, 5:].square().sum(1)
        losses.append(
            (distances - torch.tensor(apart)).abs().mean() + (depths - torch.tensor(deep)).abs().mean()
        )
    (plain := torch.stack(losses).mean()).backward()
    stacked = outputs.detach()[batch.vector_rows][None, None]
    assert head.loss(stacked, batch).item() == pytest.approx(plain.item(), rel=1e-5)
    padding = torch.zeros(shape.words - len(outputs), 10)
    torch.testing.assert_close(head.gradient(stacked, batch)[0, 0], torch.cat([outputs.grad, padding]))


def test_without_the_relation_punct_marks_are_punctuation():
    words = ("«", "Go", "%", "!"), (2, 0, 2, 2)
    assert punctuation([Sentence(*words, ("auxg", "pred", "obj", "auxk"))]) == [True, False, True, True]
    assert punctuation([Sentence(*words, ("punct", "root", "obj", "punct"))]) == [True, False, False, True]


def test_a_study_has_the_scores_and_depprobe_those_that_apply(home, model):
    settings = {"recipe": "robust", "layers": "1,mix", "controls": ("neighbour",)}
    studies = [plan(home, model(), method=method, **settings) for method in ("structural", "probe")]
    assert [work(home, study) for study in studies] == [["", ""]] * 2
    (layer, mix, adjacent), (depprobe, *_) = (result_rows(load_results(home, study)) for study in studies)
    assert layer["dspr"] > 0.3 < layer["nspr"]
    assert layer["uuas_no_punct"] > 30 < layer["root_acc"]
    assert (set(mix["alpha"]), "las" in layer, "nspr" in depprobe) == ({"structure", "depth"}, False, False)
    assert depprobe["dspr"] == pytest.approx(layer["dspr"], abs=0.05)
    dev = tiny.sentences(tiny.DEV)
    ends = [100 * fmean(sentence.heads[end] == 0 for sentence in dev) for end in (0, -2)]
    assert adjacent["root_acc"] in map(pytest.approx, ends)
    with pytest.raises(InputError, match="predicts no relations"):
        plan(home, model(), method="structural", controls=("task",))
