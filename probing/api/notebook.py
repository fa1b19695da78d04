"""A study as a notebook shows it."""

from collections.abc import Iterator, Sequence
from html import escape

from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import Results
from probing.analysis.transfer.sources import rank_sources, target_names
from probing.figures.layout.typography import printable
from probing.figures.spec.tables import Table, is_bold, plain_rows
from probing.figures.views.ranking import ranking_table
from probing.figures.views.transfer import sources_table


def study_html(results: Results) -> str:
    parts = [_element("h4", f"{results.study.name} (study {results.study.id})")]
    for verdict, table, notes in _rankings(results):
        parts += [_element("p", verdict), *([_table(table)] if table else [])]
        parts += [
            f"<p>{_element('small', note)}</p>" for note in (*([table.caption] if table else []), *notes)
        ]
    parts += [_element("p", problem) for problem in results.problems]
    # These classes keep MathJax from reading a name between two $ as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _rankings(results: Results) -> Iterator[tuple[str, Table | None, Sequence[str]]]:
    """Of sources where the study has targets, and else of models."""
    if results.study.request.targets:
        for sources in (rank_sources(results, name) for name in target_names(results)):
            yield sources.verdict, sources_table(results, sources) if sources.sources else None, ()
        return
    for ranking in (rank_models(results, name) for name in results.treebanks):
        verdict = f"{results.title(ranking.treebank, ranking.split)}: {ranking.verdict}"
        yield verdict, ranking_table(results, ranking) if ranking.entries else None, ranking.notes


def _element(tag: str, text: str, bold: bool = False) -> str:
    inner = escape(printable(text))
    return f"<{tag}>{f'<b>{inner}</b>' if bold else inner}</{tag}>"


def _table(table: Table) -> str:
    rows = ["".join(_element("th", name) for name in table.columns)]
    for cells, texts in zip(table.rows, plain_rows(table), strict=True):
        rows.append("".join(_element("td", t, is_bold(c)) for c, t in zip(cells, texts, strict=True)))
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
