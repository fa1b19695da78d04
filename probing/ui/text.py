"""Answers, notes and messages on a page. Most elements read Markdown, and users' text is shown as typed."""

import re
from collections.abc import Iterable

import streamlit as st

from probing.corpus.sentences import Message
from probing.figures.layout.typography import printable
from probing.methods.metrics import Metric
from probing.ui.flags import without_flags

LEAD_PLACE = "lead-place"
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# After Markdown, Streamlit still turns :smile: and a lone -> into symbols. A word joiner stops it.
_SHORTHANDS = re.compile(r":(?=[\w/+-]+:)|(?<![^\s])[-<>~](?=(?:->|[->=])(?:\s|$))")


def explained(metric: Metric) -> str:
    return f"{metric.label}: {metric.meaning}."


def literal(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _SHORTHANDS.sub("\\g<0>\u2060", printable(text)))


def hold_lead() -> None:
    """The next `lead` goes here, above the controls that it depends on."""
    st.session_state[LEAD_PLACE] = st.container()


def lead(answer: str) -> None:
    st.session_state.pop(LEAD_PLACE, st).success(f"**{literal(answer)}**", icon=":material/flag:")


def caption(*texts: str) -> None:
    for text in texts:
        st.caption(literal(without_flags(text)))


def notes(*texts: str, label: str = "Notes") -> None:
    """Method and caveats, one click away."""
    if texts:
        with st.expander(f"{label} ({len(texts)})" if len(texts) > 1 else label, type="compact"):
            caption(*texts)


def warn(message: str) -> None:
    st.warning(literal(without_flags(message)), icon=":material/warning:")


def refuse(message: str) -> None:
    st.error(literal(without_flags(message)), icon=":material/error:")


def show_messages(messages: Iterable[Message], *more_notes: str) -> None:
    said = list(messages)
    for message in said:
        if message.level != "note":
            warn(message.text)
    notes(*more_notes, *(message.text for message in said if message.level == "note"))
