"""Probe vs parser: how far the probe can be trusted."""

import streamlit as st

from probing.analysis.agreement.csv_pairs import csv_pairs
from probing.analysis.agreement.own_study import own_pairs
from probing.analysis.agreement.published import published_frozen_pairs, published_pairs
from probing.analysis.agreement.stored_pairs import stored_pairs
from probing.figures.views.published import frozen_table, treebank_tables
from probing.methods.metrics import PREDICTING_METRICS
from probing.methods.table import FROZEN_PARSER
from probing.ui import kept, view
from probing.ui.agreement import show_agreement
from probing.ui.figures import show
from probing.ui.forms import fields
from probing.ui.forms.inputs import ask_encoding, chosen_encoding
from probing.ui.session import Nothing, choose_metric, choose_study, nothing, page
from probing.ui.text import caption

SOURCES = {
    "published": "The paper's 46 pairs",
    "treeprobe": "treeprobe's study",
    "mine": "My runs",
    "csv": "My own CSV",
}
CSV_HELP = (
    "The columns treebank, model and parser_las. Without a column probe_las, the rows are joined to your "
    "probes by treebank and model."
)

with page("probe_vs_parser", "Can I trust the probe?") as home:
    study = choose_study(home)
    slots = study.slots if study else {}
    source = view.choose("Source", "source", list(SOURCES), names=SOURCES.__getitem__, widget=kept.tabs)
    frozen = None
    if source == "published":
        pairs, frozen, slots = published_pairs(), published_frozen_pairs(), {}
    elif source == "treeprobe":
        pairs, slots = own_pairs(choose_metric(PREDICTING_METRICS)), {}
    elif source == "mine":
        metric = choose_metric(PREDICTING_METRICS)
        pairs, frozen = stored_pairs(home, metric=metric), stored_pairs(home, FROZEN_PARSER)
        if len(pairs.settings) > 1:
            pairs = stored_pairs(
                home, metric=metric, setting=view.choose("Setting", "setting", pairs.settings)
            )
        if not pairs.points and not frozen.points:
            caption(*pairs.notes)
            raise nothing(
                "No model has both a probe and a parser yet.", "ranking", "Train parsers from the ranking"
            )
    else:
        file = fields.upload("Parser scores", "scores", help=CSV_HELP)
        if file is None:
            st.caption(CSV_HELP)
            raise Nothing
        ask_encoding()
        metric = choose_metric(PREDICTING_METRICS)
        pairs = csv_pairs(file.data, file.name, home, metric=metric, encoding=chosen_encoding())

    own = home if source == "mine" else None
    show_agreement(pairs, slots, source)
    if frozen and frozen.points:
        st.header("Frozen against fine-tuned", anchor=False)
        show_agreement(frozen, slots, f"{source}-frozen")
    if view.switch("The scores, in the paper's tables", "table"):
        for table in [
            *treebank_tables(pairs, own),
            *([frozen_table(frozen, own)] if frozen and frozen.points else []),
        ]:
            show(table, "full")
