"""The widget for each option of a request. Its default, choices and help come from the `Request`."""

from collections.abc import Collection, Sequence
from typing import Any

import streamlit as st

from probing.methods.method import Method
from probing.methods.table import CONTROLS
from probing.options import Option, texts
from probing.request import OPTIONS, Request, options_of
from probing.ui import kept
from probing.ui.flags import field_label
from probing.ui.forms import fields

# Asked for elsewhere on the page.
ELSEWHERE = ("models", "recipe", "vectors", "encoding", "add_train")
_UNSET = {"epochs": "The recipe's", "probe_rank": "The recipe's", "max_train": "All", "max_dev": "All"}
_UNSET |= {"rank_by": "middle", "tokenizer": "Each model's own"}
_SELDOM = ("rank_by", "tokenizer", "series")


def ask_options(methods: Sequence[Method], without: Collection[str] = (), **usual: str) -> dict[str, Any]:
    """Those that any of the methods takes, in two columns. `usual` replaces defaults."""
    wanted = [option for option in options_of(*methods) if option.name not in (*ELSEWHERE, *without)]
    wanted.sort(
        key=lambda option: (option.default is False, option.name in _SELDOM, bool(option.repeated_as))
    )
    values = {}
    for at, option in enumerate(wanted):
        if at % 2 == 0:
            columns = st.columns(2)
        with columns[at % 2]:
            values[option.name] = ask_option(option, methods[0], usual.get(option.name))
    return values


def ask_option(option: Option, method: Method, usual: str | None = None) -> Any:
    label, key = field_label(option), option.flag[2:]
    hint = f"{option.help[0].upper()}{option.help[1:]}."
    if option.default is False:
        return fields.ask(st.checkbox, label, key, False, help=hint)
    if option.choices:
        return fields.choose(label, key, option.choices(method), help=hint)
    if option is OPTIONS["controls"]:
        suited = [name for name, control in CONTROLS.items() if control.suits(method)]
        return fields.choose_several(label, key, suited, names=control_label, help=hint)
    if option.repeated_as:
        return fields.lines(f"{label}, one a line", key, help=hint, height=68)
    unset = _UNSET.get(option.name)
    return fields.text(label, key, usual or _written(option, option.default), help=hint, placeholder=unset)


def _written(option: Option, value: Any) -> Any:
    """As the option's field holds it."""
    if option.default is False or option in (OPTIONS["controls"], OPTIONS["models"]):
        return value
    return ("\n" if option.repeated_as else ",").join(texts(value or ()))


def fields_of(request: Request) -> dict[str, Any]:
    """What the fields of its options hold when they ask for this request."""
    values = {o.flag[2:]: _written(o, getattr(request, o.name)) for o in options_of(request.spec)}
    return values | {"models": values.pop("model", ())}


def ask_recipe(method: Method, usual: str) -> str:
    hint = f"{OPTIONS['recipe'].help}. Compare only scores of one recipe."
    return fields.choose("Recipe", "recipe", list(method.recipes), usual, widget=kept.buttons, help=hint)


def ask_method(methods: Sequence[Method], help: str | None = None) -> Method:
    known = {method.name: method for method in methods}
    labels = {m.name: f"{'fine-tuned ' * m.tunes}{m.noun}s".capitalize() for m in methods}
    return known[
        fields.choose(
            "Train", "method", list(known), names=labels.__getitem__, widget=kept.buttons, help=help
        )
    ]


def control_label(name: str) -> str:
    return CONTROLS[name].label
