"""Layers: where each model keeps syntax."""

import streamlit as st

from probing.analysis.layers import layer_curves, word_metrics
from probing.analysis.sweeps import by_rank, by_step, sweeps
from probing.figures.views.layers import alpha_bars, alpha_heatmap, layer_chart, layer_table, relation_heatmap
from probing.figures.views.sweeps import AXES, selectivity_chart, series_names, step_heatmap, sweep_chart
from probing.request import OPTIONS
from probing.ui import kept, view
from probing.ui.figures import show
from probing.ui.forms.follow_up import offer_controls
from probing.ui.session import (
    choose_metric,
    choose_rule,
    choose_split,
    choose_treebank,
    chosen_results,
    nothing,
    page,
)
from probing.ui.text import hold_lead, lead
from probing.ui.verdicts import alpha_verdict, layers_verdict, peaks_verdict, relations_verdict

VIEWS = {
    "curves": "Curves",
    "alpha": "α weights",
    "relations": "Relations",
    "steps": "Checkpoints",
    "ranks": "Probe rank",
    "selectivity": "Selectivity",
}

with page("layers", "Where does each model keep syntax?") as home:
    results = chosen_results(home)
    treebank = choose_treebank(results)
    if not results.method.layers:
        raise nothing("This study has no probes, and layer curves come from those.")
    curves = layer_curves(results, treebank)
    names = [curve.model.name for curve in curves if not curve.model.control]
    if not names:
        raise nothing("No layer has finished all its seeds yet.", "ranking", "Go to the ranking")
    method = results.method
    offered = ["curves", *["alpha"] * ("mix" in method.layers), *["relations"] * bool(word_metrics(method))]
    offered += ["steps"] * bool(series_names(results)) + ["ranks"] * bool(sweeps(results, treebank, by_rank))
    offered += ["selectivity"] * bool(selectivity_chart(results, treebank).lines)
    shown = view.choose("Show", "show", offered, names=VIEWS.__getitem__, widget=kept.tabs)
    hold_lead()

    if shown == "curves":
        latest = [name for name in names if results.is_latest(results.task(treebank, name).model)]
        models = view.choose_several("Models", "models", names, latest, names=results.name)
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            metric, split = (
                choose_metric(method.metrics, method.further).name,
                choose_split(results, treebank, "dev"),
            )
            hint = "From 0 to 1, which lines up models of different depths."
            relative = view.switch("Relative depth", "relative", help=hint)
            controls = any(curve.model.control for curve in curves) and view.switch(
                "Controls", "controls", True
            )
        if not any(len(curve.layers) > 1 for curve in curves):
            st.info("This study has one layer a model. For curves, start a study with the layers `all`.")
        if verdict := layers_verdict(results, treebank, method.metric(metric), split, models):
            lead(verdict)
        if models:
            show(
                layer_chart(
                    results,
                    treebank,
                    metric,
                    models=models,
                    split=split,
                    relative=relative,
                    controls=controls,
                )
            )
            if view.switch("The numbers as a table", "table"):
                show(
                    layer_table(results, treebank, metric, models=models, controls=controls, split=split),
                    "full",
                )
        if OPTIONS["controls"].takes(method):
            offer_controls(results)
    elif shown == "alpha":
        mixed = {curve.model.name: curve for curve in curves if curve.alpha and not curve.model.control}
        if not mixed:
            raise nothing(
                "α weights come from the layer mix, and this study has none yet. Ask for the layers all,mix."
            )
        model = view.choose("Model", "model", list(mixed), names=results.name, widget=kept.medium)
        lead(alpha_verdict(results.name(model), mixed[model]))
        show(alpha_bars(results, treebank, model))
        for part in next(curve.alpha for curve in curves if curve.alpha):
            show(alpha_heatmap(results, treebank, part), "full")
    elif shown == "selectivity":
        chart = selectivity_chart(results, treebank, choose_split(results, treebank, "dev"))
        lead(peaks_verdict(chart, "Selectivity", "layer"))
        show(chart)
    elif shown in ("steps", "ranks"):
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            rule = choose_rule(results)
            metric, split = (
                choose_metric(method.metrics, method.further).name,
                choose_split(results, treebank, "dev"),
            )
        axis = by_step if shown == "steps" else by_rank
        if sweeps(results, treebank, axis, rule, metric, split):
            chart, score = sweep_chart(results, treebank, axis, rule, metric, split), method.metric(metric)
            lead(peaks_verdict(chart, score.label, AXES[axis], score.decimals))
            show(chart)
        for series in series_names(results) if shown == "steps" else ():
            show(step_heatmap(results, treebank, series, metric, split), "full")
    else:
        with st.container(horizontal=True, gap="medium"):
            model = view.choose("Model", "model", names, names=results.name, widget=kept.medium)
            metric, split = choose_metric(word_metrics(method)).name, choose_split(results, treebank, "dev")
        heatmap = relation_heatmap(results, treebank, model, metric, most=None, split=split)
        if verdict := relations_verdict(results.name(model), heatmap):
            lead(verdict)
        show(heatmap, "full")
