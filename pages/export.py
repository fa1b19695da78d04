"""Export: each figure and table, or the whole study in one zip."""

from dataclasses import replace

import streamlit as st

from probing.analysis.choice.decision import choices_of
from probing.analysis.ranking.rules import ranked_by, resolve_rule
from probing.export import methods_text
from probing.export.borrowed import borrowed_results
from probing.export.bundle import bundle
from probing.figures.views.captions import file_name
from probing.figures.views.contents import pairs_of, study_items
from probing.ui import kept, view
from probing.ui.figures import WIDTHS, show
from probing.ui.names import edit_names
from probing.ui.session import choose_rule, chosen_results, page
from probing.ui.studies import offer_pack
from probing.ui.text import warn

with page("export", "What goes into my paper?") as home:
    results = chosen_results(home)
    study, stem = results.study, file_name(results.study.name)
    edit_names(home, study)

    st.header("The whole study", anchor=False)
    st.write(
        "Figures, tables, all runs as CSV, predictions, provenance, a methods paragraph and its BibTeX. "
        "It ranks as the Ranking page does."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = choose_rule(results, "Rank by")
        rule = None if chosen == resolve_rule(results) else chosen
        widths = {"any": "What suits each"} | WIDTHS
        width = view.choose("Width", "width", [*widths], names=widths.__getitem__, widget=kept.narrow)
        wanted = (study, len(results.runs), rule, width)
        if st.button("Make the zip", type="primary", icon=":material/folder_zip:"):
            with st.spinner("Drawing…"):
                made = bundle(results, width=width if width in WIDTHS else None, rule=rule)
                st.session_state["bundle"] = (wanted, made.zipped(), made.notes)
        made_for, zipped, notes = st.session_state.get("bundle", (None, b"", ()))
        if made_for == wanted:
            st.download_button(
                "Download the zip", zipped, f"{stem}.zip", icon=":material/download:", on_click="ignore"
            )
    for note in notes if made_for == wanted else ():
        warn(note)
    offer_pack(home, study)
    results = replace(results, study=ranked_by(results, rule))

    st.header("One figure or table", anchor=False)
    hint = "Every chart on every page has a download of its own too, of just what you have selected there."
    if view.switch("Browse them here", "browse", help=hint):
        items = {item.name: (item, suited) for item, suited in study_items(results)}
        show(*items[view.choose("Which", "item", list(items), names=lambda n: f"{items[n][0].title} ({n})")])

    st.header("Methods", anchor=False)
    borrowed = borrowed_results(results, choices_of(results), pairs_of(results))
    paragraph = methods_text.paragraph(results, borrowed)
    texts = {
        "Text": (methods_text.as_text(paragraph), None),
        "LaTeX": (methods_text.as_latex(paragraph), "latex"),
        "BibTeX": (methods_text.as_bibtex(paragraph), None),
        "Command": (study.request.command(), "bash"),
    }
    st.code(*texts[view.choose("As", "methods", list(texts), widget=kept.tabs)], wrap_lines=True)
