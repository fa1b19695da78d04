"""Files from the Hugging Face Hub or its local cache, and what to say when they cannot be had."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from probing.errors import ModelError
from probing.store.records import Location

_WELL_KNOWN = Location("google-bert/bert-base-cased", "main")
_PATIENCE = 20  # seconds for the Hub to answer


def without_tokens(text: str) -> str:
    return re.sub(r"\bhf_\w{16,}|(?<=Bearer )\S+|(?<=://)[^/\s]+:[^/\s]+(?=@)", "[hidden]", text)


def cause_of(error: BaseException) -> str:
    """The start of a library's message, fit to stand in one of ours."""
    return without_tokens(str(error).strip().split("\n")[0])[:200].rstrip(".")


def hub_file(location: Location, name: str) -> Path | None:
    """One file from the cache or else the Hub; None where the model has no such file."""
    from huggingface_hub import hf_hub_download

    with _plain_errors(location):
        if cached := cached_file(location, name):
            return cached
        if name not in _listing(location):
            return None
        return Path(hf_hub_download(location.source, name, revision=location.revision))


def in_cache(location: Location, name: str) -> object:
    """A path, a marker where the file is known not to exist, or None where the cache cannot tell."""
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(location.source, name, revision=location.revision)


def cached_file(location: Location, name: str) -> Path | None:
    found = None if location.local else in_cache(location, name)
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
