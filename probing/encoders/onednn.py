"""Linear layers through oneDNN, the CPU library inside torch, for a network that only runs forward."""

import functools
import inspect
from typing import Any

import torch
from torch import Tensor, nn

_MOST_PACKED = 1 << 30  # bytes. A packed copy is extra memory, so a large model goes without.


def onednn_linear(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, *, gelu: bool = False
) -> Tensor:
    # For a matrix with gaps, oneDNN has only a kernel a thousand times slower.
    if not (weight.is_mkldnn or weight.T.is_contiguous()):
        weight = weight.contiguous()
    after, approximation = ("gelu", "none") if gelu else ("none", "")
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, after, [], approximation)


def route(network: nn.Module, linears: list[nn.Linear], dtype: torch.dtype) -> None:
    """Sends these layers of the network through oneDNN, fused with a GELU that plainly follows."""
    packs = sum(linear.weight.numel() for linear in linears) * dtype.itemsize <= _MOST_PACKED
    routed, verdicts = set(linears), dict[type, bool]()
    for module in network.modules():
        parts = list(module.children())
        if len(parts) == 2 and parts[0] in routed and type(parts[1]).__name__ == "GELUActivation":
            if type(module) not in verdicts:
                verdicts[type(module)] = _is_linear_then_gelu(module, parts[0])
            if verdicts[type(module)]:
                _replace_forward(module, parts[0], dtype, packs, gelu=True)
    for linear in linears:
        _replace_forward(linear, linear, dtype, packs, gelu=False)


def _is_linear_then_gelu(module: nn.Module, linear: nn.Module) -> bool:
    """As in BERT's `intermediate` and its many copies. It is tried, since the parts alone do not prove it."""
    if len(inspect.signature(module.forward).parameters) != 1:
        return False
    weight: Tensor = linear.weight  # type: ignore[assignment]
    inputs = torch.randn(1, 2, weight.shape[1], generator=torch.Generator().manual_seed(0)).to(weight.dtype)
    try:
        return torch.equal(module(inputs), nn.functional.gelu(linear(inputs)))
    except (TypeError, RuntimeError):
        return False


def _replace_forward(
    module: nn.Module, linear: nn.Module, dtype: torch.dtype, packs: bool, gelu: bool
) -> None:
    """By a closure, which copies of the network share. A layer that never runs is never packed."""

    @functools.cache
    def weights() -> tuple[Any, Any]:
        weight, bias = (each if each is None else each.to(dtype) for each in (linear.weight, linear.bias))
        return torch.ops.mkldnn._reorder_linear_weight(weight, 1024) if packs else weight, bias

    def forward(*given: Tensor, **named: Tensor) -> Tensor:
        (inputs,) = *given, *named.values()
        return onednn_linear(inputs.to(dtype), *weights(), gelu=gelu)

    module.forward = forward
