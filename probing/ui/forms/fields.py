"""What the user has filled in or uploaded. The session keeps it for each page, until the user changes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from probing.store.inputs.uploads import save_upload
from probing.ui import kept
from probing.ui.text import literal
from probing.ui.view import current_page

T = TypeVar("T")


@dataclass
class Upload:
    name: str
    data: bytes
    saved: Path | None = None

    @property
    def path(self) -> str:
        """It is hashed and written once, and not at every rerun."""
        if not (self.saved and self.saved.exists()):
            self.saved = save_upload(self.name, self.data)
        return str(self.saved)


def _form(page: str | None = None) -> dict[str, Any]:
    return st.session_state.setdefault(f"form-{page or current_page()}", {})


def recall(key: str, default: Any = None) -> Any:
    return _form().get(key, default)


def keep(key: str, value: object) -> None:
    _form()[key] = value


def fill(page: str, values: Mapping[str, object]) -> None:
    """In the place of all that this page's form holds."""
    _form(page).clear()
    _form(page).update(values)


def _draw(widget: kept.Widget, label: str, key: str, value: T, **settings: Any) -> T:
    kept.draw(widget, label, key, value, lambda new: keep(key, new), **settings)
    return value


def ask(widget: kept.Widget, label: str, key: str, default: T, **settings: Any) -> T:
    return _draw(widget, label, key, recall(key, default), **settings)


def text(label: str, key: str, default: str = "", **settings: Any) -> str:
    return ask(st.text_input, label, key, default, **settings).strip()


def lines(label: str, key: str, **settings: Any) -> list[str]:
    return [
        line.strip() for line in ask(st.text_area, label, key, "", **settings).splitlines() if line.strip()
    ]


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
    current: Any = next(each for each in (recall(key), default, options[0]) if each in options)
    return _draw(widget, label, key, current, options=options, format_func=names, **settings)


def choose_several(
    label: str,
    key: str,
    options: Sequence[str],
    default: Sequence[str] = (),
    *,
    names: Callable[[str], str] = str,
    **settings: Any,
) -> list[str]:
    current = [each for each in recall(key, default) if each in options]
    return _draw(kept.several, label, key, current, options=options, format_func=names, **settings)


def removable(key: str, items: Sequence[T], names: Callable[[T], str]) -> None:
    """The list under `key`, with a button for each that takes it out."""
    with st.container(horizontal=True, gap="xsmall"):
        for at, item in enumerate(items):
            st.button(
                literal(names(item)),
                key=f"remove-{key}-{at}",
                icon=":material/close:",
                icon_position="right",
                on_click=keep,
                args=(key, [*items[:at], *items[at + 1 :]]),
            )


def uploads(
    label: str, key: str, *, several: bool = False, width: int = 480, **settings: Any
) -> list[Upload]:
    """An uploader cannot be given files. So it hands them over and starts afresh, and they are listed below.

    A new file replaces the old one, or among `several`, one of the same name.
    """
    files: list[Upload] = recall(key, [])
    widget = f"{key}-{st.session_state.get(f'uploads-{key}', 0)}"

    def take() -> None:
        given = st.session_state[widget]
        new = [Upload(file.name, file.getvalue()) for file in (given if several else [given]) if file]
        earlier = recall(key, []) if several or not new else []
        keep(key, list({each.name: each for each in earlier + new}.values()))
        st.session_state[f"uploads-{key}"] = st.session_state.get(f"uploads-{key}", 0) + 1

    with st.container(gap="xsmall", width=width):
        st.file_uploader(label, accept_multiple_files=several, key=widget, on_change=take, **settings)
        removable(key, files, lambda file: file.name)
    return files


def upload(label: str, key: str, **settings: Any) -> Upload | None:
    return next(iter(uploads(label, key, **settings)), None)
