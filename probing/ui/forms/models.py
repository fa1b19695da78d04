"""Asking for models: typed, or taken from the suggestions."""

import re

import streamlit as st

from probing.corpus.sources import Treebank
from probing.errors import InputError
from probing.store.inputs.model_files import could_be_path
from probing.store.inputs.vector_files import is_vector_file
from probing.studies.suggestions import DEMO, guess_language, languages, suggested_models
from probing.ui import kept
from probing.ui.forms import fields
from probing.ui.session import is_exposed
from probing.ui.text import literal

_ANY = "Any language"
_TYPING_HELP = (
    "Any Hugging Face name, NAME@revision, or a folder. Write SHORT=NAME to give it a short name, and "
    "NAME+uncased to give it lower-case words without accents."
)
_SUGGESTIONS_HELP = "The models that the Sort by Structure and GREEK-BERT papers tried."


def ask_models(treebank: Treebank | None) -> tuple[str, ...]:
    """Not in a multiselect, where Enter takes the nearest suggestion in the place of what was typed."""
    is_demo = treebank is not None and treebank.source.path == "demo"
    usual = DEMO.models if is_demo else ()
    models = list(fields.recall("models", usual))

    def add(text: str) -> None:
        fields.keep("models", [*dict.fromkeys(filter(None, [*fields.recall("models", usual), text.strip()]))])

    with st.container(horizontal=True, gap="medium"):
        example = "Type a name and press Enter"
        kept.draw(
            st.text_input,
            "Add a model",
            "add-model",
            "",
            add,
            help=_TYPING_HELP,
            placeholder=example,
            width=480,
        )
        guess = guess_language(treebank) if treebank else None
        language = fields.choose(
            "Suggestions for",
            "language",
            [_ANY, *languages()],
            guess,
            widget=kept.narrow,
            help=_SUGGESTIONS_HELP,
        )
    fields.removable("models", models, _unpinned)
    with st.container(horizontal=True, gap="small"):
        for name in (name for name in suggested_models(language) if name not in map(_unpinned, models)):
            st.button(
                literal(name),
                f"add-{name}",
                icon=":material/add:",
                type="tertiary",
                on_click=add,
                args=(name,),
            )
    return tuple(models)


def _unpinned(text: str) -> str:
    """A stored study has ID=ID@commit. The table of models gives the commit."""
    return re.sub(r"^(.+)=\1@[0-9a-f]{40}$", r"\1", text)


def check_no_path(*texts: str) -> None:
    if is_exposed() and any(could_be_path(text) or is_vector_file(text) for text in texts):
        raise InputError(
            "This dashboard can be reached from other machines, so it takes Hub names and no folders."
        )
