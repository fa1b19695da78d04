"""The scatter of a predictor against the parser, with statistics that follow the models left in."""

from collections.abc import Mapping

import streamlit as st

from probing.analysis.agreement.ordering import agree
from probing.analysis.agreement.points import Pairs, without
from probing.figures.views.agreement import agreement_scatter, agreement_table
from probing.ui.figures import show
from probing.ui.text import caption


def show_agreement(pairs: Pairs, slots: Mapping[str, int], key: str) -> None:
    models = list(dict.fromkeys(point.model for point in pairs.points))
    state = st.session_state.setdefault(f"agreement-{key}", {"out": [], "clicks": 0})
    if models:
        # Keys that change with each click give both widgets a fresh start from `state`.
        widget = f"{key}-{state['clicks']}"
        hint = "Or click a point to leave its model out, and again to take it back."
        before = [model for model in state["out"] if model in models]
        out = st.multiselect(
            "Leave out", models, before, key=f"out-{widget}", help=hint, placeholder="Click a point"
        )
        pairs = without(pairs, set(out))
        if clicked := show(agreement_scatter(pairs, slots), "full", key=widget, clickable=True):
            state.update(out=sorted(set(out) ^ {clicked}), clicks=state["clicks"] + 1)
            st.rerun()
        show(agreement_table(pairs), "full")
    caption(*agree(pairs).notes)
