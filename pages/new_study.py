"""New study: choose a treebank and models, see what it will cost, and start."""

import streamlit as st

from probing.figures.spec.tables import Cell, Table
from probing.store.names import names_of
from probing.studies.suggestions import echo_advice, recipe_advice
from probing.ui import kept
from probing.ui.figures import show_table
from probing.ui.forms import fields
from probing.ui.forms.inputs import ask_further, ask_treebank, show_treebank
from probing.ui.forms.launching import (
    USES,
    ask_settings,
    checked,
    confirmed,
    request_of,
    show_commands,
    show_failures,
    start,
)
from probing.ui.forms.models import ask_models
from probing.ui.session import Nothing, page, plain_errors
from probing.ui.text import caption, show_messages

with page("new_study", "Is my file all right, which models, and how long will it take?") as home:
    st.header("1. Treebank", anchor=False)
    treebank = further = None
    with plain_errors():  # a file that is refused leaves the rest of the form in sight
        if treebank := ask_treebank(home):
            show_treebank(treebank)
    use = "each"
    given = fields.recall("further-files") or fields.recall("further-names")
    with st.expander("More treebanks", expanded=bool(given)), plain_errors():
        further = ask_further(home)
        for each in further:
            show_treebank(each)
        if further:
            use = fields.choose(
                "What are they for?", "use", [*USES], names=USES.__getitem__, widget=kept.radio
            )

    st.header("2. Models", anchor=False)
    models = ask_models(treebank)
    method, values = ask_settings(treebank, use)

    st.header("3. Check and start", anchor=False)
    if treebank is None:
        st.info("Choose a treebank to go on. If you have none at hand, take the demo.")
        raise Nothing
    if further is None:
        st.info("One of those under “More treebanks” cannot be read.")
        raise Nothing
    if not (models or values.get("series")):
        st.info("Choose at least one model to go on.")
        raise Nothing
    request = request_of([treebank, *further], use, method, values | {"models": models})
    plan = checked(home, request, treebank, *further)
    study = plan.study
    if not show_failures([plan]):
        raise Nothing
    short = names_of(study)
    rows: list[list[Cell]] = [
        [short(m.name), m.weights.source, m.family, m.num_layers, m.hidden_size, m.weights.revision[:8]]
        for m in study.models
        if not m.control
    ]
    show_table(
        Table(
            name="models", columns=["Model", "From", "Family", "Layers", "Hidden size", "Revision"], rows=rows
        )
    )
    said = tuple(message.text for each in (treebank, *further) for message in each.messages)
    show_messages(message for message in study.messages if not message.text.endswith(said))
    caption(*filter(None, (recipe_advice(study), echo_advice(study))))
    if confirmed(home, [plan], "Start the study"):
        start(home, [plan], "transfer" if request.targets else "ranking")
    show_commands([request])
