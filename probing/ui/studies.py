"""The list of my studies: open, rename, delete, and bring in a packed one."""

import streamlit as st

from probing.analysis.wording import counted
from probing.jobs.progress import delete, study_progress
from probing.store.archive import unpack
from probing.store.home import Home
from probing.store.records import Study
from probing.store.studies import list_studies, rename_study
from probing.ui.navigation import go
from probing.ui.session import is_exposed, plain_errors
from probing.ui.text import caption, literal

_AT_FIRST = 8


def show_studies(home: Home) -> None:
    studies, problems = list_studies(home)
    for problem in problems:
        st.warning(literal(problem))
    for study_id in sorted(set(home.ids("studies")) - {study.id for study in studies}) if problems else ():
        if st.button(f"Delete study {study_id}", key=f"delete-{study_id}"):
            delete(home, study_id)
            st.rerun()
    if not studies:
        st.caption("None yet. Those that you start here or on the command line appear in this list.")
    everything = len(studies) > _AT_FIRST and st.toggle(f"Show all {len(studies)}")
    for study in studies if everything else studies[:_AT_FIRST]:
        _row(home, study)
    with st.expander("Open a packed study"), plain_errors():
        file = st.file_uploader("A file from the Export page, or from `treeprobe pack`", key="packed")
        if file and st.button("Open it"):
            go("ranking", study=unpack(home, file, file.name, allow_folders=not is_exposed()).id)


def _row(home: Home, study: Study) -> None:
    request = study.request
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{literal(study.name)}**")
            kind = f"{request.recipe} recipe" if study.method.task.trees else study.method.task.label
            facts = f"{study.created[:10]} · {kind} · {counted(len(request.seeds), 'seed')}"
            caption(f"{facts} · {study_progress(home, study).summary}")
        if st.button("Open", key=f"open-{study.id}"):
            go("ranking", study=study.id)
        with (
            st.popover("Rename", key=f"renaming-{study.id}"),
            st.form(f"form-{study.id}", border=False),
            plain_errors(),
        ):
            name = st.text_input("Name", study.name, key=f"name-{study.id}")
            if st.form_submit_button("Save", key=f"rename-{study.id}"):
                rename_study(home, study, name)
                st.rerun()
        with st.popover("Delete", key=f"deleting-{study.id}"), plain_errors():
            st.write("This also deletes the runs, uploads and embeddings that no other study uses, for good.")
            if st.button("Delete for good", key=f"delete-{study.id}", type="primary"):
                delete(home, study.id)
                st.rerun()
