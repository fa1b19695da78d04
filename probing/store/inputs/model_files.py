"""A model's files, on the Hub or in a folder: pin them to one version, and fetch them. Needs no torch."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from probing.errors import ModelError
from probing.settings import user_path, without_suffixes
from probing.store.files import digest, read_or_none, write_json
from probing.store.home import Home
from probing.store.inputs.hub import cached_file, hub_file, in_cache, without_address
from probing.store.records import Location, Model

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
# Fetched with those, but no part of a folder's hash, which must stay what it has always been.
_FURTHER = (
    *("entity_vocab.json", "dict.txt", "source.spm", "target.spm", "target_vocab.json", "emoji.json"),
    *("vocab-src.json", "vocab-tgt.json", "word_shape.json", "word_pronunciation.json", "normalizer.json"),
    *("prophetnet.tokenizer", "byte_maps.json", "tekken.json", "tiktoken.model"),
)
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
ADAPTER_CONFIG = "adapter_config.json"
# What decides a folder's vectors; a trainer's optimizer state and logs do not.
_DECIDING = re.compile(r"config\.json|(pytorch_)?model.*\.(safetensors|bin|json)|.*\.py")


class NoTokenizerError(ModelError):
    """A model has no tokenizer files of its own."""


def could_be_path(text: str) -> bool:
    """Whether `pin` might look at this machine's files for a model typed so, with or without `NAME=`."""
    parts = without_address(text).strip().split("=")
    typed = ["=".join(parts[at:]) for at in range(len(parts))]
    for source in filter(None, (*typed, *map(without_suffixes, typed))):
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
    if "://" in text:
        raise ModelError(f"{text} is not a model's page on huggingface.co. Give its name, or a folder.")
    if folder.is_absolute() or text.startswith((".", "~")) or text.partition("@")[0].count("/") > 1:
        raise ModelError(f"There is no folder {text}.")
    source, _, revision = text.partition("@")
    wanted = Location(source, revision or "main")
    # An adapter has no config.json, which only the Hub could tell.
    with suppress(ValueError):  # a name that is none is explained below
        if adapter := cached_file(wanted, ADAPTER_CONFIG):
            return Location(source, adapter.parent.name)
    names = ("config.json", ADAPTER_CONFIG, "tokenizer_config.json")
    found = next((path for name in names if (path := hub_file(wanted, name))), None)
    if found is None:
        raise ModelError(f"{text} has no config.json on the Hub. Check its name and revision.")
    return Location(source, found.parent.name)


def find_file(location: Location, name: str) -> Path | None:
    if not location.local:
        return hub_file(location, name)
    path = Path(location.source) / name
    return path if path.exists() else None


def tokenizer_folder(home: Home, location: Location) -> Path:
    _check_unchanged(home, location)
    # Without its settings a tokenizer loads all the same, and may then lower-case a cased model's text.
    settings_known = not location.local and in_cache(location, "tokenizer_config.json") is not None
    whole = settings_known and cached_file(location, "tokenizer.json")
    if whole and not _lacks_entities(location):
        return whole.parent
    memo = home.memo("tokenizer", digest(location.identity, _FURTHER))
    fetched = [cached_file(location, name) for name in (read_or_none(memo, str) or "").split()]
    if fetched and fetched[0] and all(fetched):
        return fetched[0].parent
    try:
        found = [path for name in (*_FURTHER, *_TOKENIZER) if (path := find_file(location, name))]
        if found and not location.local:
            write_json(memo, " ".join(path.name for path in found), durable=False)
    except ModelError:  # offline, the cache may hold all there is
        found = [path for name in _VOCABULARIES if (path := cached_file(location, name))]
        if not (found and settings_known):
            raise
    if not found:
        raise NoTokenizerError(
            f"{location.source} has no tokenizer. Name the one it was trained with: --tokenizer ID."
        )
    return found[0].parent


def _lacks_entities(location: Location) -> bool:
    """LUKE is the one family whose tokenizer.json is not enough."""
    settings = cached_file(location, "tokenizer_config.json")
    return bool(settings and b"LukeTok" in settings.read_bytes() and not cached_file(location, _FURTHER[0]))


def weight_files(home: Home, location: Location) -> list[Path]:
    _check_unchanged(home, location)
    cached = [name for name in _WEIGHTS if cached_file(location, name)]
    for name in cached or _WEIGHTS:
        if path := find_file(location, name):
            shards = sorted(_shards(path)) if name.endswith("json") else [name]
            if lacking := [shard for shard in shards if not find_file(location, shard)]:
                raise ModelError(f"{location.source} lacks part of its weights ({lacking[0]}).")
            find_file(location, "config.json")
            return [path.parent / shard for shard in shards]
    raise ModelError(f"{location.source} has no PyTorch weights (model.safetensors or pytorch_model.bin).")


def adapter_config(location: Location) -> Path | None:
    """None for a whole model. On the Hub, `pin` has fetched it if there is no config.json."""
    if not location.local:
        return None if cached_file(location, "config.json") else cached_file(location, ADAPTER_CONFIG)
    config = find_file(location, ADAPTER_CONFIG)
    if config and any(find_file(location, name) for name in _WEIGHTS):
        raise ModelError(
            f"{location.source} holds both a whole model and an adapter. Move one to a folder of its own."
        )
    return config


def adapter_folder(home: Home, location: Location) -> Path:
    _check_unchanged(home, location)
    cached = [name for name in _ADAPTER_WEIGHTS if cached_file(location, name)]
    for name in cached or _ADAPTER_WEIGHTS:
        if (path := find_file(location, name)) and find_file(location, ADAPTER_CONFIG):
            return path.parent
    raise ModelError(f"{location.source} has no adapter weights ({_ADAPTER_WEIGHTS[0]}).")


def fetch_model(home: Home, model: Model) -> None:
    """Afterwards it loads without a network, unless it brings code of its own."""
    if model.from_file or not model.num_layers:  # a baseline has no files
        return
    tokenizer_folder(home, model.tokenizer)
    weight_files(home, model.base or model.weights)
    if model.base:
        adapter_folder(home, model.weights)


def _shards(index: Path) -> set[str]:
    try:
        first, *others = json.loads(index.read_bytes())["weight_map"].values()
        return {first, *others}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{index} is damaged: copy or download it again.") from error


def _check_unchanged(home: Home, location: Location) -> None:
    if location.local and pin(home, location.source) != location:
        raise ModelError(
            f"The files in {location.source} have changed since this study began. Start a new one."
        )


def _fingerprint(home: Home, folder: Path) -> str:
    files = [p for p in sorted(folder.iterdir()) if _DECIDING.fullmatch(p.name) or p.name in _TOKENIZER]
    if not any(p.name in _WEIGHTS for p in files):
        files += [p for name in (ADAPTER_CONFIG, *_ADAPTER_WEIGHTS) if (p := folder / name).exists()]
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
