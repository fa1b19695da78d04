"""Collects what a reader repaired or left out, so that a thousand like faults make one message."""

from dataclasses import dataclass, field
from typing import Literal

from probing.corpus.sentences import Message

Level = Literal["note", "warning", "error"]

_PLACES = 5


@dataclass
class _Group:
    example: str
    count: int = 0
    lines: list[int] = field(default_factory=list)


class Report:
    """The findings of one reading. Those with the same text are one group."""

    def __init__(self) -> None:
        self._groups: dict[tuple[Level, str, str], _Group] = {}

    def add(
        self,
        text: str,
        line: int | None = None,
        example: str = "",
        *,
        unit: str = "line",
        level: Level = "warning",
    ) -> None:
        group = self._groups.get((level, text, unit))
        if group is None:
            group = self._groups[level, text, unit] = _Group(example)
        group.count += 1
        if line is not None and len(group.lines) < _PLACES:
            group.lines.append(line)

    def messages(self) -> tuple[Message, ...]:
        """Findings about the whole file first, then by their first line."""
        found = [
            Message(level, group.lines[0] if group.lines else None, _describe(text, unit, group))
            for (level, text, unit), group in self._groups.items()
        ]
        return tuple(sorted(found, key=lambda message: message.line or 0))


def _describe(text: str, unit: str, group: _Group) -> str:
    places = ", ".join(map(str, group.lines))
    if not group.lines:
        return f"{text}."
    if group.count == 1:
        return f"{text} (line {places}{': ' if group.example else ''}{group.example})."
    more = ", …" if group.count > len(group.lines) else ""
    first = f"; the first: {group.example}" if group.example else ""
    return f"{text} ({group.count:,} {unit}s, at lines {places}{more}{first})."


def quote(text: str) -> str:
    """A part of the user's file, short and with control characters made visible."""
    return repr(text if len(text) <= 40 else text[:39] + "…")
