"""What every page starts from: its frame, the home, the warm worker, and the chosen study."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from probing.analysis.ranking.rules import resolve_rule, rule_name, rules_of
from probing.analysis.results import Results, load_results
from probing.errors import TreeprobeError
from probing.jobs.progress import study_progress
from probing.jobs.service import Service
from probing.methods.metrics import Metric
from probing.settings import TRUST_VARIABLE, is_loopback
from probing.store.home import Home
from probing.store.opening import open_home
from probing.store.records import Study
from probing.store.studies import list_studies
from probing.ui import kept, view
from probing.ui.navigation import PAGES, ensure_menu, link
from probing.ui.progress import show_progress
from probing.ui.text import LEAD_PLACE, explained, literal, refuse

_NAME_ROOM = 20  # characters that the sidebar's select box shows
_RULE_HELP = "The paper takes the middle layer. A best layer is selected by cross-validation."
_STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


class Nothing(Exception):
    """The page has nothing more to show, and has said what to do next."""


@contextmanager
def page(name: str, question: str) -> Iterator[Home]:
    """The one place where the dashboard catches what a user can fix."""
    title = "treeprobe" if name == "start" else PAGES[name][0]
    st.set_page_config(
        page_title=title if name == "start" else f"{title} · treeprobe",
        page_icon="🌳",
    )
    os.environ.pop(TRUST_VARIABLE, None)  # the dashboard never runs a model's own code
    ensure_menu()
    st.session_state.pop(LEAD_PLACE, None)
    st.html(f"<style>{_STYLE}</style>")
    st.title(title, anchor=False)
    st.write(question)
    if is_exposed():
        st.warning(
            "Other machines can reach this dashboard, and it has no login. It therefore reads no paths on "
            "the server. An SSH tunnel to localhost is the safer way.",
            icon=":material/lock_open:",
        )
    with view.opened(name), plain_errors():
        yield open_home()


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except TreeprobeError as error:
        refuse(str(error))
    except Nothing:
        pass


def is_exposed() -> bool:
    return not is_loopback(st.get_option("server.address"))


@st.cache_resource(show_spinner=False, on_release=Service.close)
def service(home: Home) -> Service:
    return Service(home)


def nothing(text: str, next_page: str = "new_study", label: str = "Start a new study") -> Nothing:
    st.info(literal(text), icon=":material/info:")
    link(next_page, label)
    return Nothing()


def choose_study(home: Home) -> Study | None:
    studies = {study.id: study for study in list_studies(home)[0]}
    if not studies:
        return None
    names = [study.name for study in studies.values()]

    def name(study_id: str) -> str:
        text = studies[study_id].name
        return f"{text} ({study_id[:6]})" if names.count(text) > 1 else text

    with st.sidebar:
        chosen = studies[view.choose("Study", "study", list(studies), names=name)]
        view.pin("study", chosen.id)
        if len(studies) == 1 or len(name(chosen.id)) > _NAME_ROOM:
            st.caption(literal(f"Study: {chosen.name}"))
    return chosen


def chosen_results(home: Home) -> Results:
    """The chosen study's finished runs, below its progress if it is not simply done."""
    study = choose_study(home)
    if study is None:
        raise nothing("There is no study yet. Run the demo on the Start page, or bring your own treebank.")
    progress = study_progress(home, study)
    results = load_results(home, study)
    show_progress(home, study, progress, results.problems)
    if not results.runs:
        if not progress.active:
            raise nothing("This study has no finished run.")
        st.info("Results appear here as runs finish. You can close this tab; the study goes on.")
        raise Nothing
    return results


def choose_treebank(results: Results) -> str:
    with st.sidebar:
        return view.choose("Treebank", "treebank", results.treebanks, names=results.name)


def choose_rule(results: Results, label: str = "Layer") -> str:
    """Which layer stands for a model. The study's own rule comes first."""
    rules = list(dict.fromkeys([resolve_rule(results), *rules_of(results)]))
    return view.choose(label, "rule", rules, names=rule_name, widget=kept.narrow, help=_RULE_HELP)


def choose_metric(metrics: Sequence[Metric], further: Sequence[Metric] = ()) -> Metric:
    """The `further` ones are offered on request."""
    if further:
        linked = view.recall("metric") in [metric.name for metric in further]
        more = view.switch("More scores", "more", linked)
        metrics = [*metrics, *further] if more else metrics
    known, hint = {metric.name: metric for metric in metrics}, "\n\n".join(map(explained, metrics))
    labels = {metric.name: metric.label for metric in metrics}
    return known[
        view.choose("Score", "metric", list(known), names=labels.__getitem__, widget=kept.buttons, help=hint)
    ]


def choose_split(results: Results, treebank: str, default: str, key: str = "split") -> str:
    dataset = results.dataset(treebank)
    names = {target.split: f"to {results.name(target.name)}" for target in dataset.targets}
    widget = kept.narrow if names else kept.buttons
    return view.choose(
        "Split",
        key,
        list(dataset.scored),
        default,
        names=lambda split: names.get(split, split),
        widget=widget,
    )
