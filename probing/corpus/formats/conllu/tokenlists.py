"""Takes and gives the `TokenList`s of the conllu library."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from probing.corpus.formats.conllu.columns import STANDARD
from probing.corpus.formats.conllu.writer import lines_of
from probing.corpus.formats.report import quote
from probing.corpus.sentences import Sentence
from probing.errors import InputError

if TYPE_CHECKING:
    from conllu import TokenList

_FIELDS = tuple(name.lower() for name in STANDARD)


def token_lines(tokens: Iterable[Mapping[str, Any]], metadata: Mapping[str, Any], place: str) -> list[str]:
    """One sentence as a file would have it, unchecked, so that it can be read as a file is."""
    from conllu.exceptions import ParseException
    from conllu.serializer import serialize_field

    lines = [
        " ".join((f"# {key}" if value is None else f"# {key} = {value}").splitlines())
        for key, value in metadata.items()
        if key != "global.columns"
    ]
    for token in tokens:
        try:
            # By name, since serialize() writes fields in the order in which a token happens to hold them.
            cells = [serialize_field(token.get(field)) for field in _FIELDS]
        except (ParseException, AttributeError, TypeError, ValueError) as error:
            raise InputError(f"{place} has a token that CoNLL-U cannot hold: {token!r:.60}.") from error
        if broken := [cell for cell in cells if "\t" in cell or "\n" in cell or "\r" in cell]:
            raise InputError(f"{place} has a tab or a line break in {quote(broken[0])}.")
        lines.append("\t".join(cells))
    return lines


def to_tokenlists(sentences: Iterable[Sentence]) -> list["TokenList"]:
    """Cells are split here, not by `conllu.parse`, which would cut a form at two spaces."""
    from conllu import Metadata, Token, TokenList
    from conllu.exceptions import ParseException
    from conllu.parser import DEFAULT_FIELD_PARSERS, parse_comment_line

    def value(cells: list[str], at: int) -> object:
        parser = DEFAULT_FIELD_PARSERS.get(_FIELDS[at])
        try:
            return parser(cells, at) if parser else cells[at]
        except ParseException:  # kept as text, where the library would refuse the sentence
            return cells[at]

    tokenlists = []
    for sentence in sentences:
        metadata, tokens = Metadata(), []
        for line in lines_of(sentence):
            if line.startswith("#"):
                metadata.update(parse_comment_line(line))
            else:
                cells = line.split("\t")
                tokens.append(Token({field: value(cells, at) for at, field in enumerate(_FIELDS)}))
        tokenlists.append(TokenList(tokens, metadata))
    return tokenlists
