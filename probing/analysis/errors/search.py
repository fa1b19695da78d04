"""Finds the sentences worth looking at."""

from unicodedata import normalize

import numpy as np

from probing.analysis.errors.words import Predicted, Scored
from probing.corpus.sentences import Sentence, comment_in


def find_sentences(
    scored: Scored,
    *,
    text: str = "",
    sent_id: str = "",
    shortest: int = 1,
    longest: int | None = None,
    relation: str | None = None,
) -> list[int]:
    """The sentences, counted from 0, that meet every condition. Text and id match in part and in any case."""
    lengths = scored.gold.lengths
    keep = (lengths >= shortest) & (lengths <= (lengths.max() if longest is None else longest))
    if relation:
        places = [at for at, name in enumerate(scored.relations) if name.lower() == relation.lower()]
        keep &= scored.per_sentence(np.isin(scored.gold.labels, places)) > 0
    found: list[int] = np.flatnonzero(keep).tolist()
    if wanted := _plain(text):
        found = [at for at in found if wanted in _searchable(scored.sentences[at])]
    if wanted := _plain(sent_id):
        found = [at for at in found if wanted in _plain(scored.sentences[at].sent_id)]
        found.sort(key=lambda at: _plain(scored.sentences[at].sent_id) != wanted)  # s1 before s10
    return found


def error_counts(run: Predicted) -> np.ndarray:
    """Words with a wrong head or relation, or gold edges that an unlabelled tree lacks: [sentences]."""
    return run.scored.per_sentence(run.wrong)


def disagreement_counts(one: Predicted, other: Predicted) -> np.ndarray:
    """Words to which two runs give different heads or relations: [sentences]."""
    same_label = np.char.lower(one.relations)[:, None] == np.char.lower(other.relations)
    return one.scored.per_sentence((one.heads != other.heads) | ~same_label[one.labels, other.labels])


def most_first(counts: np.ndarray, among: list[int] | None = None) -> list[int]:
    """The sentences whose count of errors or disagreements is above zero, highest first."""
    found = np.arange(len(counts)) if among is None else np.array(among, np.int64)
    found = found[counts[found] > 0]
    return found[np.argsort(-counts[found], kind="stable")].tolist()


def _plain(text: str) -> str:
    return normalize("NFC", " ".join(text.split())).casefold()


def _searchable(sentence: Sentence) -> str:
    """The words, and the text as written, which differs for contractions and scripts without spaces."""
    written = comment_in(sentence.lines, "text")
    return _plain(" ".join(sentence.forms)) + "\n" + _plain(written or "".join(sentence.forms))
