"""Literal text as LaTeX, and the float that holds a figure or a table."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from probing.corpus.scripts import script
from probing.figures.layout.typography import (
    ISOLATES,
    MIRRORED,
    cjk_region,
    is_right_to_left,
    noto_family,
    printable,
)

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "  # noqa: SIM905
        "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
        strict=True,
    )
)
_MATHS = {"±": r"\pm", "×": r"\times", "−": "-", "≈": r"\approx", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq"}
_MATHS |= {"→": r"\rightarrow", "←": r"\leftarrow", "↑": r"\uparrow", "↓": r"\downarrow", "∞": r"\infty"}
_ESCAPES = {
    **{char: "\\" + char for char in "#$%_{}"},
    "&": r"\symbol{38}",  # tikz-dependency takes \& for the end of a word
    # After a line break LaTeX would read these as options.
    **{char: "{" + char + "}" for char in "[]*"},
    **{char: f"${command}$" for char, command in _MATHS.items()},
    **{char: f"$\\{name}$" for char, name in _GREEK.items()},
    **{char: rf"\textsuperscript{{{digit}}}" for digit, char in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{char: rf"\textsubscript{{{digit}}}" for digit, char in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **dict.fromkeys(ISOLATES, ""),  # what they set apart is then set from left to right
    "▁": r"\_",  # where a subword starts a word
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "\u00a0": "~",
    "\u2009": r"\,",
    "\u202f": r"\,",
}
# Beyond ASCII, what Times has in the T1 encoding. It is written as commands, since XeLaTeX would look for
# the characters themselves in that font, and drop them or print others.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "`'^~=u.\"rHv", strict=True)
)
_BELOW = {"\u0326": "textcommabelow", "\u0327": "c", "\u0328": "k"}
_NAMED = dict(
    pair.split("=")
    for pair in (  # noqa: SIM905
        "Æ=AE æ=ae Ð=DH ð=dh Ø=O ø=o Þ=TH þ=th ß=ss Đ=DJ đ=dj ı=i Ł=L ł=l Œ=OE œ=oe ÷=textdiv "
        "¡=textexclamdown ¿=textquestiondown £=pounds §=S °=textdegree ·=textperiodcentered "
        "«=guillemotleft »=guillemotright ‹=guilsinglleft ›=guilsinglright –=textendash —=textemdash "
        "‘=textquoteleft ’=textquoteright ‚=quotesinglbase “=textquotedblleft ”=textquotedblright "
        "„=quotedblbase †=dag ‡=ddag •=textbullet …=dots"
    ).split()
)


def _accented(char: str) -> str:
    letter, mark = list(unicodedata.normalize("NFD", char))
    if mark in _BELOW:
        return rf"\{_BELOW[mark]}{{{letter}}}"
    dotless = letter.replace("i", r"\i")
    return rf"\{_ACCENTS[mark]}{{{dotless}}}"


_ESCAPES |= {char: rf"{{\{command}}}" for char, command in _NAMED.items()}
_ESCAPES |= {
    char: _accented(char)
    for char in (*map(chr, range(0xC0, 0x17F)), *"ȘșȚț")
    if len(unicodedata.normalize("NFD", char)) == 2
}
# Scripts whose letters join or change places, which XeLaTeX does only when it is told the script.
_SHAPED = {"Arabic", "Hebrew", "Syriac", "Thaana", "Devanagari", "Bengali", "Gujarati", "Gurmukhi", "Oriya"}
_SHAPED |= {
    "Tamil",
    "Telugu",
    "Kannada",
    "Malayalam",
    "Sinhala",
    "Thai",
    "Lao",
    "Tibetan",
    "Khmer",
    "Myanmar",
}

# In a file of its own a table or tree brings this along; a paper may define it otherwise beforehand.
OTHER_SCRIPT = r"""% Text in other scripts needs XeLaTeX with fontspec, and the font that is named with it.
\providecommand{\otherscript}[4]{% direction (L or R), font, script, text
  \ifnum0\ifdefined\XeTeXversion\ifdefined\fontspec1\fi\fi=1
    \leavevmode{\global\TeXXeTstate=1 \csname begin#1\endcsname\fontspec[Script=#3]{#2}%
      #4\csname end#1\endcsname}%
  \else[?]\GenericWarning{}{Warning: text in #2 needs XeLaTeX with fontspec}\fi}%"""


def escape(text: str, context: str = "") -> str:
    """LaTeX that prints the text as it is. `context` is more of its language, to choose fonts by."""
    text = printable(text)
    region = cjk_region(text + context)
    # A Greek letter on its own is a symbol; among others it is part of a word.
    greek = re.search("[\u0370-\u03ff\u1f00-\u1fff]{2}", text + " " + context)
    families: list[str] = []
    for char in text:
        if char.isascii() or (char in _ESCAPES and not (greek and char in _GREEK)):
            families.append("")
        elif unicodedata.category(char) in ("Mn", "Cf") and families and families[-1]:
            families.append(families[-1])
        else:
            families.append(noto_family(char, region))
    # A phrase stays in one piece, or its right-to-left words would come in the wrong order.
    for gap in re.finditer(r"(?<=[^\x00-\x7f])[ -@\[-`{-~]+(?=[^\x00-\x7f])", text):
        start, end = gap.span()
        if families[start - 1] == families[end] and (gap[0] == " " or is_right_to_left(text[end])):
            families[start:end] = [families[end]] * (end - start)
    if (tail := re.search(r"(?<=[^\x00-\x7f])[ -@\[-`{-~]+$", text)) and is_right_to_left([text]):
        families[tail.start() :] = [families[tail.start() - 1]] * len(tail[0])
    parts = []
    for family, group in groupby(zip(families, text, strict=True), key=lambda pair: pair[0]):
        run = "".join(char for _, char in group)
        parts.append(_other_script(run, family) if family else _latin(run))
    return "".join(parts)


def _latin(text: str) -> str:
    plain = "".join(_ESCAPES.get(char, char) for char in text).replace(r"$\tau$w", r"$\tau_w$")
    return re.sub(r"([-',])(?=\1)", r"\1{}", plain)  # no ligatures


def _other_script(text: str, family: str) -> str:
    name = script(text[0]).title()
    # A script's font may have no digits or brackets, and TeX would reverse the former and not the latter.
    body = re.sub(
        r"[0-9]+(?:[.,][0-9]+)*|[!-~]",
        lambda found: rf"\mbox{{\normalfont\beginL {_latin(found[0].translate(MIRRORED))}\endL}}",
        text,
    )
    direction = "R" if is_right_to_left([text]) else "L"
    return rf"\otherscript{{{direction}}}{{{family}}}{{{name if name in _SHAPED else 'Default'}}}{{{body}}}"


def caption(*parts: str) -> str:
    """The parts as sentences, one after the other."""
    whole = ""
    for part in filter(None, map(str.strip, parts)):
        whole += (" " if whole.endswith(tuple(".!?:。")) else ". ") + part if whole else part
    return breakable(whole)


def breakable(text: str) -> str:
    """Escaped. Model names have no spaces, and may be longer than what is left of a line."""
    return re.sub(r"(/|\\_)(?=\w)", r"\1\\allowbreak{}", escape(text))


def floats(kind: str, width: str, name: str, text: str, bodies: Sequence[str]) -> str:
    """One float for each page of the figure or table, the first with the caption `text` and a label."""
    environment = kind + ("*" if width == "full" else "")
    label = f"{kind[:3]}:{re.sub('[^A-Za-z0-9]+', '-', name)}"
    result = []
    for page, body in enumerate(bodies):
        below = rf"\caption[]{{{text}}}\label{{{label}}}"
        if page:
            below = rf"\addtocounter{{{kind}}}{{-1}}\caption[]{{Continued.}}"
        result += [rf"\begin{{{environment}}}[tp]", r"\centering", body, below, rf"\end{{{environment}}}"]
    return "\n".join(result) + "\n"


def with_header(packages: str, source: str) -> str:
    macro = OTHER_SCRIPT + "\n" if r"\otherscript" in source else ""
    return f"% Needs \\usepackage[T1]{{fontenc}} and \\usepackage{{{packages}}}.\n{macro}{source}"
