"""New study: choose a treebank and models, see what it will cost, and start."""

import streamlit as st

from probing.figures.spec.tables import Cell, Table
from probing.studies.suggestions import echo_advice, recipe_advice
from probing.ui.figures import show_table
from probing.ui.forms.inputs import ask_further, ask_models, ask_treebank, show_treebank
from probing.ui.forms.launching import (
    USES,
    ask_settings,
    checked,
    confirmed,
    show_commands,
    show_failures,
    start,
)
from probing.ui.session import Nothing, page
from probing.ui.text import caption, show_messages

with page("new_study", "Is my file all right, which models, and how long will it take?") as home:
    st.header("1. Treebank", anchor=False)
    treebank = ask_treebank(home)
    if treebank is None:
        st.caption("Choose a treebank to go on. If you have none at hand, take the demo.")
        raise Nothing
    show_treebank(treebank)
    with st.expander("More treebanks"):
        further = ask_further(home)
        for each in further:
            show_treebank(each)
        use = (
            st.radio("What are they for?", list(USES), format_func=USES.__getitem__, key="use")
            if further
            else "each"
        )

    st.header("2. Models", anchor=False)
    models = ask_models(treebank)
    if not models:
        st.caption("Choose at least one model to go on.")
        raise Nothing
    request = ask_settings([treebank, *further], use, models)

    st.header("3. Check and start", anchor=False)
    plan = checked(home, request, treebank, *further)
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
    said = tuple(message.text for each in (treebank, *further) for message in each.messages)
    show_messages(message for message in study.messages if not message.text.endswith(said))
    caption(*filter(None, (recipe_advice(study), echo_advice(study))))
    if confirmed(home, [plan], "Start the study"):
        start(home, [plan], "transfer" if request.targets else "ranking")
    show_commands([request])
