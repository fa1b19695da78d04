"""Relation labels: how they are compared, how they are spelt, and which of them a head may predict."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from probing.corpus.sentences import Message, Sentence

ROOT_ONLY = "root"  # no word with another head than 0 may bear it
_UD_RELATIONS = frozenset(
    "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated "  # noqa: SIM905
    "expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum "
    "root vocative xcomp".split()
)


@lru_cache(maxsize=4096)
def base_relation(cell: str) -> str:
    """Lower case and without subtype; empty where the cell holds no relation."""
    relation = cell.partition(":")[0].strip().lower()
    return "" if relation == "_" else relation


def with_subtypes(sentences: Iterable[Sentence]) -> tuple[Sentence, ...]:
    return tuple(replace(each, relations=tuple(map(str.lower, each.deprels))) for each in sentences)


def has_subtypes(sentences: Iterable[Sentence]) -> bool:
    return any(":" in "".join(sentence.relations) for sentence in sentences)


def spellings(sentences: Iterable[Sentence]) -> dict[str, str]:
    """For each relation, the commonest way to write it."""
    written = Counter[tuple[str, str]]()
    for sentence in sentences:
        written.update(zip(sentence.relations, sentence.deprels, strict=True))
    spelt = Counter[tuple[str, str]]()
    for (relation, cell), count in written.items():
        spelt[relation, cell if ":" in relation else cell.partition(":")[0].strip()] += count
    return dict(sorted(spelt, key=lambda pair: (spelt[pair], pair)))


def root_relations(sentences: Iterable[Sentence]) -> list[str]:
    """Those of words with head 0, commonest first."""
    counts = Counter(each.relations[each.heads.index(0)] for each in sentences if each.heads)
    return sorted(counts, key=lambda name: (counts[name], name), reverse=True)


def other_relations(sentences: Iterable[Sentence]) -> list[str]:
    return sorted({name for s in sentences for head, name in zip(s.heads, s.relations, strict=True) if head})


def label_set(train: Sequence[Sentence], roots: int = 1) -> tuple[str, ...]:
    """The `roots` commonest labels of roots, then those of the other words, all spelt as in training."""
    others = [name for name in other_relations(train) if base_relation(name) != ROOT_ONLY]
    spelt = spellings(train)
    return tuple(spelt.get(name, name) for name in (*root_relations(train)[:roots], *(others or ["dep"])))


def punctuation(sentences: Sequence[Sentence]) -> list[bool]:
    """For each word, whether its relation is `punct`; in a scheme without that, whether it is only marks."""
    named = [base_relation(name) == "punct" for sentence in sentences for name in sentence.relations]
    if any(named):
        return named
    forms = (form for sentence in sentences for form in sentence.forms)
    return [all(unicodedata.category(letter)[0] == "P" for letter in form) for form in forms]


def with_control_labels(sentences: Iterable[Sentence], train: Iterable[Sentence]) -> tuple[Sentence, ...]:
    """Each word type has one fixed random relation, drawn as often as the relations occur in `train`."""
    urn = sorted(name for sentence in train for name in sentence.relations)

    def drawn(form: str) -> str:
        return urn[int.from_bytes(hashlib.blake2b(form.encode(), digest_size=8).digest()) * len(urn) >> 64]

    return tuple(replace(each, relations=tuple(map(drawn, each.forms)), written=()) for each in sentences)


def merged_labels(train: Iterable[Sentence]) -> list[Message]:
    """UD's subtypes are meant to be dropped. In other schemes, such as SUD, they tell relations apart."""
    merged: dict[str, list[str]] = {}
    for cell in sorted({cell.lower() for cell in set().union(*(sentence.deprels for sentence in train))}):
        merged.setdefault(base_relation(cell), []).append(cell)
    groups = [
        f"{', '.join(cells[:-1])} and {cells[-1]} are merged into {base}"
        for base, cells in merged.items()
        if len(cells) > 1 and base not in _UD_RELATIONS
    ]
    more = f"; and so for {len(groups) - 3} more" * (len(groups) > 3)
    text = f"Relations lose their subtypes, so {'; '.join(groups[:3])}{more}. --labels full keeps them apart."
    return [Message("warning", None, text)] if groups else []
