"""A chart, table or tree on the page, with its caption and the download of just what is shown."""

import base64
import functools
from collections.abc import Callable
from dataclasses import replace
from html import escape

import streamlit as st

from probing.errors import TreeprobeError
from probing.figures.layout.typography import is_right_to_left
from probing.figures.rendering import MIME, Item, formats, render
from probing.figures.screen.tree_svg import svg_size, tree_svg
from probing.figures.spec.charts import Chart
from probing.figures.spec.items import drawn_text
from probing.figures.spec.tables import Table, is_bold, numeric_columns, plain_rows
from probing.figures.spec.trees import TreeDiagram
from probing.methods.table import METHODS
from probing.ui import kept
from probing.ui.forms import fields
from probing.ui.text import explained, literal, warn

WIDTHS = {"column": "One column", "full": "Full width"}
_LEAST_ZOOM = 0.75
_SHORT_CAPTION = 90  # characters; a longer one is a click away
_FORMATS = {"tex": "LaTeX", "md": "Markdown", "conllu": "CoNLL-U"}


def show(
    item: Item, width: str = "column", *, key: str = "", on_click: Callable[[str], None] | None = None
) -> None:
    """`width` is the preset that the download starts with. `on_click` gets the model of a scatter's point."""
    key = key or item.name
    with st.container(gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(f"**{literal(item.title)}**" if item.title else "", width="stretch")
            with st.container(width=115):
                _download(item, width, key)
        if isinstance(item, Table):
            show_table(item)
        elif isinstance(item, TreeDiagram):
            _tree(item)
        else:
            _chart(replace(item, title=""), key, on_click)
        if len(item.caption) > _SHORT_CAPTION:
            st.expander("Caption", type="compact").caption(literal(item.caption))
        elif item.caption:
            st.caption(literal(item.caption))


def show_table(table: Table) -> None:
    classes = [' class="number"' if numeric else "" for numeric in numeric_columns(table)]
    hints = {metric.label: explained(metric) for method in METHODS for metric in method.metrics}
    head = "".join(
        f'<th{style} title="{escape(hints.get(name, ""))}">{escape(name)}</th>'
        for style, name in zip(classes, table.columns, strict=True)
    )
    rows = []
    for number, (cells, texts) in enumerate(zip(table.rows, plain_rows(table), strict=True)):
        shown = (
            f"<b>{escape(t)}</b>" if is_bold(c) else _breakable(t) for c, t in zip(cells, texts, strict=True)
        )
        row = "".join(f"<td{style}>{text}</td>" for style, text in zip(classes, shown, strict=True))
        rows.append(f'<tr class="{"rule" if number in table.rules else ""}">{row}</tr>')
    st.html(f'<div class="tp-scroll"><table class="tp-table"><tr>{head}</tr>{"".join(rows)}</table></div>')


def _breakable(text: str) -> str:
    """Model names have no spaces, and may wrap after their slash."""
    return escape(text).replace("/", "/<wbr>")


def _is_dark() -> bool:
    return st.context.theme.type == "dark"


def _tree(tree: TreeDiagram) -> None:
    """Shrunk to fit only while it can be read, and scrolled beyond that."""
    svg = tree_svg(tree, _is_dark())
    least = round(_LEAST_ZOOM * svg_size(svg)[0])
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    side = "rtl" if is_right_to_left(tree.words) else "ltr"
    st.html(
        f'<div class="tp-tree"><div class="tp-scroll" dir="{side}" tabindex="0">'
        f'<img alt="{escape(" ".join(tree.words))}" style="min-width: {least}px" src="{source}"></div>'
        f'<small class="tp-more tp-{least}">↔ Scroll sideways for the rest of the sentence.</small></div>'
        f"<style>@container (width < {least}px) {{ .tp-more.tp-{least} {{ display: block; }} }}</style>"
    )


def _chart(chart: Chart, key: str, on_click: Callable[[str], None] | None) -> None:
    from probing.figures.screen.plots import to_plotly  # pages without a chart do without Plotly

    figure, config = to_plotly(chart, _is_dark()), {"displayModeBar": False}
    if on_click is None:
        st.plotly_chart(figure, key=f"chart-{key}", theme=None, config=config)
        return
    # A key that changes with each click clears the selection, so that the same point can be clicked again.
    clicks = st.session_state.get("clicks", 0)

    def clicked() -> None:
        st.session_state["clicks"] = clicks + 1
        points = st.session_state[f"chart-{key}-{clicks}"]["selection"]["points"]
        if models := [point["customdata"][0] for point in points if point.get("customdata")]:
            on_click(models[0])

    st.plotly_chart(
        figure,
        key=f"chart-{key}-{clicks}",
        theme=None,
        config=config,
        on_select=clicked,
        selection_mode="points",
    )


@st.fragment
def _download(item: Item, width: str, key: str) -> None:
    menu = st.popover(
        "Download", icon=":material/download:", type="tertiary", key=f"save-{key}", on_change="rerun"
    )
    if not menu.open:
        return
    with menu:
        if "tex" in formats(item):  # a picture has no caption of its own
            text = fields.ask(st.text_area, "Caption", f"caption-{key}-{item.caption}", item.caption)
            item = replace(item, caption=text)
        hint = "7.7 cm or 16 cm, as in an ACL paper. Short names are set on the Export page."
        chosen = fields.choose(
            "Width",
            f"width-{key}",
            [*WIDTHS],
            width,
            names=WIDTHS.__getitem__,
            widget=kept.buttons,
            help=hint,
        )
        lacking = _font_problem(item)
        with st.container(horizontal=True, gap="xsmall"):
            for suffix in formats(item):
                st.download_button(
                    _FORMATS.get(suffix, suffix.upper()),
                    functools.partial(render, item, suffix, chosen),
                    f"{item.name}.{suffix}",
                    MIME[suffix],
                    key=f"file-{key}-{suffix}",
                    on_click="ignore",
                    disabled=bool(lacking) and suffix in ("pdf", "svg", "png"),
                )
        if lacking:
            warn(lacking)


def _font_problem(item: Item) -> str:
    if isinstance(item, Table):
        return ""
    from probing.figures.paper.fonts import fonts_for

    try:
        fonts_for(drawn_text(item))
    except TreeprobeError as error:
        return str(error)
    return ""
