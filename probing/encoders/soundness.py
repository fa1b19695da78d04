"""The one check on every vector that is scored or stored: it is finite, and it tells words apart."""

import math
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from probing.encoders.subwords import Subwords
from probing.errors import NotFiniteError, TreeprobeWarning

_OUTLIER = 30  # times the median standard deviation; BERT-like encoders stay well under it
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


def warn_of_outliers(samples: Iterable[tuple[int, Tensor]], name: str) -> list[int]:
    """The layers that have them. `samples` are raw vectors, [words, hidden size], each with its layer."""
    spreads = {layer: sample.float().std(0).cpu() for layer, sample in samples}
    if found := [layer for layer, spread in spreads.items() if spread.max() > _OUTLIER * spread.median()]:
        runs = np.split(np.array(found), np.flatnonzero(np.diff(found) > 1) + 1)
        layers = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        warnings.warn(
            f"{name} has outlier dimensions at layer{'s' * (len(found) > 1)} {layers}, which vary over "
            f"{_OUTLIER} times as much as the median one. A probe on raw vectors can score far too low "
            "there, and so can the mix. The robust recipe standardises them.",
            TreeprobeWarning,
            stacklevel=1,
        )
    return found
