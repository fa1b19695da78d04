"""A probe and a metric that the package does not know: all that there is to write for each."""

from dataclasses import replace

import torch

from probing.corpus.gold import ROOT
from probing.heads.decoding import spanning_trees
from probing.heads.probe import ProbeHead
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


class ManhattanProbe(ProbeHead):
    """Its distance is the L1 norm, its root the first word, and its gradient autograd's."""

    def distances(self, outputs):
        points = self.split(outputs, -1)[0]
        return (points[..., None, :] - points[..., None, :, :]).abs().sum(-1)

    def loss(self, outputs, batch):
        errors = self.distances(outputs.flatten(1, 2)[:, batch.slots]) - batch.distances
        logs = self.split(outputs, -1)[1].log_softmax(-1).take_along_dim(batch.labels[None, ..., None], -1)
        return (errors.abs() * batch.pair_weights).sum((2, 3, 4)) - (logs[..., 0] * batch.word_weights).sum(2)

    def decode(self, outputs, present):
        heads = spanning_trees(self.distances(outputs), present, torch.zeros(len(outputs), dtype=torch.int64))
        return heads, torch.where(heads == 0, ROOT, self.split(outputs, -1)[1][..., 1:].argmax(2) + 1)


TOY_PROBE = replace(
    DEPPROBE,
    name="toy",
    alias="",
    head="tests.methods.toys:ManhattanProbe",
    label="toy probe",
    noun="toy probe",
    description=("We train a toy probe of rank {recipe.rank}. ",),
    recipes={"quick": ProbeRecipe(rate=1e-2, epochs=3, rank=8, patience=2)},
    layers=("middle", "all"),
    map_rows=lambda rank, labels: {"points": rank, "labels": labels},
    further=(),
    calibrated=False,
    metrics=(HEAD_OFFSET, UUAS),
)
