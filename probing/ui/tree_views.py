"""The three views of the Trees page."""

import functools
from collections.abc import Sequence

import streamlit as st

from probing.analysis.errors.words import predicted_of
from probing.analysis.results import Result, Results
from probing.corpus.formats.typed import split_typed
from probing.figures.spec.trees import Arcs, TreeDiagram
from probing.figures.views import mistakes
from probing.figures.views.captions import file_name, subject
from probing.figures.views.sentence import distance_heatmaps, tree_diagram
from probing.jobs.service import Service
from probing.ui.figures import show
from probing.ui.sentences import choose_sentence
from probing.ui.session import plain_errors, service

Runs = Sequence[Result]  # of one model and layer
_LOADING = "Asking the model… The first answer takes longest."


@functools.lru_cache(maxsize=64)
def _distances(worker: Service, run_id: str, words: tuple[str, ...]) -> list[list[float]]:
    return worker.distances(run_id, words)


@functools.lru_cache(maxsize=64)
def _arcs(worker: Service, run_id: str, words: tuple[str, ...]) -> Arcs:
    return Arcs(*worker.predict(run_id, [words])[0])


def show_sentence(results: Results, shown: Runs, split: str) -> None:
    predicted = [predicted_of(results.home, result, split) for result in shown]
    index = choose_sentence(predicted)
    for number, result in enumerate(shown):
        show(tree_diagram(results, result, index, split), "full", key=f"tree-{number}")
    first, sentence = shown[0], predicted[0].scored.sentences[index]
    if not first.task.method.distances:
        return
    hint = "The tree is the minimum spanning tree over the probe's distances. Showing them loads the model."
    if st.toggle("Distance matrices", key="distances", help=hint):
        with st.spinner(_LOADING):
            distances = _distances(service(results.home), first.run.id, sentence.forms)
        charts = distance_heatmaps(results, first, sentence, distances, split)
        for number, (column, chart) in enumerate(zip(st.columns(2), charts, strict=True)):
            with column:
                show(chart, key=f"distances-{number}")


def show_errors(results: Results, models: Sequence[Runs], split: str) -> None:
    show(mistakes.arc_length_chart(results, models, split=split))
    for number, (column, runs) in enumerate(zip(st.columns(len(models), gap="medium"), models, strict=True)):
        with column:
            show(mistakes.relation_errors(results, runs, split=split), key=f"errors-{number}")
    for number, runs in enumerate(models):
        show(mistakes.confusion_matrix(results, runs, split=split), "full", key=f"confusion-{number}")


def show_typed(results: Results, shown: Runs) -> None:
    hint = "Words end at spaces and punctuation. Put in spaces wherever the treebank would split."
    words = split_typed(
        st.text_input("A sentence", key="typed", help=hint, placeholder="Type, then press Enter")
    )
    for number, result in enumerate(shown if words else ()):
        with plain_errors():
            with st.spinner(_LOADING):
                arcs = _arcs(service(results.home), result.run.id, words)
            diagram = TreeDiagram(
                name=file_name("tree", "typed", result.model, result.run.layer),
                words=words,
                predicted=arcs,
                title=subject(result),
                caption=f"By {subject(result)}, trained on {result.treebank} with seed {result.run.seed}.",
            )
            show(diagram, "full", key=f"typed-{number}")
