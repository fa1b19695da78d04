"""The words and sentences of raw text, by Unicode's word boundaries and sentence marks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

_BOUNDARY = regex.compile(r"\b", regex.WORD | regex.V1)
_CHUNK = regex.compile(r"[^\s\x1c-\x1f\u200b]+")
_HAN = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_SPACED_HAN = regex.compile(rf"{_HAN}\s+{_HAN}")
# Unicode's rules cut these apart, and no treebank does.
_WHOLE = "|".join(
    [
        r"\b(?:https?://|www\.)[!-~]*[A-Za-z0-9/]",
        r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
        r"(?<![\w.])(?:\p{LC}{1,2}\.){2,}(?![\w.])",  # U.S.
        r"(\p{P})\1+",
        r"\p{Line_Break=SA}+",  # Thai, Lao, Khmer and Burmese, whose words only a dictionary finds
    ]
)
_KEPT = {False: regex.compile(_WHOLE), True: regex.compile(rf"{_WHOLE}|{_HAN}+")}
_ENDS = regex.compile(r"\p{Sentence_Terminal}+")
_CLOSES = regex.compile(r"[\p{Pe}\p{Pf}\p{Sentence_Terminal}]+")
_QUOTE = regex.compile(r"[\p{Pi}\"']+")
_GOES_ON = regex.compile(r"[\p{Ll}\p{Sentence_Break=SContinue};]")


class Word(NamedTuple):
    form: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.form)


def words_of(text: str, *, han_is_split: bool | None = None) -> list[Word]:
    """Each Han character is a word, unless the writer has put spaces between Chinese or Japanese words."""
    kept = _KEPT[bool(_SPACED_HAN.search(text)) if han_is_split is None else han_is_split]
    words = []
    for found in _CHUNK.finditer(text):
        chunk = found[0]
        cuts = {0, len(chunk), *(boundary.start() for boundary in _BOUNDARY.finditer(chunk))}
        for whole in kept.finditer(chunk):
            cuts.difference_update(range(whole.start() + 1, whole.end()))
        words += [Word(chunk[start:end], found.start() + start) for start, end in pairwise(sorted(cuts))]
    return words


def spaces_han_words(sample: str) -> bool:
    """Whether spaces stand between its Han words as a rule, and not only here and there."""
    spaced = sum(len(_SPACED_HAN.findall(line, overlapped=True)) for line in sample.split("\n"))
    return 5 * spaced > len(regex.findall(_HAN, sample))


def sentences_of(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    start, mark = 0, ""
    for at, (before, word) in enumerate(pairwise(words), 1):
        if _ENDS.fullmatch(before.form) and not _follows_initial(words, at - 1):
            mark = before.form
        touches = before.end == word.start
        if touches and (_CLOSES.fullmatch(word.form) or (mark.isascii() and _QUOTE.fullmatch(word.form))):
            continue
        if not _CLOSES.fullmatch(word.form) and not _stands_alone(words, at):
            # Where a script has marks of its own, such as 。, no space need follow them.
            if mark and not (touches and mark.isascii()) and not _GOES_ON.match(word.form):
                yield words[start:at]
                start = at
            mark = ""
    if words:
        yield words[start:]


def _follows_initial(words: Sequence[Word], at: int) -> bool:
    letter = words[at - 1].form if at else ""
    return words[at].form == "." and len(letter) == 1 and letter.isupper()


def _stands_alone(words: Sequence[Word], at: int) -> bool:
    """A quotation mark after the last word is no sentence."""
    return at == len(words) - 1 and bool(_QUOTE.fullmatch(words[at].form))
