"""The groups into which a key divides stimuli: by gold relation, arc length, sentence length or a comment."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from probing.analysis.errors.mistakes import arc_lengths, commonest_relations
from probing.analysis.errors.stimuli import Stimuli
from probing.analysis.wording import listed
from probing.corpus.sentences import BOUNDARY, Sentence
from probing.errors import InputError
from probing.methods.tasks import TaskKind

RELATION, ARC_LENGTH, SENTENCE_LENGTH = "relation", "arc-length", "sentence-length"
BUILT_IN = {RELATION: "gold relation", ARC_LENGTH: "arc length", SENTENCE_LENGTH: "sentence length"}
_LENGTHS = {"1–5": 1, "6–10": 6, "11–15": 11, "16–20": 16, "21–30": 21, "31–40": 31, "41+": 41}


@dataclass(frozen=True, eq=False)
class Subset:
    """Whole sentences, or some `words` of them. Both count from 0 through the file."""

    name: str | None  # None for the sentences that lack the comment
    size: int  # in words
    sentences: np.ndarray
    words: np.ndarray | None = None


def comment_keys(files: Sequence[Stimuli]) -> list[str]:
    """As `by` takes them: one that is spelt like a built-in key has # before it."""
    keys = dict.fromkeys(key for file in files for each in file.sentences for key, _ in comments(each))
    return [f"#{key}" if key in BUILT_IN or key.startswith("#") else key for key in keys]


def comments(sentence: Sentence) -> list[tuple[str, str]]:
    """Every `# key = value` that has both."""
    pairs = (line[1:].partition("=")[::2] for line in sentence.lines if line.startswith("#"))
    return [(key.strip(), value.strip()) for key, value in pairs if key.strip() and value.strip()]


def checked_keys(by: Sequence[str], files: Sequence[Stimuli], task: TaskKind) -> list[str]:
    """Each of `by` may hold several, with commas. Whatever is wrong shows here, before anything is scored."""
    keys = list(dict.fromkeys(key.strip() for text in by for key in text.split(",")))
    own = comment_keys(files) if keys and task.trees else []
    for key in keys:
        if not task.trees and key != SENTENCE_LENGTH:
            raise InputError(f"Scores of {task.label} are broken down by {SENTENCE_LENGTH}, not by {key!r}.")
        if key in BUILT_IN:
            continue
        if key not in own and key.removeprefix("#") not in own:
            having = f"a comment's key: {listed(own, 30)}" if own else "add comments such as # condition = a"
            raise InputError(
                f"No sentence of {listed([file.name for file in files])} has a comment with the key {key!r}. "
                f"Choose from {', '.join(BUILT_IN)}, or {having}."
            )
        for file in files:
            comment_values(file, key)
    return keys


def whole(stimuli: Stimuli) -> Subset:
    return Subset(stimuli.name, int(_lengths(stimuli).sum()), np.arange(len(stimuli.sentences)))


def subsets(stimuli: Stimuli, key: str) -> list[Subset]:
    """Relations come commonest first, numbers in their order, and other values as in the file."""
    lengths = _lengths(stimuli)
    if key in (RELATION, ARC_LENGTH):
        scored, sentence_of = stimuli.scored, np.repeat(np.arange(len(lengths)), lengths)
        members, names = (scored.gold.labels, scored.relations) if key == RELATION else arc_lengths(scored)
        order = commonest_relations(scored) if key == RELATION else np.unique(members).tolist()
        words = {names[at]: np.flatnonzero(members == at) for at in order}
        return [Subset(name, len(own), np.unique(sentence_of[own]), own) for name, own in words.items()]
    found: dict[str | None, list[int]] = {}
    if key == SENTENCE_LENGTH:
        bins = np.digitize(lengths, list(_LENGTHS.values())) - 1
        found = {name: np.flatnonzero(bins == at).tolist() for at, name in enumerate(_LENGTHS)}
    else:
        values = comment_values(stimuli, key)
        named = list(dict.fromkeys(filter(None, values)))
        with suppress(ValueError):
            named = sorted(named, key=float)
        found = {name: [] for name in (*named, None)}
        for at, value in enumerate(values):
            found[value].append(at)
    return [Subset(name, int(lengths[own].sum()), np.array(own)) for name, own in found.items() if own]


def _lengths(stimuli: Stimuli) -> np.ndarray:
    return np.array([len(each) - (BOUNDARY in each.forms) for each in stimuli.sentences])


def comment_values(stimuli: Stimuli, key: str) -> list[str | None]:
    wanted, values = key.removeprefix("#"), []
    for sentence in stimuli.sentences:
        own = list(dict.fromkeys(value for name, value in comments(sentence) if name == wanted))
        if len(own) > 1:
            raise InputError(
                f"In {stimuli.name}, the sentence in line {sentence.line} gives {wanted} more than one value "
                f"({listed(own, 4)}). Keep one.",
                sentence.line,
            )
        values.append(own[0] if own else None)
    return values
