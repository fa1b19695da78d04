"""The home's copies of the sentences that runs used."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

from probing.corpus.examples import stored_examples
from probing.corpus.formats.conllu.reader import read_bytes
from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.labels import (
    has_subtypes,
    label_set,
    other_relations,
    root_relations,
    spellings,
    with_subtypes,
)
from probing.corpus.sentences import Sentence
from probing.errors import StoreError
from probing.store.files import write_bytes
from probing.store.home import Home
from probing.store.records import Part


def content_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def _hash_of(rows: Iterable[str]) -> str:
    return content_id("\n".join(rows).encode())


def describe(sentences: Sequence[Sentence], *, scored: bool = False) -> Part:
    """Sentences that are only `scored` give no label set."""
    text = _hash_of("\t".join(s.forms) for s in sentences)
    annotation = _hash_of(f"{s.heads}\t" + "\t".join(s.tags or s.relations) for s in sentences)
    roots = root_relations(sentences)
    labels = label_set(sentences, len(roots))
    # Version 0.1 had one label for roots, all others, and lower case. Where that is still so, ids stay.
    as_before = len(roots) < 2 and labels == (*roots, *(other_relations(sentences) or ["dep"]))
    return Part(
        file=content_id(to_conllu(sentences).encode()),
        trees=_hash_of([text, annotation, *(() if as_before or scored else labels)]),
        text=text,
        sentences=len(sentences),
        words=sum(map(len, sentences)),
        tagged=any(sentence.tags for sentence in sentences[:1]),
        subtypes=has_subtypes(sentences),
        roots=len(roots) or 1,
        spelt=True,
        steps=_steps([sentence.number for sentence in sentences]) if scored else "",
    )


def _steps(numbers: list[int]) -> str:
    steps = [later - earlier for earlier, later in pairwise([0, *numbers])]
    return " ".join(map(str, steps)) if all(numbers) and set(steps) != {1} else ""


def is_stored(home: Home, file_id: str) -> bool:
    path = home.treebank(file_id)
    return path.exists() and content_id(path.read_bytes()) == file_id


def save_sentences(home: Home, part: Part, sentences: Sequence[Sentence]) -> None:
    if not is_stored(home, part.file):
        write_bytes(home.treebank(part.file), to_conllu(sentences).encode())


def load_sentences(home: Home, part: Part) -> tuple[Sentence, ...]:
    return _read(home.treebank(part.file), part.tagged, part.subtypes, part.steps)


def spelt_labels(home: Home, train: Part, labels: Sequence[str]) -> Sequence[str]:
    """A run's relations as its training file writes them."""
    if not train.spelt:
        with suppress(StoreError):  # a run still parses without the copy
            spelt = _spellings(home, train)
            return [spelt.get(label.lower(), label) for label in labels]
    return labels


@functools.lru_cache(maxsize=8)
def _spellings(home: Home, part: Part) -> dict[str, str]:
    return spellings(load_sentences(home, part))


@functools.lru_cache(maxsize=8)
def _read(path: Path, tagged: bool, subtypes: bool, steps: str) -> tuple[Sentence, ...]:
    data = path.read_bytes() if path.exists() else b""
    if content_id(data) != path.stem:
        raise StoreError(
            f"The home's copy of a treebank is missing or damaged ({path}). Ask for the study again."
        )
    sentences = stored_examples(data) if tagged else read_bytes(data, path.name).sentences
    if steps:
        numbers = accumulate(map(int, steps.split()))
        sentences = tuple(replace(each, number=at) for each, at in zip(sentences, numbers, strict=True))
    return with_subtypes(sentences) if subtypes else sentences
