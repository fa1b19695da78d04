"""Between a caller's values and the package's own: paths, token lists, DataFrames and warnings."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from probing.corpus.formats.conllu.tokenlists import from_tokenlists
from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.sentences import Message
from probing.corpus.sources import parse_source
from probing.errors import InputError, TreeprobeWarning
from probing.request import Source
from probing.store.home import Home
from probing.store.treebanks import save_upload

if TYPE_CHECKING:
    import pandas
    from conllu import TokenList

Place = str | os.PathLike[str]
Sentences = Place | Sequence["TokenList"]
Seeds = int | str | Iterable[int]


def path_text(place: Place | None) -> str | None:
    return os.fspath(place) if place else None


def conllu_of(tokenlists: Any, trees: bool) -> bytes:
    corpus = from_tokenlists(tokenlists, trees=trees)
    warn_of(corpus.messages)
    return to_conllu(corpus.sentences).encode()


def _path(home: Home, sentences: Any, trees: bool) -> str:
    if isinstance(sentences, str | os.PathLike):
        return os.fspath(sentences)
    return str(save_upload(home, "sentences.conllu", conllu_of(sentences, trees)))


def check_encoding(encoding: str | None, *inputs: object) -> None:
    if encoding and not all(isinstance(each, str | os.PathLike | None) for each in inputs):
        raise InputError("An encoding goes with files, and not with token lists.")


def sources_of(
    home: Home,
    treebank: Any,
    dev: Sentences | None,
    test: Sentences | None,
    trees: bool = True,
    encoding: str | None = None,
) -> tuple[Source, ...]:
    given = [treebank] if isinstance(treebank, str | os.PathLike) else list(treebank)
    if given and not isinstance(given[0], str | os.PathLike):
        given = [given]
    if len(given) > 1 and (dev is not None or test is not None):
        raise InputError("dev and test go with one treebank. For several, use folders.")
    check_encoding(encoding, *given, dev, test)
    scored = [None if part is None else _path(home, part, trees) for part in (dev, test)]
    return tuple(parse_source(_path(home, each, trees), *scored) for each in given)


def frame(rows: list[dict[str, Any]]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(rows)


def warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, TreeprobeWarning, stacklevel=3)


def warn_of(messages: Iterable[Message]) -> None:
    warn(message.text for message in messages)
