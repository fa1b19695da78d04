"""What training on a CPU computes in its own way, because torch's is slow.

Torch's dropout draws a double for each value, on one thread, and attention with dropout falls back to a slow
path. Its linear layers take MKL for fp32, which on some CPUs has half of oneDNN's rate.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.onednn import onednn_linear

_LEVELS = 2**16


class CpuKernels(TorchFunctionMode):
    """Inside it, any network's dropout takes 16 random bits a value, from torch's generator."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__()
        self._own: dict[Callable[..., Any], Callable[..., Any]] = {
            functional.dropout: _dropout,
            functional.scaled_dot_product_attention: _attention,
        }
        if arithmetic.onednn and arithmetic.precision == "fp32":
            self._own[functional.linear] = _linear

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in self._own and args:
            func = self._own[func]
        return func(*args, **(kwargs or {}))


def _dropout(values: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    dropped = round(p * _LEVELS)
    if inplace or not training or not 0 < dropped < _LEVELS:
        return functional.dropout(values, p, training, inplace)
    words = torch.empty(math.ceil(values.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    draws = words.view(torch.int16)[: values.numel()].view(values.shape)
    kept = torch.ge(draws, dropped - _LEVELS // 2, out=torch.empty_like(draws)).to(values.dtype)
    return values * kept * (_LEVELS / (_LEVELS - dropped))  # a bf16 mask would round the factor


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    **others: Any,
) -> Tensor:
    if not dropout_p or others:
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, **others
        )
    scores = (query @ key.mT).float() * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if attn_mask is not None:
        least = torch.finfo(scores.dtype).min  # not -inf, so that a row of padding has no NaN
        added = torch.where(attn_mask, 0, least) if attn_mask.dtype == torch.bool else attn_mask.float()
        scores = scores + added.clamp_min(least)
    return _dropout(scores.softmax(-1).to(value.dtype), dropout_p) @ value


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return _OneDnnLinear.apply(inputs, weight, bias)


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        # No view, so that a network may change it in place.
        return onednn_linear(inputs, weight, bias).detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), needs = context.saved_tensors, context.needs_input_grad
        rows = gradient.reshape(-1, len(weight))
        return (
            onednn_linear(rows, weight.T).view(inputs.shape) if needs[0] else None,
            onednn_linear(rows.T, inputs.reshape(len(rows), -1).T) if needs[1] else None,
            rows.sum(0) if needs[2] else None,
        )
