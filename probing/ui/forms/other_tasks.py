"""The form that starts studies of tags, entities or inference."""

import streamlit as st

from probing.methods.table import methods_of
from probing.methods.tasks import OTHER_TASKS
from probing.request import OPTIONS, make_request
from probing.store.home import Home
from probing.ui import kept, view
from probing.ui.forms import fields
from probing.ui.forms.inputs import ask_treebank, chosen_encoding, show_treebank
from probing.ui.forms.launching import check_no_paths, checked, confirmed, show_commands, show_failures, start
from probing.ui.forms.models import ask_models
from probing.ui.forms.options import ask_options
from probing.ui.session import Nothing, is_exposed, plain_errors
from probing.ui.text import show_messages

_VECTORS_HELP = "fastText's .vec or .vec.gz. Without it, the baseline learns vectors of its own."


def ask_and_start(home: Home) -> None:
    task = OTHER_TASKS[
        fields.choose(
            "Task", "task", [*OTHER_TASKS], names=lambda t: OTHER_TASKS[t].label, widget=kept.buttons
        )
    ]
    data = None
    with plain_errors():
        if data := ask_treebank(home, task):
            show_treebank(data)
    labels = {method.name: method.label for method in methods_of(task)}
    picked = fields.choose_several("Train", "methods", [*labels], [*labels], names=labels.__getitem__)
    methods = sorted((m for m in methods_of(task) if m.name in picked), key=lambda m: m.tunes)  # quick first
    encoders = any(method.needs_encoder for method in methods)
    models = ask_models(data) if encoders else ()
    if not methods:
        st.info("Choose what to train.")
        raise Nothing
    with st.expander("More settings"):
        values = ask_options(methods, ["series"], layers="all", rank_by="best")
        vectors = _ask_vectors() if any(map(OPTIONS["vectors"].takes, methods)) else None
    if data is None or (encoders and not models):
        st.info("Choose the data to go on." if data is None else "Choose at least one model to go on.")
        raise Nothing
    values |= {"models": models, "vectors": vectors, "encoding": chosen_encoding()}
    check_no_paths(values)
    asked = []
    for method in methods:
        own = {name: value for name, value in values.items() if OPTIONS[name].takes(method)}
        if own["name"] and len(methods) > 1:  # or the name would not tell them apart
            own["name"] += f", {method.label}"
        asked.append(make_request(method, [data.source], own)[0])
    plans = [checked(home, request, data) for request in asked]
    if not show_failures(plans):
        raise Nothing
    show_messages(data.unsaid(plans[0].study.datasets[0].messages))
    if confirmed(home, plans, "Start"):
        view.forget("part", "comparison", *(f"settings-{method.name}" for method in methods))
        start(home, plans, "other_tasks")
    show_commands(asked)


def _ask_vectors() -> str | None:
    if not is_exposed():
        return fields.text("Path of word vectors", "vectors", help=_VECTORS_HELP) or None
    file = fields.upload("Word vectors", "vectors-file", help=_VECTORS_HELP)
    return file.path if file else None
