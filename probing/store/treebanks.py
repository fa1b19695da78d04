"""The home's copies of the sentences that runs used."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from probing.corpus.examples import stored_examples
from probing.corpus.formats.conllu.reader import read_bytes
from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.sentences import Sentence
from probing.errors import StoreError
from probing.store.files import write_bytes
from probing.store.home import Home
from probing.store.records import Part


def content_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def _hash_of(rows: Iterable[str]) -> str:
    return content_id("\n".join(rows).encode())


def describe(sentences: Sequence[Sentence]) -> Part:
    text = _hash_of("\t".join(s.forms) for s in sentences)
    annotation = _hash_of(f"{s.heads}\t" + "\t".join(s.tags or s.relations) for s in sentences)
    return Part(
        file=content_id(to_conllu(sentences).encode()),
        trees=_hash_of([text, annotation]),
        text=text,
        sentences=len(sentences),
        words=sum(map(len, sentences)),
        tagged=any(sentence.tags for sentence in sentences[:1]),
    )


def is_stored(home: Home, file_id: str) -> bool:
    path = home.treebank(file_id)
    return path.exists() and content_id(path.read_bytes()) == file_id


def save_sentences(home: Home, part: Part, sentences: Sequence[Sentence]) -> None:
    if not is_stored(home, part.file):
        write_bytes(home.treebank(part.file), to_conllu(sentences).encode())


def load_sentences(home: Home, part: Part) -> tuple[Sentence, ...]:
    return _read(home.treebank(part.file), part.tagged)


@functools.lru_cache(maxsize=8)
def _read(path: Path, tagged: bool) -> tuple[Sentence, ...]:
    data = path.read_bytes() if path.exists() else b""
    if content_id(data) != path.stem:
        raise StoreError(
            f"The home's copy of a treebank is missing or damaged ({path}). Ask for the study again."
        )
    return stored_examples(data) if tagged else read_bytes(data, path.name).sentences
