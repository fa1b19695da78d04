"""Choosing a run and a sentence to look at."""

from collections.abc import Sequence

import streamlit as st

from probing.analysis.errors.search import disagreement_counts, error_counts, find_sentences, most_first
from probing.analysis.errors.words import Predicted
from probing.analysis.results import Result, Results
from probing.methods.layer_names import Layer, middle_layer
from probing.ui import view
from probing.ui.session import Nothing

_ORDERS = {"file": "As in the file", "errors": "Most errors first", "disagree": "Most disagreement first"}


def choose_runs(results: Results, treebank: str, model: str, key: str = "layer") -> list[Result]:
    """A model's runs at the layer that the user steps to, one for each seed."""
    runs = results.select(treebank, model)
    layers: list[Layer] = list(dict.fromkeys(result.run.layer for result in runs))
    middle: Layer = middle_layer(runs[0].task.model.num_layers)
    hint = "0 is the embedding output; mix is the learnt weighted sum of all layers."
    layer = view.choose("Layer", key, layers, middle, widget=st.select_slider, help=hint)
    return [result for result in runs if result.run.layer == layer]


def choose_sentence(shown: Sequence[Predicted]) -> int:
    """Counted from 0; the URL counts from 1."""
    scored = shown[0].scored
    with st.container(horizontal=True, vertical_alignment="bottom"):
        found = _search(shown)
        if not found:
            st.info("No sentence fits. Loosen the search.")
            raise Nothing
        text = view.recall("sentence") or ""
        asked = int(text) - 1 if text.isascii() and text.isdecimal() and len(text) < 10 else -1
        if st.session_state.pop("searched", False) or asked not in found:
            asked = found[0]
        view.keep("sentence", asked + 1)
        place = found.index(asked)
        for label, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)):
            beyond = not 0 <= place + step < len(found)
            target = ("sentence", found[place if beyond else place + step] + 1)
            st.button(label, icon=f":material/{icon}:", disabled=beyond, on_click=view.keep, args=target)
        among = "" if len(found) == len(scored.sentences) else f" found among {len(scored.sentences):,}"
        st.caption(f"{place + 1:,} of {len(found):,}{among}", width="content")
    return asked


def _searched() -> None:
    st.session_state["searched"] = True


def _search(shown: Sequence[Predicted]) -> list[int]:
    scored = shown[0].scored
    text = st.text_input("Find words", key="find-text", on_change=_searched, width=190)
    orders = list(_ORDERS)[: len(shown) + 1]
    order = st.selectbox(
        "Order", orders, format_func=_ORDERS.__getitem__, key="order", on_change=_searched, width=215
    )
    with st.popover("Filter", icon=":material/filter_list:"):
        sent_id = st.text_input("Sentence id", key="find-id", on_change=_searched)
        relations = sorted(set(scored.relations))
        relation = st.selectbox(
            "With the relation", relations, None, key="find-relation", on_change=_searched
        )
        shortest = st.number_input("At least this many words", 1, key="find-shortest", on_change=_searched)
        longest = st.number_input("At most", 1, value=None, key="find-longest", on_change=_searched)
    found = find_sentences(
        scored, text=text, sent_id=sent_id, shortest=shortest, longest=longest, relation=relation
    )
    if order == "file":
        return found
    return most_first(error_counts(shown[0]) if order == "errors" else disagreement_counts(*shown), found)
