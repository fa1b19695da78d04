"""On Ranking: training a parser on the chosen model, and saving a trained one as a folder."""

import shlex
from dataclasses import replace

import streamlit as st

from probing.analysis.choice.decision import Choice
from probing.analysis.results import Results
from probing.jobs.keeping.saving import save_parser
from probing.jobs.progress import study_progress
from probing.jobs.trials import full_parser
from probing.settings import user_path
from probing.store.runs import has_weights
from probing.studies.follow_up import plan_after
from probing.ui.forms import fields
from probing.ui.forms.launching import checked, confirmed, machine_of, show_commands, show_failures, start
from probing.ui.session import is_exposed, plain_errors
from probing.ui.text import caption, literal


def _ask_folder(usual: str, key: str) -> str:
    """None on a dashboard that other machines can reach, which writes to no path."""
    hint = "A new or empty folder on the machine that runs the dashboard."
    return "" if is_exposed() else fields.text("Save to", key, usual, help=hint)


def _usual_folder(treebank: str) -> str:
    return f"~/{treebank.removeprefix('UD_').replace('/', '-')}-parser"


def offer_training(probes: Results, choice: Choice) -> None:
    box = st.expander(
        literal(f"Train and save a parser on {probes.name(choice.chosen[0])}"), key="keep", on_change="rerun"
    )
    if not box.open:
        return
    home, asked = probes.home, probes.study.request
    request = replace(
        full_parser(probes, choice), name=f"{choice.treebank.removeprefix('UD_')}: parser to keep"
    )
    with box, plain_errors():
        if (asked.max_train or asked.max_dev) and not is_exposed():  # the home has only the sample
            plan = checked(home, request)
        else:
            plan = plan_after(home, probes.study, request, machine_of(home))
        if not show_failures([plan]):
            return
        sentences = plan.study.datasets[0].train.sentences
        caption(f"The robust recipe for {request.epochs} epochs on {sentences:,} sentences.")
        folder = _ask_folder(_usual_folder(choice.treebank), f"keep-folder-{choice.treebank}")
        if confirmed(home, [plan], "Train and save"):
            st.session_state[f"save-{plan.study.id}"] = bool(folder)
            fields.keep(f"folder-{plan.study.id}", folder)
            start(home, [plan])
        show_commands([request])


def offer_saving(results: Results, treebank: str) -> None:
    """After "Train and save" it saves by itself, once the study has finished."""
    home, study = results.home, results.study
    if study_progress(home, study).active or not any(
        has_weights(home, r.run) for r in results.select(treebank)
    ):
        return
    waiting = st.session_state.pop(f"save-{study.id}", False)
    with st.container(border=True), plain_errors():
        st.subheader("Keep this parser", anchor=False)
        folder = _ask_folder(_usual_folder(treebank), f"folder-{study.id}")
        if folder and (st.button("Save", icon=":material/save:") or waiting):
            with st.spinner("Saving…"):
                written = save_parser(home, study.id, user_path(folder), model=None, treebank=treebank)
            st.success(literal(f"Saved to {folder}. It parses with no home and no network."))
            caption(*written.notes)
        place = str(user_path(folder or "my-parser"))
        which = ["--treebank", treebank] * (len(results.treebanks) > 1)
        commands = ["save", study.id, *which, "--out", place], ["predict", place, "text.txt"]
        st.code("\n".join(shlex.join(["treeprobe", *words]) for words in commands), "sh", wrap_lines=True)
