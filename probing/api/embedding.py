"""Word vectors, as the probes read them."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probing.api.checking import checked
from probing.api.values import Place, Sentences, sources_of, warn, warn_of
from probing.corpus.sources import open_treebank
from probing.errors import InputError, ModelError
from probing.jobs.embedding import word_vectors
from probing.methods.layer_names import resolve_layers
from probing.options import check_one_of
from probing.request import OPTIONS, PRECISIONS
from probing.store.opening import open_home
from probing.studies.models import resolve_models


@checked
def embed(
    treebank: Sentences,
    model: Place,
    layers: str | int | Sequence[str | int] = "all",
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    echo: bool = False,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    encoding: str | None = None,
    home: Place | None = None,
) -> list[np.ndarray]:
    """An array [layers, words, hidden size] for each sentence of train, dev and test in turn.

    Layers are in ascending order. `numpy.savez(file, *arrays)` gives a file that `rank` takes as a model.
    """
    place = open_home(home)
    check_one_of("precision", precision, PRECISIONS)
    source, *others = sources_of(treebank, dev, test, encoding=encoding)
    if others:
        raise InputError("embed takes one treebank at a time.")
    opened = open_treebank(source, place.downloads, encoding=encoding)
    warn_of(opened.messages)
    found, failed = resolve_models(place, [os.fspath(model)], OPTIONS["tokenizer"].value(tokenizer))
    if failed:
        raise ModelError(failed[0].sentence)
    (resolved,) = found.values()
    try:
        asked = resolve_layers(OPTIONS["layers"].value(layers), resolved.num_layers)
    except InputError as error:
        raise InputError(f"{resolved.name}: {error}") from error
    if "mix" in asked:
        raise InputError("The mix is learnt by a probe, and has no vectors of its own. Ask for all layers.")
    warn([f"{resolved.name} is not causal, so echo changes nothing."] * (echo and not resolved.causal))
    resolved = replace(resolved, echo=OPTIONS["echo"].value(echo) and resolved.causal)
    return word_vectors(place, opened, resolved, list(map(int, asked)), device, precision)
