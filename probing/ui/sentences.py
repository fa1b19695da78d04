"""Choosing a run and a sentence to look at."""

from collections.abc import Sequence

import streamlit as st

from probing.analysis.errors.search import disagreement_counts, error_counts, find_sentences, most_first
from probing.analysis.errors.words import Predicted
from probing.analysis.results import Result, Results
from probing.methods.layer_names import Layer, middle_layer
from probing.ui import kept, view
from probing.ui.session import Nothing
from probing.ui.text import literal

_ORDERS = {"file": "As in the file", "errors": "Most errors first", "disagree": "Most disagreement first"}
_FILTERS, _ANY = ("id", "relation", "shortest", "longest"), "any"


def choose_runs(results: Results, treebank: str, model: str, key: str = "layer") -> list[Result]:
    """A model's runs at the layer that the user steps to, one for each seed."""
    runs = results.select(treebank, model)
    layers: list[Layer] = list(dict.fromkeys(result.run.layer for result in runs))
    middle: Layer = middle_layer(runs[0].task.model.num_layers)
    hint = "0 is the embedding output; mix is the learnt weighted sum of all layers."
    layer = view.choose("Layer", key, layers, middle, widget=kept.slider, help=hint)
    return [result for result in runs if result.run.layer == layer]


def choose_sentence(shown: Sequence[Predicted], prefix: str = "") -> int:
    """Counted from 0; the URL counts from 1. Sentences of another file have a `prefix` to their keys."""
    scored, key = shown[0].scored, f"{prefix}sentence"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        numbers = [index + 1 for index in _search(shown, prefix)]
        if not numbers:
            st.info("No sentence fits. Loosen the search.")
            raise Nothing
        place = numbers.index(number := view.pick(key, numbers))
        view.pin(key, str(number))  # another layer, which has other errors, shows the same sentence
        for label, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)):
            beyond = not 0 <= place + step < len(numbers)
            target = (key, numbers[place if beyond else place + step])
            st.button(label, icon=f":material/{icon}:", disabled=beyond, on_click=view.keep, args=target)
        among = "" if len(numbers) == len(scored.sentences) else f" found among {len(scored.sentences):,}"
        known_as = f" · {sent_id}" if (sent_id := scored.sentences[number - 1].sent_id) else ""
        st.caption(f"{place + 1:,} of {len(numbers):,}{among}{literal(known_as)}", width="content")
    return number - 1


def _search(shown: Sequence[Predicted], prefix: str) -> list[int]:
    scored, anew = shown[0].scored, [f"{prefix}sentence"]
    text = view.typed("Find words", f"{prefix}find", forgets=anew, width=190)
    orders = list(_ORDERS)[: len(shown) + 1]
    order = view.choose("Order", f"{prefix}order", orders, names=_ORDERS.__getitem__, forgets=anew, width=215)
    filters = sum(view.recall(prefix + key) not in (None, "", _ANY) for key in _FILTERS)
    with st.popover(
        f"Filter ({filters})" if filters else "Filter", icon=":material/filter_list:", key="filter"
    ):
        sent_id = view.typed("Sentence id", f"{prefix}id", forgets=anew)
        relations = [_ANY, *sorted(set(scored.relations))]
        relation = view.choose("With the relation", f"{prefix}relation", relations, forgets=anew)
        lengths = [_ANY, *map(str, range(1, scored.gold.lengths.max() + 1))]
        shortest = view.choose("At least this many words", f"{prefix}shortest", lengths, forgets=anew)
        longest = view.choose("At most", f"{prefix}longest", lengths, forgets=anew)
    found = find_sentences(
        scored,
        text=text,
        sent_id=sent_id,
        shortest=1 if shortest == _ANY else int(shortest),
        longest=None if longest == _ANY else int(longest),
        relation=None if relation == _ANY else relation,
    )
    if order == "file":
        return found
    return most_first(error_counts(shown[0]) if order == "errors" else disagreement_counts(*shown), found)
