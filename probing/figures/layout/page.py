"""The measures of an ACL page, in PostScript points."""

from probing.errors import InputError

WIDTHS = {"column": 7.7 / 2.54 * 72, "full": 16 / 2.54 * 72}
# The text is 700 points high; the rest is for a caption.
TALLEST = 600


def points(width: str) -> float:
    if width not in WIDTHS:
        raise InputError(f"There is no width {width!r}. Choose column (7.7 cm) or full (16 cm).")
    return WIDTHS[width]
