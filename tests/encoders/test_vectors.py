"""The fast path against a plain forward pass, one sentence at a time."""

from itertools import pairwise

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from probing.encoders.arithmetic import Arithmetic, choose_arithmetic
from probing.encoders.batches import lay_out, windows
from probing.encoders.layers import masks_unread
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import embed
from probing.store.caches.machine import Device
from probing.studies.models import resolve_models
from probing.worker.measuring import measure_machine
from tests import tiny

FORMS = [sentence.forms for sentence in tiny.sentences(tiny.DEV)[:12]]
LAYERS = list(range(tiny.BLOCKS + 1))
CPU = Arithmetic(torch.device("cpu"))


def encoder_of(home, folder, arithmetic=CPU):
    return load_encoder(home, resolve_models(home, [folder])[0][folder], arithmetic)


def fast(encoder, sentences, layers):
    return embed(encoder, sentences, layers).gather(layers, np.arange(sum(map(len, sentences)))).float().cpu()


@torch.no_grad()
def plain_subwords(folder, splitter, sequences):
    network = transformers.AutoModel.from_pretrained(folder).eval()
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    for ids in sequences:
        states = network(
            torch.tensor([[*splitter.prefix, *ids, *splitter.suffix]]), output_hidden_states=True
        )
        yield torch.cat(states.hidden_states)[:, len(splitter.prefix) :][:, : len(ids)]


def plain(folder, splitter, sentences):
    split = splitter.split(sentences)
    states = plain_subwords(folder, splitter, [subwords.ids.tolist() for subwords in split])
    words = [w.mean(1) for s, p in zip(states, split, strict=True) for w in s.split(p.counts.tolist(), 1)]
    return torch.stack(words, 1)


@pytest.mark.parametrize("family", tiny.ARCHITECTURES)
def test_batched_and_early_stopped_vectors_equal_a_plain_pass(home, model, family):
    encoder = encoder_of(home, model(family))
    encoder.budget = 150
    expected = plain(model(family), encoder.splitter, FORMS)
    assert encoder.tap.stops_early
    for layers in (LAYERS, [0], [2], [tiny.BLOCKS]):
        torch.testing.assert_close(fast(encoder, FORMS, layers), expected[layers], atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("family", tiny.ARCHITECTURES)
def test_two_lanes_give_the_vectors_of_one_and_hand_the_threads_back(home, model, family):
    encoder, seen, before = encoder_of(home, model(family)), set(), torch.get_num_threads()
    encoder.budget = 150
    expected = fast(encoder, FORMS, [1, tiny.BLOCKS]).repeat(1, 6, 1)
    encoder.network.register_forward_pre_hook(lambda net, _: seen.add((id(net), torch.get_num_threads())))
    torch.set_num_threads(2)
    try:
        found = fast(encoder, FORMS * 6, [1, tiny.BLOCKS])
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
    assert [threads for _, threads in seen] == [1, 1]
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-4)


def test_blocks_above_the_deepest_layer_never_run(home, model):
    encoder, ran = encoder_of(home, model()), set()
    for number, block in enumerate(encoder.network.encoder.layer, 1):
        block.register_forward_hook(lambda *_, number=number: ran.add(number))
    fast(encoder, FORMS, [1])
    assert ran == {1}


@pytest.mark.parametrize(("family", "room"), [("bert", 38), ("xlm-roberta", 37), ("gpt2", 39)])
def test_a_long_sentence_goes_through_windows_and_its_neighbours_are_unchanged(home, model, family, room):
    folder = model(family, positions=40)
    encoder = encoder_of(home, folder)
    long, short = sum(FORMS, ()), FORMS[0][:4]
    found = fast(encoder, [long, short], LAYERS)
    (subwords,) = encoder.splitter.split([long])
    spans = windows(len(subwords.ids), room)
    states = plain_subwords(
        folder, encoder.splitter, [subwords.ids[w.start : w.stop].tolist() for w in spans]
    )
    kept = [s[:, w.keep_start - w.start : w.keep_stop - w.start] for s, w in zip(states, spans, strict=True)]
    expected = torch.stack(
        [word.mean(1) for word in torch.cat(kept, 1).split(subwords.counts.tolist(), 1)], 1
    )
    assert len(spans) > 3
    torch.testing.assert_close(
        found, torch.cat([expected, plain(folder, encoder.splitter, [short])], 1), atol=2e-5, rtol=1e-4
    )


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 400), st.integers(1, 60))
def test_windows_keep_every_subword_once_and_give_it_context(subwords, room):
    spans = windows(subwords, room)
    assert [p for w in spans for p in range(w.keep_start, w.keep_stop)] == list(range(subwords))
    assert all(w.start <= w.keep_start and w.keep_stop <= w.stop <= w.start + room for w in spans)
    assert all(later.keep_start - later.start >= room // 4 for _, later in pairwise(spans))


@pytest.mark.parametrize(
    ("precision", "onednn", "error"), [("bf16", False, 0.02), ("bf16", True, 0.02), ("fp32", True, 1e-5)]
)
def test_other_arithmetic_gives_the_same_vectors(home, model, precision, onednn, error):
    if onednn and not choose_arithmetic(measure_machine().device("cpu"), precision).onednn:
        pytest.skip("this CPU does not take oneDNN at this precision")
    expected = fast(encoder_of(home, model()), FORMS, LAYERS)
    found = fast(encoder_of(home, model(), Arithmetic(CPU.device, precision, onednn)), FORMS, LAYERS)
    assert (found - expected).norm() / expected.norm() < error


@pytest.mark.parametrize(
    ("rates", "precision", "onednn"),
    [
        ({"fp32": 160, "onednn": 350, "bf16": 800}, "bf16", True),
        ({"fp32": 286, "onednn": 290, "bf16": 157}, "fp32", False),
        ({"fp32": 160, "onednn": 350, "bf16": 380}, "fp32", True),
    ],
)
def test_arithmetic_is_chosen_by_what_was_measured(rates, precision, onednn):
    device = Device("cpu", "CPU", 1, rates)
    assert (device.best_precision, device.prefers_onednn) == (precision, onednn)


def test_running_out_of_memory_halves_the_batch(home, model):
    encoder = encoder_of(home, model())
    expected = fast(encoder, FORMS, [2])

    def limited(_module, _args, kwargs):
        if kwargs["input_ids"].numel() > 200:
            raise torch.OutOfMemoryError("CUDA out of memory")

    encoder.network.register_forward_pre_hook(limited, with_kwargs=True)
    torch.testing.assert_close(fast(encoder, FORMS, [2]), expected, atol=2e-5, rtol=1e-4)
    assert encoder.budget <= 256


def test_running_out_of_memory_shrinks_the_pooling_buffer(home, model, monkeypatch):
    encoder, zeros = encoder_of(home, model()), torch.zeros
    expected = fast(encoder, FORMS, LAYERS)

    def limited(*shape, **options):
        if len(shape) == 3 and shape[1] > 50:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return zeros(*shape, **options)

    monkeypatch.setattr(torch, "zeros", limited)
    torch.testing.assert_close(fast(encoder, FORMS, LAYERS), expected, atol=2e-5, rtol=1e-4)


def test_rounded_batches_have_few_shapes_and_the_same_vectors(home, model, monkeypatch):
    encoder, shapes = encoder_of(home, model()), set()
    encoder.budget = 150
    expected = fast(encoder, FORMS, LAYERS)
    monkeypatch.setattr(
        "probing.encoders.encoder.lay_out",
        lambda *args, **more: lay_out(*args, **more | {"few_shapes": True}),
    )
    encoder.network.register_forward_pre_hook(
        lambda _module, _args, inputs: shapes.update(inputs["input_ids"].shape), with_kwargs=True
    )
    torch.testing.assert_close(fast(encoder, FORMS, LAYERS), expected, atol=2e-5, rtol=1e-4)
    assert shapes <= {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128}


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("family", ["bert", "modernbert", "llama"])
def test_masks_can_be_built_without_reading_them(home, model, monkeypatch, family, attention):
    encoder = encoder_of(home, model(family))
    encoder.network.set_attn_implementation(attention)
    sentences = encoder.splitter.split(FORMS)
    expected = encoder.vectors(sentences, LAYERS)
    with masks_unread(), monkeypatch.context() as patch:
        for read in ("__bool__", "item", "tolist"):
            patch.setattr(torch.Tensor, read, None)
        found = encoder.vectors(sentences, LAYERS)
    torch.testing.assert_close(found, expected)
