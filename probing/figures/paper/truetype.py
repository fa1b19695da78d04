"""A few characters of any font as a small TrueType font, which is the one case that matplotlib cannot do.

It takes a second to subset a CJK font, and embeds its PostScript outlines as if they were TrueType, which PDF
checkers refuse.
"""

import hashlib
import tempfile
from functools import cache

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.path import Path

_EM = 1000


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="treeprobe-fonts-")


def extracted_family(font: FT2Font, chars: str) -> str:
    """The name under which matplotlib now knows a font of just these characters."""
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
        for points, step in Path(vertices, codes).iter_segments(simplify=False) if len(codes) else ():
            if step == Path.CLOSEPOLY:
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
    path = f"{_scratch().name}/{name}.ttf"
    builder.save(path)
    fontManager.addfont(path)
    return name
