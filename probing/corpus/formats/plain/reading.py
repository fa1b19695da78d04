"""Turns lines of plain text into CoNLL-U blocks, a sentence at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from unicodedata import normalize

import regex

from probing.corpus.formats import limits
from probing.corpus.formats.conllu.blocks import Block
from probing.corpus.formats.conllu.reader import CheckedBlock
from probing.corpus.formats.conllu.validation import Fault, check_forms
from probing.corpus.formats.plain.segmenting import Word, sentences_of, spaces_han_words, words_of
from probing.corpus.formats.report import Report, quote
from probing.corpus.sentences import Sentence
from probing.errors import InputError

Lines = Iterable[tuple[int, str]]  # with their numbers

_TOKEN = re.compile(r"(?:\S|(?<=\S)[\xa0\u202f](?=\S))+")  # among other spaces, a no-break one stays
_OTHER_SPACE = re.compile(r"[^\S \xa0\u202f]|\u200b")
_COMMENT = re.compile(r"# (?:new(?:doc|par)\b|\w+ = )")
_BROKEN = regex.compile(r"[\w,،，][\p{Ll}\p{Lo}]")  # the end of one line, and the start of the next
_WRAP = 40  # characters; no program wraps lines shorter than this


def read_tokens(lines: Lines) -> Iterator[CheckedBlock]:
    """A sentence a line, with spaces between its words."""
    for number, line in lines:
        if forms := _TOKEN.findall(line) if " " in line.strip() else line.split():
            yield _sentence(forms, number)


def read_words(lines: Lines, name: str) -> Iterator[CheckedBlock]:
    """A word a line, with a blank line after each sentence."""
    for filled, group in groupby(((number, line.strip()) for number, line in lines), lambda it: bool(it[1])):
        first, comments, forms = 0, [], list[str]()
        for number, line in group if filled else ():
            first = first or number
            if not forms and _COMMENT.match(line):
                comments.append(line)
            elif "\t" in line:
                raise columns_error(name, number, line)
            elif len(forms) == limits.MAX_WORDS:
                raise InputError(
                    f"{name}: the sentence in line {first} is over the limit of {limits.MAX_WORDS:,} words. "
                    "With one word a line, put a blank line after each sentence.",
                    first,
                )
            else:
                forms.append(line)
        if first:
            yield _sentence(forms, first, comments) if forms else CheckedBlock(Block(first, comments))


def columns_error(name: str, number: int, line: str) -> InputError:
    return InputError(
        f"{name}: line {number} has columns ({quote(line)}). Keep only the words, or make it CoNLL-U.", number
    )


def read_raw(lines: Lines, sample: Sequence[str], report: Report) -> Iterator[CheckedBlock]:
    """A line's end is a sentence's, unless the `sample` of first lines shows that they were wrapped."""
    report.add(
        "Raw text was split by Unicode's word boundaries and sentence marks. A treebank's own tokenizer does "
        "better: give its output as CoNLL-U, or with --input tokens",
        level="note",
    )
    if full := _wrapped_at(sample):
        report.add("The lines look wrapped, so sentences were read across their ends", level="note")
    han_is_split = spaces_han_words("\n".join(sample))
    rest, first = "", 0  # a sentence that may go on in the next line
    for number, line in lines:
        text, first = f"{rest} {_OTHER_SPACE.sub(' ', line)}", first if rest else number
        sentences = list(sentences_of(words_of(text, han_is_split=han_is_split)))
        goes_on = 0 < full <= len(line.strip()) and sentences and len(sentences[-1]) <= limits.MAX_WORDS
        rest = text[sentences.pop()[0].start :].rstrip() if goes_on else ""
        for words in sentences:
            yield _raw_sentence(text, words, first)
            first = number
    if rest:
        yield _raw_sentence(rest, words_of(rest, han_is_split=han_is_split), first)


def _wrapped_at(sample: Sequence[str]) -> int:
    """The length from which a line counts as full; 0 unless sentences often run over the ends of lines."""
    lengths = sorted(len(line.strip()) for line in sample if line.strip())
    full = max(_WRAP, lengths[len(lengths) * 9 // 10] * 2 // 3) if lengths else _WRAP
    pairs = [(a.strip(), b.strip()) for a, b in pairwise(sample) if len(a.strip()) >= full and b.strip()]
    broken = sum(bool(_BROKEN.fullmatch(a[-1] + b[0])) for a, b in pairs)
    # Without any mark, lines in lower case may as well be a sentence each.
    marked = any(len(list(sentences_of(words_of(f"{a} {b} A")))) > 1 for a, b in pairs[:100])
    return full if marked and 3 * broken > len(pairs) else 0


def _raw_sentence(text: str, words: Sequence[Word], line: int) -> CheckedBlock:
    joined = {at for at, word in enumerate(words) if text[word.end : word.end + 1].strip()}
    comment = f"# text = {text[words[0].start : words[-1].end]}"
    return _sentence([word.form for word in words], line, [comment], joined)


def _sentence(
    forms: Sequence[str], line: int, comments: Sequence[str] = (), joined: Iterable[int] = ()
) -> CheckedBlock:
    """`joined` are the words that no space follows."""
    misc = dict.fromkeys(joined, "SpaceAfter=No")
    rows = [f"{at + 1}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc.get(at, '_')}" for at, form in enumerate(forms)]
    composed = tuple(normalize("NFC", form) for form in forms)
    fault = check_forms(composed, [line] * len(forms))
    if len(forms) > limits.MAX_WORDS:
        fault = Fault(f"the sentence is over the limit of {limits.MAX_WORDS:,} words", line)
    block = Block(line, list(comments), rows, fault=fault)
    return CheckedBlock(block, None if fault else Sentence(composed, line=line), fault)
