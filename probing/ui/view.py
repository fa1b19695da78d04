"""What the user is looking at, held in the URL so that a link opens the same view.

Streamlit clears the URL at each change of page, so the session keeps a copy that carries over.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

T = TypeVar("T")


_OF_ONE_STUDY = (
    "treebank",
    "target",
    "rule",
    "split",
    "ranked_on",
    "layer",
    "other",
    "other_layer",
    "seed",
    "sentence",
)


def _chosen() -> dict[str, str]:
    return st.session_state.setdefault("chosen", {})


def _mirrored() -> dict[str, str]:
    """What this session wrote into the URL. Anything else there came with a link."""
    return st.session_state.setdefault("mirrored", {})


def recall(key: str) -> str | None:
    """What the user or a link chose. A default is no choice, and is worked out again each time."""
    if key in st.query_params and st.query_params[key] != _mirrored().get(key):
        _chosen()[key] = st.query_params[key]
    return _chosen().get(key)


def _mirror(key: str, value: object) -> None:
    _mirrored()[key] = str(value)
    if st.query_params.get(key) != str(value):
        st.query_params[key] = str(value)


def keep(key: str, value: object) -> None:
    _chosen()[key] = str(value)
    _mirror(key, value)


def enter_study(study_id: str) -> None:
    """Stay with this study when newer ones appear, and forget what was chosen inside another."""
    keep("study", study_id)
    if st.session_state.get("entered", study_id) != study_id:
        for key in _OF_ONE_STUDY:
            _chosen().pop(key, None)
    st.session_state["entered"] = study_id


def choose(
    label: str,
    key: str,
    options: Sequence[T],
    default: T | None = None,
    *,
    names: Callable[[T], str] = str,
    widget: Callable[..., Any] | None = None,
    help: str | None = None,
) -> T:
    """A select box, or another widget that picks one option. With one option there is nothing to show."""
    fallback = default if default is not None and default in options else options[0]
    current = {str(option): option for option in options}.get(recall(key) or "", fallback)
    _mirror(key, current)
    if len(options) > 1:
        state = f"choose-{key}"
        st.session_state[state] = current
        (widget or st.selectbox)(
            label,
            options,
            key=state,
            format_func=names,
            help=help,
            on_change=lambda: keep(key, st.session_state[state]),
        )
    return current


# Widgets for `choose`. Unlike with st.tabs, only the chosen one of a page's `tabs` is computed.
buttons: Callable[..., Any] = functools.partial(st.segmented_control, required=True)
tabs = functools.partial(buttons, label_visibility="collapsed")
narrow = functools.partial(st.selectbox, width=180)
medium = functools.partial(st.selectbox, width=300)
wide = functools.partial(st.selectbox, width=480)


def switch(label: str, _options: Sequence[bool], format_func: object, **settings: Any) -> Any:
    return st.toggle(label, **settings)
