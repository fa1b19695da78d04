"""Sentences with a tag for each word, or pairs with one label, and their plain form in the home."""

from collections.abc import Sequence
from itertools import groupby
from unicodedata import normalize

from probing.corpus.formats import limits
from probing.corpus.formats.conllu.reader import account_for, read_bytes
from probing.corpus.formats.conllu.validation import Fault, check_forms
from probing.corpus.formats.report import Report
from probing.corpus.sentences import BOUNDARY, Corpus, Sentence, source_of

_LABEL = "# label = "


def example(forms: Sequence[str], tags: Sequence[str], line: int = 0) -> Sentence | Fault:
    """Its source is CoNLL-U with the tags as UPOS; a pair is its two sentences below its label."""
    if len(forms) > limits.MAX_WORDS:
        return Fault(f"it is over the limit of {limits.MAX_WORDS:,} words; are blank lines missing?", line)
    forms = tuple(normalize("NFC", form) for form in forms)
    return check_forms(forms, [line] * len(forms)) or Sentence(
        forms, source=source_of(_lines(forms, tags)), line=line, tags=tuple(tags)
    )


def _lines(forms: Sequence[str], tags: Sequence[str]) -> list[str]:
    if BOUNDARY in forms:
        return [_LABEL + tags[0], *(" ".join(half) for half in halves(forms))]
    return [
        f"{n}\t{form}\t_\t{tag}" + "\t_" * 6 for n, (form, tag) in enumerate(zip(forms, tags, strict=True), 1)
    ]


def halves(forms: Sequence[str]) -> list[tuple[str, ...]]:
    """Premise and hypothesis."""
    if BOUNDARY not in forms:
        return [tuple(forms)] if forms else []
    return [tuple(words) for is_boundary, words in groupby(forms, BOUNDARY.__eq__) if not is_boundary]


def stored_examples(data: bytes) -> tuple[Sentence, ...]:
    """Reads back what `example` wrote, and nothing else."""
    sentences = []
    for block in data.decode().removesuffix("\n\n").split("\n\n"):
        lines = block.split("\n")
        if block.startswith(_LABEL):
            forms = (*lines[1].split(" "), BOUNDARY, *lines[2].split(" "))
            tags: tuple[str, ...] = (lines[0].removeprefix(_LABEL),)
        else:
            _, forms, _, tags, *_ = zip(*(line.split("\t") for line in lines), strict=True)
        sentences.append(Sentence(forms, source=block.encode(), tags=tags))
    return tuple(sentences)


def corpus_of(found: Sequence[Sentence | Fault], name: str, report: Report) -> Corpus:
    sentences = [each for each in found if isinstance(each, Sentence)]
    faults = [each for each in found if isinstance(each, Fault)]
    account_for(sentences, faults, name, report, "Left out", "labels")
    return Corpus(name, tuple(sentences), report.messages(), len(faults))


def read_upos(data: bytes, name: str, *, encoding: str | None = None) -> Corpus:
    """A treebank's words and their UPOS. It needs no trees."""
    read, found = read_bytes(data, name, trees=False, encoding=encoding), []
    for sentence in read.sentences:
        rows = (line.split("\t") for line in sentence.lines if not line.startswith("#"))
        tags = [cells[3].strip().upper() for cells in rows if cells[0].isdigit()]
        whole = len(tags) == len(sentence) and not {"", "_"} & set(tags)
        found.append(
            example(sentence.forms, tags, sentence.line)
            if whole
            else Fault("a word has no UPOS", sentence.line)
        )
    tagged = corpus_of(found, name, Report())
    return Corpus(name, tagged.sentences, read.messages + tagged.messages, read.skipped + tagged.skipped)
