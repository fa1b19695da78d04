"""Each word's own subwords.

Every word is tokenized by itself, so no subword can be given to a neighbour. Rebuilding words from
character offsets or `##` marks, the usual way, lets one lone `▁` shift every later word.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from probing.corpus.sentences import BOUNDARY
from probing.errors import ModelError

_WORDS_REMEMBERED = 50_000
_SAMPLE = 2000  # sentences


@dataclass(frozen=True, slots=True)
class Subwords:
    """One sentence, without special tokens."""

    ids: np.ndarray
    counts: np.ndarray  # of each word, at least 1
    second: int = 0  # where a pair's second segment starts, if the model tells segments apart
    context: int = 0  # how many of the first `ids` are only read, and belong to no word


class WordSizes(NamedTuple):
    """Flat, through all sentences; as in `TokenReport`."""

    counts: np.ndarray
    first: np.ndarray  # the id of a word's first subword
    unknown: np.ndarray
    with_fallback: np.ndarray


def uncased(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.lower())
    return unicodedata.normalize("NFC", "".join(c for c in letters if unicodedata.category(c) != "Mn"))


class Splitter:
    """A tokenizer that remembers the words that it has split."""

    def __init__(self, tokenizer: Any, name: str, lower: bool = False) -> None:
        self.tokenizer, self._lower = tokenizer, lower
        self._known: dict[str, list[int]] = {}
        self._segments = False
        self.echo = False  # each sentence is given twice, and its words are those of the second copy
        self.unknown = next(
            (
                i
                for i in (tokenizer.unk_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id)
                if i is not None
            ),
            0,
        )
        self._control = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        self.prefix, self.suffix = self._special_tokens(name)
        # Byte-level vocabularies mark a word's start by the space before it. Llama 2's add the mark
        # themselves, and would make a subword of its own of that space.
        first, second, spaced, both = self._encode(["a", "b", " b", "a b"])
        self._space = "" if first + spaced != both == first + second else " "
        self.padding: int = tokenizer.pad_token_id or 0

    def _special_tokens(self, name: str) -> tuple[list[int], list[int]]:
        tokenizer = self.tokenizer
        bare, whole = self._encode(["a"])[0], list(tokenizer("a")["input_ids"])
        starts = [i for i in range(len(whole)) if bare and whole[i : i + len(bare)] == bare]
        if not starts:
            raise ModelError(
                f"The tokenizer of {name} gives no subwords for plain text. Name another: --tokenizer."
            )
        if whole == bare:
            # A decoder's first position is huge whatever stands there, so no word may take it.
            start = tokenizer.bos_token_id if tokenizer.bos_token_id is not None else tokenizer.eos_token_id
            return ([] if start is None else [start]), []
        return whole[: starts[0]], whole[starts[0] + len(bare) :]

    def _learn_pairs(self) -> None:
        """What the tokenizer puts between two texts; where that is nothing, its end or separator token."""
        tokenizer, (first, second) = self.tokenizer, self._encode(["a", "b"])
        pair = tokenizer("a", "b")
        between = list(pair["input_ids"])[len(self.prefix + first) : -len(second + self.suffix)]
        marks = (tokenizer.sep_token_id, tokenizer.eos_token_id, self.unknown)
        self._known[BOUNDARY] = between or [next(mark for mark in marks if mark is not None)]
        self._segments = 1 in pair.get("token_type_ids", ())

    def _encode(self, texts: list[str]) -> list[list[int]]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
        return list(self.tokenizer(texts, **options, verbose=False)["input_ids"])

    def _learn(self, texts: Iterable[str]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        for start in range(0, len(new), 10_000):
            chunk = new[start : start + 10_000]
            for text, ids in zip(chunk, self._encode(chunk), strict=True):
                if not self._control.isdisjoint(ids):
                    # A unigram vocabulary holds `<s>` as a subword, whatever `split_special_tokens` says.
                    letters = chain.from_iterable(self._encode(list(text.strip())))
                    ids = [self.unknown if subword in self._control else subword for subword in letters]
                self._known[text] = ids or [self.unknown]

    def split(self, sentences: Sequence[Sequence[str]]) -> list[Subwords]:
        """A pair's boundary counts as a word, whose subwords are the model's separator."""
        if not self.echo:
            return self._once(sentences)
        twice = self._once([[*forms, *forms] for forms in sentences])
        copies = (np.split(each.counts, 2) for each in twice)
        return [
            Subwords(each.ids, second, context=int(first.sum()))
            for each, (first, second) in zip(twice, copies, strict=True)
        ]

    def word_sizes(self, sentences: Sequence[Sequence[str]]) -> WordSizes:
        split = self._once(sentences)
        counts = np.concatenate([subwords.counts for subwords in split])
        ids, starts = np.concatenate([subwords.ids for subwords in split]), np.cumsum(counts) - counts
        unknown = np.logical_or.reduceat(ids == self.unknown, starts)
        in_bytes = np.array([len(word.encode()) for forms in sentences for word in forms])
        return WordSizes(counts, ids[starts], unknown, np.maximum(counts, in_bytes * unknown))

    def fragmentation(self, sentences: Sequence[Sequence[str]]) -> float:
        """Subwords a word, in an even sample. An unknown word counts its bytes, and a lone `▁` nothing.

        SentencePiece puts that mark before most Chinese words, which it leaves whole all the same.
        """
        sizes = self.word_sizes(sentences[:: 1 + len(sentences) // _SAMPLE])
        firsts = np.unique(sizes.first).tolist()
        marks = [first for first in firsts if not self.tokenizer.decode([first]).strip()]
        marked = np.isin(sizes.first, marks) & ~sizes.unknown
        return float(np.maximum(sizes.with_fallback - marked, 1).mean())

    def _once(self, sentences: Sequence[Sequence[str]]) -> list[Subwords]:
        texts = [self._spaced(forms) for forms in sentences]
        if len(self._known) > _WORDS_REMEMBERED:  # a long text never runs out of new ones
            self._known.clear()
        if BOUNDARY not in self._known and any(BOUNDARY in words for words in texts):
            self._learn_pairs()
        self._learn(chain.from_iterable(texts))
        return [self._subwords(words) for words in texts]

    def _subwords(self, texts: list[str]) -> Subwords:
        words = [self._known[text] for text in texts]
        counts = np.fromiter(map(len, words), np.int32)
        second = counts[: texts.index(BOUNDARY) + 1].sum() if self._segments and BOUNDARY in texts else 0
        return Subwords(np.fromiter(chain.from_iterable(words), np.int32), counts, int(second))

    def spell(self, ids: Iterable[int]) -> list[str]:
        return list(self.tokenizer.convert_ids_to_tokens([int(subword) for subword in ids]))

    def _spaced(self, forms: Sequence[str]) -> list[str]:
        if BOUNDARY in forms:
            at = forms.index(BOUNDARY)
            return [*self._spaced(forms[:at]), BOUNDARY, *self._spaced(forms[at + 1 :])]
        forms = list(map(uncased, forms)) if self._lower else forms
        return [forms[0], *(self._space + form for form in forms[1:])]
