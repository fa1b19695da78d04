"""A task's vectors: from the cache where it has them, and otherwise by one pass of the encoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probing.corpus.gold import word_numbers
from probing.encoders.cache import CacheEntry, VectorSource
from probing.encoders.loading import load_encoder
from probing.encoders.stored import StoredVectors
from probing.encoders.vectors import Vectors
from probing.store.caches.embeddings import entry_key, make_room
from probing.store.files import read_or_none, write_json
from probing.store.inputs.treebanks import load_sentences
from probing.worker.context import Context, Forms
from probing.worker.memory import give_back


@dataclass(frozen=True)
class Embedded:
    vectors: dict[str, Vectors]  # by split
    parameters: int
    seconds_a_layer: float
    fragmentation: float | None  # of the first split

    def seconds(self, layers: Sequence[int]) -> float:
        """What the encoder's pass costs when it stops at the deepest of these layers."""
        return self.seconds_a_layer * max(layers)


def embed_task(context: Context, layers: Sequence[int], splits: Sequence[str] = ()) -> Embedded:
    """Of these splits, or of all."""
    home, task = context.home, context.task
    parts = {split: part for split, part in task.dataset.embedded.items() if split in splits or not splits}
    forms = {split: [each.forms for each in load_sentences(home, part)] for split, part in parts.items()}
    keys = {split: entry_key(task.encoder, part, task.training.precision) for split, part in parts.items()}
    entries = {
        key: CacheEntry(home, key, forms[split], task.model.hidden_size, context.arithmetic)
        for split, key in keys.items()
    }
    for entry in entries.values():
        entry.verify(layers)
    # What the encoder's pass warned of holds for every study that takes its vectors.
    noted, known = home.embeddings / next(iter(entries)) / "warnings.json", len(context.warnings)
    context.warnings += read_or_none(noted, tuple[str, ...]) or ()
    if unfinished := {split: entries[key] for split, key in keys.items() if entries[key].lacking(layers)}:
        make_room(home, task, layers)
        context.require("embedding")
        _fill(context, unfinished, layers)
        if context.warnings[known:]:
            write_json(noted, list(dict.fromkeys(context.warnings[known:])), durable=False)
        give_back()  # the encoder's memory is the probes' now
    manifests = [entry.manifest for entry in entries.values() if entry.manifest]
    opened = {key: entry.open(layers) for key, entry in entries.items()}
    vectors = {split: opened[key] for split, key in keys.items()}
    if "train" in parts and parts["train"].text != task.dataset.train.text:
        vectors["train"] = _sample_of(vectors["train"], forms["train"], context.forms["train"])
    seconds = sum(each.seconds_a_layer for each in manifests)
    return Embedded(vectors, manifests[0].parameters, seconds, manifests[0].fragmentation)


def _sample_of(vectors: Vectors, whole: Forms, sample: Forms) -> Vectors:
    place = {forms: at for at, forms in enumerate(whole)}
    words = word_numbers(np.array(list(map(len, whole))), np.array([place[forms] for forms in sample]))
    return Vectors(vectors.layers, vectors.row[words], vectors.arithmetic)


def _fill(context: Context, entries: dict[str, CacheEntry], layers: Sequence[int]) -> None:
    home, task = context.home, context.task
    sources: dict[str, VectorSource]
    if task.model.from_file:
        sources = {
            split: StoredVectors(home, task.model, places, context.arithmetic)
            for split, places in zip(task.dataset.embedded, task.places, strict=True)
        }
    else:
        deepest = max(layer for entry in entries.values() for layer in entry.lacking(layers))
        sources = dict.fromkeys(
            entries, load_encoder(home, task.encoder, context.arithmetic, deepest=deepest)
        )
    context.report.begin("embedding")
    total, done = sum(entry.words for entry in set(entries.values())), 0

    def advance(words: int) -> None:
        nonlocal done
        done += words
        context.report(done / total)

    for split, entry in entries.items():
        while lacking := entry.lacking(layers):
            entry.fill(sources[split], lacking, advance)
