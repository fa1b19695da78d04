"""Ranking: which model to take, and how sure that is."""

import streamlit as st

from probing.analysis.fit import fit_notes
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.wording import recipe_notes
from probing.figures.views.ranking import (
    gap_chart,
    overall_table,
    ranking_chart,
    ranking_table,
    size_chart,
    time_chart,
)
from probing.ui.choice import offer_choice
from probing.ui.figures import show
from probing.ui.forms.again import offer_again
from probing.ui.forms.follow_up import offer_parsers
from probing.ui.keeping import offer_saving
from probing.ui.navigation import link
from probing.ui.session import choose_metric, choose_rule, choose_split, choose_treebank, chosen_results, page
from probing.ui.text import caption, hold_lead, lead, notes, show_messages, warn

with page("ranking", "Which model should I take, and how sure is that?") as home:
    results = chosen_results(home)
    treebank = choose_treebank(results)
    hold_lead()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        rule = choose_rule(results, "Rank by")
        metric = choose_metric(results.method.metrics).name
        split = choose_split(results, treebank, "test", key="ranked_on")
        offer_again(home, results.study)
    ranking = rank_models(results, treebank, rule=rule, metric=metric, split=split)
    lead(ranking.verdict)
    if ranking.entries:
        show(ranking_table(results, ranking), "full")
    caption(*ranking.left_out_notes, *fit_notes(results))
    for warning in results.warnings:
        warn(warning)
    show_messages(results.dataset(treebank).messages, *recipe_notes(results.study.request), *ranking.cautions)
    if ranking.entries:
        offer_choice(results, ranking)
        if results.method.task.trees and not results.method.layers:
            offer_saving(results, treebank)
        show(ranking_chart(results, ranking))
    if len(ranking.entries) > 1:
        show(gap_chart(results, ranking))
        for column, chart in zip(st.columns(2, gap="medium"), (size_chart, time_chart), strict=True):
            with column:
                show(chart(results, ranking))
    if len(results.treebanks) > 1:
        across = overall(results, rule, metric, split if results.dataset(treebank).test else None)
        show(overall_table(results, across), "full")
        notes(*across.notes)
    if ranking.entries and results.method.calibrated:
        offer_parsers(results, ranking)
    if results.study.request.targets or results.dataset(treebank).within:
        link("transfer", "See the sources" if results.study.request.targets else "See the learning curve")
    if results.method.task.trees:
        link("trees", "See the predicted trees")
    else:
        link("other_tasks", "See it beside the other methods")
