"""Parsing with a stored run or a saved folder, and saving one."""

from typing import TYPE_CHECKING

from probing.api.checking import checked
from probing.api.values import Place, Words, check_encoding, file_or_conllu, warn_of
from probing.corpus.formats.conllu.reader import read_bytes
from probing.corpus.formats.conllu.tokenlists import to_tokenlists
from probing.jobs.service import parse_file
from probing.store.opening import open_home

if TYPE_CHECKING:
    from conllu import TokenList


@checked
def predict(
    run: str,
    sentences: Words,
    *,
    device: str = "auto",
    encoding: str | None = None,
    home: Place | None = None,
) -> list["TokenList"]:
    """The sentences, annotated or not, with the heads and relations that a stored run gives them."""
    check_encoding(encoding, sentences)
    text, messages = parse_file(open_home(home), run, file_or_conllu(sentences), device, encoding)
    warn_of(messages)
    return to_tokenlists(read_bytes(text.encode(), "The predictions", trees=False).sentences)


class Parser:
    """A saved parser."""


def load(folder: Place) -> Parser:
    raise NotImplementedError


def save(run: str, out: Place) -> None:
    raise NotImplementedError
