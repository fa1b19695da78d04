"""Files from the Hugging Face Hub or its local cache, and what to say when they cannot be had."""

import functools
import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from probing.errors import ModelError
from probing.settings import MODEL_SUFFIXES, without_suffixes
from probing.store.records import Location

_WELL_KNOWN = Location("google-bert/bert-base-cased", "main")
_PATIENCE = 20  # seconds for the Hub to answer, or to lift its rate limit: a page may be waiting
_FOR_WEIGHTS = 600  # which no page fetches
_waiting_left: ContextVar[float] = ContextVar("seconds", default=math.inf)
_WAITS = (1, 2, 4, 8)  # seconds between tries of a download
_ADDRESS = re.compile(
    rf"""(?P<label>[^=]+=)??
    (?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/(?!(?:datasets|spaces|collections|models)(?![\w-]))
    (?P<name>(?:[\w-]+/)??\w[\w.-]*)
    (?:/(?:tree|commit|(?P<file>blob|resolve|raw))/(?P<revision>(?:refs/\w+/)?[^/?\#+]+)(?(file)/[^/?\#+]+))?
    /?(?:[?\#].*?)?(?P<suffix>{MODEL_SUFFIXES})""",
    re.VERBOSE | re.IGNORECASE,
)


def without_address(text: str) -> str:
    """A model as typed, with `ID` or `ID@revision` in place of a pasted address of its page or of a file.

    An address inside a subfolder stays as it is: the model at the top is another one.
    """
    found = _ADDRESS.fullmatch(text.strip())
    if not found or os.path.exists(without_suffixes(text.strip())):  # noqa: PTH110
        return text
    revision = unquote(found["revision"] or "main")
    pinned = found["name"] if revision == "main" else f"{found['name']}@{revision}"
    return (found["label"] or "") + pinned + (found["suffix"] or "")


def without_tokens(text: str) -> str:
    return re.sub(r"\bhf_\w{16,}|(?<=Bearer )\S+|(?<=://)[^/\s]+:[^/\s]+(?=@)", "[hidden]", text)


def cause_of(error: BaseException) -> str:
    """The start of a library's message, fit to stand in one of ours."""
    return without_tokens(str(error).strip().split("\n")[0])[:200].rstrip(".")


def hub_file(location: Location, name: str) -> Path | None:
    """One file from the cache or else the Hub; None where the model has no such file."""
    patience = _FOR_WEIGHTS if name.endswith((".safetensors", ".bin")) else _PATIENCE
    with _plain_errors(location):
        if cached := cached_file(location, name):
            return cached
        with _waiting_at_most(patience):
            return _download(location, name) if name in _listing(location) else None


@contextmanager
def _waiting_at_most(seconds: float) -> Iterator[None]:
    """huggingface_hub sleeps for as long as the Hub asks, five times over, and has no setting against it."""
    from huggingface_hub import utils

    hooks = utils.get_session().event_hooks["response"]
    if _refuse_long_wait not in hooks:
        hooks.append(_refuse_long_wait)
    token = _waiting_left.set(seconds)
    try:
        yield
    finally:
        _waiting_left.reset(token)


def _refuse_long_wait(response: Any) -> None:
    """The client is shared with other threads and with the user's own code, which keep their patience."""
    from huggingface_hub import utils

    if not response.is_error:
        return
    reset = re.search(r"r=0;\s*t=(\d+)", response.headers.get("RateLimit", ""))
    asked = reset[1] if reset else response.headers.get("Retry-After", "0")
    _waiting_left.set(_waiting_left.get() - (int(asked) if asked.isdecimal() else _FOR_WEIGHTS))
    if _waiting_left.get() < 0:
        response.read()
        utils.hf_raise_for_status(response)


def _download(location: Location, name: str) -> Path:
    """huggingface_hub retries all but a server fault in the request for the content itself."""
    from huggingface_hub import errors, hf_hub_download

    fetch = functools.partial(hf_hub_download, location.source, name, revision=location.revision)
    for seconds in _WAITS:
        try:
            return Path(fetch())
        except errors.HfHubHTTPError as error:
            if error.response.status_code < 500:
                raise
        time.sleep(seconds)
    return Path(fetch())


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
    from huggingface_hub import constants, utils

    # Not model_info, which never retries. Without a network, no retry either: the cache may hold enough.
    utils.validate_repo_id(location.source)
    url = f"{constants.ENDPOINT}/api/models/{location.source}/revision/{quote(location.revision, safe='')}"
    headers = utils.build_hf_headers()
    answer = utils.http_backoff("GET", url, headers=headers, timeout=_PATIENCE, retry_on_exceptions=())
    utils.hf_raise_for_status(answer)
    return frozenset(file["rfilename"] for file in answer.json().get("siblings") or ())


def hub_answers() -> bool:
    try:
        with _plain_errors(_WELL_KNOWN), _waiting_at_most(0):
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
        status = getattr(getattr(cause, "response", None), "status_code", 0)
        if isinstance(cause, errors.GatedRepoError):
            text = f"{name} is gated: accept its terms on huggingface.co, then log in with `hf auth login`."
        elif isinstance(cause, errors.RevisionNotFoundError):
            text = f"{name} has no revision {location.revision}."
        elif isinstance(cause, errors.HFValidationError):
            text = f"{name} is neither a folder nor a Hub name such as google-bert/bert-base-cased."
        elif isinstance(cause, errors.OfflineModeIsEnabled):
            text = (
                f"{name} is not fully downloaded, and offline mode is on: "
                "unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE to fetch it."
            )
        elif status in (402, 429):
            text = (
                f"The Hub's rate limit was reached while fetching {name}: wait a few minutes, "
                "or log in with `hf auth login` for a higher limit."
            )
        elif status >= 500:
            text = (
                f"The Hub has a server fault (HTTP {status}), so {name} cannot be fetched: try again later."
            )
        elif status in (401, 403, 404):
            text = (
                f"{name} is not on the Hub, or not open to you: check its spelling, or run `hf auth login`."
            )
        elif isinstance(error, OSError) and error.errno in (28, 122):
            text = f"The disk is full, so {name} cannot be downloaded: free some space, or set HF_HOME."
        else:
            text = f"{name} is not fully downloaded and the Hub does not answer: check the network."
        raise ModelError(text) from error
