"""The tasks beyond parsing, and their recipes and grids: those of GREEK-BERT (Koutsikakis et al., 2020)."""

from dataclasses import replace
from itertools import product

from probing.methods.recipes import TuningRecipe

TASK_NAMES = {"upos": "UPOS tagging", "ner": "named entities", "nli": "inference"}
METHOD_NAMES = {"probe": "linear probe", "finetune": "fine-tuned encoder", "baseline": "baseline"}
BASELINES = {"upos": "BiLSTM-CNN-CRF", "ner": "BiLSTM-CNN-CRF", "nli": "Decomposable Attention"}
USUAL_TASK_EPOCHS = {"probe": 15, "finetune": 5, "baseline": 12}  # until dev loss stalls; for estimates only

_MOST_EPOCHS = 100  # the paper sets no limit
_RECIPES = {
    "probe": TuningRecipe(_MOST_EPOCHS, 32, 2e-3, 0, 0, patience=3),
    "finetune": TuningRecipe(_MOST_EPOCHS, 16, 1e-3, 5e-5, 0.5, clip=5, patience=2, dropout=0.1),
    "baseline": TuningRecipe(_MOST_EPOCHS, 16, 1e-3, 0, 0, clip=5, patience=3, dropout=0.3, units=200),
}
_DROPOUTS, _BATCHES = (0.0, 0.1, 0.2, 0.3), (16, 32, 64)
_GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "finetune": {"encoder_rate": (2e-5, 3e-5, 5e-5), "dropout": _DROPOUTS[:3], "batch": _BATCHES[:2]},
    "tagger": {"units": (100, 200, 300), "head_rate": (1e-2, 1e-3), "dropout": _DROPOUTS, "batch": _BATCHES},
    "attention": {"head_rate": (1e-2, 1e-3, 1e-4), "dropout": _DROPOUTS, "batch": _BATCHES},
}


def metric_of(task: str) -> str:
    return "f1" if task == "ner" else "accuracy"


def task_recipe(
    method: str, epochs: int | None = None, settings: dict[str, float] | None = None
) -> TuningRecipe:
    """`epochs` is the most that it may take; `settings` is a point of the grid."""
    return replace(_RECIPES[method], epochs=epochs or _MOST_EPOCHS, **(settings or {}))  # type: ignore[arg-type]


def grid(task: str, method: str) -> list[dict[str, float]]:
    axes = _GRIDS[method if method == "finetune" else "attention" if task == "nli" else "tagger"]
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
