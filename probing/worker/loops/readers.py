"""What a head reads: one cached layer of a frozen encoder, or an encoder that trains with it."""

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.encoder import Encoder
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import Reader, Vectors, embed, frozen_reader, live_reader
from probing.methods.recipes import TuningRecipe
from probing.store.fits import Arrays
from probing.store.home import Home
from probing.store.records import Model, Run
from probing.store.runs import load_weights
from probing.training.checkpoints import assign
from probing.training.tuning import trainable
from probing.worker.context import Context, Forms
from probing.worker.loops.embedding import Embedded

Head = TypeVar("Head", bound=nn.Module)


@dataclass(frozen=True)
class Readers:
    by_split: dict[str, Reader]  # none for a method that needs no encoder
    sizes: np.ndarray  # what each training sentence costs, by which batches are formed
    parameters: int = 0
    seconds: float = 0.0  # of the pass that gave cached vectors
    network: nn.Module | None = None


def readers_of(context: Context, embedded: Embedded | None, layer: int) -> Readers:
    if embedded:
        by_split = {
            split: frozen_reader(vectors.near([layer]), layer, context.lengths[split])
            for split, vectors in embedded.vectors.items()
        }
        return Readers(by_split, context.lengths["train"], embedded.parameters, embedded.seconds([layer]))
    if not context.task.method.needs_encoder:
        return Readers({}, context.lengths["train"])
    context.require("embedding")
    encoder = load_encoder(context.home, context.task.model, context.arithmetic, frozen=False)
    subwords = {split: encoder.splitter.split(forms) for split, forms in context.forms.items()}
    by_split = {split: live_reader(encoder, each) for split, each in subwords.items()}
    sizes = np.array([len(sentence.ids) for sentence in subwords["train"]])
    return Readers(by_split, sizes, encoder.parameters, network=encoder.network.train())


def learnt(head: nn.Module, network: nn.Module | None, recipe: TuningRecipe) -> dict[str, torch.Tensor]:
    """All that must be stored to predict again."""
    return trainable(head, network, recipe) | {f"head.{name}": each for name, each in head.named_buffers()}


def weights_of(context: Context, head: nn.Module, readers: Readers, recipe: TuningRecipe) -> Arrays:
    kept = learnt(head, readers.network, recipe) if context.keeps_weights else {}
    return {name: tensor.detach().cpu().numpy() for name, tensor in kept.items()}


# A warm worker is asked of the same run again and again, or of two that are being compared.
_frozen: dict[object, Encoder] = {}
_latest: dict[object, tuple[nn.Module, Encoder | None]] = {}


def forget_models() -> None:
    _frozen.clear()
    _latest.clear()


def new_vectors(
    home: Home, model: Model, forms: Forms, layers: Sequence[int], arithmetic: Arithmetic
) -> Vectors:
    if (key := (home, model, arithmetic, max(layers))) not in _frozen:
        for other in list(_frozen)[: -1 if arithmetic.on_cpu else None]:  # a GPU may have room for one only
            del _frozen[other]
        gc.collect()
        _frozen[key] = load_encoder(home, model, arithmetic, deepest=max(layers))
    return embed(_frozen[key], forms, layers)


def restored(
    home: Home,
    runs: Sequence[Run],
    forms: Forms,
    arithmetic: Arithmetic,
    new_head: Callable[[Run, TuningRecipe], Head],
) -> Iterator[tuple[Head, Reader | None]]:
    """For each of a task's runs, its trained head and what that reads of these sentences."""
    model, method, lengths = runs[0].model, runs[0].method, np.array(list(map(len, forms)))
    layers = sorted({int(run.layer) for run in runs})
    vectors = new_vectors(home, model, forms, layers, arithmetic) if method.embeds else None
    for run in runs:
        if (key := (home, run.id, run.created, arithmetic)) not in _latest:
            _latest.clear()
            settings = {name: value for name, value in run.settings.items() if name in method.grid}
            recipe = method.tuning_recipe(run.training.recipe, run.training.epochs, settings)
            values = {name: torch.from_numpy(array) for name, array in load_weights(home, run).items()}
            recipe = replace(recipe, centred="head.centred" in values)  # as it was trained
            new = new_head(run, recipe).to(arithmetic.device).eval()
            tuned = load_encoder(home, model, arithmetic, frozen=False) if method.tunes else None
            assign(learnt(new, tuned.network if tuned else None, recipe), values)
            _latest[key] = new, tuned
        head, encoder = _latest[key]
        read = frozen_reader(vectors, int(run.layer), lengths) if vectors else None
        yield head, live_reader(encoder, encoder.splitter.split(forms)) if encoder else read  # type: ignore[misc]
