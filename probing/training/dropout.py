"""Dropout for training on a CPU, where torch's own is slow.

Torch draws a double for each value, on one thread, and attention with dropout falls back to a slow path.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


class CpuDropout(TorchFunctionMode):
    """Inside it, any network's dropout takes 16 random bits a value, from torch's generator."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in _OWN and args:
            func = _OWN[func]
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


_OWN: dict[Callable[..., Any], Callable[..., Any]] = {
    functional.dropout: _dropout,
    functional.scaled_dot_product_attention: _attention,
}
