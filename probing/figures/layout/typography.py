"""Text without a font at hand: its direction, its script, its likely width, and where to break it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from probing.corpus.scripts import script

Measure = Callable[[str, float], float]  # text, font size -> width in the unit of the size

# Advance widths in ems, rounded up, of Arial, the widest font that the screen is likely to use.
_SANS = {
    char: width
    for chars, width in {
        "ijl'|": 0.24,
        " ftI.,:;!/\\[]": 0.29,
        'r-()"`{}*': 0.36,
        "cksvxyzJ": 0.51,
        "abdeghnopquL0123456789_$?#": 0.57,
        "wCDGHNOQRU": 0.76,
        "mM%": 0.87,
        "W@—…": 1.02,
        "±×−": 0.86,  # as TeX sets them
    }.items()
    for char in chars
}
# Times's own, for the letters that most text is made of.
_TIMES = {
    char: width
    for chars, width in {"ijlt:": 0.28, "fr": 0.335, "s": 0.39, "acez": 0.445, "bdghknopquvxy": 0.5}.items()
    for char in chars
}
_LEFTWARD, _AS_IT_STARTS, _END = "\u2067", "\u2068", "\u2069"  # Unicode's isolates of direction
ISOLATES = _LEFTWARD + _AS_IT_STARTS + _END
MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, composed, and without the control characters that XML and TeX refuse."""
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("\ufffd", re.sub(r"[\t\n\r]", " ", text)))


@lru_cache(maxsize=4096)
def _em(char: str) -> float:
    if char in _SANS:
        return _SANS[char]
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0.0
    if unicodedata.east_asian_width(char) in "WF":
        return 1.0
    return 0.74 if char.isupper() else 0.64


def sans_width(text: str, size: float) -> float:
    return size * sum(map(_em, text))


def times_width(text: str, size: float) -> float:
    """Times is about a tenth narrower than Arial in its lower case, and no narrower elsewhere."""
    return size * sum(
        _TIMES.get(char)
        or _em(char) * (0.9 if char.isascii() and not char.isupper() and _em(char) > 0.4 else 1.03)
        for char in text
    )


def is_right_to_left(words: Iterable[str]) -> bool:
    """By its first letter, as in Unicode; or by most of its words, since a Latin name may come first."""
    strong = ([c for c in map(unicodedata.bidirectional, word) if c in ("L", "R", "AL")] for word in words)
    leftward = [classes[0] != "L" for classes in strong if classes]
    return bool(leftward) and (leftward[0] or 2 * sum(leftward) > len(leftward))


def in_sequence(parts: Sequence[str], between: str) -> str:
    """Joined so that they keep their order on a screen, even where only some run from right to left."""
    if not any(is_right_to_left([char]) for part in parts for char in part):
        return between.join(parts)
    return _LEFTWARD + between.join(_AS_IT_STARTS + part + _END for part in parts) + _END


def cjk_region(text: str) -> str:
    """Han characters have regional forms; the scripts around them tell which to take."""
    scripts = set(map(script, set(text)))
    return "KR" if "HANGUL" in scripts else "JP" if "KANA" in scripts else "SC"


def unbreakable(text: str) -> list[str]:
    """The stretches between the places where a line may break: model names have no spaces."""
    return [stretch for stretch in re.split(r"(?<=[ /_-])", text) if stretch]


def wrap(text: str, width: float, size: float, measure: Measure = sans_width) -> list[str]:
    text = printable(text)
    if measure(text, size) <= width:
        return [text]
    lines = [""]
    for stretch in unbreakable(text):
        for part in [stretch] if measure(stretch.rstrip(), size) <= width else stretch:
            if lines[-1] and measure((lines[-1] + part).rstrip(), size) > width:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


def shorten(text: str, width: float, size: float, measure: Measure = sans_width) -> str:
    text = printable(text)
    if measure(text, size) <= width:
        return text
    text = text[:80]
    while len(text) > 1 and measure(text + "…", size) > width:
        text = text[:-1]
    return text + "…"


def noto_family(char: str, region: str = "SC") -> str:
    """The free font that has the character, for LaTeX to use or for the user to install."""
    name = script(char)
    if name in ("HANGUL", "KANA", "CJK"):
        return f"Noto Serif CJK {'KR' if name == 'HANGUL' else region}"
    if name == "ARABIC":
        return "Noto Naskh Arabic"
    if name in ("LATIN", "GREEK", "CYRILLIC", "COMBINING", "MODIFIER") or "\u0080" <= char < "\u0370":
        return "Noto Serif"
    if "\u2000" <= char < "\u2190" or char == "\ufffd":
        return "Noto Serif"
    if "\u2190" <= char < "\u2c00":
        return "DejaVu Sans"
    if unicodedata.category(char) == "So" and char > "\U0001f000":
        return "Noto Emoji"
    two_words = name in ("OLD", "TAI", "OL", "MEETEI")
    return "Noto Sans " + " ".join(unicodedata.name(char, "Symbols").split()[: 1 + two_words]).title()
