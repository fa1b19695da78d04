"""Between a caller's values and the package's own: paths, token lists, DataFrames and warnings."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probing.corpus.formats.conllu.reader import read_bytes
from probing.corpus.formats.conllu.tokenlists import token_lines
from probing.corpus.formats.conllu.writer import lines_of, to_conllu
from probing.corpus.sentences import Message, Sentence
from probing.corpus.sources import parse_source
from probing.errors import InputError, TreeprobeWarning
from probing.request import Source
from probing.store.inputs.uploads import save_upload

if TYPE_CHECKING:
    import pandas
    from conllu import TokenList

Place = str | os.PathLike[str]
Sentences = Place | Sequence["TokenList"]
Words = Sentences | Sequence[str] | Sequence[Sequence[str]]
Seeds = int | str | Iterable[int]


def items_of(given: Any, what: str) -> list[Any]:
    """Of anything that has an order. A DataFrame would give the names of its columns."""
    unordered = isinstance(given, bytes | bytearray | Mapping | Set) or hasattr(given, "columns")
    if unordered or not isinstance(given, Iterable):
        raise InputError(f"{what} must be a path or a list, not {type(given).__name__}.")
    return list(given)


def conllu_of(given: Any, name: str = "The sentences") -> bytes:
    """From token lists, lists of words, or texts whose words stand between spaces; or from one sentence."""
    items = items_of(given, name)
    if items and all(isinstance(item, Mapping) for item in items):
        items = [given if hasattr(given, "metadata") else items]
    elif len(items) > 1 and all(isinstance(item, str) and len(item.split()) == 1 for item in items):
        warn([f"{name} are single words, and were read as one sentence. To say so, put them in a list."])
        items = [items]
    blocks = [_block(item, f"{name}: the one at index {at}") for at, item in enumerate(items)]
    return "".join(blocks).encode(errors="surrogatepass")


def _block(sentence: Any, place: str) -> str:
    words: list[Any] = sentence.split() if isinstance(sentence, str) else []
    if isinstance(sentence, Iterable) and not isinstance(sentence, str | Mapping | Set):
        words = list(sentence)
    if words and all(isinstance(word, str) for word in words):
        lines: Sequence[str] = lines_of(Sentence(tuple(words)))
    elif hasattr(sentence, "metadata") or (words and all(isinstance(word, Mapping) for word in words)):
        lines = token_lines(words, getattr(sentence, "metadata", {}), place)
    else:
        raise InputError(f"{place} is {sentence!r:.60}. Give a token list, a list of words, or a text.")
    return "\n".join(lines) + "\n\n"


def raw_text_of(given: Any) -> bytes:
    """Each of the texts is a paragraph, so no sentence runs from one into the next."""
    texts = items_of(given, "The texts")
    for at, text in enumerate(texts):
        if not isinstance(text, str) or not text.split():
            raise InputError(
                f"The text at index {at} is {text!r:.60}. Raw text is a list of strings with words."
            )
    return "\n\n".join(texts).encode(errors="surrogatepass")


def file_or_conllu(given: Any, name: str = "The sentences") -> Path | bytes:
    return Path(given) if isinstance(given, str | os.PathLike) else conllu_of(given, name)


def _path(sentences: Any, trees: bool) -> str:
    if isinstance(sentences, str | os.PathLike):
        return os.fspath(sentences)
    corpus = read_bytes(conllu_of(sentences), "The token lists", trees=trees)
    warn_of(corpus.messages)
    return str(save_upload("sentences.conllu", to_conllu(corpus.sentences).encode()))


def check_encoding(encoding: str | None, *inputs: object) -> None:
    if encoding and not all(isinstance(each, str | os.PathLike | None) for each in inputs):
        raise InputError("An encoding goes with files, and not with token lists.")


def sources_of(
    treebank: Any,
    dev: Sentences | None,
    test: Sentences | None,
    trees: bool = True,
    encoding: str | None = None,
) -> tuple[Source, ...]:
    given = [treebank] if isinstance(treebank, str | os.PathLike) else items_of(treebank, "The treebank")
    if not given:
        raise InputError("Name a treebank: the list is empty.")
    if not isinstance(given[0], str | os.PathLike):
        given = [given]
    if len(given) > 1 and (dev is not None or test is not None):
        raise InputError("dev and test go with one treebank. For several, use folders.")
    check_encoding(encoding, *given, dev, test)
    scored = [None if part is None else _path(part, trees) for part in (dev, test)]
    return tuple(parse_source(_path(each, trees), *scored) for each in given)


def frame(rows: list[dict[str, Any]]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(rows)


def warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, TreeprobeWarning, stacklevel=4)


def warn_of(messages: Iterable[Message]) -> None:
    warn(message.text for message in messages)
