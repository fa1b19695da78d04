"""Parsing new sentences with a stored run."""

import functools
from collections.abc import Iterator, Sequence
from pkgutil import resolve_name

import numpy as np
import torch

from probing.corpus.splits import folds_of
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.encoder import Encoder
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import embed, frozen_reader, live_reader
from probing.errors import InputError
from probing.heads import decoding
from probing.heads.biaffine import parsing as parser
from probing.heads.biaffine.scorer import BiaffineHead
from probing.heads.probe import Probe, ProbeHead, from_arrays, layers_read
from probing.methods.recipes import parser_recipe
from probing.store.home import Home
from probing.store.records import Model, Run
from probing.store.runs import load_weights
from probing.store.studies import located_run
from probing.store.treebanks import load_sentences
from probing.training.checkpoints import assign
from probing.training.tuning import trainable
from probing.worker.baseline import neighbour_trees
from probing.worker.devices import chosen_device, require

Forms = Sequence[Sequence[str]]
_BYTES_AT_ONCE = 1_500_000_000  # of vectors


@functools.lru_cache(maxsize=2)
def _frozen_encoder(home: Home, model: Model, arithmetic: Arithmetic, deepest: int) -> Encoder:
    return load_encoder(home, model, arithmetic, deepest=deepest)


@functools.lru_cache(maxsize=1)
def _parser(home: Home, run_id: str, arithmetic: Arithmetic) -> tuple[BiaffineHead, Encoder]:
    run, weights = located_run(home, run_id), load_weights(home, run_id)
    if not weights:
        raise InputError(f"Run {run.id} did not keep its fine-tuned weights. Train it with --keep-weights.")
    recipe = parser_recipe(run.training.method, run.training.recipe, run.training.epochs)
    tuned = run.training.method == "parser"
    encoder = (
        load_encoder(home, run.model, arithmetic, frozen=False)
        if tuned
        else _frozen_encoder(home, run.model, arithmetic, run.model.blocks)
    )
    head = BiaffineHead(run.model.width, len(run.labels), recipe.norm).to(arithmetic.device).eval()
    values = {name: torch.from_numpy(array) for name, array in weights.items()}
    assign(trainable(head, encoder.network if tuned else None, recipe), values)
    return head, encoder


def _arithmetic(home: Home, run: Run, device: str) -> Arithmetic:
    return require(home, chosen_device(home, device), run.training.precision, "embedding")


def _head(run: Run) -> ProbeHead:
    return resolve_name(run.method.head)(run.method.probe_recipe(run.training.recipe), len(run.labels))


def _probes(home: Home, run: Run, forms: Forms) -> tuple[list[Probe], np.ndarray]:
    folds = from_arrays(load_weights(home, run.id), layers_read(run.layer, run.model.blocks))
    folded = load_sentences(home, run.dataset.train) if run.dataset.folds else ()
    return folds, np.array(folds_of(forms, folded))


def predict(home: Home, run_id: str, forms: Forms, device: str) -> Iterator[tuple[list[int], list[str]]]:
    """Heads and relations, by the same steps that scored the run."""
    run = located_run(home, run_id)
    if run.training.task != "parsing":
        raise InputError(f"Run {run.id} is of the task {run.training.task}, and predicts no trees.")
    arithmetic = _arithmetic(home, run, device)
    lengths = np.array([len(sentence) for sentence in forms])
    word_bytes = 4 * run.model.width * len(layers_read(run.layer, run.model.blocks))
    chunk_of = np.cumsum(lengths) * word_bytes // _BYTES_AT_ONCE
    for chunk in np.unique(chunk_of):
        numbers = np.flatnonzero(chunk_of == chunk)
        heads, labels = _parse(home, run, [forms[n] for n in numbers.tolist()], lengths[numbers], arithmetic)
        cuts = np.cumsum(lengths[numbers])[:-1]
        for own_heads, own_labels in zip(np.split(heads, cuts), np.split(labels, cuts), strict=True):
            yield own_heads.tolist(), [run.labels[label] for label in own_labels]


def _parse(
    home: Home, run: Run, forms: Forms, lengths: np.ndarray, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray]:
    if run.model.control == "neighbour":
        return neighbour_trees(load_weights(home, run.id), lengths)
    if run.training.method == "probe":
        folds, fold_of = _probes(home, run, forms)
        layers = folds[0].layers
        vectors = embed(_frozen_encoder(home, run.model, arithmetic, max(layers)), forms, layers)
        heads, labels = decoding.parse(_head(run), [folds], fold_of, vectors, lengths)[0]
        return heads, labels
    head, encoder = _parser(home, run.id, arithmetic)
    if run.training.method == "parser":
        return parser.parse(head, live_reader(encoder, encoder.splitter.split(forms)), lengths, arithmetic)
    read = frozen_reader(embed(encoder, forms, [run.model.blocks]), run.model.blocks, lengths)
    return parser.parse(head, read, lengths, arithmetic)


def distances(home: Home, run_id: str, words: Sequence[str], device: str) -> list[list[float]]:
    """What a probe predicts for every two words of one sentence."""
    run = located_run(home, run_id)
    if run.training.method != "probe" or run.model.control == "neighbour":
        raise InputError("Only a probe predicts distances.")
    arithmetic = _arithmetic(home, run, device)
    folds, fold_of = _probes(home, run, [words])
    probe = folds[fold_of[0]]
    vectors = embed(_frozen_encoder(home, run.model, arithmetic, max(probe.layers)), [words], probe.layers)
    outputs = decoding.Readout(head := _head(run), [probe], vectors).outputs(np.arange(len(words)))
    return head.distances(outputs)[0].clamp_min(0).tolist()
