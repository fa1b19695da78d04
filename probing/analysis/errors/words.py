"""Gold and predicted trees of one split side by side, word by word."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from probing.analysis.predictions import heads_of, labels_of
from probing.analysis.results import Result
from probing.corpus.gold import Gold, gold_of
from probing.corpus.labels import other_relations, root_relations, spellings
from probing.corpus.scoring import TreePair
from probing.corpus.sentences import Sentence
from probing.errors import InputError
from probing.methods.metrics import LAS, Metric
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Part, Run


@dataclass(frozen=True)
class Scored:
    """The gold side. `gold.labels` index `relations`, which are spelt as in the file, roots' first."""

    sentences: tuple[Sentence, ...]
    relations: tuple[str, ...]
    gold: Gold

    def per_sentence(self, flags: np.ndarray) -> np.ndarray:
        """Sums [words] into [sentences]."""
        return np.add.reduceat(flags.astype(np.int64), self.gold.starts)

    def tree(self, index: int) -> tuple[tuple[int, ...], tuple[str, ...]]:
        sentence, start = self.sentences[index], self.gold.starts[index]
        labels = self.gold.labels[start : start + len(sentence)]
        return sentence.heads, tuple(self.relations[label] for label in labels)


@dataclass(frozen=True)
class Predicted:
    scored: Scored
    relations: tuple[str, ...]  # the gold ones, then those that only the run knows
    heads: np.ndarray  # [words]
    labels: np.ndarray  # [words] places in `relations`
    labelled: bool = True  # if not, `labels` say nothing, and a word is right if its gold edge is found

    @property
    def trees(self) -> TreePair:
        gold = self.scored.gold
        return TreePair(gold.lengths, gold.heads, gold.labels, self.heads, self.labels)

    @property
    def wrong(self) -> np.ndarray:
        """[words]"""
        trees = self.trees
        return ~self.hits(LAS) if self.labelled else (trees.gold_heads > 0) & ~trees.found_edges

    def hits(self, metric: Metric) -> np.ndarray:
        """What each word adds to the metric, which for most is whether it is right: [words]."""
        if not (metric.by_word and metric.hits.of_words):
            raise InputError(f"{metric.name!r} is not a score of single words.")
        return metric.hits.of_words(self.trees)

    def tree(self, index: int) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """The heads and relations predicted for one sentence, counted from 0."""
        sentences = self.scored.sentences
        if not 0 <= index < len(sentences):
            raise InputError(f"There is no sentence {index + 1}: the split has {len(sentences):,}.")
        sentence, start = sentences[index], self.scored.gold.starts[index]
        span = slice(start, start + len(sentence))
        return tuple(self.heads[span].tolist()), tuple(self.relations[label] for label in self.labels[span])


@functools.lru_cache(maxsize=8)
def scored_of(home: Home, part: Part) -> Scored:
    return scored_from(load_sentences(home, part))


def scored_from(sentences: tuple[Sentence, ...]) -> Scored:
    names = dict.fromkeys([*root_relations(sentences), *other_relations(sentences)])
    place, spelt = {name: at for at, name in enumerate(names)}, spellings(sentences)
    labels = np.array([place[name] for sentence in sentences for name in sentence.relations], np.int64)
    return Scored(
        sentences, tuple(map(spelt.__getitem__, names)), replace(gold_of(sentences, ()), labels=labels)
    )


def predicted_of(home: Home, result: Result, split: str = "dev") -> Predicted:
    dataset, run = result.task.dataset, result.run
    if split not in dataset.scored:
        raise InputError(f"{dataset.name} has no {split} scores. Choose from {', '.join(dataset.scored)}.")
    scored = scored_of(home, dataset.scored[split])
    return predicted_from(scored, run, heads_of(home, run, split), labels_of(home, run, split))


def predicted_from(scored: Scored, run: Run, heads: np.ndarray, labels: np.ndarray) -> Predicted:
    """`labels` are places in the run's own."""
    spelt = {name.lower(): name for name in scored.relations}
    for name in run.labels:
        spelt.setdefault(name.lower(), name)
    relations = tuple(spelt.values())
    places = np.array([relations.index(spelt[name.lower()]) for name in run.labels])
    return Predicted(scored, relations, heads, places[labels], run.method.labelled)
