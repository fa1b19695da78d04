"""What the user is looking at, held in the URL so that a reload or a link opens the same view.

Streamlit clears the URL at each change of page, so the session keeps each page's choices and puts them back.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from probing.ui import kept
from probing.ui.text import literal

T = TypeVar("T")
Values = dict[str, list[str]]  # as in a URL, where a key may repeat

# These follow the user from page to page, and a URL has them even at their defaults. Others are a page's own.
_SHARED = ("study", "treebank", "model", "layer", "sentence")
_FOLLOWS = {("export", "rule"): ("ranking", "rule")}  # the paper ranks as the Ranking page does
# These wait with their study while another is open.
_OF_ONE_STUDY = (
    *("treebank", "target", "model", "models", "other", "layer", "other_layer", "seed"),
    *("rule", "split", "ranked_on", "sentence", "find", "id", "relation", "item", "choice"),
)


@dataclass
class _Session:
    page: str = ""
    chosen: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # by page and key
    waiting: dict[str, dict[tuple[str, str], list[str]]] = field(default_factory=dict)  # by study
    written: Values = field(default_factory=dict)  # to the URL; anything else there came with a link
    linked: Values = field(default_factory=dict)  # what a link asked for, until it is found or overruled
    shown: Values = field(default_factory=dict)  # by this run; empty where the URL should not have the key
    acted: bool = False  # the user has just chosen, so the URL that the browser sent may be behind
    notices: DeltaGenerator | None = None

    def slot(self, key: str, page: str | None = None) -> tuple[str, str]:
        slot = "" if key in _SHARED else page or self.page, key
        return _FOLLOWS.get(slot, slot)

    def store(self, key: str, values: list[str], page: str | None = None) -> None:
        before = self.chosen.get(self.slot("study"))
        if key == "study" and before and before != values:
            slots = [slot for slot in self.chosen if slot[1] in _OF_ONE_STUDY]
            self.waiting[before[0]] = {slot: self.chosen.pop(slot) for slot in slots}
            self.chosen |= self.waiting.get(values[0], {})
        self.chosen[self.slot(key, page)] = values


def _session() -> _Session:
    return st.session_state.setdefault("view", _Session())


def current_page() -> str:
    return _session().page


@contextmanager
def opened(page: str) -> Iterator[None]:
    """Around a page: follows the URL if it came with a link or the Back button, and at the end writes it."""
    session, url = _session(), {key: st.query_params.get_all(key) for key in st.query_params}
    stayed, session.page, session.shown, session.notices = session.page == page, page, {}, st.container()
    if url and url != session.written and not session.acted:
        for key in session.written.keys() - url.keys() if stayed else ():
            session.chosen.pop((page, key), None)
        if url.get("study") != session.written.get("study"):
            session.written = {}
        session.linked = {key: values for key, values in url.items() if values != session.written.get(key)}
        for key in sorted(session.linked, key=lambda key: key != "study"):
            session.store(key, url[key])
        session.written = url
    yield
    own = {key: values for (owner, key), values in session.chosen.items() if owner == page}
    session.written = {key: values for key, values in (session.shown | own | session.shown).items() if values}
    session.acted = False
    if session.written != url:
        st.query_params.from_dict(session.written)


def recall(key: str) -> str | None:
    """What the user or a link chose."""
    session = _session()
    return session.chosen.get(session.slot(key), [None])[-1]


def keep(key: str, value: object, page: str | None = None) -> None:
    """A choice that the user has just made."""
    session = _session()
    session.store(key, (value or [""]) if isinstance(value, list) else [str(value)], page)
    session.linked, session.acted = {}, True


def forget(*keys: str) -> None:
    session = _session()
    for key in keys:
        session.chosen.pop(session.slot(key), None)
    session.acted = True


def pin(key: str, value: str) -> None:
    """Stay with a default, also once another would be the default."""
    _session().store(key, [value])


def pick(key: str, options: Sequence[T], default: T | None = None, names: Callable[[T], str] = str) -> T:
    """The option that was chosen, by its value or its name. Without a widget."""
    fallback = default if default is not None and default in options else options[0]
    found = _matching(key, options, names, f"This is {names(fallback)}.")
    current = found[-1] if found else fallback
    _session().shown[key] = [str(current)] if found or key in _SHARED else []
    return current


def _matching(key: str, options: Sequence[T], names: Callable[[T], str], instead: str) -> list[T]:
    """The chosen options that are on offer. Says so where a link asks for another."""
    session = _session()
    known = {names(option): option for option in options} | {str(option): option for option in options}
    unknown = [text for text in session.linked.get(key, ()) if text and text not in known]
    if unknown and session.notices is not None:
        asked = f"The link asks for {key} “{'”, “'.join(unknown)}”, which is not here. {instead}"
        session.notices.warning(literal(asked), icon=":material/link_off:")
    elif key in session.linked:
        del session.linked[key]
    return [known[text] for text in session.chosen.get(session.slot(key), ()) if text in known]


def _draw(
    widget: kept.Widget, label: str, key: str, value: object, forgets: Sequence[str] = (), **settings: Any
) -> None:
    """A change drops the choices that it `forgets`, as a new search does the place in the old one."""

    def changed(new: object) -> None:
        keep(key, new)
        forget(*forgets)

    kept.draw(widget, label, f"choose-{key}", value, changed, **settings)


def choose(
    label: str,
    key: str,
    options: Sequence[T],
    default: T | None = None,
    *,
    names: Callable[[T], str] = str,
    widget: kept.Widget = kept.select,
    **settings: Any,
) -> T:
    """A select box, or another widget that picks one option. With one option there is nothing to show."""
    current = pick(key, options, default, names)
    if len(options) > 1:
        _draw(widget, label, key, current, options=options, format_func=names, **settings)
    return current


def choose_several(
    label: str,
    key: str,
    options: Sequence[str],
    default: Sequence[str] = (),
    *,
    names: Callable[[str], str] = str,
    **settings: Any,
) -> list[str]:
    found = list(dict.fromkeys(_matching(key, options, names, "It is passed over.")))
    chosen = bool(found) or recall(key) == ""
    _session().shown[key] = found or [""] * chosen
    current = found if chosen else list(default)
    _draw(kept.several, label, key, current, options=options, format_func=names, **settings)
    return current


def switch(label: str, key: str, default: bool = False, help: str | None = None) -> bool:
    current = pick(key, [False, True], default)
    _draw(st.toggle, label, key, current, help=help)
    return current


def typed(label: str, key: str, **settings: Any) -> str:
    text = recall(key) or ""
    _session().shown[key] = [text] * bool(text)
    _draw(st.text_input, label, key, text, **settings)
    return text
