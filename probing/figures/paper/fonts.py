"""Fonts for a paper figure: matplotlib's own Times look-alike, and installed fonts for other scripts."""

import hashlib
import tempfile
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font, LoadFlags, StyleFlags
from matplotlib.path import Path as Outline
from matplotlib.textpath import text_to_path

from probing.corpus.scripts import script
from probing.errors import TreeprobeError
from probing.figures.layout.text import cjk_region, noto_family, printable

_OWN = Path(matplotlib.get_data_path(), "fonts", "ttf")
_TIMES, _SERIF, _SANS = (_OWN / f"{name}.ttf" for name in ("STIXGeneral", "DejaVuSerif", "DejaVuSans"))
_EM = 1000
_COMMON = "".join(map(chr, range(32, 127))) + "±×−–—…·‘’“”≥≤αρτΔ"


@dataclass(frozen=True)
class Fonts:
    """Families in the order in which matplotlib tries them."""

    families: tuple[str, ...]

    def measure(self, text: str, size: float) -> float:
        return size * max(_width(self.families, line) for line in text.split("\n"))


def fonts_for(text: str) -> Fonts:
    """Fonts that have every character of the text, or an error that names the one to install."""
    chars = sorted(char for char in set(printable(text)) if not _invisible(char))
    missing = _lacking(_TIMES, chars)
    first = _common_font() if set(chars) - set(missing) <= set(_COMMON) else _TIMES
    # A word in two typefaces looks broken, so polytonic Greek changes the font of the whole figure.
    european = [char for char in missing if script(char) in ("LATIN", "GREEK", "CYRILLIC")]
    if european and not _lacking(_SERIF, european):
        first, missing = _SERIF, _lacking(_SERIF, chars)
    region = cjk_region(text)
    wanted: dict[str, str] = {}
    for char in missing:
        family = noto_family(char, region)
        wanted[family] = wanted.get(family, "") + char
    return Fonts((_register(first), *(_find(family, chars) for family, chars in wanted.items())))


@cache
def _common_font() -> Path:
    """Cut out once, since every PDF would otherwise spend a fifth of its time on the whole font's tables."""
    return _extract(FT2Font(str(_TIMES)), _COMMON)


def _invisible(char: str) -> bool:
    """Joiners, direction marks and variation selectors steer the shaping, and have no glyph."""
    return unicodedata.bidirectional(char) == "BN" or char in "\u200e\u200f\ufe0e\ufe0f"


@lru_cache(maxsize=20_000)
def _width(families: tuple[str, ...], text: str) -> float:
    font = font_manager.FontProperties(family=list(families), size=1)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] if text else 0


@cache
def _charmap(path: Path) -> frozenset[int]:
    return frozenset(FT2Font(str(path)).get_charmap())


def _lacking(path: Path, chars: list[str]) -> list[str]:
    return [char for char in chars if ord(char) not in _charmap(path)]


@cache
def _register(path: Path, index: int = 0) -> str:
    """A family name that means this one file, whatever else is installed."""
    name = f"treeprobe {path.stem} {index}"
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(fname=str(path), index=index, name=name, weight=400, size="scalable")
    )
    return name


def installed_fonts() -> list[Path]:
    """Read afresh: matplotlib's own list does not learn of a font that was installed after it."""
    return [Path(path) for path in font_manager.findSystemFonts()]


@lru_cache(maxsize=256)
def _find(family: str, chars: str) -> str:
    for path, index, font in _candidates(family):
        if not all(font.get_char_index(ord(char)) for char in chars):
            continue
        if "CJK" in family:
            return _register(_extract(font, chars))
        if path.suffix.lower() != ".otf":
            return _register(path, index)
    package = "fonts-noto-cjk" if "CJK" in family else "fonts-noto-core"
    debian = "" if "Emoji" in family else f" (on Debian or Ubuntu, the package {package})"
    sample = ", ".join(f"{char} (U+{ord(char):04X})" for char in chars[:3])
    raise TreeprobeError(
        f"No installed font can draw {sample}. Install {family} from https://fonts.google.com/noto{debian}, "
        "and export again."
    )


def _candidates(family: str) -> Iterator[tuple[Path, int, FT2Font]]:
    """Upright faces, those most like the wanted family first."""
    serif = family.replace("Sans", "Serif").replace(" ", "").split("CJK")[0] + "CJK" * ("CJK" in family)
    stems = (serif, serif.replace("Serif", "Sans"), "DejaVuSans", "")

    def preference(path: Path) -> tuple[int, bool, str]:
        name = path.stem.split("-")[0]
        rank = next(i for i, stem in enumerate(stems) if name == stem or not stem)
        return rank, "-" in path.stem and "Regular" not in path.stem, str(path)

    for path in sorted([_SANS, *installed_fonts()], key=preference):
        try:
            faces = [FT2Font(str(path))]
            faces += [FT2Font(str(path), face_index=i) for i in range(1, faces[0].num_faces)]
        except (OSError, RuntimeError):
            continue
        for index, font in sorted(enumerate(faces), key=lambda face: face[1].family_name[-2:] != family[-2:]):
            # A last-resort font claims every character, and draws a box for each.
            unfit = "lastresort" in font.postscript_name.lower() or "Color" in font.family_name
            if font.scalable and font.style_flags == StyleFlags.NORMAL and not unfit:
                yield path, index, font


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="treeprobe-fonts-")


def _extract(font: FT2Font, chars: str) -> Path:
    """A TrueType font of just these characters.

    matplotlib takes seconds to subset a whole CJK font, and embeds its PostScript outlines as if
    they were TrueType, which PDF checkers refuse.
    """
    name = f"{font.postscript_name}-{hashlib.sha256(chars.encode()).hexdigest()[:8]}"
    font.set_size(_EM, 72)
    glyphs, advances = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": _EM}
    names = {ord(char): f"u{ord(char):05X}" for char in chars}
    for code, glyph in names.items():
        advances[glyph] = round(font.load_char(code, LoadFlags.NO_HINTING).linearHoriAdvance / 65536)
        target = TTGlyphPen(None)
        pen = Cu2QuPen(target, max_err=1)
        steps = {1: pen.moveTo, 2: pen.lineTo, 3: pen.qCurveTo, 4: pen.curveTo}
        vertices, codes = font.get_path()
        for points, step in Outline(vertices, codes).iter_segments(simplify=False) if len(codes) else ():
            if step == Outline.CLOSEPOLY:
                pen.closePath()
            else:
                steps[int(step)](*map(tuple, points.reshape(-1, 2).tolist()))
        glyphs[glyph] = target.glyph()
    builder = FontBuilder(_EM, isTTF=True)
    builder.updateHead(created=3_600_000_000, modified=3_600_000_000)
    builder.font.recalcTimestamp = False
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({g: (advances[g], getattr(glyphs[g], "xMin", 0)) for g in glyphs})
    builder.setupHorizontalHeader(ascent=750, descent=-250)
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    builder.setupOS2(sTypoAscender=750, sTypoDescender=-250, usWinAscent=900, usWinDescent=250, fsType=0)
    builder.setupPost()
    path = Path(_scratch().name, f"{name}.ttf")
    builder.save(path)
    return path
