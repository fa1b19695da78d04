"""The packed, stacked training step against the method written out plainly, with autograd."""

from dataclasses import replace

import networkx
import numpy as np
import pytest
import torch

from probing.corpus.gold import gold_of
from probing.corpus.labels import label_set
from probing.corpus.sentences import Sentence
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.vectors import Vectors
from probing.errors import ModelError
from probing.heads.batches import Targets
from probing.heads.depprobe import DepProbe
from probing.heads.probe import ProbeHead
from probing.methods.recipes import PROBE_RECIPES, ProbeRecipe, triangle
from probing.training.stacked import Examples, train_stack
from probing.training.stacks import LayerStack, Mix
from tests import tiny

CPU = Arithmetic(torch.device("cpu"))
SENTENCES = (*tiny.sentences()[:47], Sentence(("Yes",), (0,), ("root",)))
RANK = 128
LABELS = label_set(SENTENCES)
GOLD = gold_of(SENTENCES, LABELS)
WORDS = np.arange(len(GOLD.heads))


def noise(scales=(1.0, 0.3, 0.02)):
    generator = torch.Generator().manual_seed(0)
    layers = {n: s * (0.5 + torch.randn(len(WORDS), 24, generator=generator)) for n, s in enumerate(scales)}
    return Vectors(layers, WORDS, CPU)


def edges_between(sentence):
    tree = networkx.Graph([(word, head - 1) for word, head in enumerate(sentence.heads) if head])
    tree.add_node(0)
    return torch.tensor(networkx.floyd_warshall_numpy(tree, range(len(sentence))), dtype=torch.float32)


def plain_loss(structure, relations, maps, numbers, near):
    distances = []
    for number in numbers:
        own, gold = structure[GOLD.words(np.array([number]))], edges_between(SENTENCES[number])
        error = (((own[:, None] - own[None]) @ maps[:RANK].T).square().sum(2) - gold).abs()
        weights = torch.where(gold > 0, 1 / gold, 0)
        distances.append((error * weights).sum() / weights.sum().clamp_min(1e-9) if near else error.mean())
    words = GOLD.words(numbers)
    logits = relations[words] @ maps[RANK:].T
    return torch.stack(distances).mean() + torch.nn.functional.cross_entropy(
        logits, torch.tensor(GOLD.labels[words])
    )


def stack_of(kind, recipe, vectors, layers, seeds):
    scalings = [vectors.scaling(layers, WORDS)] * len(seeds) * recipe.standardise
    return kind(
        DepProbe({"structure": recipe.rank, "relations": len(LABELS)}),
        recipe,
        vectors,
        layers,
        seeds,
        scalings,
    )


def now(stack):
    stack.remember(np.full((1, 1), True))
    return stack.probes()[0][0]


@pytest.mark.parametrize("near", [False, True])
@pytest.mark.parametrize("mixed", [False, True])
def test_steps_equal_autograd_with_torchs_adamw(near, mixed):
    vectors, targets = noise((1.0, 0.3)), Targets(GOLD, near, CPU)
    recipe = ProbeRecipe(1e-3, 1, standardise=near, alpha_rate=10)
    stack = stack_of(Mix if mixed else LayerStack, recipe, vectors, [0, 1] if mixed else [0], [5])
    inputs = torch.stack(list(vectors.layers.values()))
    if near:
        inputs = (inputs - inputs.mean(1, keepdim=True)) / inputs.std(1, keepdim=True, correction=0) / 2
    maps, logits = torch.tensor(now(stack).maps, requires_grad=True), torch.zeros(2, 2, requires_grad=True)
    groups = [{"params": [maps]}, {"params": [logits], "lr": 1e-2, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, lr=1e-3)
    for numbers in np.split(np.arange(len(SENTENCES)), 3):
        read = torch.einsum("al,lwd->awd", logits.softmax(1), inputs) if mixed else inputs[[0, 0]]
        expected = plain_loss(*read, maps, numbers, near)
        (batch,) = Examples(vectors, targets, [numbers]).whole()
        assert stack.loss(vectors, batch).item() == pytest.approx(expected.item(), rel=1e-4)
        optimiser.zero_grad()
        expected.backward()
        optimiser.step()
        stack.set_rates(np.full((1, 1), 1e-3))
        stack.step(vectors, batch)
    np.testing.assert_allclose(now(stack).maps, maps.detach(), atol=2e-5)
    if mixed:
        np.testing.assert_allclose(now(stack).alpha, logits.softmax(1).detach(), atol=1e-5)
        assert logits[0, 0] != logits[1, 0]


def test_the_gradient_that_is_written_out_is_autograds():
    head = DepProbe({"structure": 128, "relations": len(LABELS)})
    (batch,) = Examples(noise(), Targets(GOLD, True, CPU), [np.arange(20), np.arange(40, 48)]).whole()
    outputs = torch.randn(2, *batch.labels.shape, RANK + len(LABELS)) / 8
    torch.testing.assert_close(head.gradient(outputs, batch), ProbeHead.gradient(head, outputs, batch))


def trained(vectors, layers, recipe, seeds=(3,), held=(range(12),), kind=LayerStack):
    """By lane and layer."""
    targets, everything = Targets(GOLD, recipe.favour_near_pairs, vectors.arithmetic), np.arange(48)
    data = Examples(vectors, targets, [np.setdiff1d(everything, own) for own in held])
    dev = Examples(vectors, targets, [np.array(own) for own in held])
    results = train_stack(stack_of(kind, recipe, vectors, layers, seeds), data, dev, lambda _: None)
    return [result for lane in zip(*results, strict=True) for result in lane]


FAST_PAPER = ProbeRecipe(rate=3e-2, epochs=30, patience=3)
SHORT_ROBUST = ProbeRecipe(rate=3e-3, epochs=10, standardise=True, favour_near_pairs=True)


@pytest.mark.parametrize("recipe", [FAST_PAPER, SHORT_ROBUST])
def test_a_stacked_probe_takes_the_steps_of_one_trained_alone(recipe):
    together = trained(noise(), [0, 1, 2], recipe)
    for layer, stacked in enumerate(together):
        (alone,) = trained(noise(), [layer], recipe)
        assert (stacked.epochs, stacked.probe.layers) == (alone.epochs, (layer,))
        assert stacked.dev_losses == pytest.approx(alone.dev_losses, rel=1e-4)
        np.testing.assert_allclose(stacked.probe.maps, alone.probe.maps, atol=1e-4)
    assert len({result.epochs for result in together}) > 1 or recipe.patience is None


class AsOnAGpu(Arithmetic):
    on_cpu = False


@pytest.mark.parametrize("kind", [LayerStack, Mix])
@pytest.mark.parametrize("recipe", [FAST_PAPER, SHORT_ROBUST])
def test_seeds_and_folds_side_by_side_in_padded_batches_train_as_each_alone(recipe, kind):
    seeds, held = (3, 4, 3), (range(12), range(12), range(33, 48))
    padded = replace(noise(), arithmetic=AsOnAGpu(CPU.device))
    together = trained(padded, [0, 1, 2], recipe, seeds, held, kind)
    alone = [
        r
        for s, h in zip(seeds, held, strict=True)
        for r in trained(noise(), [0, 1, 2], recipe, [s], [h], kind)
    ]
    for found, expected in zip(together, alone, strict=True):
        assert found.dev_losses == pytest.approx(expected.dev_losses, rel=1e-3)
        np.testing.assert_allclose(found.probe.maps, expected.probe.maps, atol=1e-3)


def test_the_papers_recipe_stops_after_three_stalls_and_keeps_the_best_weights():
    (result,) = trained(noise(), [1], FAST_PAPER)
    assert result.epochs < 30
    assert min(result.dev_losses[-3:]) > min(result.dev_losses[:-3]) * (1 - 2e-4)
    vectors = noise().layers[1]
    kept = plain_loss(vectors, vectors, torch.tensor(result.probe.maps), np.arange(12), near=False)
    assert kept.item() == pytest.approx(min(result.dev_losses), rel=1e-5)


def test_the_robust_recipe_ignores_the_scale_of_the_vectors():
    (small,), (large,) = (trained(noise((scale,)), [0], SHORT_ROBUST) for scale in (2.0**-10, 2.0**10))
    torch.testing.assert_close(small.probe.maps, large.probe.maps)


def test_the_robust_recipe_takes_five_epochs_or_600_steps():
    assert [PROBE_RECIPES["robust"].epochs_for(n) for n in (120, 1000, 12_000)] == [150, 19, 5]
    shares = [triangle(step, 600, 0.1) for step in range(600)]
    assert (np.argmax(shares), max(shares)) == (59, 1)
    assert 0 < shares[-1] < shares[0] < 0.02


def test_a_loss_that_is_no_number_gets_a_plain_message():
    with pytest.raises(ModelError, match="no longer a number"):
        trained(noise((1e25,)), [0], FAST_PAPER)


def test_the_root_class_is_having_head_zero_whatever_its_label():
    sentences = [Sentence(("a", "b"), (0, 1), ("pred", "pred")), Sentence(("c",), (0,), ("exd",))] * 2
    labels = label_set([*sentences, sentences[0]])
    assert labels == ("pred", "pred")
    assert gold_of(sentences[:2], labels).labels.tolist() == [0, 1, 0]
