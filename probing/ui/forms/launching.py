"""From a request to a running study: the settings, the check, the estimate and the start."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import streamlit as st

from probing.corpus.sources import Treebank
from probing.errors import InputError, ModelError
from probing.jobs.runner import run_detached
from probing.jobs.workers import measured_machine
from probing.methods.method import Method
from probing.methods.table import DEPPROBE, methods_of, probes
from probing.methods.tasks import PARSING
from probing.request import Request, make_request
from probing.store.caches.machine import Machine
from probing.store.home import Home
from probing.studies.estimates import estimate, outlook
from probing.studies.planning import Plan, plan_study, store_plan
from probing.ui.flags import without_flags
from probing.ui.forms import fields
from probing.ui.forms.inputs import chosen_encoding
from probing.ui.forms.models import check_no_path
from probing.ui.forms.options import ask_method, ask_options, ask_recipe
from probing.ui.navigation import go
from probing.ui.session import is_exposed
from probing.ui.text import literal, refuse

USES = {
    "each": "Rank the models on each",
    "transfer": "Find the best source for the first",
    "matrix": "Transfer between all",
    "added": "Train on them together with the first",
}


def ask_settings(first: Treebank | None, use: str) -> tuple[Method, dict[str, Any]]:
    """`use` is one of `USES`, and says what the treebanks after the first are for."""
    usual_methods = [method for method in methods_of(PARSING) if method is DEPPROBE or not method.layers]
    transfers = use in ("transfer", "matrix")
    with st.container(horizontal=True, gap="medium"):
        hint = "Probes take minutes. A parser tells the truth, and takes many times as long."
        method = DEPPROBE if transfers else ask_method(usual_methods, hint)
        recipe = ask_recipe(method, "robust" if first and first.source.path == "demo" else "paper")
    with st.expander("More settings"):
        if method.layers:
            method = probes()[fields.choose("Probe", "probe", [*probes()], names=lambda n: probes()[n].label)]
        layers = "middle" if transfers else ",".join(word for word in method.layers if word != "middle")
        values = ask_options([method], layers=layers)
    values["encoding"] = chosen_encoding()
    return method, values | ({"recipe": recipe} if recipe in method.recipes else {})


def check_no_paths(values: Mapping[str, Any]) -> None:
    check_no_path(*values["models"], values["tokenizer"])
    if is_exposed() and values.get("series"):
        raise InputError("This dashboard can be reached from other machines, so it takes no series.")


def request_of(treebanks: Sequence[Treebank], use: str, method: Method, values: dict[str, Any]) -> Request:
    check_no_paths(values)
    first, *others = sources = [treebank.source for treebank in treebanks]
    if use == "added":
        return make_request(method, [first], values | {"add_train": [each.typed for each in others]})[0]
    if use == "transfer":
        return make_request(method, others, values, [first])[0]
    if use == "matrix" and (first.dev or first.test):
        raise InputError("For transfer between all, give each treebank as one file, a folder or a release.")
    return make_request(method, sources, values, sources if use == "matrix" else ())[0]


def machine_of(home: Home) -> Callable[[], Machine]:
    return lambda: measured_machine(home)


def checked(home: Home, request: Request, *treebanks: Treebank) -> Plan:
    """`treebanks` are those of the request, where they have been read."""
    read = {treebank.source: treebank for treebank in treebanks}
    with st.spinner("Checking the models…"):
        return plan_study(home, request, machine_of(home), read.__getitem__ if read else None)


def show_failures(plans: Sequence[Plan]) -> bool:
    """Names the models that were refused, and tells whether every study still has something to train."""
    for sentence in dict.fromkeys(failure.sentence for plan in plans for failure in plan.study.failed):
        refuse(sentence)
    return all(plan.study.tasks for plan in plans)


def confirmed(home: Home, plans: Sequence[Plan], label: str) -> bool:
    """Says what the studies will cost, above the button that starts them."""
    _show_outlook(home, plans)
    return st.button(label, type="primary", icon=":material/play_arrow:")


def show_commands(requests: Sequence[Request]) -> None:
    with st.expander("The same from a terminal", type="compact"):
        st.code("\n".join(request.command() for request in requests), "bash", wrap_lines=True)


def _show_outlook(home: Home, plans: Sequence[Plan]) -> None:
    request = plans[-1].study.request
    device = measured_machine(home).device(request.device)
    costs = [cost for plan in plans for cost in estimate(home, plan.study, device, plan.sentences)]
    st.info(
        literal(without_flags(outlook(costs, device, request.precision).text)), icon=":material/schedule:"
    )


def start(home: Home, plans: Sequence[Plan], page: str = "ranking") -> NoReturn:
    """Queue the studies, and open the last."""
    with st.spinner("Starting…"):
        for plan in plans:
            if not plan.study.tasks:
                raise ModelError(" ".join(failure.sentence for failure in plan.study.failed))
            run_detached(home, store_plan(home, plan))
    go(page, study=plans[-1].study.id)
