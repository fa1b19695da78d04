"""The views of the Trees page: a study's sentences, its errors, and a typed sentence."""

import functools
from collections.abc import Sequence

import streamlit as st

from probing.analysis.errors.words import Predicted, predicted_of
from probing.analysis.results import Result, Results
from probing.corpus.formats.typed import split_typed
from probing.figures.spec.trees import Arcs, TreeDiagram
from probing.figures.views import mistakes
from probing.figures.views.captions import file_name, subject
from probing.figures.views.sentence import (
    Origin,
    compared_trees,
    depth_chart,
    distance_heatmaps,
    origin_of,
    run_verdict,
    unlabelled,
)
from probing.jobs.service import Service
from probing.ui import view
from probing.ui.figures import show
from probing.ui.scrolling import scroll_trees_together
from probing.ui.sentences import choose_sentence
from probing.ui.session import plain_errors, service
from probing.ui.text import lead

Runs = Sequence[Result]  # of one model and layer
_LOADING = "Asking the model… The first answer takes longest."


@functools.lru_cache(maxsize=64)
def _distances(worker: Service, run_id: str, words: tuple[str, ...]) -> list[list[float]]:
    return worker.distances(run_id, words)


@functools.lru_cache(maxsize=64)
def _depths(worker: Service, run_id: str, words: tuple[str, ...]) -> list[float]:
    return worker.depths(run_id, words)


@functools.lru_cache(maxsize=64)
def _arcs(worker: Service, run_id: str, words: tuple[str, ...]) -> Arcs:
    return Arcs(*worker.predict(run_id, [words])[0])


def show_sentence(results: Results, shown: Runs, split: str) -> None:
    lead(run_verdict(results, shown[0], split))
    show_trees(
        results, [(r, predicted_of(results.home, r, split), origin_of(results, r, split)) for r in shown]
    )


def show_trees(results: Results, shown: Sequence[tuple[Result, Predicted, Origin]], prefix: str = "") -> None:
    """The sentence that the user steps to, as each of these runs parses it."""
    index = choose_sentence([predicted for _, predicted, _ in shown], prefix)
    for number, (result, predicted, origin) in enumerate(shown):
        show(compared_trees(result, predicted, index, origin), "full", key=f"tree-{number}")
    scroll_trees_together()
    first, predicted, origin = shown[0]
    sentence, method = predicted.scored.sentences[index], first.task.method
    if not method.distances:
        return
    hint = "The tree is the minimum spanning tree over the probe's distances. Showing them loads the model."
    if not view.switch(
        "Depths and distances" if method.depths else "Distance matrices", "distances", help=hint
    ):
        return
    with st.spinner(_LOADING):
        question = service(results.home), first.run.id, sentence.forms
        distances, depths = _distances(*question), _depths(*question) if method.depths else None
    if depths is not None:
        show(depth_chart(results, first, sentence, depths, origin), "full")
    charts = distance_heatmaps(results, first, sentence, distances, origin)
    for number, (column, chart) in enumerate(zip(st.columns(2), charts, strict=True)):
        with column:
            show(chart, key=f"distances-{number}")


def show_errors(results: Results, models: Sequence[Runs], split: str) -> None:
    lead(mistakes.errors_verdict(results, models[0], split=split))
    show(mistakes.arc_length_chart(results, models, split=split))
    for number, (column, runs) in enumerate(zip(st.columns(len(models), gap="medium"), models, strict=True)):
        with column:
            show(mistakes.relation_errors(results, runs, split=split, beside=models), key=f"errors-{number}")
    for number, runs in enumerate(models):
        show(mistakes.confusion_matrix(results, runs, split=split), "full", key=f"confusion-{number}")


def show_typed(results: Results, shown: Runs) -> None:
    hint = "Words end at spaces and punctuation. Put in spaces wherever the treebank would split."
    words = split_typed(view.typed("A sentence", "typed", help=hint, placeholder="Type, then press Enter"))
    treebank = results.name(shown[0].treebank)
    for number, result in enumerate(shown if words else ()):
        with plain_errors():
            with st.spinner(_LOADING):
                arcs = _arcs(service(results.home), result.run.id, words)
            diagram = TreeDiagram(
                name=file_name("tree", "typed", result.model, result.run.layer),
                words=words,
                predicted=arcs if result.task.method.labelled else unlabelled(arcs),
                title=subject(result),
                caption=f"By {subject(result)}, trained on {treebank} with seed {result.run.seed}.",
            )
            show(diagram, "full", key=f"typed-{number}")
    scroll_trees_together()
