"""Pseudo-perplexity of sentences, from a masked model that stays loaded between questions."""

import functools
import math
from collections.abc import Sequence

from probing.encoders.loading import load_masked_model
from probing.encoders.perplexity import perplexities
from probing.errors import ModelError
from probing.store.home import Home
from probing.store.records import Model
from probing.worker.devices import chosen_device, require

_loaded = functools.lru_cache(maxsize=1)(load_masked_model)


def score(
    home: Home, model: Model, sentences: Sequence[Sequence[str]], device: str, precision: str
) -> list[float]:
    arithmetic = require(home, chosen_device(home, device), precision, "embedding")
    values = perplexities(*_loaded(home, model, arithmetic), arithmetic, sentences)
    if not all(map(math.isfinite, values)):
        raise ModelError(f"{model.name} gives probabilities that are not finite. Try --precision fp32.")
    return values
