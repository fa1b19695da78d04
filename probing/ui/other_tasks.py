"""On Other tasks: starting studies, and showing what the home has on one task."""

import streamlit as st

from probing.analysis.agreement.side_by_side import Comparison, parsing_probes, rows_of, tuned_first
from probing.analysis.results import load_results
from probing.figures.views.layers import layer_chart
from probing.figures.views.other_tasks import (
    class_table,
    prediction_table,
    settings_notes,
    side_by_side_table,
)
from probing.jobs.progress import study_progress
from probing.jobs.tokens import token_reports
from probing.methods.table import methods_of
from probing.methods.tasks import OTHER_TASKS
from probing.request import OPTIONS, make_request
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.ui import view
from probing.ui.figures import show
from probing.ui.forms.inputs import ask_models, ask_treebank, chosen_encoding, saved_upload, show_treebank
from probing.ui.forms.launching import checked, confirmed, show_commands, show_failures, start
from probing.ui.forms.options import ask_options
from probing.ui.progress import show_progress
from probing.ui.session import Nothing, is_exposed, service
from probing.ui.text import caption, literal, show_messages

_VECTORS_HELP = "fastText's .vec or .vec.gz. Without it, the baseline learns vectors of its own."


def show_comparison(home: Home, comparison: Comparison) -> None:
    for study in comparison.studies:
        progress, damaged = study_progress(home, study), load_results(home, study).problems
        if progress.state != "done" or study.failed or damaged:
            caption(study.name)
            show_progress(home, study, progress, damaged)
    rows, notes = rows_of(home, comparison)
    if not rows:
        st.info("Results appear here as runs finish. You can close this tab; the studies go on.")
        return
    encoders = [row.model for row in rows if row.is_encoder]
    with st.spinner("Loading the tokenizers… This happens once."):
        forms = [sentence.forms for sentence in load_sentences(home, comparison.dataset.dev)]
        reports, failed = token_reports(service(home), encoders, forms)
    for failure in failed:
        st.error(literal(failure.sentence), icon=":material/error:")
    subwords = {name: report.fragmentation for name, report in reports.items()}
    probes = parsing_probes(home, comparison.dataset.name)
    names = [name for name, scores in probes.items() if any(model.identity in scores for model in encoders)]
    name = view.choose("Parsing probes from", "probes", names, widget=view.wide) if names else ""
    show(side_by_side_table(comparison, rows, subwords, probes.get(name, {}), name), "full")
    if encoders and not names:
        st.caption("These models have no parsing probe at the middle layer yet. New study trains them.")
    found = {m: [row.methods[m] for row in rows if m in row.methods] for m in tuned_first(comparison.task)}
    used = {each.results: each.ranking.treebank for some in found.values() for each in some}
    caption(*notes, *[note for results in used for note in settings_notes(results)])
    show_messages(comparison.dataset.messages)
    if any(method.tunes and len(some) > 1 for method, some in found.items()):
        show(prediction_table(comparison, rows, subwords, probes.get(name, {})), "full")
    for results, treebank in used.items():
        if results.has_curves(treebank):
            show(layer_chart(results, treebank), key=f"layers-{results.study.id}")
    present = {method.name: method for method, some in found.items() if some}
    method = present[
        view.choose(
            "Classes of the", "method", list(present), names=lambda m: present[m].label, widget=view.buttons
        )
    ]
    show(class_table(found[method], [r.model.name for r in rows if method in r.methods]), "full")


def ask_and_start(home: Home) -> None:
    tasks = list(OTHER_TASKS)
    task = OTHER_TASKS[
        view.buttons("Task", tasks, default=tasks[0], format_func=lambda t: OTHER_TASKS[t].label, key="task")
    ]
    data = ask_treebank(home, task)
    if data is None:
        st.caption("Choose the data to go on.")
        raise Nothing
    show_treebank(data)
    labels = {method.name: method.label for method in methods_of(task)}
    picked = st.pills(
        "Train", list(labels), selection_mode="multi", default=list(labels), format_func=labels.__getitem__
    )
    methods = sorted(
        (m for m in methods_of(task) if m.name in picked), key=lambda m: m.tunes
    )  # quick ones first
    encoders = any(method.needs_encoder for method in methods)
    models = ask_models(data) if encoders else ()
    if not methods or (encoders and not models):
        st.caption("Choose a method, and at least one model for a probe or for fine-tuning.")
        raise Nothing
    with st.expander("More settings"):
        values = ask_options(methods, without=["layers"])
        vectors = _ask_vectors() if any(map(OPTIONS["vectors"].takes, methods)) else None
    values |= {"models": models, "vectors": vectors, "layers": "all", "rank_by": "best"}
    values["encoding"] = chosen_encoding()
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
        view.keep("part", "results")
        view.keep("comparison", "")
        start(home, plans, "other_tasks")
    show_commands(asked)


def _ask_vectors() -> str | None:
    if not is_exposed():
        return st.text_input("Path of word vectors", key="vectors", help=_VECTORS_HELP).strip() or None
    file = st.file_uploader("Word vectors", key="vectors-file", help=_VECTORS_HELP)
    return saved_upload(file) if file else None
