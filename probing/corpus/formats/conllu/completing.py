"""Gives sentences that are written out what CoNLL-U asks of them, and CoNLL-X or a bare list lacks."""

import re
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from probing.corpus.formats.report import Report
from probing.corpus.sentences import comment_in

_PROJECTIVE = re.compile(r"^((?:[^\t]*\t){8})[0-9]+\t[^\t]*")  # DEPS is never a bare number


class SurfaceToken(NamedTuple):
    form: str
    words: range  # counted from 0
    multiword: bool
    space_after: bool


def tokens_of(lines: Iterable[str]) -> Iterator[SurfaceToken]:
    """As they stand in the text: a multiword token takes the place of its words."""
    covered = 0
    for cells in (line.split("\t") for line in lines if not line.startswith("#")):
        first, dash, last = cells[0].partition("-")
        if first.isdigit() and int(last or first) >= int(first) > covered:
            covered = int(last or first)
            spaced = "SpaceAfter=No" not in cells[9].split("|")
            yield SurfaceToken(cells[1], range(int(first) - 1, covered), bool(dash), spaced)


class _Ids:
    """A set that moves to a temporary file as it grows, since a text may have any number of sentences."""

    def __init__(self, ids: Iterable[str] = ()) -> None:
        import sqlite3  # here, since it is compiled, and a worker completes nothing

        self._table = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._table.close)
        self._table.execute("CREATE TABLE ids (id TEXT PRIMARY KEY) WITHOUT ROWID")
        for each in ids:
            self.add(each)

    def add(self, sent_id: str) -> None:
        self._table.execute("INSERT OR IGNORE INTO ids VALUES (?)", (sent_id,))

    def __contains__(self, sent_id: str) -> bool:
        return bool(self._table.execute("SELECT 1 FROM ids WHERE id = ?", (sent_id,)).fetchone())


class Completer:
    """For the sentences of one file, in their order. `given` are the ids that they have."""

    def __init__(self, given: Iterable[str], report: Report) -> None:
        self._given, self._used, self._report = _Ids(given), _Ids(), report
        self._numbers = count(1)

    def __call__(self, lines: Sequence[str], line: int) -> list[str]:
        """`lines` have the ten columns, and begin at `line` in their file."""
        comments = [each for each in lines if each.startswith("#")]
        rows = [_PROJECTIVE.sub(r"\1_\t_", row) for row in lines[len(comments) :]]
        if rows != list(lines[len(comments) :]):
            text = "CoNLL-X's PHEAD and PDEPREL have no place in CoNLL-U, and were not written"
            self._report.add(text, line, unit="sentence", level="note")
        sent_id, number = comment_in(comments, "sent_id"), next(self._numbers)
        if not sent_id or sent_id in self._used:
            sent_id = f"{sent_id}-{number}" if sent_id else f"s{number}"
            while sent_id in self._given or sent_id in self._used:
                sent_id += f"-{number}"
        self._used.add(sent_id)
        text = comment_in(comments, "text") or _text(rows)
        return _stating(_stating(comments, "sent_id", sent_id), "text", text) + rows


def _text(rows: Iterable[str]) -> str:
    return "".join(token.form + " " * token.space_after for token in tokens_of(rows)).rstrip(" ")


def _stating(comments: list[str], key: str, value: str) -> list[str]:
    """With one `# key = value`, in the place of the first comment of that key."""
    own = [at for at, comment in enumerate(comments) if comment[1:].partition("=")[0].strip() == key]
    at = own[0] if own else len(comments)
    return [*comments[:at], f"# {key} = {value}", *comments[at + 1 :]]
