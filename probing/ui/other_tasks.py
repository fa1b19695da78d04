"""On Other tasks: what the home has on one task."""

from dataclasses import replace

import streamlit as st

from probing.analysis.agreement.side_by_side import Comparison, parsing_probes, rows_of, tuned_first
from probing.analysis.ranking.rules import resolve_rule, rule_name
from probing.analysis.results import load_results
from probing.analysis.wording import counted
from probing.figures.views.layers import layer_chart
from probing.figures.views.other_tasks import (
    class_table,
    names_in,
    prediction_table,
    settings_notes,
    side_by_side_table,
    task_verdict,
)
from probing.jobs.progress import study_progress
from probing.jobs.tokens import token_reports
from probing.methods.method import Method
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Study
from probing.ui import kept, view
from probing.ui.figures import show
from probing.ui.progress import show_progress
from probing.ui.session import service
from probing.ui.text import caption, lead, refuse, show_messages


def show_comparison(home: Home, comparison: Comparison) -> None:
    for study in comparison.studies:
        progress, damaged = study_progress(home, study), load_results(home, study).problems
        if progress.state != "done" or study.failed or damaged:
            caption(study.name)
            show_progress(home, study, progress, damaged)
    controls = st.container(horizontal=True, gap="medium")
    with controls:
        chosen = [
            s for method in tuned_first(comparison.task) for s in _of_one_setting(home, comparison, method)
        ]
    comparison = replace(comparison, studies=chosen)
    rows, notes = rows_of(home, comparison)
    if not rows:
        st.info("Results appear here as runs finish. You can close this tab; the studies go on.")
        return
    lead(task_verdict(comparison, rows))
    encoders = [row.model for row in rows if row.is_encoder]
    with st.spinner("Loading the tokenizers… This happens once."):
        forms = [sentence.forms for sentence in load_sentences(home, comparison.dataset.dev)]
        reports, failed = token_reports(service(home), encoders, forms)
    for failure in failed:
        refuse(failure.sentence)
    subwords = {name: report.fragmentation for name, report in reports.items()}
    probes = parsing_probes(home, comparison.dataset.name)
    names = [name for name, scores in probes.items() if any(model.identity in scores for model in encoders)]
    own = next((name for name in names if name.startswith(f"{comparison.dataset.name} (")), "")
    with controls:  # those of another treebank may be of another language, so only on request
        name = view.choose(
            "Parsing probes from", "probes", ["", *names], own, names=_probes_name, widget=kept.wide
        )
    show(
        side_by_side_table(comparison, rows, subwords, probes.get(name, {}), name and _probes_name(name)),
        "full",
    )
    if encoders and not names:
        st.caption("These models have no parsing probe at the middle layer yet. New study trains them.")
    found = {m: [row.methods[m] for row in rows if m in row.methods] for m in tuned_first(comparison.task)}
    used = {each.results: each.ranking.treebank for some in found.values() for each in some}
    show_messages(
        comparison.dataset.messages, *notes, *(note for each in used for note in settings_notes(each))
    )
    if any(method.tunes and len(some) > 1 for method, some in found.items()):
        show(prediction_table(comparison, rows, subwords, probes.get(name, {})), "full")
    for results, treebank in used.items():
        if results.has_curves(treebank):
            show(layer_chart(results, treebank), key=f"layers-{results.study.id}")
    present = {method.name: method for method, some in found.items() if some}
    method = present[
        view.choose(
            "Classes of the", "method", list(present), names=lambda m: present[m].label, widget=kept.buttons
        )
    ]
    short = names_in(comparison, rows)
    show(class_table(found[method], [short(row.model.name) for row in rows if method in row.methods]), "full")


def _probes_name(label: str) -> str:
    return label.removeprefix("UD_") or "None"


def _of_one_setting(home: Home, comparison: Comparison, method: Method) -> list[Study]:
    """Scores of one method are comparable only in one setting. That of the newest results comes first."""
    settings: dict[str, list[Study]] = {}
    for study in comparison.studies:
        if study.method is method and (results := load_results(home, study)).runs:
            epochs = study.request.epochs
            words = [rule_name(resolve_rule(results))] * bool(method.layers)
            words.append(f"at most {counted(epochs, 'epoch')}" if epochs else "usual epochs")
            settings.setdefault(", ".join(words + ["with a search"] * study.request.search), []).append(study)
    if not settings:
        return []

    def name(setting: str) -> str:
        models = {model.identity for study in settings[setting] for model in study.models}
        return f"{setting} ({counted(len(models), 'model')})"

    label = f"Settings of the {method.label} ({len(settings)} were tried)"
    return settings[view.choose(label, f"settings-{method.name}", [*settings], names=name, width=340)]
