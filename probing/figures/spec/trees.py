"""A sentence with its dependency trees, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

from probing.corpus.sentences import Sentence


@dataclass(frozen=True)
class Arcs:
    """A tree as CoNLL-U has it: for each word its head (counted from 1; 0 is the root) and relation.

    Relations are compared as given, so cut subtypes off first if the score ignores them.
    """

    heads: Sequence[int]
    relations: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class TreeDiagram:
    """Gold arcs above the words and predicted arcs below them; a tree that is alone goes above.

    With both, wrong heads and wrong labels are marked. `words` are in reading order, and run in the
    sentence's direction. The `sentence` that they come from, if any, gives a download its other columns.
    """

    name: str
    words: Sequence[str]
    gold: Arcs | None = None
    predicted: Arcs | None = None
    title: str = ""
    caption: str = ""
    sentence: Sentence | None = None

    @property
    def labelled(self) -> bool:
        return any(any(arcs.relations) for arcs in (self.gold, self.predicted) if arcs)
