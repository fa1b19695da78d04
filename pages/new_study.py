"""New study: choose a treebank and models, see what it will cost, and start."""

import streamlit as st

from probing.figures.spec.tables import Cell, Table
from probing.studies.suggestions import recipe_advice
from probing.ui.figures import show_table
from probing.ui.forms.inputs import ask_models, ask_treebank, show_treebank
from probing.ui.forms.launching import ask_settings, checked, confirmed, show_commands, show_failures, start
from probing.ui.session import Nothing, page
from probing.ui.text import caption, show_messages

with page("new_study", "Is my file all right, which models, and how long will it take?") as home:
    st.header("1. Treebank", anchor=False)
    treebank = ask_treebank(home)
    if treebank is None:
        st.caption("Choose a treebank to go on. If you have none at hand, take the demo.")
        raise Nothing
    show_treebank(treebank)

    st.header("2. Models", anchor=False)
    models = ask_models(treebank)
    if not models:
        st.caption("Choose at least one model to go on.")
        raise Nothing
    request = ask_settings(treebank, models)

    st.header("3. Check and start", anchor=False)
    plan = checked(home, request, treebank)
    study = plan.study
    if not show_failures([plan]):
        raise Nothing
    rows: list[list[Cell]] = [
        [m.name, m.family, m.num_layers, m.hidden_size, m.weights.revision[:8]]
        for m in study.models
        if not m.control
    ]
    show_table(
        Table(name="models", columns=["Model", "Family", "Layers", "Hidden size", "Revision"], rows=rows)
    )
    show_messages(treebank.unsaid(study.datasets[0].messages))
    if advice := recipe_advice(study):
        caption(advice)
    if confirmed(home, [plan], "Start the study"):
        start(home, [plan])
    show_commands([request])
