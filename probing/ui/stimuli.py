"""The view of Trees in which a user's own annotated sentences are scored."""

import functools
from collections.abc import Sequence

import streamlit as st

from probing.analysis.errors.breakdown import GroupScore, break_down, metrics_of
from probing.analysis.errors.stimuli import Evaluated, Stimuli
from probing.analysis.errors.subsets import BUILT_IN, comment_keys, subsets
from probing.analysis.results import Result, Results
from probing.analysis.wording import counted
from probing.corpus.sentences import Message
from probing.errors import InputError
from probing.figures.views import stimuli as charts
from probing.figures.views.captions import origin
from probing.figures.views.scores import groups_table, topic
from probing.jobs.scoring import cautions, evaluate, read_stimuli
from probing.methods.metrics import Metric
from probing.ui import kept, view
from probing.ui.figures import show
from probing.ui.forms import fields
from probing.ui.forms.inputs import ask_encoding, chosen_encoding
from probing.ui.session import Nothing, choose_metric, service
from probing.ui.text import lead, literal, show_messages
from probing.ui.tree_views import Runs, show_trees

_NAMING = ("sent_id", "text")


def show_stimuli(results: Results, shown: Sequence[Result]) -> None:
    """`shown` has a run for each model or layer that was chosen."""
    stimuli = _uploaded(results)
    evaluated, notes = _evaluated(results, shown, stimuli)
    chosen = [[each for each in evaluated if _alike(each.result, result)] for result in shown]
    chosen = chosen[:1] if chosen[0] == chosen[-1] else chosen
    show_messages([*stimuli.messages, *cautions(results, shown[0].task.dataset, stimuli), *notes])
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        hint = "A comment such as `# condition = passive` above each sentence adds a choice here."
        key = view.choose("Break down by", "by", _keys(stimuli), names=topic, widget=kept.narrow, help=hint)
        main, *others = metrics_of(results.method, key)
        further = [each for each in others if each in results.method.further]
        metric = choose_metric([main, *(each for each in others if each not in further)], further)
    runs = tuple(each for seeds in chosen for each in seeds)
    groups = _groups(runs, key, metric)
    lead(charts.verdict(chosen[0], [g for g in groups if g.seeds[0] is chosen[0][0]], metric))

    first = tuple(each for each in evaluated if each.result.model == shown[0].model)
    if _has_curve(evaluated):
        show(charts.layer_chart(results, evaluated, metric))
    show(charts.groups_chart(results, groups, metric))
    if _has_curve(first):
        show(charts.groups_by_layer(results, _groups(first, key, metric), metric), "full")
    if view.switch("The numbers as a table", "table"):
        seeds = list(dict.fromkeys(each.result.run.seed for each in runs))
        about = origin(results, f"trained on {results.name(shown[0].treebank)}", seeds)
        show(groups_table(results.study, _groups(runs, key), about), "full")

    st.subheader("Trees of the stimuli", anchor=False)
    seed = shown[0].run.seed
    drawn = [next((each for each in own if each.result.run.seed == seed), own[0]) for own in chosen]
    show_trees(
        results,
        [(each.result, each.predicted, charts.stimuli_origin(results, [each])) for each in drawn],
        "stimuli-",
    )


def _alike(one: Result, other: Result) -> bool:
    return (one.model, one.run.layer) == (other.model, other.run.layer)


def _has_curve(runs: Sequence[Evaluated]) -> bool:
    found = {(each.result.model, each.result.run.layer) for each in runs if each.result.run.layer != "mix"}
    return len(found) > len({model for model, _ in found})


def _uploaded(results: Results) -> Stimuli:
    hint = "Nothing is trained: the stored runs of every layer are scored on them."
    with st.container(horizontal=True, gap="medium"):
        file = fields.upload("Your own sentences with gold trees, as CoNLL-U", "upload-stimuli", help=hint)
        if file:
            ask_encoding()
    if file is None:
        st.caption("To compare conditions, give each sentence a comment such as `# condition = passive`.")
        raise Nothing
    stimuli = _read(results, file.data, file.name, chosen_encoding())
    sizes = counted(len(stimuli.sentences), "sentence"), counted(sum(map(len, stimuli.sentences)), "word")
    st.caption(", ".join(sizes))
    return stimuli


@functools.lru_cache(maxsize=2)
def _read(results: Results, data: bytes, name: str, encoding: str | None) -> Stimuli:
    return read_stimuli(results.study, data, name, encoding)


def _evaluated(results: Results, shown: Runs, stimuli: Stimuli) -> tuple[list[Evaluated], list[Message]]:
    """Every layer and seed of the models that are shown."""
    evaluated, notes = [], []
    for model, label in {result.model: results.name(result.model) for result in shown}.items():
        with st.spinner(literal(f"Scoring {label}… The first answer takes longest."), show_time=True):
            own, said = _of_model(results, shown[0].treebank, model, stimuli)
        evaluated += own
        notes += said
    return evaluated, notes


# Stepping to another sentence runs the page again, and should resample nothing.
@functools.lru_cache(maxsize=4)
def _of_model(
    results: Results, treebank: str, model: str, stimuli: Stimuli
) -> tuple[list[Evaluated], list[Message]]:
    return evaluate(results.home, results.select(treebank, model), stimuli, service(results.home))


@functools.lru_cache(maxsize=8)
def _groups(runs: tuple[Evaluated, ...], key: str, metric: Metric | None = None) -> list[GroupScore]:
    return break_down(runs, key, [metric] if metric else None)


@functools.lru_cache(maxsize=2)
def _keys(stimuli: Stimuli) -> list[str]:
    """Comments that may be conditions come first. One that only names each sentence is not offered."""

    def divides(key: str) -> bool:
        try:
            groups = subsets(stimuli, key)
        except InputError:  # said when it is chosen
            return True
        return len(groups) > 1 and any(len(each.sentences) > 1 for each in groups if each.name)

    own = [key for key in comment_keys([stimuli]) if key not in _NAMING and divides(key)]
    return [*own, *BUILT_IN]
