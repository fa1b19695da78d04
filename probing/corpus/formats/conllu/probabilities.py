"""A parser's confidence in each arc, in the column MISC."""

from collections.abc import Sequence

Probabilities = Sequence[Sequence[float]]  # for each word: of its head, and of head and relation together

_KEYS = ("HeadProb", "ArcProb")


def with_probabilities(lines: list[str], names: Sequence[str], found: Probabilities | None) -> list[str]:
    """Those of an earlier parser go in any case, since they are not of these arcs."""
    if "MISC" not in names or (found is None and not any("Prob=" in line for line in lines)):
        return lines
    number, misc = names.index("ID"), names.index("MISC")
    marked = []
    for line in lines:
        cells = line.split("\t")
        if not line.startswith("#") and cells[number].isdigit():
            items = [each for each in cells[misc].split("|") if each.partition("=")[0] not in (*_KEYS, "_")]
            if found is not None:
                values = found[int(cells[number]) - 1]
                items += [f"{key}={value:.4f}" for key, value in zip(_KEYS, values, strict=True)]
            cells[misc] = "|".join(items) or "_"
        marked.append("\t".join(cells))
    return marked
