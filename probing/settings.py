"""Recipes and study settings, as plain data."""

import ipaddress
import os
import re
from pathlib import Path

UNCASED = "+uncased"  # after a model: its words are lower-cased and lose their accents
LANGUAGE = "+lang-"  # after an X-MOD model, and before +uncased: the language whose adapters it uses
MODEL_SUFFIXES = rf"(?:{re.escape(LANGUAGE)}(?P<language>[\w-]+))?(?P<uncased>{re.escape(UNCASED)})?"
TASK_DONE = "treeprobe: task done"  # the line with which a worker asks for the next
DEVICE_FAULT = 3  # the exit status of a worker whose device would fail every other task too
PARENT_VARIABLE = "TREEPROBE_PARENT"  # the process whose end a worker shares
TRUST_VARIABLE = "TREEPROBE_TRUST_REMOTE_CODE"  # how --trust-remote-code reaches a worker

# Part of the identity of what is cached: raise one when a change to the code moves its results.
ALGORITHMS = {"embedding": 1, "perplexity": 1}
SMALL_TREEBANK = 2000  # sentences
CHOICE_TRAIN, CHOICE_DEV = 1000, 800  # the sentences that `choose` samples, unless told otherwise


def user_path(text: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, a `~name` that is no user stays as typed."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def trusts_remote_code() -> bool:
    return os.environ.get(TRUST_VARIABLE) == "1"


def without_suffixes(model: str) -> str:
    return re.sub(rf"{MODEL_SUFFIXES}\Z", "", model)


def is_loopback(address: str | None) -> bool:
    """Whether only this machine can reach a server that listens there. No address means every one."""
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False
