"""A model's files, on the Hub or in a folder: pin them to one version, and fetch them. Needs no torch."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from probing.errors import ModelError
from probing.settings import UNCASED, user_path
from probing.store.files import digest, read_or_none, write_json
from probing.store.home import Home
from probing.store.records import Location

_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_VOCABULARIES = (
    *("vocab.txt", "vocab.json", "merges.txt", "bpe.codes", "spiece.model", "sentencepiece.bpe.model"),
    *("sentencepiece.model", "tokenizer.model", "spm.model", "tokenizer.json"),
)
# In the order of fetching: where tokenizer.json is cached, no download of the others was cut short.
_TOKENIZER = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", *_VOCABULARIES)
# What decides a folder's vectors; a trainer's optimizer state and logs do not.
_DECIDING = re.compile(r"config\.json|(pytorch_)?model.*\.(safetensors|bin|json)|.*\.py")
_WELL_KNOWN = Location("google-bert/bert-base-cased", "main")
_PATIENCE = 20  # seconds for the Hub to answer


class NoTokenizerError(ModelError):
    """A model has no tokenizer files of its own."""


def without_tokens(text: str) -> str:
    return re.sub(r"\bhf_\w{16,}|(?<=Bearer )\S+|(?<=://)[^/\s]+:[^/\s]+(?=@)", "[hidden]", text)


def cause_of(error: BaseException) -> str:
    """The start of a library's message, fit to stand in one of ours."""
    return without_tokens(str(error).strip().split("\n")[0])[:200].rstrip(".")


def could_be_path(text: str) -> bool:
    """Whether `pin` might look at this machine's files for a model typed so, with or without `NAME=`."""
    typed = (text.strip(), text.strip().partition("=")[2])
    for source in filter(None, (*typed, *(each.removesuffix(UNCASED) for each in typed))):
        if source[0] in "/\\.~" or ".." in source or ":" in source or os.path.exists(source):  # noqa: PTH110
            return True
    return False


def pin(home: Home, text: str) -> Location:
    """Resolve `ID`, `ID@revision` or a folder. The local cache answers first, so this works offline."""
    folder = user_path(text)
    if folder.is_dir():
        return Location(str(folder.resolve()), _fingerprint(home, folder), local=True)
    if folder.exists():
        raise ModelError(f"{text} is a file. Name the folder that holds the model's config.json.")
    if folder.is_absolute() or text.startswith((".", "~")) or text.partition("@")[0].count("/") > 1:
        raise ModelError(f"There is no folder {text}.")
    source, _, revision = text.partition("@")
    wanted = Location(source, revision or "main")
    found = hub_file(wanted, "config.json") or hub_file(wanted, "tokenizer_config.json")
    if found is None:
        raise ModelError(f"{text} has no config.json on the Hub. Check its name and revision.")
    return Location(source, found.parent.name)


def find_file(location: Location, name: str) -> Path | None:
    if not location.local:
        return hub_file(location, name)
    path = Path(location.source) / name
    return path if path.exists() else None


def hub_file(location: Location, name: str) -> Path | None:
    """One file from the cache or else the Hub; None where the model has no such file."""
    from huggingface_hub import hf_hub_download

    with _plain_errors(location):
        if cached := _cached(location, name):
            return cached
        if name not in _listing(location):
            return None
        return Path(hf_hub_download(location.source, name, revision=location.revision))


def _in_cache(location: Location, name: str) -> object:
    """A path, a marker where the file is known not to exist, or None where the cache cannot tell."""
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(location.source, name, revision=location.revision)


def _cached(location: Location, name: str) -> Path | None:
    found = None if location.local else _in_cache(location, name)
    return Path(found) if isinstance(found, str) else None


@functools.lru_cache(maxsize=256)
def _listing(location: Location) -> frozenset[str]:
    """One question in place of one for each file; mirrors also differ in what they say of a missing file."""
    from huggingface_hub import model_info

    files = model_info(location.source, revision=location.revision, timeout=_PATIENCE).siblings
    return frozenset(file.rfilename for file in files or ())


def hub_answers() -> bool:
    try:
        with _plain_errors(_WELL_KNOWN):
            return bool(_listing(_WELL_KNOWN))
    except ModelError:
        return False


def tokenizer_folder(home: Home, location: Location) -> Path:
    _check_unchanged(home, location)
    # Without its settings a tokenizer loads all the same, and may then lower-case a cased model's text.
    settings_known = not location.local and _in_cache(location, "tokenizer_config.json") is not None
    if settings_known and (whole := _cached(location, "tokenizer.json")):
        return whole.parent
    memo = home.memo("tokenizer", digest(location.identity))
    fetched = [_cached(location, name) for name in (read_or_none(memo, str) or "").split()]
    if fetched and fetched[0] and all(fetched):
        return fetched[0].parent
    try:
        found = [path for name in _TOKENIZER if (path := find_file(location, name))]
        if found and not location.local:
            write_json(memo, " ".join(path.name for path in found), durable=False)
    except ModelError:  # offline, the cache may hold all there is
        found = [path for name in _VOCABULARIES if (path := _cached(location, name))]
        if not (found and settings_known):
            raise
    if not found:
        raise NoTokenizerError(
            f"{location.source} has no tokenizer. Name the one it was trained with: --tokenizer ID."
        )
    return found[0].parent


def weights_folder(home: Home, location: Location) -> Path:
    _check_unchanged(home, location)
    cached = [name for name in _WEIGHTS if _cached(location, name)]
    for name in cached or _WEIGHTS:
        if path := find_file(location, name):
            shards = _shards(path) if name.endswith("json") else set()
            if lacking := [shard for shard in sorted(shards) if not find_file(location, shard)]:
                raise ModelError(f"{location.source} lacks part of its weights ({lacking[0]}).")
            find_file(location, "config.json")
            return path.parent
    raise ModelError(f"{location.source} has no PyTorch weights (model.safetensors or pytorch_model.bin).")


def _shards(index: Path) -> set[str]:
    try:
        return set(json.loads(index.read_bytes())["weight_map"].values())
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{index} is damaged: copy or download it again.") from error


def _check_unchanged(home: Home, location: Location) -> None:
    if location.local and pin(home, location.source) != location:
        raise ModelError(
            f"The files in {location.source} have changed since this study began. Start a new one."
        )


def _fingerprint(home: Home, folder: Path) -> str:
    files = [p for p in sorted(folder.iterdir()) if _DECIDING.fullmatch(p.name) or p.name in _TOKENIZER]
    return fingerprint(home, files)


def fingerprint(home: Home, files: list[Path]) -> str:
    """A hash of their names and content, computed again only when a file's size or times change."""
    try:
        stamps = [(str(p.resolve()), (s := p.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for p in files]
        memo = home.memo("folder", digest(stamps))
        if known := read_or_none(memo, str):
            return known
        hashes = {}
        for path in files:
            with path.open("rb") as file:
                hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"Cannot read {error.filename}: {error.strerror}.") from error
    write_json(memo, digest(hashes), durable=False)
    return digest(hashes)


@contextmanager
def _plain_errors(location: Location) -> Iterator[None]:
    from huggingface_hub import errors

    name = location.source
    try:
        yield
    except Exception as error:  # the HTTP client's errors share no base class with the Hub's
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if isinstance(cause, errors.GatedRepoError):
            text = f"{name} is gated: accept its terms on huggingface.co, then log in with `hf auth login`."
        elif isinstance(cause, errors.RevisionNotFoundError):
            text = f"{name} has no revision {location.revision}."
        elif isinstance(cause, errors.HFValidationError):
            text = f"{name} is neither a folder nor a Hub name such as google-bert/bert-base-cased."
        elif status in (401, 403, 404):
            text = (
                f"{name} is not on the Hub, or not open to you: check its spelling, or run `hf auth login`."
            )
        elif isinstance(error, OSError) and error.errno in (28, 122):
            text = f"The disk is full, so {name} cannot be downloaded: free some space, or set HF_HOME."
        else:
            text = f"{name} is not fully downloaded and the Hub does not answer: check the network."
        raise ModelError(text) from error
