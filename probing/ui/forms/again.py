"""Filling a form with what a study was asked, to change it and run it again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from probing.corpus.sources import is_release, parse_source
from probing.errors import InputError
from probing.methods.table import probes
from probing.request import Request, Source
from probing.store.home import Home
from probing.store.records import Study
from probing.ui import view
from probing.ui.forms import fields
from probing.ui.forms.inputs import DEMO, FOLDER, RELEASE, UPLOAD
from probing.ui.forms.options import fields_of
from probing.ui.navigation import go
from probing.ui.session import plain_errors


def offer_again(home: Home, study: Study) -> None:
    hint = "Opens the form with this study's data, models and settings. Runs that it shares are not repeated."
    if not st.button("Change and run again", f"again-{study.id}", icon=":material/edit:", help=hint):
        return
    page = "new_study" if study.method.task.trees else "other_tasks"
    with plain_errors():
        fields.fill(page, form_of(home, study))
        if not study.method.task.trees:
            view.keep("part", "new", page)
        go(page)


def form_of(home: Home, study: Study) -> dict[str, Any]:
    request, method = study.request, study.method
    use, (first, *further) = _treebanks(request)
    if any(each.models for each in (first, *further)) or any(each.dev or each.test for each in further):
        raise InputError(
            "The form cannot give further treebanks their own models or files, as this study does. Change "
            "its command, which the Export page has, and run that."
        )
    uploaded = {each: _upload(home, each.path) for each in further}
    probe = {"probe": next((name for name, each in probes().items() if each is method), None)}
    return {
        **fields_of(request),
        **_first(home, first),
        "further-files": [file for file in uploaded.values() if file],
        "further-names": "\n".join(each.typed for each, file in uploaded.items() if not file),
        "use": use,
        "task": request.task,
        "methods": [method.name],
        "method": method.name,
        **probe,
    }


def _treebanks(request: Request) -> tuple[str, Sequence[Source]]:
    """What the further ones are for, as in `launching.USES`, and all in the order of the form."""
    sources, targets = request.treebanks, request.targets
    if not (request.add_train or targets):
        return "each", sources
    if len(sources) == 1 and not targets:
        return "added", [*sources, *map(parse_source, request.add_train)]
    if not request.add_train and (len(targets) == 1 or targets == sources):
        return ("transfer", [*targets, *sources]) if len(targets) == 1 else ("matrix", sources)
    raise InputError(
        "The form cannot combine treebanks as this study does. Change its command, which the Export page "
        "has, and run that."
    )


def _upload(home: Home, path: str) -> fields.Upload | None:
    file = Path(path)
    is_upload = file.is_file() and file.resolve().is_relative_to(home.uploads.resolve())
    return fields.Upload(file.name, file.read_bytes()) if is_upload else None


def _first(home: Home, source: Source) -> dict[str, Any]:
    paths = {"train": source.path, "dev": source.dev, "test": source.test}
    files = {f"upload-{split}": _upload(home, path) for split, path in paths.items() if path}
    if all(files.values()) and not source.name:
        return {"way": UPLOAD} | {key: [file] for key, file in files.items()}
    if source == Source("demo"):
        return {"way": DEMO}
    if source == Source(source.path) and is_release(source.path):
        name, _, version = source.path.partition("@")
        return {"way": RELEASE, "release": source.path, "release-name": name, "release-version": version}
    return {"way": FOLDER, "folder": source.typed, "dev": source.dev or "", "test": source.test or ""}
