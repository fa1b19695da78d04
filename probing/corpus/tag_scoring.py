"""Scores tags and labels by accuracy, and entities by micro F1 over exact spans."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

Tags = Sequence[Sequence[str]]  # for each sentence
Item = tuple[int, int, str]  # start, end and class


def items(tags: Sequence[str], spans: bool) -> set[Item]:
    """What there is to get right. An I- tag that continues nothing starts an entity, as in conlleval."""
    if not spans:
        return {(at, at + 1, tag) for at, tag in enumerate(tags)}
    found: list[Item] = []
    for at, tag in enumerate(tags):
        if tag.startswith("I-") and found and found[-1][1:] == (at, tag[2:]):
            found[-1] = (found[-1][0], at + 1, tag[2:])
        elif tag != "O":
            found.append((at, at + 1, tag[2:]))
    return set(found)


def count_tags(gold: Tags, predicted: Tags, spans: bool) -> np.ndarray:
    """`TAG_COLUMNS` for each sentence."""
    pairs = [(items(g, spans), items(p, spans)) for g, p in zip(gold, predicted, strict=True)]
    return np.array([(len(g) + len(p), 2 * len(g & p)) for g, p in pairs], np.int32)


def by_class(gold: Tags, predicted: Tags, spans: bool) -> dict[str, tuple[int, float]]:
    """For each class, its gold items and its F1; commonest first."""
    wanted, found, right = Counter[str](), Counter[str](), Counter[str]()
    for sides in zip(gold, predicted, strict=True):
        own, other = (items(side, spans) for side in sides)
        for counter, some in ((wanted, own), (found, other), (right, own & other)):
            counter.update(name for _, _, name in some)
    names = sorted(wanted | found, key=lambda name: (-wanted[name], name))
    return {name: (wanted[name], 200 * right[name] / (wanted[name] + found[name])) for name in names}


def unflatten(labels: np.ndarray, names: Sequence[str], like: Tags) -> list[list[str]]:
    """Flat places in `names`, as tags in sentences of the same lengths."""
    cuts = np.cumsum([len(tags) for tags in like])[:-1]
    return [[names[label] for label in own.tolist()] for own in np.split(labels, cuts)]
