"""The widget for each option of a request. Its default, choices and help come from the `Request`."""

from collections.abc import Collection, Sequence
from typing import Any

import streamlit as st

from probing.methods.method import Method
from probing.methods.table import CONTROLS
from probing.options import Option, count, sizes, texts
from probing.request import OPTIONS, options_of
from probing.ui.forms.inputs import check_no_path
from probing.ui.view import buttons

_LABELS = {
    "keep_weights": "Keep every seed's weights",
    "search": "Search the settings",
    "max_train": "Training sentences",
    "max_dev": "Dev sentences",
    "echo": "Echo, for causal models",
    "probe_rank": "Probe rank",
    "name": "Name of the study",
}
# Asked for elsewhere on the page, on Ranking, or by commands and Python alone.
ELSEWHERE = ("models", "recipe", "vectors", "encoding", "rank_by", "add_train", "series")


def ask_options(methods: Sequence[Method], without: Collection[str] = (), **usual: str) -> dict[str, Any]:
    """Those that any of the methods takes, in two columns. `usual` replaces defaults."""
    wanted = [option for option in options_of(*methods) if option.name not in (*ELSEWHERE, *without)]
    wanted.sort(key=lambda option: option is OPTIONS["tokenizer"])  # seldom needed, so last
    values = {}
    for at, option in enumerate(wanted):
        if at % 2 == 0:
            columns = st.columns(2, vertical_alignment="bottom")
        with columns[at % 2]:
            values[option.name] = ask_option(option, methods[0], usual.get(option.name))
    check_no_path(values["tokenizer"])
    return values


def ask_option(option: Option, method: Method, usual: str | None = None) -> Any:
    label, key = _LABELS.get(option.name, option.name.capitalize()), option.name.replace("_", "-")
    hint = f"{option.help[0].upper()}{option.help[1:]}."
    if option.default is False:
        return st.checkbox(label, key=key, help=hint)
    if option.choices:
        return st.selectbox(label, option.choices(method), key=key, help=hint)
    if option.read in (count, sizes):
        return st.number_input(label, 1, value=None, key=key, help=hint, placeholder=_unset(option))
    if option is OPTIONS["controls"]:
        suited = [name for name, control in CONTROLS.items() if control.suits(method)]
        return st.multiselect(label, suited, None, control_label, key, hint)
    default = usual or ",".join(texts(option.default or ()))
    return st.text_input(label, default, key=key, help=hint).strip()


def ask_recipe(method: Method, usual: str, key: str | None = None) -> str:
    hint = f"{OPTIONS['recipe'].help}. Compare only scores of one recipe."
    usual = usual if usual in method.recipes else next(iter(method.recipes))
    return buttons("Recipe", list(method.recipes), default=usual, key=key, help=hint)


def ask_method(methods: Sequence[Method], **settings: Any) -> Method:
    known = {method.name: method for method in methods}
    labels = {m.name: f"{'fine-tuned ' * m.tunes}{m.noun}s".capitalize() for m in methods}
    return known[buttons("Train", list(known), default=methods[0].name, format_func=labels.get, **settings)]


def control_label(name: str) -> str:
    return CONTROLS[name].label


def _unset(option: Option) -> str:
    return "The recipe's" if option is OPTIONS["epochs"] else "All"
