"""A task's vectors: from the cache where it has them, and otherwise by one pass of the encoder."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from probing.encoders.cache import CacheEntry
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import Vectors
from probing.store.caches.embeddings import entry_key, make_room
from probing.store.files import read_or_none, write_json
from probing.worker.context import Context


@dataclass(frozen=True)
class Embedded:
    vectors: dict[str, Vectors]  # by split
    parameters: int
    seconds_a_layer: float

    def seconds(self, layers: Sequence[int]) -> float:
        """What the encoder's pass costs when it stops at the deepest of these layers."""
        return self.seconds_a_layer * max(layers)


def embed_task(context: Context, layers: Sequence[int]) -> Embedded:
    home, task = context.home, context.task
    keys = {
        split: entry_key(task.model, p, task.training.precision) for split, p in task.dataset.parts.items()
    }
    entries = {
        key: CacheEntry(home, key, context.forms[split], task.model.hidden_size, context.arithmetic)
        for split, key in keys.items()
    }
    for entry in entries.values():
        entry.verify(layers)
    # What the encoder's pass warned of holds for every study that takes its vectors.
    noted, known = home.embeddings / keys["train"] / "warnings.json", len(context.warnings)
    context.warnings += read_or_none(noted, tuple[str, ...]) or ()
    if any(entry.lacking(layers) for entry in entries.values()):
        make_room(home, task, layers)
        context.require("embedding")
        _fill(context, [entry for entry in entries.values() if entry.lacking(layers)], layers)
        if context.warnings[known:]:
            write_json(noted, list(dict.fromkeys(context.warnings[known:])), durable=False)
        gc.collect()  # the encoder's memory is the probes' now
        torch.cuda.empty_cache()
    manifests = [entry.manifest for entry in entries.values() if entry.manifest]
    opened = {key: entry.open(layers) for key, entry in entries.items()}
    return Embedded(
        {split: opened[key] for split, key in keys.items()},
        manifests[0].parameters,
        sum(manifest.seconds_a_layer for manifest in manifests),
    )


def _fill(context: Context, entries: list[CacheEntry], layers: Sequence[int]) -> None:
    deepest = max(layer for entry in entries for layer in entry.lacking(layers))
    encoder = load_encoder(context.home, context.task.model, context.arithmetic, deepest=deepest)
    context.report.begin("embedding")
    total, done = sum(entry.words for entry in entries), 0

    def advance(words: int) -> None:
        nonlocal done
        done += words
        context.report(done / total)

    for entry in entries:
        while lacking := entry.lacking(layers):
            entry.fill(encoder, lacking, advance)
