"""The one check on every vector that is scored or stored: it is finite, and it tells words apart."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from probing.encoders.subwords import Subwords
from probing.errors import NotFiniteError, TreeprobeWarning

_ROUNDING = 1e-6  # of a mean of equal numbers


def check_vectors(
    vectors: Tensor,
    sentences: Sequence[Subwords],
    layers: Sequence[int],
    name: str,
    dtype: torch.dtype,
    *,
    tuned: bool,
) -> None:
    """`vectors` are [layers, words, hidden size] and must fit in `dtype`. Reads back from the device once."""
    low, high = vectors.amin(1), vectors.amax(1)
    figures = [vectors.sum((1, 2)), torch.maximum(-low, high).amax(1), (high - low).amax(1)]
    for layer, (total, peak, spread) in zip(layers, torch.stack(figures, 1).cpu().tolist(), strict=True):
        if not math.isfinite(total) or peak > torch.finfo(dtype).max:
            cause = "its weights are damaged" + ", or training has diverged" * tuned
            if dtype == torch.float16:
                cause = f"they overflow fp16. Use --precision bf16 or fp32; if that fails too, {cause}"
            raise NotFiniteError(f"{name} gives vectors that are not finite at layer {layer}: {cause}.")
        if spread <= _ROUNDING * peak and _words_differ(sentences):
            warnings.warn(
                f"{name} gives every word the same vector at layer {layer}, so its scores there say nothing "
                "of the model. Its weights may be damaged.",
                TreeprobeWarning,
                stacklevel=1,
            )


def _words_differ(sentences: Sequence[Subwords]) -> bool:
    first_subwords = np.concatenate([each.ids[np.cumsum(each.counts) - each.counts] for each in sentences])
    return len(np.unique(first_subwords)) > 1
