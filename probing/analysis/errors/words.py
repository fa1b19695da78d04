"""Gold and predicted trees of one split side by side, word by word."""

import functools
from dataclasses import dataclass

import numpy as np

from probing.analysis.predictions import heads_of, labels_of
from probing.analysis.results import Result
from probing.corpus.gold import ROOT, Gold, gold_of, label_set
from probing.corpus.scoring import TreePair
from probing.corpus.sentences import Sentence
from probing.errors import InputError
from probing.methods.metrics import Metric
from probing.store.home import Home
from probing.store.records import Part
from probing.store.treebanks import load_sentences


@dataclass(frozen=True)
class Scored:
    """The gold side. `gold.labels` index `relations`, whose first is the root's."""

    sentences: tuple[Sentence, ...]
    relations: tuple[str, ...]
    gold: Gold

    def per_sentence(self, flags: np.ndarray) -> np.ndarray:
        """Sums [words] into [sentences]."""
        return np.add.reduceat(flags.astype(np.int64), self.gold.starts)


@dataclass(frozen=True)
class Predicted:
    scored: Scored
    relations: tuple[str, ...]  # the gold ones, then those that only the run knows
    heads: np.ndarray  # [words]
    labels: np.ndarray  # [words] places in `relations`

    def hits(self, metric: Metric) -> np.ndarray:
        """What each word adds to the metric, which for most is whether it is right: [words]."""
        if not (metric.by_word and metric.hits.of_words):
            raise InputError(f"{metric.name!r} is not a score of single words.")
        gold = self.scored.gold
        names = np.array(["", *self.relations[1:]], object)  # the root is one class, whatever its name
        trees = TreePair(gold.lengths, gold.heads, names[gold.labels], self.heads, names[self.labels])
        return metric.hits.of_words(trees)

    def tree(self, index: int) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """The heads and relations predicted for one sentence, counted from 0."""
        sentences = self.scored.sentences
        if not 0 <= index < len(sentences):
            raise InputError(f"There is no sentence {index + 1}: the split has {len(sentences):,}.")
        sentence, start = sentences[index], self.scored.gold.starts[index]
        span = slice(start, start + len(sentence))
        # The root is one class whatever its name, so it takes the name that this sentence gives it.
        names = (sentence.relations[sentence.heads.index(0)], *self.relations[1:])
        return tuple(self.heads[span].tolist()), tuple(names[label] for label in self.labels[span])


@functools.lru_cache(maxsize=8)
def scored_of(home: Home, part: Part) -> Scored:
    sentences = load_sentences(home, part)
    relations = label_set(sentences)
    return Scored(sentences, relations, gold_of(sentences, relations))


def predicted_of(home: Home, result: Result, split: str = "dev") -> Predicted:
    dataset = result.task.dataset
    if split not in dataset.scored:
        raise InputError(f"{dataset.name} has no {split} scores. Choose from {', '.join(dataset.scored)}.")
    scored, known = scored_of(home, dataset.scored[split]), result.run.labels[1:]
    relations = (*scored.relations, *(name for name in known if name not in scored.relations[1:]))
    places = np.array([ROOT, *(relations.index(name, 1) for name in known)])
    heads, labels = heads_of(home, result.run, split), labels_of(home, result.run, split)
    return Predicted(scored, relations, heads, places[labels])
