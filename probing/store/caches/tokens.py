"""How a tokenizer splits a set of sentences."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from probing.store.files import KEY, digest, read_or_none, stamp
from probing.store.home import Home
from probing.store.records import Model


@dataclass(frozen=True)
class BrokenWord:
    word: str
    subwords: tuple[str, ...] = field(metadata={KEY: "pieces"})
    occurrences: int


@dataclass(frozen=True)
class TokenReport:
    counts: tuple[int, ...]  # subwords of each word, in file order
    unknown_words: int  # those with an unknown subword, or with no subword at all
    vocabulary: int
    script: str
    vocabulary_in_script: int
    most_broken: tuple[BrokenWord, ...]
    # As `counts`, but an unknown word counts its UTF-8 bytes, or losing it would pass for keeping it whole.
    with_fallback: tuple[int, ...]

    @property
    def subwords_per_word(self) -> float:
        return sum(self.counts) / len(self.counts)

    @property
    def fragmentation(self) -> float:
        """What tokenizers are compared by."""
        return sum(self.with_fallback) / len(self.counts)

    @property
    def unknown_share(self) -> float:
        return 100 * self.unknown_words / len(self.counts)

    @property
    def script_share(self) -> float:
        return 100 * self.vocabulary_in_script / self.vocabulary

    def summary(self) -> dict[str, float | str]:
        return {
            "pieces_per_word": self.subwords_per_word,
            "fragmentation": self.fragmentation,
            "unknown_words": self.unknown_words,
            "unknown_share": self.unknown_share,
            "words": len(self.counts),
            "vocabulary": self.vocabulary,
            "script": self.script,
            "script_share": self.script_share,
        }


def tokens_memo(home: Home, model: Model, sentences: Sequence[Sequence[str]]) -> Path:
    return home.memo("tokens", digest(model.tokenizer.identity, model.uncased, sentences))


def remembered_tokens(memo: Path) -> TokenReport | None:
    return _remembered(memo, stamp(memo)) if memo.exists() else None


@functools.lru_cache(maxsize=32)  # a report has two numbers for each word, which take long to check
def _remembered(memo: Path, _stamp: object) -> TokenReport | None:
    return read_or_none(memo, TokenReport)
