"""Samples, held-out parts and folds that depend on the sentences alone, so they are the same every time."""

import hashlib
from collections.abc import Sequence

from probing.corpus.sentences import BOUNDARY, Sentence
from probing.methods.recipes import FOLDS


def _lot(sentence: Sentence, purpose: bytes) -> bytes:
    forms = sentence.forms
    if purpose == b"deal" and BOUNDARY in forms:  # the pairs of one premise stay together
        forms = forms[: forms.index(BOUNDARY)]
    return hashlib.blake2b("\t".join(forms).encode(), digest_size=8, person=purpose).digest()


def sample(sentences: Sequence[Sentence], size: int | None) -> tuple[Sentence, ...]:
    """A fixed random sample in file order. A smaller sample is part of every larger one."""
    if size is None or size >= len(sentences):
        return tuple(sentences)
    seen: dict[bytes, int] = {}
    lots = []
    for sentence in sentences:
        # Each copy of a repeated sentence draws its own lot, or copies would come all or none.
        lot = _lot(sentence, b"sample")
        seen[lot] = copy = seen.get(lot, 0) + 1
        lots.append(_lot(sentence, b"sample%d" % copy))
    chosen = sorted(range(len(sentences)), key=lots.__getitem__)[:size]
    return tuple(sentences[index] for index in sorted(chosen))


def deal(sentences: Sequence[Sentence], parts: int = FOLDS) -> list[int]:
    """The part that each sentence falls in. Copies of a sentence stay together, so none leaks."""
    lots = [_lot(sentence, b"deal") for sentence in sentences]
    part_of = {lot: place % parts for place, lot in enumerate(sorted(set(lots)))}
    return [part_of[lot] for lot in lots]


def hold_out(sentences: Sequence[Sentence]) -> tuple[tuple[Sentence, ...], tuple[Sentence, ...]]:
    """Nine tenths to train on, and a tenth to score."""
    dealt = list(zip(sentences, deal(sentences, 10), strict=True))
    return tuple(s for s, part in dealt if part), tuple(s for s, part in dealt if not part)


def folds_of(sentences: Sequence[Sequence[str]], folded: Sequence[Sentence]) -> list[int]:
    """For each sentence, a fold whose probe never trained on it: its own, or the first if it is new."""
    known = dict(zip((sentence.forms for sentence in folded), deal(folded), strict=True))
    return [known.get(tuple(forms), 0) for forms in sentences]
