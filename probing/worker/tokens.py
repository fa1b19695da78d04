"""How a model's tokenizer treats a treebank's words."""

import functools
from collections import Counter
from collections.abc import Sequence

from probing.corpus.scripts import main_script
from probing.encoders.loading import load_splitter
from probing.encoders.subwords import Splitter
from probing.store.caches.tokens import BrokenWord, TokenReport
from probing.store.home import Home
from probing.store.records import Model

_MOST_BROKEN = 12
_splitter = functools.lru_cache(maxsize=16)(load_splitter)


def subwords_of(home: Home, model: Model, words: Sequence[str]) -> list[list[str]]:
    """Each word as it is split inside a sentence."""
    splitter = _splitter(home, model)
    return [
        _readable(splitter, p.ids[p.counts[0] :].tolist()) for p in splitter.split([["a", w] for w in words])
    ]


def _readable(splitter: Splitter, ids: list[int]) -> list[str]:
    """A byte-level vocabulary spells a letter as several odd ones, which are shown as the bytes they are."""
    spelt = splitter.spell(ids)
    decoder = getattr(getattr(splitter.tokenizer, "backend_tokenizer", None), "decoder", None)
    if type(decoder).__name__ != "ByteLevel":
        return spelt
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in visible]
    byte_of = {chr(byte): byte for byte in visible} | {chr(256 + n): byte for n, byte in enumerate(hidden)}
    raw = (
        b"".join(bytes([byte_of[c]]) if c in byte_of else c.encode() for c in subword) for subword in spelt
    )
    return [subword.decode(errors="backslashreplace").replace(" ", "▁") for subword in raw]


def report(home: Home, model: Model, sentences: Sequence[Sequence[str]]) -> TokenReport:
    splitter = _splitter(home, model)
    counts, _, unknown, with_fallback = splitter.word_sizes(sentences)
    words = [word for forms in sentences for word in forms]
    occurrences, sizes = Counter(words), dict(zip(words, counts.tolist(), strict=True))
    # Addresses and numbers break in every language, and say nothing about this one.
    broken = sorted(
        (w for w in sizes if sizes[w] > 1), key=lambda w: (not w.isalpha(), -sizes[w], -occurrences[w])
    )
    broken = broken[:_MOST_BROKEN]
    script = main_script(words)
    ids = sorted(set(splitter.tokenizer.get_vocab().values()) - set(splitter.tokenizer.all_special_ids))
    entries = [
        subword
        for subword in _readable(splitter, ids)
        if "\\x" not in subword and not subword.startswith("[unused")
    ]
    return TokenReport(
        counts=tuple(counts.tolist()),
        with_fallback=tuple(with_fallback.tolist()),
        unknown_words=int(unknown.sum()),
        vocabulary=len(splitter.tokenizer),
        script=script,
        vocabulary_in_script=sum(main_script([entry]) == script for entry in entries),
        most_broken=tuple(
            BrokenWord(word, tuple(subwords), occurrences[word])
            for word, subwords in zip(broken, subwords_of(home, model, broken), strict=True)
        ),
    )
