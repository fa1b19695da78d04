"""Checking a ranking with parsers, from the Ranking page."""

import streamlit as st

from probing.analysis.ranking import Ranking
from probing.analysis.results import Results
from probing.settings import RECIPES
from probing.studies.follow_up import plan_parsers
from probing.ui.launching import KEEP_HELP, METHODS, machine_of, show_outlook, start
from probing.ui.session import plain_errors
from probing.ui.text import literal
from probing.ui.view import buttons


def offer_parsers(results: Results, ranking: Ranking) -> None:
    box = st.expander("Check this ranking by training parsers", key="parsers", on_change="rerun")
    if not box.open:
        return
    home, study, names = results.home, results.study, [entry.model for entry in ranking.entries]
    with box, plain_errors():
        models = st.multiselect("Models", names, names[:3], key=f"parser-models-{study.id}")
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            method = buttons("Train", ["parser", "frozen-parser"], default="parser", format_func=METHODS.get)
            hint = "**robust** takes 6 epochs. **paper** takes 20, and needs a full treebank."
            recipe = buttons("Recipe", RECIPES, default="robust", help=hint)
            seeds = st.number_input("Seeds", 1, len(study.request.seeds), 1, width=120)
            keep = method == "parser" and st.checkbox("Keep fine-tuned weights", help=KEEP_HELP)
        if not models:
            return
        plans = plan_parsers(
            *(home, study, ranking.treebank, models, machine_of(home)),
            method=method,
            recipe=recipe,
            seeds=seeds,
            keep_weights=keep,
        )
        for failure in plans[-1].study.failed:
            st.error(literal(failure.sentence))
        if plans[-1].study.tasks:
            if len(plans) > 1:
                st.caption(
                    "Parsers are scored on a held-out tenth, so the probes are trained again on that split."
                )
            show_outlook(home, plans)
            if st.button("Train parsers", type="primary"):
                start(home, plans)
