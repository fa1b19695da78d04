"""On Other tasks: starting studies, and showing what the home has on one task."""

from dataclasses import replace

import streamlit as st

from probing.analysis.agreement.side_by_side import Comparison, parsing_probes, rows_of
from probing.analysis.results import load_results
from probing.figures.views import tasks as views
from probing.figures.views.layers import layer_chart
from probing.jobs.progress import study_progress
from probing.jobs.tokens import token_reports
from probing.methods.downstream import METHOD_NAMES, TASK_NAMES
from probing.request import TASK_METHODS, Request
from probing.store.home import Home
from probing.store.treebanks import load_sentences
from probing.ui import view
from probing.ui.figures import show
from probing.ui.inputs import ask_models, ask_treebank, saved_upload, show_treebank
from probing.ui.launching import ask_common, checked, confirmed, show_commands, show_failures, start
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
    encoders = [row.model for row in rows if row.model.blocks]
    with st.spinner("Loading the tokenizers… This happens once."):
        forms = [sentence.forms for sentence in load_sentences(home, comparison.dataset.dev)]
        reports, failed = token_reports(service(home), encoders, forms)
    for failure in failed:
        st.error(literal(failure.sentence), icon=":material/error:")
    pieces = {name: report.pieces_per_word for name, report in reports.items()}
    probes = {k: v for k, v in parsing_probes(home).items() if any(model.identity in v for model in encoders)}
    names = sorted(probes, key=lambda name: not name.startswith(comparison.dataset.name))
    name = view.choose("Parsing probes from", "probes", names, widget=view.wide) if names else ""
    show(views.side_by_side_table(comparison, rows, pieces, probes.get(name, {}), name), "full")
    if encoders and not names:
        st.caption("These models have no parsing probe at the middle layer yet. New study trains them.")
    standings = {method: [r.methods[method] for r in rows if method in r.methods] for method in TASK_METHODS}
    used = dict.fromkeys(each.results for some in standings.values() for each in some)
    for note in notes + [note for results in used for note in views.settings_notes(results)]:
        caption(note)
    show_messages(comparison.dataset.messages)
    if len(standings["finetune"]) > 1:
        show(views.foretelling_table(comparison, rows, pieces, probes.get(name, {})), "full")
    for results, treebank in {each.results: each.ranking.treebank for each in standings["probe"]}.items():
        if len({result.run.layer for result in results.select(treebank)}) > 1:
            show(layer_chart(results, treebank), key=f"layers-{results.study.id}")
    present = [method for method in ("finetune", "probe", "baseline") if standings[method]]
    method = view.choose(
        "Classes of the", "method", present, names=METHOD_NAMES.__getitem__, widget=view.buttons
    )
    show(views.class_table(standings[method], [r.model.name for r in rows if method in r.methods]), "full")


def ask_and_start(home: Home) -> None:
    task = view.buttons("Task", list(TASK_NAMES), default="upos", format_func=TASK_NAMES.get, key="task")
    data = ask_treebank(home, task)
    if data is None:
        st.caption("Choose the data to go on.")
        raise Nothing
    show_treebank(data)
    methods = st.pills(
        "Train",
        TASK_METHODS,
        selection_mode="multi",
        default=TASK_METHODS,
        format_func=METHOD_NAMES.__getitem__,
    )
    models = ask_models(data) if set(methods) - {"baseline"} else ()
    if not methods or (set(methods) - {"baseline"} and not models):
        st.caption("Choose a method, and at least one model for a probe or for fine-tuning.")
        raise Nothing
    with st.expander("More settings"):
        left, right = st.columns(2)
        hint = "Training stops by itself once dev loss no longer falls."
        epochs = left.number_input("Epochs at most", 1, value=None, placeholder="100", help=hint)
        hint = "GREEK-BERT's grids: 18 settings for an encoder, and 36 or 72 for a baseline."
        search = right.checkbox("Search the settings", help=hint)
        vectors = _ask_vectors(home) if "baseline" in methods else None
        common = ask_common()
    base = Request((data.source,), models, "baseline", task=task, epochs=epochs, **common)
    requests = {
        "probe": lambda: replace(base, method="probe", layers="all", rank_by="best"),
        "baseline": lambda: replace(base, models=(), search=search, vectors=vectors),
        "finetune": lambda: replace(base, method="finetune", search=search),
    }
    asked = [request() for method, request in requests.items() if method in methods]
    if base.name and len(asked) > 1:  # or the name would not tell them apart
        asked = [replace(each, name=f"{base.name}, {METHOD_NAMES[each.method]}") for each in asked]
    plans = [checked(home, request, data) for request in asked]
    if not show_failures(plans):
        raise Nothing
    show_messages(message for message in plans[0].study.datasets[0].messages if message not in data.messages)
    if confirmed(home, plans, "Start"):
        view.keep("part", "results")
        view.keep("comparison", "")
        start(home, plans, "other_tasks")
    show_commands(asked)


def _ask_vectors(home: Home) -> str | None:
    if not is_exposed():
        return st.text_input("Path of word vectors", key="vectors", help=_VECTORS_HELP).strip() or None
    file = st.file_uploader("Word vectors", key="vectors-file", help=_VECTORS_HELP)
    return saved_upload(home, file) if file else None
