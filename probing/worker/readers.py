"""What a head trains on: one cached layer of a frozen encoder, or an encoder that trains with it."""

from dataclasses import dataclass

import numpy as np
from torch import nn

from probing.encoders.loading import load_encoder
from probing.encoders.vectors import Reader, frozen_reader, live_reader
from probing.worker.context import Context
from probing.worker.embedding import Embedded


@dataclass(frozen=True)
class Readers:
    by_split: dict[str, Reader]
    sizes: np.ndarray  # what each training sentence costs, by which batches are formed
    parameters: int
    network: nn.Module | None = None


def frozen_readers(context: Context, embedded: Embedded, layer: int) -> Readers:
    by_split = {
        split: frozen_reader(vectors.near([layer]), layer, context.lengths[split])
        for split, vectors in embedded.vectors.items()
    }
    return Readers(by_split, context.lengths["train"], embedded.parameters)


def live_readers(context: Context) -> Readers:
    context.require("embedding")
    encoder = load_encoder(context.home, context.task.model, context.arithmetic, frozen=False)
    pieces = {split: encoder.splitter.split(forms) for split, forms in context.forms.items()}
    by_split = {split: live_reader(encoder, each) for split, each in pieces.items()}
    sizes = np.array([len(sentence.ids) for sentence in pieces["train"]])
    return Readers(by_split, sizes, encoder.parameters, encoder.network.train())
