"""Frozen linear layers through oneDNN."""

import copy

import pytest
import torch
from torch import nn
from transformers.activations import GELUActivation

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.onednn import onednn_linear

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense, self.activation = nn.Linear(32, 64), GELUActivation()

    def forward(self, states):
        return self.activation(self.dense(states))


class Gated(Plain):
    def forward(self, states):
        return self.activation(self.dense(states)) * self.dense(states)


@pytest.mark.parametrize("most_packed", [0, 1 << 30])
@pytest.mark.parametrize(("kind", "fused"), [(Plain, True), (Gated, False)])
def test_gelu_is_fused_only_where_that_gives_the_same(kind, fused, most_packed, monkeypatch):
    monkeypatch.setattr("probing.encoders.onednn._MOST_PACKED", most_packed)
    torch.manual_seed(0)
    network, inputs, calls = kind(), torch.randn(3, 7, 32), []
    expected = network(inputs)
    Arithmetic(torch.device("cpu"), onednn=True).freeze(network)
    network.activation.register_forward_hook(lambda *_: calls.append(1))
    torch.testing.assert_close(network(inputs), expected)
    torch.testing.assert_close(copy.deepcopy(network)(inputs), expected)
    assert (not calls) == fused


@pytest.mark.parametrize("turned", [False, True])
def test_a_slice_of_a_matrix_never_reaches_onednn_with_its_gaps(turned, monkeypatch):
    multiply, given = torch.ops.mkldnn._linear_pointwise, []
    monkeypatch.setattr(
        torch.ops.mkldnn, "_linear_pointwise", lambda *all: given.append(all[1]) or multiply(*all)
    )
    inputs, part = torch.randn(5, 8), torch.randn(8, 20)[:, 3:11]
    weight = part.T if turned else part
    torch.testing.assert_close(onednn_linear(inputs, weight), inputs @ weight.T)
    assert given[0].is_contiguous()
