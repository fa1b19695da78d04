"""Every file of an export, in one folder or one zip."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from probing.analysis.choice.decision import choices_of
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import ranking_rows
from probing.analysis.ranking.rules import ranked_by
from probing.analysis.results import Results, load_results
from probing.analysis.transfer.rows import angle_rows, source_rows
from probing.errors import InputError, TreeprobeError
from probing.export import data, methods_text
from probing.export.borrowed import borrowed_results
from probing.export.folder import PROVENANCE, write_export
from probing.export.notes import notes_text
from probing.figures.rendering import (
    Item,
    csv_text,
    formats,
    latex_document,
    plotly_js_bytes,
    render,
    render_all,
)
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views.contents import Width, pairs_of, study_items
from probing.options import check_one_of
from probing.store.archive import write_zip
from probing.store.files import write_output
from probing.store.identity import is_current
from probing.store.names import with_names
from probing.store.records import Study

_PLOTLY = "plotly.min.js"


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes]
    notes: tuple[str, ...]  # what could not be exported

    def zipped(self) -> bytes:
        write_zip(buffer := io.BytesIO(), self.files.items())
        return buffer.getvalue()

    def save(self, out: Path) -> list[Path]:
        """A folder, or one file if the name ends in .zip."""
        if out.suffix.lower() == ".zip":
            write_output(out, self.zipped())
            return [out]
        write_export(out, self.files)
        return [out / name for name in self.files]


def bundle(
    results: Results,
    names: Mapping[str, str] | None = None,
    width: str | None = None,
    rule: str | None = None,
) -> Bundle:
    """`names` overrule the study's short ones. Without `width`, each item takes the one that suits it."""
    if not results.runs:
        raise InputError(f"{results.study.name} has no finished run to export.")
    results = replace(results, study=ranked_by(results, rule))
    if names:
        results = load_results(results.home, with_names(results.study, names))
    if width is not None:
        check_one_of("width", width, get_args(Width))
    files: dict[str, bytes] = {}
    notes, shown = list(results.problems), []
    for item, suited in study_items(results):
        path = f"{_folder(item)}/{item.name}"
        try:
            rendered = render_all(item, width or suited, _PLOTLY)
            shown.append((item, path, width or suited))
        except TreeprobeError as error:  # a missing font costs that item its pictures, and no more
            notes.append(f"{path} has no picture: {error}")
            plain = set(formats(item)) - {"pdf", "svg", "png", "html"}
            rendered = {suffix: render(item, suffix, width or suited) for suffix in sorted(plain)}
        files |= {f"{path}.{suffix}": content for suffix, content in rendered.items()}
    files[f"figures/{_PLOTLY}"] = plotly_js_bytes()
    files |= {f"predictions/{name}": content for name, content in data.prediction_files(results)}
    choices, pairs = choices_of(results), pairs_of(results)
    borrowed = borrowed_results(results, choices, pairs)
    paragraph = methods_text.paragraph(results, borrowed)
    tables = {
        "runs": data.run_rows([results, *borrowed]),
        "ranking": ranking_rows(results),
        "alpha": data.alpha_rows(results),
        "names": data.name_rows(results),
    }
    if results.study.request.targets:
        tables |= {"sources": source_rows(results), "angles": angle_rows(results)}
    notes += [note for ranking in overall(results).rankings for note in ranking.left_out_notes]
    planned = sum(len(task.runs) for task in results.study.tasks)
    if (finished := len(results.runs + results.aside)) < planned:
        notes.append(f"Only {finished} of the study's {planned} runs are finished.")
    texts = {
        f"data/{name}.csv": csv_text(data.for_csv(results, rows)) for name, rows in tables.items() if rows
    } | {
        "notes.txt": notes_text(results, choices, pairs, notes),
        "all.tex": latex_document(shown),
        "methods.tex": methods_text.as_latex(paragraph),
        "methods.txt": methods_text.as_text(paragraph),
        "references.bib": methods_text.as_bibtex(paragraph),
        "repeat.sh": _repeat_script(results.study),
    }
    if choices:
        texts["choice.txt"] = "".join(
            f"{line}\n" for c in choices for line in (f"{results.name(c.treebank)}: {c.verdict}", *c.notes)
        )
    provenance = data.provenance(results, borrowed) | {"files": sorted([*files, *texts, PROVENANCE])}
    texts[PROVENANCE] = json.dumps(provenance, indent=1, ensure_ascii=False) + "\n"
    return Bundle(
        dict(sorted((files | {name: text.encode() for name, text in texts.items()}).items())), tuple(notes)
    )


def _repeat_script(study: Study) -> str:
    changed = not all(map(is_current, study.tasks))
    warning = "echo 'An earlier treeprobe ran this study. Its recipe may have changed.' >&2\n"
    return f"#!/bin/sh\n{warning * changed}{study.request.command()}\n"


def _folder(item: Item) -> str:
    return "tables" if isinstance(item, Table) else "trees" if isinstance(item, TreeDiagram) else "figures"
