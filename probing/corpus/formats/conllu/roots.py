"""Sentences with several roots, which CoNLL-X allows, and the label `root` on words that are none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from probing.corpus.formats.conllu.columns import STANDARD
from probing.corpus.formats.conllu.validation import SEVERAL_ROOTS, Fault
from probing.corpus.formats.report import Report
from probing.corpus.labels import ROOT_ONLY, base_relation
from probing.corpus.sentences import Sentence, source_of

ReadSentence = tuple[Sentence | None, Fault | None]  # with both, the words are good and the tree is not

_MANY, _SHARE = 10, 0.05  # of a file's sentences, for a convention
_HEAD = STANDARD.index("HEAD")


def has_several_roots(read: Sequence[ReadSentence]) -> bool:
    """Whether that is the file's convention, and not a slip in a few sentences."""
    count = sum(fault.cause == SEVERAL_ROOTS for _, fault in read if fault)
    return count >= max(_MANY, _SHARE * len(read)) or count > max(1, len(read) / 2)


def allow_several_roots(read: Sequence[ReadSentence], report: Report, *, join: bool) -> list[ReadSentence]:
    treatment = (
        "The one with most words below it stays the root, and the others are attached to it"
        if join
        else "They are scored as they stand"
    )
    allowed = list(read)
    for at, (sentence, fault) in enumerate(read):
        if sentence and fault and fault.cause == SEVERAL_ROOTS:
            text = f"Several words have head 0, as CoNLL-X allows. {treatment}"
            report.add(text, fault.line, unit="sentence")
            allowed[at] = (_joined(sentence) if join else sentence, None)
    return allowed


def report_stray_roots(sentence: Sentence, lines: Sequence[int], report: Report) -> None:
    if sentence.relations.count(ROOT_ONLY) > (sentence.relations[sentence.heads.index(0)] == ROOT_ONLY):
        text = "A word whose head is not 0 is labelled root. That label is not learnt or predicted there"
        for head, relation, line in zip(sentence.heads, sentence.relations, lines, strict=True):
            if head and relation == ROOT_ONLY:
                report.add(text, line, unit="word")


def _joined(sentence: Sentence) -> Sentence:
    tops = list(range(1, len(sentence) + 1))
    while (above := [sentence.heads[word - 1] or word for word in tops]) != tops:
        tops = above
    sizes = Counter(tops)
    root = max(sorted(sizes), key=sizes.__getitem__)
    heads, written, lines = list(sentence.heads), list(sentence.deprels), []
    for line in sentence.lines:
        cells = line.split("\t")
        if cells[0].isdigit() and (word := int(cells[0])) in sizes and word != root:
            heads[word - 1] = root
            if sentence.relations[word - 1] == ROOT_ONLY:
                written[word - 1] = "dep"
            cells[_HEAD : _HEAD + 2] = str(root), written[word - 1]
        lines.append("\t".join(cells))
    return replace(
        sentence,
        heads=tuple(heads),
        relations=tuple(map(base_relation, written)),
        written=tuple(written),
        source=source_of(lines),
    )
