"""The words of a sentence that someone types."""

import unicodedata
from itertools import groupby

from probing.corpus.formats.limits import MAX_CHARACTERS, MAX_WORDS
from probing.corpus.formats.plain.segmenting import words_of
from probing.errors import InputError

_SENTENCE_MARKS = frozenset('.,;:!?…()"“”«»„¿¡。，、！？：；；،؟।')


def split_typed(text: str) -> tuple[str, ...]:
    """As raw text is split, but always as one sentence."""
    words = [word.form for word in words_of(unicodedata.normalize("NFC", text))]
    if len(words) > MAX_WORDS or any(len(word) > MAX_CHARACTERS for word in words):
        raise InputError(
            f"A sentence has at most {MAX_WORDS:,} words of at most {MAX_CHARACTERS:,} characters."
        )
    return tuple(words)


def without_marks(chunk: str) -> list[str]:
    """A word, and the marks of a sentence at its ends. Stored baselines depend on it as it is."""
    core = chunk.strip("".join(_SENTENCE_MARKS))
    before, _, after = chunk.partition(core) if core else (chunk, "", "")
    return [*_runs(before), *([core] if core else []), *_runs(after)]


def _runs(marks: str) -> list[str]:
    return ["".join(same) for _, same in groupby(marks)]
