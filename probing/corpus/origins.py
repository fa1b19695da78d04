"""Whether a dev or test file belongs to the treebank that is trained on, as far as names tell."""

import re
from pathlib import Path

_SPLIT = re.compile(
    r"(?:^|[-_. ])(?:train(?:ing)?|dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?|test[ab]?)\d*(?=[-_. ]|$)",
    re.IGNORECASE,
)
_SUFFIXES = re.compile(r"(\.(conll[\w-]*|iob2?|bio|txt|[ct]sv|jsonl?|gz|bz2|xz|zip))+$", re.IGNORECASE)
_UD = re.compile(r"(.+)-ud-(?:train|dev|test)")
_HASH = re.compile(r"[0-9a-f]{20}")  # the folder of an upload


def other_treebank(scored: Path, train: Path) -> str:
    """What to call the treebank of `scored`; empty if it is that of `train`."""
    stem, folder = _stem(scored), _folder(scored)
    elsewhere = bool(folder) and folder != _folder(train)
    own = _stem(train)
    # Beside a plain train.conllu, heldout.conllu names no treebank; nor does mine-dev-new beside mine.
    if (
        stem
        and not re.match(rf"{re.escape(own)}($|[-_. ])", stem)
        and (own or elsewhere or _UD.match(scored.name))
    ):
        return folder if elsewhere and folder.startswith("UD_") else stem
    # UD's file names say it all. Others, such as dev.conllu, are alike in every treebank's folder.
    return folder if elsewhere and not _UD.match(scored.name) else ""


def _stem(path: Path) -> str:
    if named := _UD.match(path.name):
        return named[1]
    return _SPLIT.sub("", _SUFFIXES.sub("", path.name)).strip("-_. ")


def _folder(path: Path) -> str:
    """Its name, passing over one that only names a split; empty where the name says nothing."""
    folder = path.parent.parent if _SPLIT.fullmatch(path.parent.name) else path.parent
    return "" if _HASH.fullmatch(folder.name) else folder.name
