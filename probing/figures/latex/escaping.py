"""Literal text as LaTeX, and the float that holds a figure or a table."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

from probing.corpus.scripts import script
from probing.figures.layout.typography import MIRRORED, cjk_region, is_right_to_left, noto_family, printable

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
# What pdfLaTeX sets in Times with the T1 encoding, beyond ASCII.
_LATIN = (set(map(chr, range(0xC0, 0x17F))) - set("ĦħĸĿŀŉŦŧŊŋ")) | set("¡£§«°·»¿–—‘’‚“”„†‡•…‹›ȘșȚț")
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
        if char.isascii() or char in _LATIN or (char in _ESCAPES and not (greek and char in _GREEK)):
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
    plain = "".join(_ESCAPES.get(char, char) for char in text)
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
    # Model names have no spaces, and may be longer than what is left of a line.
    return re.sub(r"(/|\\_)(?=\w)", r"\1\\allowbreak{}", escape(whole))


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
