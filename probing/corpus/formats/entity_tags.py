"""The ways to write the tags of named entities: IOB2 and its kin, marks without a type, and bare types."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

from probing.corpus.formats.report import Report

Scheme = dict[str, tuple[str, str]]  # the mark and the type of each tag of a file

TAG = re.compile(r"O|[BIMESLU][-_]\S+", re.IGNORECASE)
_BARE = "="  # the mark of a type that has none
GOING_ON, LEFT_OPEN = "IMEL" + _BARE, "BIM" + _BARE  # may continue an entity; may be continued
_UNTYPED = "ENTITY"
_HEADERS = {"tag", "tags", "label", "labels", "ner", "ne", "entity", "type", "class"}


def scheme_of(column: Iterable[str], report: Report) -> Scheme:
    """The way that most of a file's tags are written. A cell that is written otherwise is no tag."""
    counts = Counter(column)
    typed = {tag: (tag[0].upper(), _type(tag[2:])) for tag in counts if TAG.fullmatch(tag) and len(tag) > 1}
    untyped = {tag: (tag.upper(), _UNTYPED) for tag in counts if re.fullmatch("(?i)[BIMESLU]", tag)}
    bare = {tag: (_BARE, _type(tag)) for tag in counts if re.fullmatch(r"(?![Oo]$)[^\W\d_]\S*", tag)}
    if _is_heading(first := next(iter(counts), ""), counts):
        bare.pop(first, None)
    plain = [tag for tag in bare if tag not in typed and tag not in untyped]
    found = max((typed, untyped, plain), key=lambda tags: sum(counts[tag] for tag in tags))
    scheme = typed if found is typed else untyped if found is untyped else bare
    if scheme is bare:
        kinds = sorted({kind for _, kind in bare.values()})
        report.add(
            "The tags have no B- or I-, so neighbouring words with one tag were read as one entity. "
            f"The types are {', '.join(kinds[:12])}{', and more' * (len(kinds) > 12)}"
        )
    elif scheme is untyped:
        report.add(f"The tags have no type, so all entities were read as {_UNTYPED}", level="note")
    if any(mark in "MESLU" for mark, _ in scheme.values()):
        report.add("BIOES, BMES or BILOU tags were read as IOB2", level="note")
    return scheme | dict.fromkeys("Oo", ("O", ""))


def _type(text: str) -> str:
    return normalize("NFKC", text).upper()


def _is_heading(cell: str, counts: Counter[str]) -> bool:
    """Whether the top cell of a column of bare types is a column's name, or a word of a title."""
    once = sum(count for tag, count in counts.items() if _type(tag) == _type(cell)) == 1
    return once and (cell.lower() in _HEADERS or not cell.isupper())
