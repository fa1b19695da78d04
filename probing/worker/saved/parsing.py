"""A saved parser or probe, loaded from its folder."""

import functools
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from probing.encoders.arithmetic import choose_arithmetic
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import Vectors, frozen_reader
from probing.errors import InputError
from probing.heads import decoding
from probing.heads.biaffine.parsing import parse_with_probabilities
from probing.heads.probe import from_arrays, layers_read
from probing.store.files import stamp
from probing.store.home import Home
from probing.store.saved import HEAD, MANIFEST, located_model, read_saved
from probing.worker.context import Forms
from probing.worker.devices import chosen_device, require
from probing.worker.predicting import check_probabilities, split_trees


class FolderParser:
    def __init__(self, home: Home, folder: Path, device: str) -> None:
        self._saved = saved = read_saved(folder)
        model, method = located_model(home, folder, saved), saved.spec
        chosen = chosen_device(home, device)
        arithmetic = require(home, chosen, saved.precision, "embedding")
        self._layers = layers_read(saved.layer, model.num_layers)
        self.encoder = load_encoder(home, model, arithmetic, deepest=max(self._layers))
        weights, kind, labels = load_file(folder / HEAD), resolve_name(method.head), len(saved.labels)
        if method.map_rows:
            self._probes = from_arrays(weights, self._layers)
            rows = len(self._probes[0].maps)
            self._head = kind(method.map_rows(rows - labels, labels), saved.roots)
            if sum(self._head.maps.values()) != rows:
                raise InputError(f"A {method.label} cannot be saved: only DepProbe and the parsers can.")
        else:
            self._head = kind(model.hidden_size, labels, "norm.weight" in weights, saved.roots, saved.centred)
            self._head.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
            self._head.to(arithmetic.device).eval().settle()
            choose_arithmetic(chosen, "fp32").freeze(self._head)  # the head always parses in fp32

    def parse(self, forms: Forms, probabilities: bool = False) -> list[tuple[list, ...]]:
        """Heads and relations, and on request the probabilities of arcs.

        The head takes each batch as it comes, while the encoder is at the next.
        """
        check_probabilities(self._saved.spec, probabilities)
        all_lengths, trees = np.array(list(map(len, forms))), dict[int, tuple[list, ...]]()
        with closing(self.encoder.stream(forms, self._layers)) as batches:
            for numbers, vectors in batches:
                assert vectors is not None
                lengths = all_lengths[numbers]
                found = self._decoded(vectors, lengths)[: 2 + probabilities]
                trees.update(zip(numbers, split_trees(lengths, self._saved.labels, *found), strict=True))
        return [trees[number] for number in range(len(forms))]

    def _decoded(self, encoded: Tensor, lengths: np.ndarray) -> list[np.ndarray]:
        """Vectors are rounded as in training: a frozen encoder's were cached, and a tuned one's were not."""
        arithmetic, method = self.encoder.arithmetic, self._saved.spec
        rounded = encoded.to("cpu", torch.float32 if method.tunes else arithmetic.dtype)
        vectors = Vectors(dict(zip(self._layers, rounded, strict=True)), np.arange(lengths.sum()), arithmetic)
        if method.stacked:
            return list(decoding.parse(self._head, [self._probes], lengths * 0, vectors, lengths)[0])
        read = frozen_reader(vectors, self._layers[0], lengths)
        return list(parse_with_probabilities(self._head, read, lengths, arithmetic))


def parser_in(home: Home, folder: Path, device: str) -> FolderParser:
    """The one that was last asked for stays loaded, until another is saved in its place."""
    read_saved(folder)
    return _loaded(home, folder, device, stamp(folder / MANIFEST))


@functools.lru_cache(maxsize=1)
def _loaded(home: Home, folder: Path, device: str, _stamp: object) -> FolderParser:
    return FolderParser(home, folder, device)
