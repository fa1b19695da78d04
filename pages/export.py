"""Export: each figure and table, or the whole study in one zip."""

import io

import streamlit as st

from probing.export import methods_text
from probing.export.bundle import bundle
from probing.figures.views.captions import file_name
from probing.figures.views.contents import study_items
from probing.store import archive
from probing.ui import view
from probing.ui.figures import WIDTHS, short_names, show
from probing.ui.session import chosen_results, page
from probing.ui.text import literal

with page("export", "What goes into my paper?") as home:
    results = chosen_results(home)
    study, stem = results.study, file_name(results.study.name)

    labels = list(dict.fromkeys(task.label for task in study.tasks))
    with st.expander("Short model names, for every figure and table"):
        for label in labels:
            short = st.text_input(literal(label), short_names().get(label, ""), key=f"short-{label}").strip()
            short_names().pop(label, None)
            if short:
                short_names()[label] = short
    names = {label: short_names()[label] for label in labels if label in short_names()}

    st.header("The whole study", anchor=False)
    st.write("Figures, tables, all runs as CSV, predictions, provenance, a methods paragraph and its BibTeX.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        width = st.selectbox(
            "Width", [None, *WIDTHS], format_func=lambda w: WIDTHS.get(w or "", "What suits each"), width=200
        )
        wanted = (study.id, len(results.runs), names, width)
        if st.button("Make the zip", type="primary", icon=":material/folder_zip:"):
            with st.spinner("Drawing…"):
                made = bundle(results, names, width)
                st.session_state["bundle"] = (wanted, made.zipped(), made.notes)
        made_for, zipped, notes = st.session_state.get("bundle", (None, b"", ()))
        if made_for == wanted:
            st.download_button(
                "Download the zip", zipped, f"{stem}.zip", icon=":material/download:", on_click="ignore"
            )
    for note in notes if made_for == wanted else ():
        st.warning(literal(note))

    def packed() -> bytes:
        archive.pack(home, study, file := io.BytesIO())
        return file.getvalue()

    hint = "The runs and the treebank's sentences in one file, to open on the Start page of another machine."
    st.download_button(
        "Pack for another machine", packed, stem + archive.SUFFIX, help=hint, on_click="ignore"
    )

    st.header("One figure or table", anchor=False)
    st.caption(
        "Every chart on every page has a download of its own too, of just what you have selected there."
    )
    if st.toggle("Browse them here", key="browse"):
        items = {item.name: (item, suited) for item, suited in study_items(results)}
        show(*items[view.choose("Which", "item", list(items), names=lambda n: f"{items[n][0].title} ({n})")])

    st.header("Methods", anchor=False)
    paragraph = methods_text.paragraph(results)
    texts = {
        "Text": (methods_text.as_text(paragraph), None),
        "LaTeX": (methods_text.as_latex(paragraph), "latex"),
        "BibTeX": (methods_text.as_bibtex(paragraph), None),
        "Command": (study.request.command(), "bash"),
    }
    for tab, (text, language) in zip(st.tabs(list(texts)), texts.values(), strict=True):
        tab.code(text, language, wrap_lines=True)
