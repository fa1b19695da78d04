"""Asking for a treebank and for models, and showing at once what was read."""

import functools
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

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
from probing.store.inputs.model_files import could_be_path
from probing.store.inputs.uploads import save_upload
from probing.store.inputs.vector_files import is_vector_file
from probing.studies.suggestions import DEMO, guess_language, languages, suggested_models
from probing.ui.figures import show_table
from probing.ui.session import is_exposed
from probing.ui.text import caption, literal, show_messages
from probing.ui.view import buttons

_UPLOAD, _DEMO, _FOLDER, _RELEASE = "Upload", "Demo", "Folder", "Universal Dependencies"


def ask_treebank(home: Home, task: TaskKind = PARSING) -> Treebank | None:
    sources: dict[str, Callable[[], Source | None]] = {
        _UPLOAD: lambda: _uploaded(task),
        _DEMO: lambda: Source("demo"),
        _FOLDER: _folder,
        _RELEASE: _release,
    }
    closed = [_FOLDER] * is_exposed() + [_DEMO, _RELEASE] * bool(task.suffixes)
    ways, key = [way for way in sources if way not in closed], _key("way", task)
    source = sources[buttons("Where is it?", ways, default=_UPLOAD, key=key, label_visibility="collapsed")]()
    if source is None:
        return None
    if source.path != "demo" and not is_release(source.path):
        ask_encoding()
    with st.spinner("Reading…"):
        return _opened(home, source, task, chosen_encoding(), _stamps(source))


def ask_further(home: Home) -> list[Treebank]:
    """Treebanks beside the first: a file each, or on this machine also folders and releases."""
    files = st.file_uploader("Files, one a treebank", accept_multiple_files=True, key="further-files")
    sources = [Source(saved_upload(file)) for file in files or ()]
    kinds = "UD releases, such as UD_Turkish-IMST@2.9" if is_exposed() else "Folders, files or UD releases"
    for line in filter(
        None, map(str.strip, st.text_area(f"{kinds}, one a line", key="further-names").splitlines())
    ):
        if is_exposed() and not is_release(line):
            raise InputError("This dashboard can be reached from other machines, so it reads no paths.")
        sources.append(parse_source(line))
    with st.spinner("Reading…"):
        return [_opened(home, source, PARSING, chosen_encoding(), _stamps(source)) for source in sources]


def ask_encoding() -> None:
    hint = "Such as cp1254 or iso-8859-7. Name it only if the words look garbled."
    st.text_input("Encoding", key="encoding", help=hint, placeholder="As found", width=180)


def chosen_encoding() -> str | None:
    return st.session_state.get("encoding", "").strip() or None


def _key(stem: str, task: TaskKind) -> str:
    return stem if task.trees else f"{stem}-{task.name}"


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
            if file := st.file_uploader(
                label, key=_key(f"upload-{split}", task), help=hints[split], width=280
            ):
                paths[split] = saved_upload(file)
    return Source(paths["train"], paths.get("dev"), paths.get("test")) if "train" in paths else None


def saved_upload(file: UploadedFile) -> str:
    """Its path. It is hashed and written once, and not at every rerun."""
    saved = st.session_state.setdefault("uploads", {})
    if file.file_id not in saved or not Path(saved[file.file_id]).exists():
        saved[file.file_id] = str(save_upload(file.name, file.getvalue()))
    return saved[file.file_id]


def _folder() -> Source | None:
    hint = "A folder with *-train and *-dev files, or one file, on the machine that runs the dashboard."
    text = st.text_input("Folder or file", key="folder", help=hint).strip()
    return Source(text) if text else None


def _release() -> Source | None:
    with st.form("release", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Treebank", key="release-name", placeholder="UD_Korean-GSD", width=300).strip()
        version = st.text_input("Version", "2.9", key="release-version", width=100).strip()
        st.form_submit_button("Download")
    if not name:
        return None
    if not is_release(text := f"UD_{name.removeprefix('UD_')}@{version}"):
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
    caption(f"Commonest {kind.lower()}: {common}.")
    if treebank.folder and is_release(treebank.source.path):
        st.info(literal(f"Licence: {licence(treebank.folder)}"), icon=":material/license:")
    show_messages(treebank.messages)
    if any(isinstance(each, Finding) and len(each.lines) > 1 for each in treebank.messages):
        st.download_button(
            "Download all line numbers",
            functools.partial(all_lines, treebank.messages),
            "lines.txt",
            "text/plain",
            on_click="ignore",
            icon=":material/download:",
        )


def ask_models(treebank: Treebank) -> tuple[str, ...]:
    guess, choices = guess_language(treebank), [None, *languages()]
    hint = "The models that the Sort by Structure and GREEK-BERT papers tried."
    language = st.selectbox(
        "Suggestions for",
        choices,
        choices.index(guess),
        lambda name: name or "Any language",
        help=hint,
        width=180,
    )
    demo = list(DEMO.models) if treebank.source.path == "demo" else []
    key = f"models-{bool(demo)}"
    options = list(dict.fromkeys([*demo, *suggested_models(language), *st.session_state.get(key, [])]))
    hint = (
        "Any Hugging Face name, NAME@revision, or a folder. Write SHORT=NAME to give it a short name, and "
        "NAME+uncased to give it lower-case words without accents."
    )
    models = st.multiselect(
        "Models",
        options,
        demo,
        key=key,
        help=hint,
        accept_new_options=True,
        wrap=True,
        placeholder="Choose or type a name",
    )
    for text in models:
        check_no_path(text)
    return tuple(models)


def check_no_path(text: str) -> None:
    if is_exposed() and (could_be_path(text) or is_vector_file(text)):
        raise InputError(
            "This dashboard can be reached from other machines, so it takes Hub names and no folders."
        )
