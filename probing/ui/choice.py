"""On Ranking: how far probes alone can be trusted, and the answer to "Which should I use?"."""

import math

import streamlit as st

from probing.analysis.choice.decision import Choice, can_choose, decide, trial_of, trials_of
from probing.analysis.choice.trust import size_warning, track_record
from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results, load_results
from probing.figures.views.choice import choice_table
from probing.jobs.progress import study_progress
from probing.jobs.runner import run_detached
from probing.jobs.trials import full_parser_command, plan_trial
from probing.store.studies import readable_study
from probing.studies.estimates import duration_text
from probing.studies.planning import store_plan
from probing.ui import view
from probing.ui.figures import show
from probing.ui.forms.launching import confirmed, machine_of
from probing.ui.progress import show_progress
from probing.ui.session import plain_errors
from probing.ui.text import caption, literal


def offer_choice(results: Results, ranking: Ranking) -> None:
    home, study, treebank = results.home, results.study, ranking.treebank
    if study.decides:
        if origin := readable_study(home, study.decides):
            _show_choice(load_results(home, origin), treebank, results)
        return
    if not study.method.calibrated or len(ranking.entries) < 2:
        return
    trial, last = trial_of(results, treebank), next(iter(trials_of(results, treebank)), None)
    if not trial:
        caption(track_record())
        if warning := size_warning(results, ranking):
            st.warning(literal(warning), icon=":material/warning:")
    if not last and view.recall("choice") != study.id:
        possible = can_choose(results, treebank)
        hint = "Adds capacity, and fine-tunes the closest." if possible else "It needs the middle layer."
        st.button(
            "Which should I use?",
            type="primary",
            help=hint,
            disabled=not possible,
            on_click=view.keep,
            args=("choice", study.id),
        )
        return
    with st.container(border=True), plain_errors():
        progress = study_progress(home, last.study) if last else None
        if last and progress:
            show_progress(home, last.study, progress, last.problems)
        _show_choice(results, treebank, trial)
        if not (progress and progress.active) and not study_progress(home, study).active:
            _offer_trial(results, decide(results, treebank), last)


def _show_choice(probes: Results, treebank: str, trial: Results | None) -> None:
    choice = decide(probes, treebank, trial)
    if not choice.candidates:
        return
    st.subheader("Which should I use?", anchor=False)
    st.write(literal(f"{choice.verdict} That took {duration_text(choice.seconds)}."))
    caption(*choice.notes)
    show(choice_table(probes, choice, trial), "full")
    st.caption("This trains the full parser:")
    st.code(full_parser_command(probes, choice), "sh", wrap_lines=True)


def _offer_trial(probes: Results, choice: Choice, earlier: Results | None) -> None:
    home, key = probes.home, f"budget-{probes.study.id}-{choice.treebank}"
    minutes = st.session_state.get(key)
    planned = plan_trial(probes, choice, machine_of(home), 60 * minutes if minutes else None, insist=True)
    if planned.budget:
        usual = f"{math.ceil(planned.budget / 60)}"
        st.number_input("Minutes for fine-tuning", 1, value=None, placeholder=usual, key=key, width=200)
    if planned.plan and earlier and planned.plan.study.id == earlier.study.id:
        return
    caption(planned.text)
    if planned.plan and confirmed(home, [planned.plan], "Fine-tune the closest"):
        with st.spinner("Starting…"):
            run_detached(home, store_plan(home, planned.plan))
        st.rerun()
