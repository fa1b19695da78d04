"""With echo, a word's vector is that of the sentence's second copy."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.batches import echo_windows
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import embed
from probing.studies.models import resolve_models
from probing.studies.suggestions import echo_advice
from tests import tiny
from tests.training import plan

WORDS = [form for sentence in tiny.sentences(tiny.DEV) for form in sentence.forms]


@pytest.fixture
def encoders(home, model):
    (found,) = resolve_models(home, [model("gpt2")])[0].values()
    return [
        load_encoder(home, replace(found, echo=echo), Arithmetic(torch.device("cpu")))
        for echo in (False, True)
    ]


def last_layer(encoder, sentences):
    vectors = embed(encoder, sentences, [encoder.model.num_layers])
    return vectors.layers[encoder.model.num_layers][vectors.row]


def test_the_vectors_are_the_second_copys(encoders):
    once, echoed = encoders
    sentences = [WORDS[:5], WORDS[5:6], WORDS[6:14]]
    expected = torch.cat([last_layer(once, [words * 2])[len(words) :] for words in sentences])
    torch.testing.assert_close(last_layer(echoed, sentences), expected, atol=1e-5, rtol=1e-4)
    assert not torch.allclose(last_layer(once, sentences), expected, atol=1e-2)


def test_so_they_are_for_a_sentence_longer_than_half_the_window(encoders):
    once, echoed = encoders
    words = WORDS[:12]
    (twice,) = once.splitter.split([words * 2])
    first, prefix = int(twice.counts[:12].sum()), once.splitter.prefix
    room = first + first // 2
    echoed.limit = room + len(prefix)
    states = []
    for window in (windows := echo_windows(len(twice.ids), first, room)):
        assert window.keep_start - window.start >= first  # a whole copy precedes every kept subword
        ids = torch.tensor([[*prefix, *twice.ids[window.start : window.stop]]])
        states.append(once.network(ids).last_hidden_state[0, window.keep_start - window.stop :])
    pooled = [each.mean(0) for each in torch.cat(states).split(twice.counts[12:].tolist())]
    assert len(windows) > 1
    torch.testing.assert_close(last_layer(echoed, [words]), torch.stack(pooled), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("first", "room"), [(1, 1), (5, 10), (5, 9), (9, 10), (40, 8)])
def test_windows_keep_each_subword_of_the_second_copy_once(first, room):
    windows = echo_windows(2 * first, first, room)
    kept = np.concatenate([np.arange(each.keep_start, each.keep_stop) for each in windows])
    assert kept.tolist() == list(range(first, 2 * first))
    assert all(each.start <= each.keep_start and each.stop - each.start <= room for each in windows)


def test_it_changes_only_causal_models_and_is_suggested_for_them(home, model):
    plain, echoed = (plan(home, model(), model("gpt2"), echo=echo) for echo in (False, True))
    assert [a.runs == b.runs for a, b in zip(plain.tasks, echoed.tasks, strict=True)] == [True, False]
    assert ("tiny-gpt2" in echo_advice(plain), echo_advice(echoed)) == (True, None)
    assert "changes nothing" in echo_advice(plan(home, model(), echo=True))
