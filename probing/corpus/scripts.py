"""Which writing system a text uses."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

_ALIASES = dict.fromkeys(("IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH", "BOPOMOFO"), "CJK") | {
    "HIRAGANA": "KANA",
    "KATAKANA": "KANA",
    "KATAKANA-HIRAGANA": "KANA",
    "ARABIC-INDIC": "ARABIC",
    "EXTENDED": "ARABIC",
}


def script(char: str) -> str:
    """The first word of the character's Unicode name: LATIN, HANGUL, CJK, HEBREW, …"""
    word = unicodedata.name(char, "UNNAMED").split()[0]
    if word not in ("HANGUL", "HIRAGANA", "KATAKANA") and "\u3000" <= char <= "\u303f":
        return "CJK"
    return _ALIASES.get(word, word)


def main_script(words: Iterable[str]) -> str:
    """The script of most letters; empty where there are none."""
    scripts: Counter[str] = Counter()
    for char, count in Counter("".join(words)).items():
        if char.isalpha():
            scripts[script(char)] += count
    return max(scripts, key=scripts.__getitem__, default="")
