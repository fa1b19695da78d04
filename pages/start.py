"""Start: what this is, the demo in one click, and my studies."""

import streamlit as st

from probing.analysis.agreement.published import published_pairs
from probing.figures.views.agreement import agreement_scatter
from probing.studies.suggestions import DEMO
from probing.ui.figures import show
from probing.ui.forms.launching import checked, start
from probing.ui.navigation import go
from probing.ui.session import page, plain_errors
from probing.ui.studies import show_studies

INTRODUCTION = (
    "Find out which pretrained encoder, and which of its layers, holds the syntax of your language. "
    "Bring a CoNLL-U treebank: a light probe reads labelled trees out of each frozen model in minutes, "
    "where fine-tuning a parser for each takes hours."
)

with page("start", INTRODUCTION) as home:
    with st.container(horizontal=True):
        demo = st.button("Run the demo", type="primary", icon=":material/play_arrow:")
        if st.button("Use my own treebank", icon=":material/upload:"):
            go("new_study")
    st.caption(
        "The demo downloads two small English models (200 MB) and ranks them on 150 sentences, which are "
        "model-labelled and too few for conclusions."
    )
    if demo:
        with plain_errors():
            start(home, [checked(home, DEMO)])
    st.header("My studies", anchor=False)
    show_studies(home)
    st.header("Does a probe predict a parser?", anchor=False)
    st.write("Often, but not always: in the published study, RemBERT probes worst and often parses best.")
    show(agreement_scatter(published_pairs()), "full")
