"""Going on from a study: parsers that check its ranking, controls, and a learning curve."""

import streamlit as st

from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results
from probing.methods.table import CONTROLS, FROZEN_PARSER, PARSER
from probing.request import OPTIONS
from probing.studies.follow_up import plan_controls, plan_curve, plan_parsers
from probing.ui import kept
from probing.ui.forms import fields
from probing.ui.forms.launching import confirmed, machine_of, show_failures, start
from probing.ui.forms.options import ask_method, ask_option, ask_recipe, control_label
from probing.ui.session import plain_errors


def offer_parsers(results: Results, ranking: Ranking) -> None:
    box = st.expander("Check this ranking by training parsers", key="parsers", on_change="rerun")
    if not box.open:
        return
    home, study, names = results.home, results.study, [entry.model for entry in ranking.entries]
    with box, plain_errors():
        models = fields.choose_several(
            "Models", f"parser-models-{study.id}", names, names[:3], names=results.name
        )
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            method = ask_method([PARSER, FROZEN_PARSER])
            recipe = ask_recipe(method, "robust")
            seeds = fields.choose(
                "Seeds", "seeds", range(1, len(study.request.seeds) + 1), widget=kept.narrow
            )
            keep = method.tunes and ask_option(OPTIONS["keep_weights"], method)
        if not models:
            return
        plans = plan_parsers(
            *(home, study, ranking.treebank, models, machine_of(home)),
            method=method,
            recipe=recipe,
            seeds=seeds,
            keep_weights=keep,
        )
        if show_failures(plans):
            if len(plans) > 1:
                st.caption("Middle-layer probes on the parsers' split are trained too, to compare them with.")
            if confirmed(home, plans, "Train parsers"):
                start(home, plans)


def offer_curve(results: Results, treebank: str) -> None:
    st.write("A learning curve trains on nested samples, and says what the last doubling gained.")
    if not (box := st.expander("Add a learning curve", key="add-curve", on_change="rerun")).open:
        return
    with box, plain_errors():
        plan = plan_curve(results.home, results.study, treebank, machine_of(results.home))
        if show_failures([plan]) and confirmed(results.home, [plan], "Train the curve"):
            start(results.home, [plan], "transfer")


def offer_controls(results: Results) -> None:
    home, study = results.home, results.study
    lacking = [
        name
        for name, each in CONTROLS.items()
        if name not in study.request.controls and each.suits(study.method)
    ]
    if not lacking or not (box := st.expander("Add controls", key="add-controls", on_change="rerun")).open:
        return
    with box, plain_errors():
        st.write("Controls show how much of a score needs no pretraining. A new study shares these runs.")
        if added := fields.choose_several("Controls", "controls", lacking, lacking[:2], names=control_label):
            plan = plan_controls(home, study, (*study.request.controls, *added), machine_of(home))
            if show_failures([plan]) and confirmed(home, [plan], "Train controls"):
                start(home, [plan], "layers")
