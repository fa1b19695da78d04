"""Asking for treebanks, and showing at once what was read."""

import functools
from collections import Counter
from collections.abc import Callable
from statistics import median

import streamlit as st

from probing.corpus.download import licence
from probing.corpus.formats.report import all_lines
from probing.corpus.labels import spellings
from probing.corpus.sentences import BOUNDARY, Finding
from probing.corpus.sources import Treebank, is_release, open_treebank, parse_source
from probing.errors import InputError
from probing.figures.spec.tables import Cell, Table
from probing.methods.tasks import PARSING, TaskKind
from probing.request import Source
from probing.settings import user_path
from probing.store.home import Home
from probing.ui import kept
from probing.ui.figures import show_table
from probing.ui.forms import fields
from probing.ui.session import is_exposed
from probing.ui.text import literal, show_messages

UPLOAD, DEMO, FOLDER, RELEASE = "Upload", "Demo", "Folder", "Universal Dependencies"


def ask_treebank(home: Home, task: TaskKind = PARSING) -> Treebank | None:
    sources: dict[str, Callable[[], Source | None]] = {
        UPLOAD: lambda: _uploaded(task),
        DEMO: lambda: Source("demo"),
        FOLDER: _folder,
        RELEASE: _release,
    }
    closed = [FOLDER] * is_exposed() + [DEMO, RELEASE] * bool(task.suffixes)
    ways = [way for way in sources if way not in closed]
    source = sources[fields.choose("Where is it?", "way", ways, widget=kept.tabs)]()
    if source is None:
        return None
    if source.path != "demo" and not is_release(source.path):
        ask_encoding()
    with st.spinner("Reading…"):
        return _opened(home, source, task, chosen_encoding(), _stamps(source))


def ask_further(home: Home) -> list[Treebank]:
    """Treebanks beside the first: a file each, or on this machine also folders and releases."""
    files = fields.uploads("Files, one a treebank", "further-files", several=True)
    sources = [Source(file.path) for file in files]
    kinds = "UD releases, such as UD_Turkish-IMST@2.9" if is_exposed() else "Folders, files or UD releases"
    for line in fields.lines(f"{kinds}, one a line", "further-names"):
        if is_exposed() and not is_release(line):
            raise InputError("This dashboard can be reached from other machines, so it reads no paths.")
        sources.append(parse_source(line))
    with st.spinner("Reading…"):
        return [_opened(home, source, PARSING, chosen_encoding(), _stamps(source)) for source in sources]


def ask_encoding() -> None:
    hint = "Such as cp1254 or iso-8859-7. Name it only if the words look garbled."
    fields.text("Encoding", "encoding", help=hint, placeholder="As found", width=180)


def chosen_encoding() -> str | None:
    return fields.recall("encoding", "").strip() or None


def _uploaded(task: TaskKind) -> Source | None:
    labels = {"train": "Train, or the only file", "dev": "Dev (optional)", "test": "Test (optional)"}
    hints = {
        "train": f"{task.file_format}, also zipped or as a spreadsheet saved it. "
        "Without a dev file, it is split.",
        "dev": "The sentences that the models are compared on.",
        "test": "Scores the layers and weights that dev chose.",
    }
    paths: dict[str, str] = {}
    with st.container(horizontal=True):
        for split, label in labels.items():
            if file := fields.upload(label, f"upload-{split}", help=hints[split], width=300):
                paths[split] = file.path
    return Source(paths["train"], paths.get("dev"), paths.get("test")) if "train" in paths else None


def _folder() -> Source | None:
    hint = "A folder with *-train and *-dev files, or one file, on the machine that runs the dashboard."
    with st.container(horizontal=True):
        path = fields.text("Folder or file", "folder", help=hint, width=440)
        dev, test = (
            fields.text(f"{split.title()} (optional)", split, width=220) for split in ("dev", "test")
        )
    return parse_source(path, dev or None, test or None) if path else None


def _release() -> Source | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = fields.text("Treebank", "release-name", placeholder="UD_Korean-GSD", width=300)
        version = fields.text("Version", "release-version", "2.9", width=100)
        text = f"UD_{name.removeprefix('UD_')}@{version}"
        if st.button("Download"):
            fields.keep("release", text)
    if fields.recall("release") != text:
        return None
    if not is_release(text):
        raise InputError(
            "Name a treebank and a version as Universal Dependencies does: UD_Korean-GSD and 2.9."
        )
    return Source(text)


def _stamps(source: Source) -> tuple[object, ...]:
    """Changes when a file does, so that an edited treebank is read again."""
    try:
        path = user_path(source.path)
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return tuple((file.name, file.stat().st_mtime_ns) for file in files if file.is_file())
    except (OSError, ValueError, RuntimeError):  # opening it will say why
        return ()


@functools.lru_cache(maxsize=16)
def _opened(home: Home, source: Source, task: TaskKind, encoding: str | None, _stamp: object) -> Treebank:
    return open_treebank(source, home.downloads, task.name, encoding=encoding)


def show_treebank(treebank: Treebank) -> None:
    rows: list[list[Cell]] = []
    for corpus in treebank.corpora:
        lengths = [len(sentence) - (BOUNDARY in sentence.forms) for sentence in corpus.sentences]
        kinds = len({label for sentence in corpus.sentences for label in sentence.tags or sentence.relations})
        counts = [len(lengths), sum(lengths), kinds, round(median(lengths)), max(lengths), corpus.skipped]
        rows.append([corpus.name, *counts])
    kind = "Labels" if treebank.train.sentences[0].tags else "Relations"
    columns = ["File", "Sentences", "Words", kind, "Median length", "Longest", "Left out"]
    show_table(Table(name="read", columns=columns, rows=rows))
    relations = Counter(label for s in treebank.train.sentences for label in s.tags or s.relations)
    spelt = spellings(treebank.train.sentences)
    common = ", ".join(f"{spelt.get(name, name)} {count:,}" for name, count in relations.most_common(12))
    if treebank.folder and is_release(treebank.source.path):
        st.info(literal(f"Licence: {licence(treebank.folder)}"), icon=":material/license:")
    show_messages(treebank.messages, f"Commonest {kind.lower()}: {common}.")
    if any(isinstance(each, Finding) and len(each.lines) > 1 for each in treebank.messages):
        st.download_button(
            "Download all line numbers",
            functools.partial(all_lines, treebank.messages),
            "lines.txt",
            "text/plain",
            on_click="ignore",
            icon=":material/download:",
        )
