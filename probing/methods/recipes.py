"""The hyperparameters of every method."""

from dataclasses import dataclass, replace

FOLDS = 5
PROBE_BATCH = 32  # sentences


@dataclass(frozen=True)
class ProbeRecipe:
    rate: float
    epochs: int
    rank: int = 128  # the rows of B
    min_steps: int = 0
    patience: int | None = None  # None: a fixed schedule that never looks at dev
    standardise: bool = False
    favour_near_pairs: bool = False
    alpha_rate: float = 1.0  # α's learning rate, as a multiple of `rate`
    # Steps before α moves. Until the maps have found their scale, α only seeks layers that shrink distances.
    alpha_wait: int = 0

    def epochs_for(self, sentences: int) -> int:
        steps = -(-sentences // PROBE_BATCH)
        return max(self.epochs, -(-self.min_steps // steps))


PROBE_RECIPES = {
    "paper": ProbeRecipe(rate=1e-3, epochs=30, patience=3),
    "robust": ProbeRecipe(
        rate=3e-3,
        epochs=5,
        min_steps=600,
        standardise=True,
        favour_near_pairs=True,
        alpha_rate=10,
        alpha_wait=120,
    ),
}


@dataclass(frozen=True)
class TuningRecipe:
    epochs: int
    batch: int
    head_rate: float
    encoder_rate: float
    peak: float  # the share of the steps over which the rate rises; with `patience`, of the first epoch's
    betas: tuple[float, float] = (0.9, 0.999)
    frozen_epochs: int = 0  # at the start, in which the encoder does not change
    clip: float | None = None
    norm: bool = False  # a layer norm before the head
    centred: bool = False  # before that, the mean of a sentence's vectors is taken from each
    damped: bool = False  # the head's bilinear forms learn at its rate over the root of their dimension
    widest: int = 0  # the hidden size up to which an encoder learns at its rate; above, the rate is lower
    tune_word_embeddings: bool = False
    patience: int | None = None  # epochs without a lower dev loss that end it. The rate then never falls.
    dropout: float = 0.0
    units: int = 0  # of a baseline's hidden layers

    @property
    def unstabilised(self) -> "TuningRecipe":
        """As a frozen parser is trained, and as earlier releases fine-tuned one."""
        return replace(self, centred=False, damped=False, widest=0)

    def steps_an_epoch(self, sentences: int) -> int:
        return -(-sentences // self.batch)

    def for_width(self, hidden_size: int) -> "TuningRecipe":
        """A step of AdamW moves a layer's output in proportion to its width, so the rate falls with that."""
        share = min(1, self.widest / hidden_size) if self.widest else 1
        return replace(self, encoder_rate=self.encoder_rate * share, widest=0)

    @property
    def scaling(self) -> str:
        """`for_width` in words, to follow the encoder's rate."""
        return f", times {self.widest}/d for a hidden size d over {self.widest}" * bool(self.widest)


PARSER_RECIPES = {
    "paper": TuningRecipe(
        20, 32, 1e-4, 0.38e-4, 0.2, (0.9, 0.99), frozen_epochs=1, tune_word_embeddings=True
    ),
    "robust": TuningRecipe(6, 16, 1e-3, 1e-4, 0.1, clip=5, norm=True, centred=True, damped=True, widest=384),
}
LEAST_STEPS = 378  # six epochs of 1,000 sentences. Three misorder models, as some good ones start slowly.
_SUITED_STEPS, _MOST_EPOCHS = 750, 50


def suited_epochs(sentences: int) -> int:
    """Of the parser's robust recipe, for a parser to keep. A small treebank needs more."""
    recipe = PARSER_RECIPES["robust"]
    return min(max(-(-_SUITED_STEPS // recipe.steps_an_epoch(sentences)), recipe.epochs), _MOST_EPOCHS)


# The other tasks follow GREEK-BERT (Koutsikakis et al., 2020), which sets no limit on epochs.
LINEAR_RECIPE = TuningRecipe(100, 32, 2e-3, 0, 0, patience=3)
FINETUNE_RECIPE = TuningRecipe(100, 16, 1e-3, 5e-5, 0.5, clip=5, patience=2, dropout=0.1)
BASELINE_RECIPE = TuningRecipe(100, 16, 1e-3, 0, 0, clip=5, patience=3, dropout=0.3, units=200)

_DROPOUTS, _BATCHES = (0.0, 0.1, 0.2, 0.3), (16, 32, 64)
FINETUNE_GRID = {"encoder_rate": (2e-5, 3e-5, 5e-5), "dropout": _DROPOUTS[:3], "batch": _BATCHES[:2]}
TAGGER_GRID = {"units": (100, 200, 300), "head_rate": (1e-2, 1e-3), "dropout": _DROPOUTS, "batch": _BATCHES}
ATTENTION_GRID = {"head_rate": (1e-2, 1e-3, 1e-4), "dropout": _DROPOUTS, "batch": _BATCHES}


def triangle(step: int, steps: int, peak: float) -> float:
    """The share of the top learning rate: up in a line until `peak` of the steps, then down to zero."""
    rising = max(1, round(peak * steps))
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising + 1)
