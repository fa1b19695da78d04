"""Messages are written for the command line. Here their flags become the dashboard's fields."""

import re

from probing.options import Option
from probing.request import OPTIONS

_LABELS = {
    "keep_weights": "Keep every seed's weights",
    "search": "Search the settings",
    "max_train": "Training sentences",
    "max_dev": "Dev sentences",
    "echo": "Echo, for causal models",
    "name": "Name of the study",
    "series": "Series of checkpoints",
    "add_train": "More treebanks",
    "vectors": "Word vectors",
}


def field_label(option: Option) -> str:
    return _LABELS.get(option.name, option.name.replace("_", " ").capitalize())


_FIELDS = {option.flag[2:]: field_label(option) for option in OPTIONS.values()}
_FIELDS |= {"dev": "Dev", "test": "Test", "treebank": "Treebank"}
_NAMES = "|".join(_FIELDS)
_VALUES = r"(?:bf16|fp16|fp32|auto|robust|paper|full|mix)\b"
_MENTION = re.compile(
    rf"(?P<command>`treeprobe [^`]+`|\(treeprobe [^)]+\))|(?P<trust>with --trust-remote-code)"
    rf"|(?<![\w/-])--(?P<flag>{_NAMES})(?![\w-])(?: ID\b| (?P<value>{_VALUES}(?: or {_VALUES})?))?"
    rf"|^(?P<refused>{_NAMES})(?= must be )"
)


def without_flags(message: str) -> str:
    """A whole command stays, and is said to be one for a terminal."""

    def replaced(found: re.Match[str]) -> str:
        if found["command"]:
            return f"{found['command'].strip('`()').join('“”')} (in a terminal)"
        if found["trust"]:
            return "from a terminal, never in the dashboard"
        label = f"“{_FIELDS[found['flag'] or found['refused']]}”"
        return f"{label} set to {found['value']}" if found["value"] else label

    return _MENTION.sub(replaced, message)
