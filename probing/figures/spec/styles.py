"""How a model's slot looks, the same on screen and on paper."""

from dataclasses import dataclass

from probing.figures.spec.charts import SOLID

# Okabe and Ito's six mid-tones, which colour-blind readers tell apart, and six more. None is very light
# or very dark, so one palette serves both backgrounds; in greyscale markers, dashes and hatches take over.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"),
    *("#7B52C7", "#999933", "#B8384F", "#2BB3B1", "#9C6B3F", "#F0808C"),
)
GREY = "#858585"

# Plotly's names. Thirteen markers against twelve colours: a pair comes back only after 156 slots.
MARKERS = (
    *("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x"),
    *("star", "pentagon", "triangle-left", "triangle-right", "hexagram", "hexagon"),
)
TREEBANK_MARKERS = (  # with no colour to help
    *MARKERS,
    *("diamond-tall", "star-diamond", "triangle-ne", "diamond-wide", "star-square", "triangle-sw"),
)
_SCALES = {
    **{"circle": 1.0, "square": 0.9, "diamond": 0.9, "hexagram": 1.3},
    **dict.fromkeys(("star", "diamond-wide", "star-square", "triangle-ne", "triangle-sw"), 1.35),
}

Dash = tuple[float, ...]  # ink, gap, ink, … in line widths
DOTTED: Dash = (1, 2)
DASHES: tuple[Dash, ...] = ((), (5, 1.5), (2, 1.2), (6, 1.3, 1.3, 1.3), (9, 2), (4, 1, 1, 1, 1, 1), (3, 2.5))
HATCHES = ("", "/", ".", "\\", "x", "-", "|")
_HALVES = dict(enumerate(("left", "right", "left", "right", "bottom", "top", "bottom", "top"), start=4))


@dataclass(frozen=True)
class Look:
    """`hollow` and `dotted` fill a scatter's marker: the model's cue where the shape is the treebank's.

    Paper may be grey, so there the fifth to twelfth models fill only `half` of the marker.
    """

    colour: str
    marker: str
    dash: Dash
    hatch: str
    hollow: bool
    dotted: bool
    half: str = ""


def look(slot: int) -> Look:
    if slot == SOLID:
        return Look("#5F6672", MARKERS[0], DASHES[0], HATCHES[0], False, False)
    if slot < 0:
        turn = -slot - 1
        dash, hatch = DASHES[1 + turn % 6], HATCHES[-1 - turn % 6]
        return Look(GREY, MARKERS[(6 + turn) % 13], dash, hatch, turn % 2 == 0, turn % 4 < 2)
    fill = (slot + slot // len(COLOURS)) % 4
    return Look(
        COLOURS[slot % 12],
        MARKERS[slot % 13],
        DASHES[slot % 7],
        HATCHES[slot % 7],
        fill % 2 == 1,
        fill > 1,
        _HALVES.get(slot, ""),
    )


def beside_greys(slot: int) -> int:
    """The style of a model's own series in a chart whose other series are grey, as a control is itself."""
    return slot if slot >= 0 else SOLID


def marker_scale(marker: str) -> float:
    """Pointed shapes hold less ink, and are drawn larger to weigh the same."""
    return _SCALES.get(marker, 1.15)


@dataclass(frozen=True)
class Theme:
    """`ramp` runs from weak to strong with steadily changing lightness, so it survives greyscale."""

    background: str
    ink: str
    soft: str
    grid: str
    wrong_head: str
    wrong_label: str
    ramp: tuple[str, ...]


LIGHT = Theme(
    *("#FFFFFF", "#1A1C23", "#596070", "#E6E8EC", "#C24400", "#6A3FB8"),
    ramp=("#EEF5D6", "#A8DBB9", "#4FB3BF", "#2A7AB0", "#23408E", "#121C4D"),
)
DARK = Theme(
    *("#171614", "#ECEEF2", "#A6ADBB", "#33322F", "#FF9152", "#BFA3FF"),
    ramp=("#1D2850", "#24508F", "#2A86B3", "#55B9BE", "#AEDDB8", "#F3F7D0"),
)


def rgba(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
