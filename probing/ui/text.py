"""Users' text on a page, shown as typed. Most of Streamlit's elements read Markdown."""

import re
from collections.abc import Iterable

import streamlit as st

from probing.corpus.sentences import Message
from probing.figures.layout.typography import printable
from probing.methods.metrics import Metric

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# After Markdown, Streamlit still turns :smile: and a lone -> into symbols. A word joiner stops it.
_SHORTHANDS = re.compile(r":(?=[\w/+-]+:)|(?<![^\s])[-<>~](?=(?:->|[->=])(?:\s|$))")


def explained(metric: Metric) -> str:
    return f"{metric.label}: {metric.meaning}."


def literal(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _SHORTHANDS.sub("\\g<0>\u2060", printable(text)))


def caption(*texts: str) -> None:
    for text in texts:
        st.caption(literal(text))


def show_messages(messages: Iterable[Message]) -> None:
    for message in messages:
        if message.level == "note":
            caption(message.text)
        else:
            st.warning(literal(message.text), icon=":material/warning:")
