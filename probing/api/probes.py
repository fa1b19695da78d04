"""A trained probe as numpy arrays."""

from dataclasses import dataclass, field

import numpy as np

from probing.analysis.maps import RawMap, raw_maps
from probing.analysis.results import Result
from probing.errors import InputError
from probing.methods.layer_names import Layer
from probing.store.home import Home
from probing.store.inputs.treebanks import spelt_labels
from probing.store.runs import check_weights


@dataclass(frozen=True, eq=False)
class Probe:
    """Each matrix is [rows, hidden size], and acts on the encoder's raw vectors: `h @ B.T`.

    For a mix it is [layers, rows, hidden size], with α folded in, and the layers' images are added up.
    What a probe does not predict is None.
    """

    run: str
    model: str
    layer: Layer
    seed: int
    fold: int | None
    B: np.ndarray | None = field(repr=False)  # squared distances of images are tree distances
    L: np.ndarray | None = field(repr=False)  # h @ L.T + bias are the logits of `labels`
    bias: np.ndarray | None = field(repr=False)  # from standardisation, and zero without it
    labels: tuple[str, ...] = field(repr=False)
    roots: int = field(repr=False)  # how many of the first labels are those of a root
    D: np.ndarray | None = field(repr=False)  # the squared length of h @ D.T + depth_bias is a word's depth
    depth_bias: np.ndarray | None = field(repr=False)
    alpha: dict[str, np.ndarray] | None = field(repr=False)  # of a mix: each map's weights by layer


def probe_of(home: Home, result: Result, fold: int | None) -> Probe:
    run, train = result.run, result.task.dataset.train
    if run.method.map_rows:
        check_weights(home, run)
    folds = raw_maps(home, run)
    if len(folds) == 1 and fold is not None:
        raise InputError(f"{result.treebank} was not cross-validated, so its probes have no fold.")
    if len(folds) > 1 and (isinstance(fold, bool) or fold not in range(len(folds))):
        raise InputError(
            f"{result.treebank} was cross-validated, so this run has {len(folds)} probes. Give fold=0 to "
            f"{len(folds) - 1}; words() says which fold parsed each sentence, and fold 0 parses new ones."
        )
    maps = folds[int(fold or 0)]
    structure, relations, depth = map(maps.get, ("structure", "relations", "depth"))

    def matrix(own: RawMap | None) -> np.ndarray | None:
        return None if own is None else own.weights if run.layer == "mix" else own.weights[0]

    return Probe(
        run=run.id,
        model=result.model,
        layer=run.layer,
        seed=run.seed,
        fold=fold,
        B=matrix(structure),
        L=matrix(relations),
        bias=relations.bias if relations else None,
        labels=tuple(spelt_labels(home, train, run.labels)) if relations else (),
        roots=train.roots if relations else 0,
        D=matrix(depth),
        depth_bias=depth.bias if depth else None,
        alpha={name: own.alpha for name, own in maps.items() if own.alpha is not None} or None,
    )
