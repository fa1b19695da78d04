"""From treebanks as read to a study's datasets: samples, added treebanks, and targets."""

import math
from collections.abc import Sequence
from dataclasses import replace

from probing.corpus.labels import with_subtypes
from probing.corpus.sentences import Message, Sentence, brief
from probing.corpus.sources import Splits, Treebank, against_train, repeated_in, split
from probing.corpus.splits import sample
from probing.request import FULL, Request
from probing.store.inputs.treebanks import describe
from probing.store.records import Dataset, Part, Share, Target

Sentences = dict[Part, Sequence[Sentence]]
# An added treebank is cut to this many times the main one, or to this many sentences if that is more.
_MOST_ADDED, _ALWAYS_ADDED = 10, 1000


def datasets_of(
    treebank: Treebank,
    request: Request,
    added: Sequence[Treebank],
    targets: Sequence[Treebank],
    kept: Sentences,
) -> list[Dataset]:
    """One for each size of a learning curve, the largest first. Their sentences are put into `kept`."""
    found: dict[Part, Dataset] = {}
    for size in reversed(request.sizes):
        may_fold = request.spec.folds and not added and not targets
        splits = split(treebank, size, request.max_dev, may_fold=may_fold, labels=request.labels)
        dataset = _dataset(treebank, request, splits, added, targets, kept)
        found.setdefault(dataset.train, dataset)
    largest, *smaller = found.values()
    if len(request.sizes) == 1:
        return [largest]
    if largest.own_sentences < (request.sizes[-1] or 0):
        text = (
            f"{treebank.name} has {largest.own_sentences:,} training sentences, so its learning curve "
            "ends there."
        )
        largest = replace(largest, messages=(*largest.messages, Message("note", None, text)))
    return [replace(each, within=largest.train) for each in (largest, *smaller)]


def _dataset(
    treebank: Treebank,
    request: Request,
    splits: Splits,
    added: Sequence[Treebank],
    targets: Sequence[Treebank],
    kept: Sentences,
) -> Dataset:
    def part(sentences: Sequence[Sentence], scored: bool = True) -> Part:
        kept[described := describe(sentences, scored=scored)] = sentences
        return described

    def labelled(sentences: Sequence[Sentence]) -> Sequence[Sentence]:
        return with_subtypes(sentences) if request.labels == FULL else sentences

    train, shares, messages = splits.train, tuple[Share, ...](), list(splits.messages)
    if added:
        most = max(_MOST_ADDED * len(train), _ALWAYS_ADDED)
        samples = [labelled(sample(each.train.sentences, most)) for each in added]
        train, shares = _joined(
            [(treebank.name, train), *zip((each.name for each in added), samples, strict=True)]
        )
        messages = [each for each in messages if each not in _against(splits.train, splits)]
        messages += [brief(message) for each in added for message in each.messages]
        messages += [*_against(train, splits), Message("note", None, _shares_text(shares, added))]
    known, scored = {name for sentence in train for name in sentence.relations}, []
    for target in targets:
        for name, sentences in _scored(target, treebank, splits, request.max_dev).items():
            sentences = labelled(sentences)
            unseen = [each for sentence in sentences for each in sentence.relations if each not in known]
            scored.append(Target(name, part(sentences), tuple(sorted(set(unseen))), len(unseen)))
            messages += repeated_in(sentences, name, train, f"the training set of {treebank.name}")
        messages += map(brief, target.messages)
    return Dataset(
        treebank.name,
        part(train, scored=False),
        part(splits.dev),
        part(splits.test) if splits.test else None,
        folds=splits.folds,
        messages=tuple(dict.fromkeys(messages)),
        sampled_from=splits.sampled_from,
        dev_from=treebank.dev_from,
        test_from=treebank.test_from,
        shares=shares,
        targets=tuple(scored),
    )


def _against(train: Sequence[Sentence], splits: Splits) -> list[Message]:
    return against_train(train, splits.dev, "dev") + against_train(train, splits.test, "test")


def _joined(
    samples: Sequence[tuple[str, Sequence[Sentence]]],
) -> tuple[tuple[Sentence, ...], tuple[Share, ...]]:
    """Smaller ones are repeated, so that each weighs about as the square root of its size."""
    largest = max(len(own) for _, own in samples)
    shares = tuple(Share(name, len(own), round(math.sqrt(largest / len(own)))) for name, own in samples)
    pairs = zip(samples, shares, strict=True)
    return tuple(each for (_, own), share in pairs for each in list(own) * share.repeats), shares


def _shares_text(shares: Sequence[Share], added: Sequence[Treebank]) -> str:
    whole = [shares[0].sentences, *(len(each.train.sentences) for each in added)]
    texts = (
        f"{share.sentences:,}{f' of the {size:,}' * (size > share.sentences)} sentences of {share.name}"
        + f" {share.repeats} times" * (share.repeats > 1)
        for share, size in zip(shares, whole, strict=True)
    )
    return f"An epoch has {', and '.join(texts)}."


def _scored(
    target: Treebank, source: Treebank, splits: Splits, most: int | None
) -> dict[str, Sequence[Sentence]]:
    """A target's dev set, or its only file; and its test set, if one was named."""
    if target.dev:
        dev = sample(target.dev.sentences, most)
    elif target.train.sentences == source.train.sentences and not source.dev:
        dev = splits.dev  # the source's own file, of which the rest is trained on
    else:
        dev = sample(target.train.sentences, most)
    return {target.name: dev} | ({f"{target.name} test": target.test.sentences} if target.test else {})
