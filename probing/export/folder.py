"""Writes an export into a folder, in place of an earlier one, and touches no other file."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from probing.errors import InputError
from probing.store.files import write_bytes, writing

PROVENANCE = "provenance.json"  # lists the files of its export

# Version 0.1 kept no such list. It wrote these, and each item in all the formats of its folder.
_FIXED = (
    *(PROVENANCE, "all.tex", "methods.tex", "methods.txt", "references.bib", "repeat.sh"),
    *("data/runs.csv", "data/ranking.csv", "data/alpha.csv", "figures/plotly.min.js"),
)
_FORMATS = {
    "figures": ("pdf", "svg", "png", "csv", "html"),
    "tables": ("tex", "md", "csv"),
    "trees": ("svg", "pdf", "tex", "conllu"),
}


def write_export(folder: Path, files: Mapping[str, bytes]) -> None:
    with writing(folder):
        earlier = _earlier_export(folder, files)
        for name, content in files.items():
            if name not in earlier and (folder / name).exists() and (folder / name).read_bytes() != content:
                raise InputError(
                    f"{folder / name} is not from an earlier export, and would be overwritten. "
                    "Move it, or export into another folder. Nothing was written."
                )
        # In this order, the list on disk covers all that is there, wherever the work is cut short.
        for name in earlier - set(files):
            (folder / name).unlink()
    for name in sorted(files, key=lambda name: name != PROVENANCE):
        write_bytes(folder / name, files[name], durable=False)


def _earlier_export(folder: Path, files: Mapping[str, bytes]) -> set[str]:
    """Taken from the files that are there, so that no list can name one outside the folder."""
    places = ("", "data", "predictions", *_FORMATS)
    paths = (path for place in places for path in (folder / place).glob("*") if path.is_file())
    present = {path.relative_to(folder).as_posix() for path in paths}
    try:
        record = json.loads((folder / PROVENANCE).read_bytes())
        runs = {run["id"][:6] for run in record["runs"]}
        if "files" in record:
            return present & set(record["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    found = {*_FIXED, *files}
    for name in present:
        if (run := re.fullmatch(r"predictions/.*-(\w{6})\.(?:conllu|txt)", name)) and run[1] in runs:
            found.add(name)
    document = (folder / "all.tex").read_text("utf-8", "replace") if "all.tex" in present else ""
    for place, stem in re.findall(rf"\{{({'|'.join(_FORMATS)})/([\w-]+)\.(?:pdf|tex)\}}", document):
        item = {f"{place}/{stem}.{suffix}" for suffix in _FORMATS[place]}
        if item <= present:  # a figure that the user added to all.tex has no such siblings
            found |= item
    return present & found
