"""Transfer: which other treebank helps, and whether more annotation would pay."""

import streamlit as st

from probing.ui.session import choose_metric, choose_rule, chosen_results, nothing, page
from probing.ui.text import hold_lead
from probing.ui.transfer import show_learning_curves, show_sources

with page("transfer", "Which other treebank would help, and would more annotation pay?") as home:
    results = chosen_results(home)
    if not results.method.task.trees:
        raise nothing("This study is of another task, and has no trees.", "other_tasks", "Go to Other tasks")
    hold_lead()
    with st.container(horizontal=True, gap="medium"):
        rule = choose_rule(results)
        metric = choose_metric(results.method.metrics)
    if not results.study.request.targets:
        show_learning_curves(results, rule, metric)
    show_sources(results, rule, metric)
