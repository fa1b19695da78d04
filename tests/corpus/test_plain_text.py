"""What `predict` makes of each kind of input, with a parser that chains the words."""

import gzip
import re
import tracemalloc

import conllu
import pytest
from hypothesis import given, strategies

from probing.corpus.formats import streaming
from probing.corpus.formats.conllu import writer
from probing.corpus.formats.plain.segmenting import sentences_of, words_of
from probing.corpus.formats.report import Report
from probing.corpus.formats.typed import split_typed
from probing.errors import InputError
from probing.jobs.keeping.parsing import parsed_parts
from tests import tiny


class Chains:
    def parse(self, _parser, sentences, probabilities):
        trees = [
            (range(len(s)), ["root", *["dep"] * (len(s) - 1)], [(0.5, 0.25)] * len(s)) for s in sentences
        ]
        return [tree[: 2 + probabilities] for tree in trees]


def parsed(given, kind=None, **options):
    report, source = Report(), given.encode() if isinstance(given, str) else given
    text = "".join(part for part, _, _ in parsed_parts(Chains(), "", source, report, kind=kind, **options))
    return text, " ".join(message.text for message in report.messages())


def forms(text):
    return ["|".join(token["form"] for token in sentence) for sentence in conllu.parse(text)]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("我喜欢北京，他喜欢上海", "我|喜|欢|北|京|，|他|喜|欢|上|海"),
        ("我 喜欢 北京。", "我|喜欢|北京|。"),
        ("apples,pears", "apples|,|pears"),
        ("The U.S. won't, e.g., pay 1,000.50...", "The|U.S.|won't|,|e.g.|,|pay|1,000.50|..."),
        ("See https://a.org/x?y=1, or a.b@c.org.", "See|https://a.org/x?y=1|,|or|a.b@c.org|."),
        ("ภาษาไทย\u200bง่าย มาก", "ภาษาไทย|ง่าย|มาก"),
        ("यह हिन्दी है। می\u200cخواهم", "यह|हिन्दी|है|।|می\u200cخواهم"),
    ],
)
def test_a_typed_sentence_is_split_at_unicodes_word_boundaries(typed, words):
    assert "|".join(split_typed(typed)) == words


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rains. ", "Does it? ", "Yes!"],
        ['He said "Go." ', '"Why?" she asked. ', "(No idea.) ", "Well."],
        ["J. Smith left the U.S. Army at 5 p.m. on Monday. ", "It cost 3.50, etc. and so on."],
        ["他来了。", "“好。”", "我走了！"],
        ["यह है। ", "वह है।"],
    ],
)
def test_sentences_end_at_their_marks(sentences):
    text = "".join(sentences)
    found = [text[words[0].start : words[-1].end] for words in sentences_of(words_of(text))]
    assert found == [sentence.strip() for sentence in sentences]


@given(strategies.text("ab C.,'\"。我ก\u0301 \n\t#_1\xa0\u2028", min_size=1).filter(lambda t: "a" in t))
def test_raw_text_loses_no_character_and_its_words_spell_its_text(raw):
    blocks = parsed(raw, "text")[0].removesuffix("\n\n").split("\n\n")
    texts = []
    for block in blocks:
        rows = [line.split("\t") for line in block.split("\n") if not line.startswith("#")]
        spelt = "".join(row[1] + " " * (row[9] != "SpaceAfter=No") for row in rows)
        assert spelt.split() == re.search("(?m)^# text = (.*)", block)[1].split()
        texts.append(spelt)
    assert "".join("".join(texts).split()) == "".join(raw.split())


def test_raw_text_keeps_its_text_and_says_once_that_a_tokenizer_does_better():
    text, said = parsed("A title\nDogs bark, loudly. Cats don't.\n")
    assert forms(text) == ["A|title", "Dogs|bark|,|loudly|.", "Cats|don't|."]
    assert conllu.parse(text)[1].metadata == {"text": "Dogs bark, loudly.", "sent_id": "s2"}
    assert (said.count("own tokenizer"), said.count("read as raw text")) == (1, 1)


def test_wrapped_lines_are_joined_and_lines_without_marks_are_not():
    lines = [
        "The old dog that lives next door barks at every",
        "cat that comes by. Nobody in the street minds it",
        "much.",
    ]
    text, said = parsed("\n".join(["A title", *lines]), "text")
    assert [len(sentence) for sentence in conllu.parse(text)] == [2, 15, 8]
    assert "wrapped" in said
    assert len(forms(parsed("\n".join(lines).lower().replace(".", ""), "text")[0])) == 3


@pytest.mark.parametrize("kind", [None, "tokens"])
@pytest.mark.parametrize(
    "given", ["The e-mail came .\n\n# 1 10\xa0000 .\n", "The\ne-mail\ncame\n.\n\n\n#\n1\n10\xa0000\n."]
)
def test_tokenized_text_is_not_split_again(given, kind):
    assert forms(parsed(given, kind)[0]) == ["The|e-mail|came|.", "#|1|10\xa0000|."]


def test_no_break_spaces_separate_where_a_line_has_no_others():
    assert forms(parsed("It rains .\nIt is cold .".replace(" ", "\xa0"))[0]) == ["It|rains|.", "It|is|cold|."]


def test_wrapping_is_found_in_a_script_without_capitals():
    lines = ["הכלב הזקן שגר בבית הסמוך נובח על כל חתול שעובר", "ברחוב שלנו. אף אחד לא מתלונן."]
    assert [len(sentence) for sentence in conllu.parse(parsed("\n".join(lines), "text")[0])] == [13, 5]


def test_words_may_hold_spaces_and_follow_comments():
    text, said = parsed("# sent_id = mine\nHà Nội\nxinh đẹp\n", "words")
    assert (forms(text), conllu.parse(text)[0].metadata["sent_id"], said) == (["Hà Nội|xinh đẹp"], "mine", "")


def test_numbered_lines_of_text_are_no_table():
    assert forms(parsed("1 Dogs bark.\n2 Cats purr.\n")[0]) == ["1|Dogs|bark|.", "2|Cats|purr|."]


@pytest.mark.parametrize(
    ("given", "kind", "cause"),
    [
        (b"dog\tNOUN\nbarks\tVERB\n", None, "not CoNLL-U"),
        (b"dog\tNOUN\nbarks\tVERB\n", "tokens", "line 1 has columns"),
        (b"dog\nbarks\tVERB\n", "words", "line 2 has columns"),
        (b"The dog barks.\n", "conllu", "use --input text"),
        (tiny.DEV.read_bytes(), "text", "use --input conllu"),
        (b"word\n" * 2001, "words", "blank line after each sentence"),
        ("Été à Sète.\n".encode() + b"No \xff.\n", "text", "line 2 has bytes"),
        (b" \n", "text", "is empty"),
    ],
    ids=range(8),
)
def test_input_of_another_kind_is_refused(given, kind, cause):
    with pytest.raises(InputError, match=cause):
        parsed(given, kind)


def test_a_sentence_that_is_too_long_is_copied_and_reported():
    text, said = parsed("a b\n" + "c " * 2001, "tokens")
    assert [(len(each), each[0]["head"]) for each in conllu.parse(text)] == [(2, 0), (2001, None)]
    assert re.search("Copied without a prediction.*line 2", said)


def test_probabilities_join_misc_and_stale_ones_go():
    text = parsed("Hi!", "text", probabilities=True)[0]
    assert conllu.parse(text)[0][0]["misc"] == {"SpaceAfter": "No", "HeadProb": "0.5000", "ArcProb": "0.2500"}
    assert parsed(text, probabilities=True)[0] == text
    assert parsed(text)[0] == parsed("Hi!", "text")[0]
    assert "\tHeadProb=0.5" in parsed("# global.columns = ID FORM\n1\tHi\n", probabilities=True)[0]


@pytest.fixture
def in_pieces(monkeypatch):
    def shrink():
        monkeypatch.setattr(streaming, "_WHOLE", 4000)
        monkeypatch.setattr(streaming, "_PIECE", 3000)
        monkeypatch.setattr(writer, "_ROWS_AT_ONCE", 100)

    return shrink


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: gzip.compress(text.encode("utf-8-sig")),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\r\n").encode(),
        lambda text: text.encode().replace(b"Last", b"L\xffast"),
    ],
)
def test_a_file_in_pieces_gives_what_it_gives_whole(in_pieces, saved):
    last = "1\tbroken\n3\tline\n\n# sent_id = s1\n1\tÉtéàSète\t_\t_\t_\t_\t_\t_\t_\t_\n\n1\tLast" + "\t_" * 8
    data = saved(re.sub("# sent_id.*\n", "", tiny.DEV.read_text("utf-8")) + last)
    whole = parsed(data)
    in_pieces()
    assert parsed(data) == whole
    assert "Copied without" in whole[1]


def test_a_code_page_is_found_however_late_it_shows(in_pieces):
    in_pieces()
    text, said = parsed(("a b\n" * 5000 + "Il a été très déçu à Genève\n").encode("cp1252"), "tokens")
    assert (forms(text)[-1], "not UTF-8" in said) == ("Il|a|été|très|déçu|à|Genève", True)


@pytest.mark.parametrize("line", ["The dog {} barks.\n", "# sent_id = {}\n1\tdog\n2\tbarks\n\n"])
def test_memory_does_not_grow_with_the_file(in_pieces, tmp_path, line):
    def peak(sentences):
        (path := tmp_path / "text").write_text("".join(map(line.format, range(sentences))))
        tracemalloc.start()
        assert (
            sum(part.count("\n\n") for part, _, _ in parsed_parts(Chains(), "", path, Report())) == sentences
        )
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    in_pieces()
    small = peak(2500)
    assert peak(7500) < 1.2 * small
