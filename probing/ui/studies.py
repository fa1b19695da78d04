"""The list of my studies: open, cancel, rename, pack, delete, and bring in a packed one."""

import io

import streamlit as st

from probing.analysis.wording import counted
from probing.figures.views.captions import file_name
from probing.jobs.progress import delete, study_progress
from probing.store import archive
from probing.store.home import Home
from probing.store.records import Study
from probing.store.studies import list_studies, rename_study
from probing.ui import view
from probing.ui.forms import fields
from probing.ui.forms.again import offer_again
from probing.ui.navigation import go
from probing.ui.progress import offer_cancel
from probing.ui.session import is_exposed, plain_errors
from probing.ui.text import caption, literal, warn

_AT_FIRST = 8
_PACK = "Pack for another machine"


def show_studies(home: Home) -> None:
    number = len(list_studies(home)[0])
    _live_list(home, number > _AT_FIRST and view.switch("Show all", "all"), number > _AT_FIRST)
    with st.expander("Open a packed study"), plain_errors():
        file = fields.upload(f"The {archive.SUFFIX} file that “{_PACK}” gives", "packed")
        if file and st.button("Open it"):
            study = archive.unpack(home, io.BytesIO(file.data), file.name, allow_folders=not is_exposed())
            fields.keep("packed", [])
            go("ranking", study=study.id)


def offer_pack(home: Home, study: Study) -> None:
    def packed() -> bytes:
        archive.pack(home, study, file := io.BytesIO())
        return file.getvalue()

    st.download_button(
        _PACK,
        packed,
        file_name(study.name) + archive.SUFFIX,
        key=f"pack-{study.id}",
        help="The finished runs and the treebank's sentences, to open on the Start page of another machine.",
        on_click="ignore",
        icon=":material/package_2:",
    )


@st.fragment(run_every=3.0)
def _live_list(home: Home, everything: bool, has_switch: bool) -> None:
    """Also while nothing runs, since a terminal or another tab may start a study."""
    studies, problems = list_studies(home)
    if has_switch != (len(studies) > _AT_FIRST):
        st.rerun()
    for problem in problems:
        warn(problem)
    for study_id in sorted(set(home.ids("studies")) - {study.id for study in studies}) if problems else ():
        if st.button(f"Delete study {study_id}", key=f"delete-{study_id}"):
            delete(home, study_id)
            st.rerun()
    if not studies:
        st.caption("None yet. Those that you start here or on the command line appear in this list.")
    for study in studies if everything else studies[:_AT_FIRST]:
        _row(home, study)


def _row(home: Home, study: Study) -> None:
    request, progress = study.request, study_progress(home, study)
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"study-{study.id}"):
        with st.container(gap=None):
            st.markdown(f"**{literal(study.name)}**")
            kind = f"{request.recipe} recipe" if study.method.task.trees else study.method.task.label
            caption(
                f"{study.created[:10]} · {kind} · {counted(len(request.seeds), 'seed')} · {progress.summary}"
            )
        if st.button("Open", key=f"open-{study.id}"):
            go("ranking", study=study.id)
        with st.popover("More", key=f"more-{study.id}"), plain_errors():
            offer_again(home, study)
            offer_pack(home, study)
            _rename(home, study)
            with st.expander("Delete"):
                st.write("This also deletes the runs, uploads and embeddings that no other study uses.")
                if st.button("Delete for good", key=f"delete-{study.id}", type="primary"):
                    delete(home, study.id)
                    st.rerun()
        if progress.active:
            offer_cancel(home, study)


def _rename(home: Home, study: Study) -> None:
    with (
        st.form(f"form-{study.id}", border=False),
        plain_errors(),
        st.container(horizontal=True, vertical_alignment="bottom", wrap=False),
    ):
        name = st.text_input("Name", study.name, key=f"name-{study.id}")
        if st.form_submit_button("Rename", key=f"rename-{study.id}"):
            rename_study(home, study, name)
            st.rerun()
