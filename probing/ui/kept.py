"""Controls whose values outlive them.

Streamlit forgets a widget that one run does not draw, as on another tab or page, or after an error. So no
widget here holds a value: it shows the one it is given, and reports a change. `view` keeps what is looked at,
in the URL, and `forms.fields` what is filled in, in the session. A default is no choice, and is never kept.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from probing.ui.text import literal

Widget = Callable[..., object]  # takes a label, the value to show, and Streamlit's settings


def draw(
    widget: Widget, label: str, key: str, value: object, keep: Callable[[Any], None], **settings: Any
) -> None:
    # Only where it differs: setting a widget takes back a click or a word that is on its way to the server.
    if st.session_state.get(key, value) != value:
        st.session_state[key] = value
    widget(label, value, key=key, on_change=lambda: keep(st.session_state[key]), **settings)


def select(label: str, value: object, options: Sequence[object], **settings: Any) -> None:
    st.selectbox(label, options, options.index(value), filter_mode="contains", **settings)


def buttons(
    label: str, value: object, options: Sequence[object], format_func: Callable[[Any], str], **settings: Any
) -> None:
    st.segmented_control(
        label,
        options,
        default=value,
        required=True,
        format_func=lambda option: literal(format_func(option)),
        **settings,
    )


def radio(label: str, value: object, options: Sequence[object], **settings: Any) -> None:
    st.radio(label, options, options.index(value), **settings)


def slider(label: str, value: object, options: Sequence[object], **settings: Any) -> None:
    st.select_slider(label, options, value, **settings)


def several(label: str, value: Sequence[object], options: Sequence[object], **settings: Any) -> None:
    """Enter takes the first option that holds what was typed, and never all of them."""
    st.multiselect(label, options, value, filter_mode="contains", select_all=False, wrap=True, **settings)


def number(label: str, value: int | None, **settings: Any) -> None:
    """A whole number from 1, or none. With a default, Streamlit would not let the user clear it."""
    st.session_state.setdefault(settings["key"], value)
    st.number_input(label, 1, value=None, **settings)


# Unlike with st.tabs, only the chosen one of a page's `tabs` is computed.
tabs = functools.partial(buttons, label_visibility="collapsed")
narrow = functools.partial(select, width=180)
medium = functools.partial(select, width=300)
wide = functools.partial(select, width=480)
