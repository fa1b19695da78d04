"""The plain data that a treebank file is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

BOUNDARY = "\t"  # stands among the forms of a pair, between premise and hypothesis; no word holds a tab
FOLDED = "five-fold"  # the code of the note that a treebank is scored by folds


@dataclass(frozen=True, slots=True)
class Sentence:
    """The syntactic words of one sentence, and the CoNLL-U lines that they came from."""

    forms: tuple[str, ...]  # NFC
    heads: tuple[int, ...] = ()  # from 1, 0 for the root; empty where the sentence has no tree
    relations: tuple[str, ...] = ()  # as compared: lower case, by default without subtype; or empty likewise
    # Ten-column CoNLL-U in UTF-8: comments, ranges, words and empty nodes. One bytes object, since most
    # sentences are only ever copied, and a string for each line doubles the time and memory of reading.
    source: bytes = b""
    line: int = 0  # where the sentence starts in its file
    sent_id: str = ""
    tags: tuple[str, ...] = ()  # in other tasks, which have no tree: one for each word, or one for a pair
    written: tuple[str, ...] = field(default=(), compare=False)  # the relations as their file has them
    number: int = field(default=0, compare=False)  # among all sentences of its file, from 1; 0 without one

    @property
    def deprels(self) -> tuple[str, ...]:
        return self.written or self.relations

    def __len__(self) -> int:
        return len(self.forms)

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(self.source.decode().split("\n")) if self.source else ()


def source_of(lines: Iterable[str]) -> bytes:
    return "\n".join(lines).encode()


def comment_in(lines: Iterable[str], wanted: str) -> str:
    """The value of the first `# wanted = value`."""
    for line in lines:
        key, _, value = line[1:].partition("=")
        if line.startswith("#") and key.strip() == wanted:
            return value.strip()
    return ""


@dataclass(frozen=True, slots=True)
class Message:
    """Something that the user should know about their input."""

    level: Literal["note", "warning", "error"]
    line: int | None
    text: str
    code: str = field(default="", kw_only=True)  # for code that must find it again; version 0.1 stored none


@dataclass(frozen=True, slots=True)
class Finding(Message):
    """A message of a reader, with every line that it is about. They may be millions, and are not stored."""

    lines: tuple[int, ...] = ()


def brief(message: Message) -> Message:
    return Message(message.level, message.line, message.text, code=message.code)


@dataclass(frozen=True)
class Corpus:
    """The usable sentences of one file, and what was repaired or left out on the way."""

    name: str
    sentences: tuple[Sentence, ...]
    messages: tuple[Message, ...] = ()
    skipped: int = 0

    @property
    def words(self) -> int:
        return sum(len(sentence) for sentence in self.sentences)
