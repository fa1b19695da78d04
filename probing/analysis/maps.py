"""A stored probe's linear maps, as they act on the encoder's raw vectors."""

from dataclasses import dataclass

import numpy as np

from probing.errors import InputError
from probing.store.home import Home
from probing.store.records import Run
from probing.store.runs import load_weights


@dataclass(frozen=True)
class RawMap:
    """The image of a word is Σ over `layers` of weights[layer] @ h[layer], plus `bias`."""

    layers: tuple[int, ...]  # one, or for a mix all
    weights: np.ndarray  # [layers, rows, hidden size], with standardisation and α folded in
    bias: np.ndarray  # [rows]
    alpha: np.ndarray | None = None  # [layers], for a mix


def raw_maps(home: Home, run: Run) -> list[dict[str, RawMap]]:
    """For each fold, or the only fit, its maps by name."""
    if not run.method.map_rows:
        raise InputError(f"Run {run.id} is of a {run.method.label}, and has no linear maps of a probe.")
    arrays, rows = (
        load_weights(home, run),
        run.method.map_rows(run.training.probe_recipe.rank, len(run.labels)),
    )
    layers = tuple(range(run.model.num_layers + 1)) if run.layer == "mix" else (run.layer,)
    folds = []
    for fold, stacked in enumerate(arrays["maps"].astype(np.float64)):
        unscaled = np.ones((len(layers), 1, stacked.shape[1]))
        scale = arrays["scale"][fold] if "scale" in arrays else unscaled
        shift = arrays["shift"][fold] if "shift" in arrays else 0 * unscaled
        maps = {}
        for at, (name, own) in enumerate(
            zip(rows, np.split(stacked, np.cumsum([*rows.values()])[:-1]), strict=True)
        ):
            alpha = arrays["alpha"][fold, at] if "alpha" in arrays else None
            shares = np.ones(1) if alpha is None else alpha
            maps[name] = RawMap(
                layers, shares[:, None, None] * own * scale, own @ (shares @ shift[:, 0]), alpha
            )
        folds.append(maps)
    return folds
