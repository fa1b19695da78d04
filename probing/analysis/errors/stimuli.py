"""A user's own annotated sentences, and what stored runs made of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from probing.analysis.errors.words import Predicted, Scored, predicted_from, scored_from
from probing.analysis.results import Result, brief_row, place_of
from probing.corpus.scoring import all_sums, tree_pair
from probing.corpus.sentences import Message, Sentence
from probing.methods.method import Method
from probing.methods.metrics import CONTROL_ACCURACY, SELECTIVITY, Sum
from probing.store.fits import Arrays, unpack_arrays
from probing.store.home import Home
from probing.store.inputs.treebanks import describe

# The columns that tell runs of one model, layer and seed apart, in the studies that have them.
VARIANTS = {"probe_rank": "Probe rank", "train_sentences": "Training sentences"}
OF_THE_STUDY = ("dev", "scored_on", "target", CONTROL_ACCURACY, SELECTIVITY)  # and not true of other data


@dataclass(frozen=True, eq=False)
class Stimuli:
    name: str
    sentences: tuple[Sentence, ...]
    messages: tuple[Message, ...] = ()

    @cached_property
    def trees(self) -> str:
        """The hash under which a fit keeps its evaluation on these."""
        return describe(self.sentences, scored=True).trees

    @cached_property
    def scored(self) -> Scored:
        return scored_from(self.sentences)


@dataclass(frozen=True, eq=False)
class Evaluated:
    """One run on one file."""

    result: Result
    stimuli: Stimuli
    arrays: Arrays
    _by_word: Arrays = field(default_factory=dict)

    @property
    def method(self) -> Method:
        """The study's, also for a control that has its own."""
        return self.result.task.training.spec

    @cached_property
    def predicted(self) -> Predicted:
        return predicted_from(
            self.stimuli.scored, self.result.run, self.arrays["heads"], self.arrays["labels"]
        )

    def of_words(self, wanted: Sum) -> np.ndarray:
        """What each word adds to the sum: [words]."""
        if wanted.name not in self._by_word:
            assert wanted.of_words
            self._by_word[wanted.name] = wanted.of_words(self.predicted.trees)
        return self._by_word[wanted.name]

    @cached_property
    def sums(self) -> dict[str, np.ndarray]:
        """The stored ones, and those that its metrics need of the trees: each [sentences]."""
        run, arrays = self.result.run, self.arrays
        sums = all_sums(run.method, arrays["counts"], arrays.get("sums"))
        needed = (each for metric in self.method.all_metrics for each in (metric.hits, metric.out_of))
        if lacking := [each for each in needed if each.of_words and each.name not in sums]:
            trees = tree_pair(self.stimuli.sentences, run.labels, arrays["heads"], arrays["labels"])
            sums |= {each.name: trees.added(each) for each in lacking}
        return sums

    @cached_property
    def scores(self) -> dict[str, float]:
        """Without those that count none of these sentences."""
        values = {
            each.name: each.value(self.sums) for each in self.method.all_metrics if each.is_in(self.sums)
        }
        return {name: value for name, value in values.items() if not np.isnan(value)}

    def row(self) -> dict[str, Any]:
        of_dev = {*OF_THE_STUDY, *(metric.name for metric in self.method.all_metrics)} - self.scores.keys()
        row = {key: value for key, value in brief_row(self.result).items() if key not in of_dev}
        scores = {m.name: self.scores.get(m.name) for m in self.method.all_metrics if m.is_in(self.sums)}
        return row | {"split": "test", "data": self.stimuli.name} | scores


Seeds = Sequence[Evaluated]  # on one file, and alike but for the seed


def load_evaluated(home: Home, result: Result, stimuli: Stimuli) -> Evaluated:
    return Evaluated(result, stimuli, unpack_arrays(home.evaluation(result.run.fit, stimuli.trees)))


def variant_of(result: Result) -> dict[str, int]:
    place = place_of(result.task, "dev")
    return {name: place[name] for name in VARIANTS if name in place}


def by_seeds(evaluated: Iterable[Evaluated]) -> list[Seeds]:
    found: dict[object, list[Evaluated]] = {}
    for each in evaluated:
        result = each.result
        key = (each.stimuli, result.treebank, result.model, result.run.layer, *variant_of(result).items())
        found.setdefault(key, []).append(each)
    return list(found.values())
