"""Collects what a reader repaired or left out, so that a thousand like faults make one message."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from probing.corpus.sentences import Finding, Message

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
        if line is not None:
            group.lines.append(line)

    def messages(self) -> tuple[Finding, ...]:
        """Findings about the whole file first, then by their first line."""
        found = [
            Finding(level, next(iter(group.lines), None), _describe(text, unit, group), tuple(group.lines))
            for (level, text, unit), group in self._groups.items()
        ]
        return tuple(sorted(found, key=lambda message: message.line or 0))


def _describe(text: str, unit: str, group: _Group) -> str:
    places = ", ".join(map(str, group.lines[:_PLACES]))
    if not group.lines:
        return f"{text}."
    if group.count == 1:
        return f"{text} (line {places}{': ' if group.example else ''}{group.example})."
    more = ", …" if group.count > len(group.lines[:_PLACES]) else ""
    first = f"; the first: {group.example}" if group.example else ""
    return f"{text} ({group.count:,} {unit}s, at lines {places}{more}{first})."


def all_lines(messages: Iterable[Message]) -> str:
    """Each message that is about lines, and below it every one of them."""
    findings = (message for message in messages if isinstance(message, Finding) and message.lines)
    return "\n".join(each.text + "\n" + "".join(f"{line}\n" for line in each.lines) for each in findings)


def quote(text: str) -> str:
    """A part of the user's file, short and with control characters made visible."""
    return repr(text if len(text) <= 40 else text[:39] + "…")
