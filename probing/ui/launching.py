"""From a request to a running study: the settings, the check, the estimate and the start."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import streamlit as st

from probing.corpus.sources import Treebank
from probing.errors import ModelError
from probing.jobs.runner import run_detached
from probing.jobs.workers import measured_machine
from probing.methods.recipes import RECIPES
from probing.request import CONTROLS, DEVICES, PRECISIONS, SEEDS, Request, parse_seeds
from probing.store.home import Home
from probing.store.machine import Machine
from probing.studies.estimates import estimate, outlook
from probing.studies.planning import Plan, plan_study, store_plan
from probing.ui.inputs import check_no_path
from probing.ui.navigation import go
from probing.ui.text import literal
from probing.ui.view import buttons

METHODS = {"probe": "Probes", "parser": "Fine-tuned parsers", "frozen-parser": "Frozen parsers"}
RECIPE_HELP = (
    "**paper** follows Sort by Structure. **robust** trains faster, and reads more out of small treebanks "
    "and of GPT-2 or T5. Compare only scores of one recipe."
)
KEEP_HELP = "They are about as large as the model. Without them a parser cannot parse new sentences."
CONTROL_NAMES = {"random": "Random weights", "neighbour": "Attach to the neighbour"}


def ask_settings(treebank: Treebank, models: tuple[str, ...]) -> Request:
    with st.container(horizontal=True, gap="medium"):
        hint = "Probes take minutes. A parser tells the truth, and takes many times as long."
        method = buttons(
            "Train", list(METHODS), default="probe", format_func=METHODS.get, key="method", help=hint
        )
        usual = "robust" if treebank.source.path == "demo" else "paper"
        recipe = buttons("Recipe", RECIPES, default=usual, key=f"recipe-{usual}", help=RECIPE_HELP)
    more: dict[str, Any] = {}
    with st.expander("More settings"):
        left, right = st.columns(2)
        if method == "probe":
            hint = "middle, all, mix or numbers, with commas. Layer 0 is the embedding output."
            more["layers"] = left.text_input("Layers", "all,mix", key="layers", help=hint)
            hint = "Shown beside the models, and never ranked."
            more["controls"] = tuple(
                right.multiselect("Controls", CONTROLS, None, CONTROL_NAMES.__getitem__, "controls", hint)
            )
        else:
            more["epochs"] = left.number_input(
                "Epochs", 1, value=None, placeholder="The recipe's", key="epochs"
            )
            more["keep_weights"] = method == "parser" and right.checkbox(
                "Keep fine-tuned weights", help=KEEP_HELP
            )
        more |= ask_common()
    return Request((treebank.source,), models, method, recipe, **more)


def ask_common() -> dict[str, Any]:
    """The fields of a `Request` that every kind of study has."""
    left, right = st.columns(2)
    hint = "A fixed random sample, the same for every model."
    values: dict[str, Any] = {
        "max_train": left.number_input(
            "Training sentences", 1, None, None, 100, key="max-train", help=hint, placeholder="All"
        ),
        "max_dev": right.number_input(
            "Dev sentences", 1, None, None, 100, key="max-dev", help=hint, placeholder="All"
        ),
        "device": left.selectbox("Device", DEVICES),
        "precision": right.selectbox("Precision", PRECISIONS, help="auto takes the faster on this device."),
    }
    seeds = left.text_input("Seeds", ",".join(map(str, SEEDS)), key="seeds")
    tokenizer = right.text_input("Tokenizer", help="For models that have none of their own.").strip()
    name = left.text_input("Name of the study", key="name").strip()
    check_no_path(tokenizer)
    return values | {"seeds": parse_seeds(seeds), "tokenizer": tokenizer or None, "name": name or None}


def machine_of(home: Home) -> Callable[[], Machine]:
    return lambda: measured_machine(home)


def checked(home: Home, request: Request, treebank: Treebank | None = None) -> Plan:
    with st.spinner("Checking the models…"):
        return plan_study(home, request, machine_of(home), (lambda _: treebank) if treebank else None)


def show_failures(plans: Sequence[Plan]) -> bool:
    """Names the models that were refused, and tells whether every study still has something to train."""
    for sentence in dict.fromkeys(failure.sentence for plan in plans for failure in plan.study.failed):
        st.error(literal(sentence), icon=":material/error:")
    return all(plan.study.tasks for plan in plans)


def confirmed(home: Home, plans: Sequence[Plan], label: str) -> bool:
    """Says what the studies will cost, above the button that starts them."""
    _show_outlook(home, plans)
    return st.button(label, type="primary", icon=":material/play_arrow:")


def show_commands(requests: Sequence[Request]) -> None:
    st.caption("The same from a terminal:")
    st.code("\n".join(request.command() for request in requests), "bash", wrap_lines=True)


def _show_outlook(home: Home, plans: Sequence[Plan]) -> None:
    request = plans[-1].study.request
    device = measured_machine(home).device(request.device)
    costs = [cost for plan in plans for cost in estimate(home, plan.study, device, plan.sentences)]
    st.info(literal(outlook(costs, device, request.precision).text), icon=":material/schedule:")


def start(home: Home, plans: Sequence[Plan], page: str = "ranking") -> NoReturn:
    """Queue the studies, and open the last."""
    with st.spinner("Starting…"):
        for plan in plans:
            if not plan.study.tasks:
                raise ModelError(" ".join(failure.sentence for failure in plan.study.failed))
            run_detached(home, store_plan(home, plan))
    go(page, study=plans[-1].study.id)
