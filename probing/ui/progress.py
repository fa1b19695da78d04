"""A study's live progress, with cancel and resume."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from probing.errors import TreeprobeError
from probing.jobs.progress import Progress, cancel, failures_in, resume, study_progress
from probing.store.home import Home
from probing.store.names import names_of
from probing.store.records import Study
from probing.ui.flags import without_flags
from probing.ui.text import caption, literal, refuse

_MOST_BARS = 6


def show_progress(home: Home, study: Study, progress: Progress, damaged: Sequence[str]) -> None:
    if progress.active:
        _live(home, study, progress.finished_runs)
    name = names_of(study)
    for failure in failures_in(progress, study):
        if failure.treebank:  # a refused one keeps the name that was typed
            failure = replace(failure, model=name(failure.model), treebank=name(failure.treebank))
        refuse(failure.sentence)
    if not progress.active and (progress.state != "done" or damaged):
        with st.container(border=True):
            st.write(literal(progress.summary))
            caption(*damaged[:3])
            if st.button(
                "Resume",
                f"resume-{study.id}",
                icon=":material/play_arrow:",
                help="Trains only what is missing or damaged.",
            ):
                with st.spinner("Starting…"):
                    resume(home, study)
                st.rerun()


@st.fragment(run_every=1.0)
def _live(home: Home, study: Study, finished_runs: int) -> None:
    progress = study_progress(home, study)
    if not progress.active or progress.finished_runs != finished_runs:
        st.rerun()  # the whole page, which has new results to show
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(progress.fraction, literal(progress.summary))
            offer_cancel(home, study)
        unfinished = [task for task in progress.tasks if task.stage != "done"]
        lines = [f"{task.name}: {task.error or task.summary}" for task in unfinished[:_MOST_BARS]]
        if len(unfinished) > _MOST_BARS:
            lines.append(f"and {len(unfinished) - _MOST_BARS} more")
        st.caption("  \n".join(literal(without_flags(line)) for line in lines))


def offer_cancel(home: Home, study: Study) -> None:
    hint = "Finished work is kept, and Resume goes on from it."
    if st.button("Cancel", f"cancel-{study.id}", icon=":material/stop:", help=hint):
        try:
            cancel(home, study)
            st.rerun()
        except TreeprobeError as error:
            refuse(str(error))
