"""On Ranking: how far probes alone can be trusted, and the answer to "Which should I use?"."""

import math

import streamlit as st

from probing.analysis.choice.decision import Choice, can_choose, decide, trials_of
from probing.analysis.choice.parsers import Parsers, parsers_for
from probing.analysis.choice.trust import size_warning, track_record
from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results, load_results
from probing.figures.views.choice import choice_table
from probing.jobs.progress import study_progress
from probing.jobs.runner import run_detached
from probing.jobs.trials import plan_trial
from probing.store.studies import readable_study
from probing.studies.estimates import duration_text
from probing.studies.planning import store_plan
from probing.ui import kept, view
from probing.ui.figures import show
from probing.ui.forms import fields
from probing.ui.forms.launching import confirmed, machine_of
from probing.ui.keeping import offer_training
from probing.ui.progress import show_progress
from probing.ui.session import plain_errors
from probing.ui.text import caption, literal, notes, warn


def offer_choice(results: Results, ranking: Ranking) -> None:
    home, study, treebank = results.home, results.study, ranking.treebank
    if study.decides:
        if origin := readable_study(home, study.decides):
            _show_choice(probes := load_results(home, origin), decide(probes, treebank))
        return
    if not study.method.calibrated or study.request.targets:
        return
    possible, last = can_choose(results, treebank), next(iter(trials_of(results, treebank)), None)
    parsers = parsers_for(results, treebank) if possible else Parsers()
    if not parsers.results and (warning := size_warning(results, ranking)):
        warn(warning)
    if not possible or not (last or parsers.results or view.recall("choice") == study.id):
        hint = (
            "Adds capacity and tokenizers, and fine-tunes the closest."
            if possible
            else "It needs a model's middle layer."
        )
        st.button(
            "Which should I use?" if len(ranking.entries) > 1 else "Train a parser on it",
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
        _show_choice(results, choice := decide(results, treebank, parsers, ranking))
        if (
            choice.candidates
            and not (progress and progress.active)
            and not study_progress(home, study).active
        ):
            _offer_trial(results, choice, last)
            offer_training(results, choice)


def _show_choice(probes: Results, choice: Choice) -> None:
    if not choice.candidates:
        return
    st.subheader("Which should I use?", anchor=False)
    st.write(literal(f"{choice.verdict} That took {duration_text(choice.seconds)}."))
    show(choice_table(probes, choice), "full")
    notes(*choice.notes, track_record(probes.study.request.recipe))


def _offer_trial(probes: Results, choice: Choice, earlier: Results | None) -> None:
    home, key = probes.home, f"budget-{probes.study.id}-{choice.treebank}"
    minutes = fields.recall(key)
    planned = plan_trial(probes, choice, machine_of(home), 60 * minutes if minutes else None, insist=True)
    if planned.budget:
        usual = f"{math.ceil(planned.budget / 60)}"
        fields.ask(kept.number, "Minutes for fine-tuning", key, None, placeholder=usual, width=200)
    if planned.plan and earlier and planned.plan.study.id == earlier.study.id:
        return
    caption(planned.text)
    if planned.plan and confirmed(home, [planned.plan], "Fine-tune the closest"):
        with st.spinner("Starting…"):
            run_detached(home, store_plan(home, planned.plan))
        st.rerun()
