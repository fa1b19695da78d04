"""Users' text on a page, shown as typed. Most of Streamlit's elements read Markdown."""

import re
from collections.abc import Iterable

import streamlit as st

from probing.corpus.sentences import Message
from probing.figures.layout.typography import printable

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# After Markdown, Streamlit still turns :smile: and a lone -> into symbols. A word joiner stops it.
_SHORTHANDS = re.compile(r":(?=[\w/+-]+:)|(?<![^\s])[-<>~](?=(?:->|[->=])(?:\s|$))")

GLOSSARY = {
    "las": "LAS: the share of words with the right head and the right relation.",
    "uas": "UAS: the share of words with the right head.",
    "uuas": "UUAS: the share of gold edges that the tree has, in either direction.",
    "relacc": "RelAcc: the share of words with the right relation.",
    "accuracy": "Accuracy: the share of words with the right tag, or of pairs with the right label.",
    "f1": "F1: over entities, each right only with its exact span and type.",
}


def literal(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _SHORTHANDS.sub("\\g<0>\u2060", printable(text)))


def caption(text: str) -> None:
    st.caption(literal(text))


def show_messages(messages: Iterable[Message]) -> None:
    for message in messages:
        if message.level == "note":
            caption(message.text)
        else:
            st.warning(literal(message.text), icon=":material/warning:")
