"""The pages, their order, and the links between them."""

from pathlib import Path
from typing import NoReturn

import streamlit as st

from probing.ui.view import keep

# Each page's title and icon, under the job that it serves.
_SECTIONS = {
    "": {"start": ("Start", "home"), "new_study": ("New study", "add_circle")},
    "Choose an encoder": {
        "ranking": ("Ranking", "leaderboard"),
        "probe_vs_parser": ("Probe vs parser", "scatter_plot"),
        "tokens": ("Tokens", "abc"),
        "other_tasks": ("Other tasks", "category"),
    },
    "Build a parser": {"transfer": ("Transfer", "swap_horiz"), "trees": ("Trees", "account_tree")},
    "Write the paper": {"layers": ("Layers", "stacked_line_chart"), "export": ("Export", "download")},
}
PAGES = {name: page for pages in _SECTIONS.values() for name, page in pages.items()}
_PACKAGE = Path(__file__).parents[1]
APP_FOLDER = _PACKAGE / "dashboard" if (_PACKAGE / "dashboard").is_dir() else _PACKAGE.parent


def _page(name: str) -> st.Page:
    title, icon = PAGES[name]
    return st.Page(
        APP_FOLDER / "pages" / f"{name}.py", title=title, icon=f":material/{icon}:", default=name == "start"
    )


def _menu() -> st.Page:
    # Here, because the sidebar takes its width when it is first drawn.
    st.set_page_config(layout="wide", initial_sidebar_state=230)
    return st.navigation({job: [*map(_page, pages)] for job, pages in _SECTIONS.items()}, expanded=True)


def route() -> None:
    st.session_state["routed"] = True
    _menu().run()


def ensure_menu() -> None:
    """A deep link to a server that has just started runs its page without app.py.

    Declaring the menu hands later runs to app.py. The page is drawn only then, since its widgets would
    otherwise change their identity, and lose the first thing that the user does.
    """
    if not st.session_state.get("routed"):
        _menu()
        if not st.session_state.get("menu_declared"):
            st.session_state["menu_declared"] = True
            st.rerun()


def link(name: str, label: str | None = None) -> None:
    st.page_link(_page(name), label=label)


def go(name: str, study: str | None = None) -> NoReturn:
    if study:
        keep("study", study)
    st.switch_page(_page(name))
