"""Trees: what a model gets right and wrong."""

import streamlit as st

from probing.methods.metrics import LAS
from probing.store.runs import has_weights
from probing.ui import kept, view
from probing.ui.sentences import choose_runs
from probing.ui.session import choose_split, choose_treebank, chosen_results, nothing, page
from probing.ui.stimuli import show_stimuli
from probing.ui.text import hold_lead
from probing.ui.tree_views import show_errors, show_sentence, show_typed

VIEWS = {"sentences": "Sentences", "errors": "Errors", "stimuli": "Stimuli", "typed": "My own sentence"}

with page("trees", "What does it get right and wrong?") as home:
    results = chosen_results(home)
    if not results.method.task.trees:
        raise nothing("This study is of another task, and has no trees.", "other_tasks", "Go to Other tasks")
    treebank = choose_treebank(results)
    names = list(dict.fromkeys(result.model for result in results.select(treebank)))
    if not names:
        raise nothing(f"No run on {results.name(treebank)} has finished yet.", "ranking", "Go to the ranking")
    offered = [name for name in VIEWS if name != "errors" or LAS in results.method.metrics]
    shown = view.choose("Show", "show", offered, names=VIEWS.__getitem__, widget=kept.tabs)
    hold_lead()

    left, right, controls = st.columns([3, 3, 1], gap="medium")
    with left:
        models = [choose_runs(results, treebank, view.choose("Model", "model", names, names=results.name))]
    with right:
        other = view.choose(
            "Beside it", "other", ["", *names], names=lambda name: results.name(name) or "No second model"
        )
        if other:
            models.append(choose_runs(results, treebank, other, "other_layer"))
    if shown in ("stimuli", "typed"):  # a parser keeps the weights of its best seed only
        models = [[each for each in model if has_weights(home, each.run)] or model for model in models]
    with controls:
        split = choose_split(results, treebank, "dev") if shown in ("sentences", "errors") else "dev"
        seeds = [result.run.seed for result in models[0]]
        seed = view.choose("Seed", "seed", seeds) if shown != "errors" else None
    runs = [next((result for result in model if result.run.seed == seed), model[0]) for model in models]

    if shown == "sentences":
        show_sentence(results, runs, split)
    elif shown == "errors":
        show_errors(results, models, split)
    elif shown == "stimuli":
        show_stimuli(results, runs)
    else:
        show_typed(results, runs)
