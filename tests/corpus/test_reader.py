"""What the reader takes, repairs, leaves out and refuses."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pytest

from probing.corpus.formats.conllu.columns import STANDARD
from probing.corpus.formats.conllu.reader import read_bytes, read_file
from probing.errors import InputError
from tests.corpus.samples import GOOD, RICH, block, read, row, tree, trees

QUOTING = block(row(1, '"', 2, "punct"), row(2, "a,b;c", 0, "root"), row(3, "#", 2, "dep"))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def test_ranges_and_empty_nodes_are_kept_as_lines_but_are_not_words():
    corpus = read(RICH)
    (sentence,) = corpus.sentences
    assert sentence.forms == ("Zoë", "'s", "cats", "do", "n't")
    assert sentence.heads == (3, 1, 4, 0, 4)
    assert block(*sentence.lines) == RICH
    assert (corpus.words, corpus.messages, sentence.sent_id) == (5, (), "rich-1")


def test_relations_lose_subtype_and_case_and_forms_become_nfc():
    text = block(row(1, "e\u0301", 2, "NMOD:poss"), row(2, "b", 0, "ROOT"))
    assert trees(read(text * 3).sentences) == [(("é", "b"), (2, 0), ("nmod", "root"))] * 3


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
def test_a_sentence_knows_its_first_line_whatever_ends_the_lines(ending):
    corpus = read(("\n" + GOOD + "\n\n" + RICH + GOOD).replace("\n", ending))
    assert [sentence.line for sentence in corpus.sentences] == [2, 8, 20]


@pytest.mark.parametrize(
    ("broken", "cause", "line"),
    [
        (tree(2, 1), "no root", 5),
        (tree(0, 1, 0), "several words have head 0", 7),
        (tree(0, 3, 4, 2), "cycle", 6),
        (tree(0, 2), "cycle", 6),
        (tree(0, 3), "not a word of the sentence", 6),
        (tree(0, -1), "not a word of the sentence", 6),
        (tree(0, "_"), "a word has no head", 6),
        (tree("_", "_"), "no word has a head", 5),
        (tree(0, 1, relation="_"), "no relation", 6),
        (tree(0, 1, relation="7"), "relation is a number", 6),
        (block(row(1, "a", 0, "root"), row(3, "b", 1, "dep")), "do not count up", 6),
        (block(row(0, "a", 0, "root"), row(1, "b", 0, "dep"), row(2, "c", 1, "dep")), "do not count up", 5),
        (block(row(1, "a", 0, "root"), row(2, "", 1, "dep")), "no form", 6),
        (block(row(1, "_", 0, "root"), row(2, "_", 1, "dep")), "every form is _", 5),
        (block(row(1, "a", 0, "root"), row("2-3", "bc")), "range has no words", 6),
        (block(row(1, "a", 0, "root"), "2\tb\t1\tdep"), "does not have 10 cells", 6),
    ],
)
def test_a_broken_sentence_is_left_out_with_its_cause_and_line(broken, cause, line):
    corpus = read(GOOD + broken + GOOD * 2)
    assert (trees(corpus.sentences), corpus.skipped) == (trees(read(GOOD).sentences) * 3, 1)
    (message,) = corpus.messages
    assert (message.level, message.line) == ("warning", line)
    assert cause in message.text


def test_without_trees_a_sentence_needs_only_words():
    corpus = read(tree("_", "_") + tree(2, 1) + GOOD, trees=False)
    assert [sentence.heads for sentence in corpus.sentences] == [(), (), (2, 0, 2)]
    assert corpus.messages == ()


def test_a_thousand_like_faults_make_one_message_with_the_first_places():
    much, grouped = read(GOOD + tree(2, 1) * 1000).messages
    assert "1,000 sentences, at lines 5, 8, 11, 14, 17, …" in grouped.text
    assert "1,000 of 1,001 sentences" in much.text


@pytest.mark.parametrize(("good", "said"), [(18, True), (19, False)])
def test_a_tenth_left_out_is_much(good, said):
    messages = read(GOOD * good + tree(2, 1) * 2).messages
    assert any("Much of the file" in message.text for message in messages) == said


def test_a_file_with_nothing_usable_is_refused_with_its_commonest_cause():
    with pytest.raises(InputError, match=r"sample\.conllu.*In 2 of 3, there is no root") as refusal:
        read(tree(0, 0) + tree(2, 1) * 2)
    assert refusal.value.line == 4


def test_a_damaged_byte_costs_only_its_sentence():
    corpus = read_bytes(RICH.encode() + GOOD.encode().replace(b"w2", b"w\xff"), "a")
    assert (len(corpus.sentences), corpus.messages[0].line) == (1, 14)


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, lambda data: zipped({"README": "", "x/a.conllu": data})],
)
def test_archives_are_known_by_their_content_and_refused_when_cut(pack):
    packed = pack(RICH.encode())
    assert read_bytes(packed, "a.txt").sentences == read(RICH).sentences
    with pytest.raises(InputError, match="incomplete or damaged"):
        read_bytes(packed[:-30], "a.txt")


def test_an_archive_of_several_treebank_files_is_refused():
    with pytest.raises(InputError, match="holds 2 files"):
        read_bytes(zipped({"a.conllu": GOOD, "b.conllu": GOOD}), "a.zip")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_a_file_saved_by_a_spreadsheet_gives_the_same_trees(separator, quoting):
    saved = io.StringIO()
    rows = [(line.split("\t") + [""] * 9)[:10] for line in (RICH + QUOTING).splitlines()]
    csv.writer(saved, delimiter=separator, quoting=quoting).writerows([STANDARD, *rows])
    corpus = read(saved.getvalue())
    assert trees(corpus.sentences) == trees(read(RICH + QUOTING).sentences)
    assert corpus.messages


def test_quoted_ids_show_a_spreadsheet_even_where_a_mark_was_not_doubled():
    text = block('"1"\t"a"\t"\t"_"\t"_"\t"_"\t"0"\t"root"\t"_"\t"_"')
    assert trees(read(text).sentences) == [(("a",), (0,), ("root",))]


def test_extra_cells_in_some_lines_are_ignored_with_a_warning():
    corpus = read(GOOD * 2 + GOOD.replace("root\t_\t_", "root\t_\t_\tnote"))
    assert trees(corpus.sentences) == trees(read(GOOD * 3).sentences)
    assert [message.text for message in corpus.messages] == ["Extra cells were ignored (line 10)."]


@pytest.mark.parametrize("separator", [",", ";", " , "])
def test_the_separator_is_found_where_the_id_is_not_the_first_column(separator):
    text = block(
        *(separator.join(line.split()) for line in ("FORM ID HEAD DEPREL", "a 1 2 dep", "b 2 0 root"))
    )
    assert trees(read(text).sentences) == [(("a", "b"), (2, 0), ("dep", "root"))]


def test_a_tab_inside_a_quoted_cell_is_named():
    text = (GOOD + GOOD.replace("w2", '"wTAB2"')).replace("\t", ";").replace("TAB", "\t")
    assert "a cell holds a tab (line 6)" in read(text).messages[-1].text


def test_a_line_of_tabs_in_a_file_with_semicolons_is_blank():
    assert len(read((GOOD * 2).replace("\t", ";").replace("\n\n", "\n\t\n")).sentences) == 2


def test_declared_columns_may_come_in_any_order():
    text = block("# global.columns = DEPREL FORM HEAD ID", "dep\ta\t2\t1", "root\tb\t0\t2")
    assert read(text).sentences[0].lines == (row(1, "a", 2, "dep"), row(2, "b", 0, "root"))


def test_a_stray_blank_line_does_not_cut_a_sentence_whose_first_part_is_a_tree():
    corpus = read(GOOD + tree(0, 1) + block(row(3, "w3", 1, "dep")) + GOOD * 2)
    assert [len(sentence) for sentence in corpus.sentences] == [3, 3, 3, 3]
    assert [message.line for message in corpus.messages] == [7]


def test_a_file_cut_between_two_lines_loses_the_cut_sentence():
    corpus = read(GOOD + "# text = w1 w2 w3\n" + tree(0, 1).removesuffix("\n"))
    assert corpus.skipped == 1
    assert "stops inside the sentence" in corpus.messages[0].text


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_file(tmp_path / "a.conllu")
    with pytest.raises(InputError, match="is a folder"):
        read_file(tmp_path)
