"""From what the user names (a file, a folder, `demo`, a UD release) to train, dev and test sentences."""

import os
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from probing.corpus.examples import halves
from probing.corpus.formats.unpack import is_paperwork, load
from probing.corpus.labels import merged_labels, with_subtypes
from probing.corpus.origins import other_treebank
from probing.corpus.sentences import BOUNDARY, FOLDED, Corpus, Message, Sentence, brief
from probing.corpus.splits import hold_out, sample
from probing.errors import InputError
from probing.methods.recipes import FOLDS
from probing.methods.tasks import PARSING, TaskKind, task_named
from probing.options import split_name
from probing.request import FULL, UNIVERSAL, Source
from probing.settings import SMALL_TREEBANK, user_path

DATA = Path(__file__).parents[1] / "data"
_RELEASE = re.compile(r"(UD_[A-Za-z_]+-[A-Za-z0-9_]+)@(\d+\.\d+)")
_SPLIT = re.compile(r"(?:^|[-_.])(train|dev|test)(?=[-_.]|$)", re.IGNORECASE)
_VALID = re.compile(r"(?<![a-z])val(id(ation)?)?(?![a-z])", re.IGNORECASE)
# As in UD: train-a, train-a-1, train-wt0. But train-v2 is a version.
_PART = re.compile(r"(?:train|dev|test)[-_]((?!v\d)[a-z]{1,2}[-_]?\d*|\d+)\.conll", re.IGNORECASE)
_DEMO_NOTE = "The demo is model-labelled and too small for conclusions."


@dataclass(frozen=True)
class Treebank:
    """The files of one source, as read."""

    name: str
    source: Source  # with absolute paths, so that it can be named again from anywhere
    train: Corpus  # the only or largest file, where there is no dev
    dev: Corpus | None = None
    test: Corpus | None = None
    notes: tuple[Message, ...] = ()
    folder: Path | None = None
    dev_from: str = ""  # the other treebank that the file comes from, if any
    test_from: str = ""

    @property
    def corpora(self) -> list[Corpus]:
        return [corpus for corpus in (self.train, self.dev, self.test) if corpus]

    @property
    def messages(self) -> list[Message]:
        """What reading has to say, each under the name of its file."""
        read = [
            replace(m, text=f"{corpus.name}: {m.text}") for corpus in self.corpora for m in corpus.messages
        ]
        return [*self.notes, *read]

    def unsaid(self, messages: Sequence[Message]) -> list[Message]:
        """Those of a study's messages that reading has not given already."""
        said = set(map(brief, self.messages))
        return [message for message in messages if message not in said]


@dataclass(frozen=True)
class Splits:
    """The sentences that a study really uses. With `folds`, train and dev are the same sentences."""

    train: tuple[Sentence, ...]
    dev: tuple[Sentence, ...]
    test: tuple[Sentence, ...]
    folds: bool
    messages: tuple[Message, ...]
    sampled_from: int | None


def parse_source(text: str, dev: str | None = None, test: str | None = None) -> Source:
    name, path = split_name(text)
    return Source(path, dev, test, name)


def is_release(text: str) -> bool:
    return bool(_RELEASE.fullmatch(text))


def open_treebank(
    source: Source, downloads: Path, task: str = PARSING.name, *, encoding: str | None = None
) -> Treebank:
    """`encoding` is that of the user's own files: the demo and UD's releases are UTF-8."""
    try:
        return _open(source, downloads, task_named(task), encoding)
    except OSError as error:
        raise InputError(
            f"{error.filename or source.path} cannot be read: {error.strerror or error}."
        ) from None


def _open(source: Source, downloads: Path, task: TaskKind, encoding: str | None) -> Treebank:
    path = user_path(source.path)
    folder, notes = None, []
    if task.suffixes and (source.path == "demo" or is_release(source.path)):
        raise InputError(
            f"{source.path} has trees and UPOS only. Name a file or folder for the task {task.name}."
        )
    if source.path == "demo":
        name, files = "demo", {split: [DATA / f"demo-{split}.conllu"] for split in ("train", "dev")}
        notes.append(Message("note", None, _DEMO_NOTE))
    elif source.path.startswith("UD_") and not path.exists() and not path.suffix[1:].isalpha():
        name, folder = source.path.partition("@")[0], _download(source.path, downloads)
        files = _files_of(folder, task)
    else:
        path = path.absolute()
        source = replace(source, path=str(path))
        if path.is_dir():
            name, folder, files = path.resolve().name, path, _files_of(path, task)
        else:
            name, files = _name_of(path, task), {"train": [path]}
    dev, test = (str(user_path(file).absolute()) if file else None for file in (source.dev, source.test))
    tested = [Path(test)] if test else []
    if not task.trees and folder and "train" in files:  # GREEK-BERT's protocol scores the test set
        taken = dev and os.path.realpath(dev)
        tested = tested or [file for file in files.get("test", []) if os.path.realpath(file) != taken]
        files = {split: files[split] for split in ("train", "dev") if split in files}
    if dev:
        files = {"train": files.get("train") or _largest(files, (dev, test), name), "dev": [Path(dev)]}
    elif "train" not in files or "dev" not in files:
        files = {"train": _largest(files, (test,), name)}
    for used in ("train", "dev"):
        if len(parts := files.get(used, [])) > 1:
            names = ", ".join(part.name for part in parts)
            notes.append(Message("note", None, f"{len(parts)} files were read as the parts of one: {names}."))

    def read(path: Path) -> Corpus:
        ours = path.parent == DATA or path.is_relative_to(downloads)
        return pkgutil.resolve_name(task.reader)(load(path), path.name, encoding=None if ours else encoding)

    return Treebank(
        name=source.name or name,
        source=replace(source, dev=dev, test=test),
        train=_joined(list(map(read, files["train"]))),
        dev=_joined(list(map(read, files["dev"]))) if "dev" in files else None,
        test=_joined(list(map(read, tested))) if tested else None,
        notes=tuple(notes),
        folder=folder,
        dev_from=other_treebank(Path(dev), files["train"][0]) if dev else "",
        test_from=other_treebank(Path(test), files["train"][0]) if test else "",
    )


def split(
    treebank: Treebank, max_train: int | None, max_dev: int | None, *, may_fold: bool, labels: str = UNIVERSAL
) -> Splits:
    messages = list(map(brief, treebank.messages))
    train, folds = treebank.train.sentences, False
    unit = _unit(train)
    if treebank.dev:
        dev = treebank.dev.sentences
    else:
        distinct = len({halves(sentence.forms)[0] for sentence in train})
        if distinct < 2:
            first = "premise" if unit == "pair" else unit
            raise InputError(f"{treebank.train.name} has one distinct {first}: too few to train and score.")
        folds = may_fold and distinct >= FOLDS and len(train) < SMALL_TREEBANK and not (max_train or max_dev)
        train, dev = (train, train) if folds else hold_out(train)
        how = (
            f"five folds score each of its {len(dev):,} sentences once"
            if folds
            else f"a tenth is held out as dev ({len(dev):,} {unit}{'s' * (len(dev) > 1)})"
        )
        text = f"There is no pair of train and dev files, so {treebank.train.name} is split: {how}."
        messages.append(Message("note", None, text, code=FOLDED if folds else ""))
    sampled_from = len(train) if max_train and max_train < len(train) else None
    train, dev = sample(train, max_train), sample(dev, max_dev)
    test = treebank.test.sentences if treebank.test else ()
    if labels == FULL:
        train, dev, test = map(with_subtypes, (train, dev, test))
    else:
        messages += merged_labels(train)
    for part, sentences in {"train": train, "dev": dev, "test": test}.items():
        if sentences and all(set(sentence.tags) == {"O"} for sentence in sentences):
            raise InputError(f"The {part} sentences of {treebank.name} have no entity. Use more of them.")
    messages += against_train(train, () if folds else dev, "dev") + against_train(train, test, "test")
    if not folds:
        messages += repeated_in(test, "test", dev, "dev")  # dev chooses layers, settings and when to stop
    return Splits(train, dev, test, folds, tuple(dict.fromkeys(messages)), sampled_from)


def repeated_in(
    scored: Sequence[Sentence], split: str, seen: Sequence[Sentence], where: str
) -> list[Message]:
    known = {sentence.forms for sentence in seen}
    if not (repeated := [sentence for sentence in scored if sentence.forms in known]):
        return []
    share = f"{len(repeated):,} of {len(scored):,} {split} {_unit(scored)}s"
    return [Message("warning", repeated[0].line, f"{share} also occur in {where}, which flatters scores.")]


def _unit(sentences: Sequence[Sentence]) -> str:
    return "pair" if BOUNDARY in sentences[0].forms else "sentence"


def against_train(train: Sequence[Sentence], scored: Sequence[Sentence], split: str) -> list[Message]:
    if not scored:
        return []
    messages, pairs = repeated_in(scored, split, train, "train"), _unit(train) == "pair"
    if pairs and not messages:
        premises = {halves(sentence.forms)[0] for sentence in train}
        if shared := [sentence for sentence in scored if halves(sentence.forms)[0] in premises]:
            text = f"{len(shared):,} of {len(scored):,} {split} pairs have a premise that occurs in train."
            messages.append(Message("warning", shared[0].line, text))
    labels = {label for sentence in train for label in sentence.tags or sentence.relations}
    if unseen := [label for s in scored for label in s.tags or s.relations if label not in labels]:
        names = sorted(set(unseen))
        listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
        unit = "pair" if pairs else "word"
        cost = f"1 {unit} counts" if len(unseen) == 1 else f"{len(unseen):,} {unit}s count"
        kind = "labels" if train[0].tags else "relations"
        text = f"{split.title()} has {kind} that train lacks ({listed}): {cost} as wrong."
        messages.append(Message("warning", None, text))
    return messages


def _download(text: str, downloads: Path) -> Path:
    from probing.corpus.download import fetch_release  # urllib and tarfile slow every start

    if not (release := _RELEASE.fullmatch(text)):
        raise InputError(
            f"{text} is no file or folder. Name a UD release with its version: UD_Korean-GSD@2.9."
        )
    return fetch_release(release[1], release[2], downloads)


def _data_file(task: TaskKind) -> re.Pattern[str]:
    suffixes = "|".join(task.suffixes or [r"conll[\w-]*"])
    return re.compile(rf"\.({suffixes})(\.(gz|bz2|xz|zip))?$", re.IGNORECASE)


def _name_of(path: Path, task: TaskKind) -> str:
    stem = _data_file(task).sub("", path.name)
    return re.sub(r"[-_.](ud[-_.])?train$", "", stem) or path.name


def _files_of(folder: Path, task: TaskKind) -> dict[str, list[Path]]:
    """A folder's treebank files by split. A file that names no split stands under its own name."""
    files: dict[str, list[Path]] = {}
    treebanks: set[str] = set()
    for path in sorted(folder.iterdir()):
        if path.is_file() and _data_file(task).search(path.name) and not is_paperwork(path.name):
            found = list(_SPLIT.finditer(path.name if task.trees else _VALID.sub("dev", path.name)))
            files.setdefault(found[-1][1].lower() if found else path.name, []).append(path)
            treebanks.update(path.name[: match.start()] for match in found[-1:])
    if not files:
        suffix = task.suffixes[0] if task.suffixes else "conllu"
        raise InputError(f"{folder} holds no .{suffix} file. Name the folder that has the treebank's files.")
    if len(treebanks) > 1 and any(len(paths) > 1 for paths in files.values()):
        names = ", ".join(sorted(treebanks))
        raise InputError(f"{folder} holds several treebanks ({names}). Name one train file, and its --dev.")
    for paths in files.values():
        # Parts are named like UD's (train-a, train-b); anything else is another copy or version.
        parts = {part[1] for path in paths if (part := _PART.search(path.name))}
        if len(paths) > 1 and len(parts) < len(paths):
            names = " and ".join(path.name for path in paths[:2])
            raise InputError(f"{folder} has both {names}. Name one train file, and its --dev.")
    return files


def _largest(files: dict[str, list[Path]], scored: tuple[str | None, ...], name: str) -> list[Path]:
    taken = {os.path.realpath(file) for file in scored if file}
    free = [paths for paths in files.values() if taken.isdisjoint(map(os.path.realpath, paths))]
    if not free:
        raise InputError(f"{name} has no file to train on beside the one to be scored.")
    if len(free) == 1:
        return free[0]
    return max(free, key=lambda paths: sum(path.stat().st_size for path in paths))


def _joined(parts: list[Corpus]) -> Corpus:
    if len(parts) == 1:
        return parts[0]
    return Corpus(
        name=" + ".join(part.name for part in parts),
        sentences=tuple(sentence for part in parts for sentence in part.sentences),
        messages=tuple(replace(m, text=f"in {p.name}: {m.text}") for p in parts for m in p.messages),
        skipped=sum(part.skipped for part in parts),
    )
