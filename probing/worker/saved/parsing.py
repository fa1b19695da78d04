"""A saved parser or probe, loaded from its folder."""

import functools
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import torch
from safetensors.numpy import load_file

from probing.encoders.arithmetic import choose_arithmetic
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import Vectors, frozen_reader, rows_of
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
            self._head = kind(model.hidden_size, labels, "norm.weight" in weights, saved.roots)
            self._head.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
            self._head.to(arithmetic.device).eval()
            choose_arithmetic(chosen, "fp32").freeze(self._head)  # the head always parses in fp32

    def parse(self, forms: Forms, probabilities: bool = False) -> list[tuple[list, ...]]:
        """Heads and relations, and on request the probabilities of arcs."""
        saved, lengths = self._saved, np.array(list(map(len, forms)))
        check_probabilities(saved.spec, probabilities)
        if not forms:
            return []
        vectors = self._vectors(forms, lengths)
        if saved.spec.stacked:
            found = list(decoding.parse(self._head, [self._probes], lengths * 0, vectors, lengths)[0])
        else:
            read = frozen_reader(vectors, self._layers[0], lengths)
            found = list(parse_with_probabilities(self._head, read, lengths, vectors.arithmetic))
        return list(split_trees(lengths, saved.labels, *found[: 2 + probabilities]))

    def _vectors(self, forms: Forms, lengths: np.ndarray) -> Vectors:
        """Rounded as in training: a frozen encoder's were cached, and a tuned one's were not."""
        arithmetic = self.encoder.arithmetic
        dtype = torch.float32 if self._saved.spec.tunes else arithmetic.dtype
        all_layers = torch.empty(len(self._layers), lengths.sum(), self._saved.model.hidden_size, dtype=dtype)
        order, filled = [], 0
        for numbers, vectors in self.encoder.stream(forms, self._layers):
            assert vectors is not None
            all_layers[:, filled : filled + vectors.shape[1]] = vectors
            order.append(numbers)
            filled += vectors.shape[1]
        by_layer = dict(zip(self._layers, all_layers, strict=True))
        return Vectors(by_layer, rows_of(lengths, np.concatenate(order)), arithmetic)


def parser_in(home: Home, folder: Path, device: str) -> FolderParser:
    """The one that was last asked for stays loaded, until another is saved in its place."""
    read_saved(folder)
    return _loaded(home, folder, device, stamp(folder / MANIFEST))


@functools.lru_cache(maxsize=1)
def _loaded(home: Home, folder: Path, device: str, _stamp: object) -> FolderParser:
    return FolderParser(home, folder, device)
