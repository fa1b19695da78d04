"""treeprobe: find the pretrained encoder, and the layer, that holds the syntax of your language.

The names in `__all__` are the public interface. They load on first use, so that workers stay light.
"""

import importlib
from typing import TYPE_CHECKING, Any

from probing.errors import InputError, ModelError, StoreError, TreeprobeError
from probing.version import VERSION as __version__

if TYPE_CHECKING:
    from probing.api import (
        Parser,
        Study,
        choose,
        correlate,
        embed,
        evaluate,
        load,
        open_study,
        perplexity,
        predict,
        rank,
        save,
        score,
        tokens,
        train_downstream,
        train_parsers,
        transfer,
    )

__all__ = [
    "InputError",
    "ModelError",
    "Parser",
    "StoreError",
    "Study",
    "TreeprobeError",
    "__version__",
    "choose",
    "correlate",
    "embed",
    "evaluate",
    "load",
    "open_study",
    "perplexity",
    "predict",
    "rank",
    "save",
    "score",
    "tokens",
    "train_downstream",
    "train_parsers",
    "transfer",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'probing' has no attribute {name!r}")
    return getattr(importlib.import_module("probing.api"), name)
