"""The two halves of the Transfer page: sources for a target, and learning curves."""

import streamlit as st

from probing.analysis.results import Results
from probing.analysis.sweeps import by_size, last_doubling, sweeps
from probing.analysis.transfer.sources import rank_sources, target_names, transfer_notes
from probing.figures.views.sweeps import sweep_chart, sweep_table
from probing.figures.views.transfer import angle_heatmaps, sources_table, transfer_heatmap
from probing.methods.metrics import Metric
from probing.ui import kept, view
from probing.ui.figures import show
from probing.ui.forms.follow_up import offer_curve
from probing.ui.navigation import link
from probing.ui.session import choose_treebank
from probing.ui.text import lead, notes


def show_sources(results: Results, rule: str, metric: Metric) -> None:
    st.header("Sources", anchor=False)
    if not (targets := target_names(results)):
        st.write("To see which treebank carries over best to yours, start a study with further treebanks.")
        link("new_study", "Start a new study")
        return
    models = list(dict.fromkeys(result.model for result in results.runs if not result.task.model.control))
    with st.container(horizontal=True, gap="medium"):
        target = view.choose("Target", "target", targets, names=results.name, widget=kept.medium)
        model = (
            view.choose("Model", "model", models, names=results.name, widget=kept.medium) if models else None
        )
    ranking = rank_sources(results, target, rule, metric.name)
    lead(ranking.verdict)
    notes(*transfer_notes(results))
    if ranking.sources:
        show(sources_table(results, ranking), "full")
    if model:
        show(transfer_heatmap(results, model, rule, metric.name), "full")
        for chart in angle_heatmaps(results, model):
            show(chart, "full")


def show_learning_curves(results: Results, rule: str, metric: Metric) -> None:
    st.header("Learning curve", anchor=False)
    treebank = choose_treebank(results)
    if curves := sweeps(results, treebank, by_size, rule, metric.name):
        best = max(curves, key=lambda curve: metric.sign * [*curve.points.values()][-1].score)
        lead(last_doubling(best, metric))
        notes(*(last_doubling(curve, metric) for curve in curves if curve is not best))
        show(sweep_chart(results, treebank, by_size, rule, metric.name))
        show(sweep_table(results, treebank, by_size, rule, metric.name))
    elif not results.dataset(treebank).within:
        offer_curve(results, treebank)
