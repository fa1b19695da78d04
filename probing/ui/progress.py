"""A study's live progress, with cancel and resume."""

from collections.abc import Sequence

import streamlit as st

from probing.errors import TreeprobeError
from probing.jobs.progress import Progress, cancel, failures_of, resume, study_progress
from probing.store.home import Home
from probing.store.records import Study
from probing.ui.text import caption, literal

_MOST_BARS = 6


def show_progress(home: Home, study: Study, progress: Progress, damaged: Sequence[str]) -> None:
    if progress.active:
        _live(home, study, progress.finished_runs)
    for failure in failures_of(home, study, stopped=False):
        st.error(literal(failure.sentence), icon=":material/error:")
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
            if st.button(
                "Cancel",
                f"cancel-{study.id}",
                icon=":material/stop:",
                help="Finished work is kept, and Resume goes on from it.",
            ):
                try:
                    cancel(home, study)
                    st.rerun()
                except TreeprobeError as error:
                    st.error(literal(str(error)))
        unfinished = [task for task in progress.tasks if task.stage != "done"]
        lines = [f"{task.name}: {task.error or task.summary}" for task in unfinished[:_MOST_BARS]]
        if len(unfinished) > _MOST_BARS:
            lines.append(f"and {len(unfinished) - _MOST_BARS} more")
        st.caption("  \n".join(map(literal, lines)))
