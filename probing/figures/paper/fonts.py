"""Fonts for a paper figure: matplotlib's own Times look-alike, and the families that it falls back on."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from probing.corpus.scripts import script
from probing.errors import TreeprobeError
from probing.figures.layout.typography import ISOLATES, cjk_region, noto_family, printable
from probing.figures.paper.truetype import extracted_family

_TIMES, _SERIF, _SANS = "STIXGeneral", "DejaVu Serif", "DejaVu Sans"  # these come with matplotlib


@dataclass(frozen=True)
class Fonts:
    """Families in the order in which matplotlib tries them."""

    families: tuple[str, ...]

    def measure(self, text: str, size: float) -> float:
        return size * max(_width(self.families, line) for line in text.split("\n"))


def fonts_for(text: str) -> Fonts:
    """Fonts that have every character of the text, or an error that names the one to install."""
    chars = sorted(char for char in set(printable(text)) if not _invisible(char))
    # A word in two typefaces looks broken, so polytonic Greek changes the font of the whole figure.
    european = [char for char in _lacking(_TIMES, chars) if script(char) in ("LATIN", "GREEK", "CYRILLIC")]
    first = _SERIF if european and not _lacking(_SERIF, european) else _TIMES
    region = cjk_region(text)
    wanted: dict[str, str] = {}
    for char in _lacking(first, chars):
        family = noto_family(char, region)
        wanted[family] = wanted.get(family, "") + char
    return Fonts((first, *(_fallback(family, chars) for family, chars in wanted.items())))


def _invisible(char: str) -> bool:
    """Joiners, direction marks and variation selectors steer the shaping, and have no glyph."""
    return unicodedata.bidirectional(char) == "BN" or char in f"\u200e\u200f\ufe0e\ufe0f{ISOLATES}"


@lru_cache(maxsize=20_000)
def _width(families: tuple[str, ...], text: str) -> float:
    font = FontProperties(family=list(families), size=1)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] if text else 0


def _lacking(family: str, chars: list[str]) -> list[str]:
    font = font_manager.get_font(font_manager.findfont(FontProperties(family=[family])))
    return [char for char in chars if not font.get_char_index(ord(char))]


@lru_cache(maxsize=256)
def _fallback(family: str, chars: str) -> str:
    if found := _installed(family, chars):
        return found
    # matplotlib keeps its list of fonts on disk, and does not learn of one that was installed later.
    for path in set(font_manager.findSystemFonts()) - {entry.fname for entry in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):
            fontManager.addfont(path)
    if found := _installed(family, chars):
        return found
    package = "fonts-noto-cjk" if "CJK" in family else "fonts-noto-core"
    debian = "" if "Emoji" in family else f" (on Debian or Ubuntu, the package {package})"
    sample = ", ".join(f"{char} (U+{ord(char):04X})" for char in chars[:3])
    raise TreeprobeError(
        f"No installed font can draw {sample}. Install {family} from https://fonts.google.com/noto{debian}, "
        "and export again."
    )


def _installed(family: str, chars: str) -> str | None:
    """The family most like the wanted one that has all the characters."""
    serif = family.replace("Sans", "Serif")
    preferred = [serif, serif.replace("Serif", "Sans"), _SANS]

    def preference(entry: FontEntry) -> tuple[int, str, str]:
        return [*preferred, entry.name].index(entry.name), entry.name, entry.fname

    for entry in sorted(filter(_is_plain, fontManager.ttflist), key=preference):
        with suppress(OSError, RuntimeError):  # listed, but since removed
            font = FT2Font(entry.fname, face_index=entry.index)
            if all(font.get_char_index(ord(char)) for char in chars):
                if "CJK" in family:
                    return extracted_family(font, chars)
                if not entry.fname.lower().endswith(".otf"):
                    return entry.name
    return None


def _is_plain(entry: FontEntry) -> bool:
    # A last-resort font claims every character, and draws a box for each.
    unfit = any(word in entry.name.replace(" ", "").lower() for word in ("lastresort", "color"))
    return (entry.style, entry.weight, entry.stretch) == ("normal", 400, "normal") and not unfit
