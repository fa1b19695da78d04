"""Last step of reading: checks that the words of a sentence are usable and that its heads form a tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from probing.corpus.formats import limits
from probing.corpus.formats.report import quote

# Looking a number up is faster than int(), and takes no sign, underscore or digit of another script.
NUMBERS = {str(number): number for number in range(limits.MAX_WORDS + 1)}
NO_HEAD = -1
SEVERAL_ROOTS = "several words have head 0"


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a sentence is not usable. Faults with one cause are reported together."""

    cause: str
    line: int
    detail: str = ""


def check_forms(forms: Sequence[str], lines: Sequence[int]) -> Fault | None:
    if "" in forms:
        return Fault("a word has no form", lines[forms.index("")])
    if len("".join(forms)) > limits.MAX_CHARACTERS and max(map(len, forms)) > limits.MAX_CHARACTERS:
        longest = max(forms, key=len)
        cause = f"a word is over the limit of {limits.MAX_CHARACTERS:,} characters"
        return Fault(cause, lines[forms.index(longest)], quote(longest))
    if len(forms) > 1 and forms.count("_") == len(forms):
        return Fault("the text was removed, every form is _", lines[0])
    return None


def check_tree(
    heads: Sequence[int], relations: Sequence[str], head_cells: Sequence[str], lines: Sequence[int]
) -> Fault | None:
    size = len(heads)
    if NO_HEAD in heads or max(heads) > size:
        if head_cells.count("_") == size:
            return Fault("no word has a head", lines[0])
        at = next(at for at, head in enumerate(heads) if not 0 <= head <= size)
        if head_cells[at] == "_":
            return Fault("a word has no head", lines[at])
        detail = f"head {quote(head_cells[at])} among {size} words"
        return Fault("a head is not a word of the sentence", lines[at], detail)
    if 0 not in heads:
        return Fault("there is no root, no word with head 0", lines[0])
    if word := _word_in_cycle(heads):
        return Fault("the heads form a cycle", lines[word - 1], f"word {word}")
    if "" in relations:
        return Fault("a word has no relation", lines[relations.index("")])
    if any(map(str.isdigit, relations)):
        at = next(at for at, relation in enumerate(relations) if relation.isdigit())
        return Fault("a relation is a number, as if the columns were shifted", lines[at])
    if heads.count(0) > 1:  # last, so that a sentence with this fault has no other
        return Fault(SEVERAL_ROOTS, lines[heads.index(0, heads.index(0) + 1)])
    return None


def _word_in_cycle(heads: Sequence[int]) -> int:
    """A word on a cycle, or 0. Each round doubles how far every word has climbed."""
    above: tuple[int, ...] = (0, *heads)
    for _ in range(len(heads).bit_length()):
        above = itemgetter(*above)(above)
        if not any(above):
            return 0
    cycle = {word := next(filter(None, above))}
    while (word := heads[word - 1]) not in cycle:
        cycle.add(word)
    return min(cycle)
