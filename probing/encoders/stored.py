"""A file of the user's own word vectors, in the place of an encoder."""

from collections.abc import Generator, Sequence

import numpy as np
import torch
from torch import Tensor

from probing.encoders.arithmetic import Arithmetic
from probing.errors import ModelError
from probing.store.home import Home
from probing.store.inputs.vector_files import check_unchanged, opened
from probing.store.records import Model


class StoredVectors:
    parameters = 0

    def __init__(self, home: Home, model: Model, places: Sequence[int], arithmetic: Arithmetic) -> None:
        """`places` says where in the file each sentence to be read lies."""
        check_unchanged(home, model.weights)
        self.model, self._places, self._dtype = model, places, arithmetic.dtype

    def fragmentation(self, sentences: Sequence[Sequence[str]]) -> None:
        """A file does not tell of its tokenizer."""

    def stream(
        self, sentences: Sequence[Sequence[str]], layers: Sequence[int], skip_words: int = 0
    ) -> Generator[tuple[np.ndarray, Tensor | None]]:
        """As `Encoder.stream`, a sentence at a time."""
        with opened(self.model.weights.source) as arrays:
            for number, (forms, place) in enumerate(zip(sentences, self._places, strict=True)):
                vectors = torch.from_numpy(arrays[place].read()[list(layers)]).to(self._dtype)
                if not vectors.isfinite().all():
                    raise ModelError(
                        f"The vectors of {self.model.name} for sentence {place} of its file are not all "
                        f"numbers, or too large for {self._dtype}."
                    )
                skip_words -= len(forms)
                yield np.array([number]), vectors if skip_words < 0 else None
