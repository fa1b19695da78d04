"""A probe and a metric that the package does not know: all that there is to write for each."""

from dataclasses import replace

from probing.methods.metrics import UUAS, WORDS, Metric, Sum
from probing.methods.recipes import ProbeRecipe
from probing.methods.table import DEPPROBE

# Unlike every shipped metric it has a sum of its own, is no percentage, and is better when lower.
HEAD_OFFSET = Metric(
    "head_offset",
    "Head offset",
    "how many words lie between the predicted and the gold head, on average",
    Sum("offsets", lambda trees: abs(trees.heads - trees.gold_heads)),
    WORDS,
    higher_is_better=False,
    scale=1,
    bounds=(0.0, 100.0),
    decimals=3,
)
TOY_PROBE = replace(
    DEPPROBE,
    name="toy",
    alias="",
    label="toy probe",
    noun="toy probe",
    description=("We train a toy probe of rank {recipe.rank}. ",),
    recipes={"quick": ProbeRecipe(rate=1e-2, epochs=2, rank=8)},
    layers=("middle", "all"),
    calibrated=False,
    metrics=(HEAD_OFFSET, UUAS),
)
