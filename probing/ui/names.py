"""On Export: changing the short names that a study keeps for its models and treebanks."""

import functools

import streamlit as st

from probing.errors import TreeprobeError
from probing.store.home import Home
from probing.store.names import rename, short_names
from probing.store.records import Study
from probing.ui import kept
from probing.ui.text import literal, refuse

_REFUSED = "refused-name"


def edit_names(home: Home, study: Study) -> None:
    def keep(full: str, short: str) -> None:
        try:
            rename(home, study, {full: short})
        except TreeprobeError as error:
            st.session_state[_REFUSED] = str(error)

    with st.expander("Short names, for every page, figure and table"):
        st.caption("The study keeps them. Empty a field to get its usual name back.")
        for at, (full, short) in enumerate(short_names(home, study).items()):
            if at % 2 == 0:
                columns = st.columns(2, vertical_alignment="bottom")
            with columns[at % 2]:
                kept.draw(st.text_input, literal(full), f"short-{full}", short, functools.partial(keep, full))
        if refused := st.session_state.pop(_REFUSED, ""):
            refuse(refused)
