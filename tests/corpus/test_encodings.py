"""Encodings that are found, and encodings that are named."""

import pytest

from probing.corpus.evaluation import evaluate_files
from probing.corpus.examples import read_upos
from probing.corpus.formats.conllu.reader import read_bytes, read_file
from probing.corpus.formats.conllu.writer import predicted_text
from probing.corpus.formats.entities import read_entities
from probing.corpus.formats.pairs import read_inference
from probing.corpus.formats.passages import read_passages
from probing.corpus.formats.score_tables import read_table
from probing.corpus.sources import open_treebank
from probing.errors import InputError
from probing.request import Source
from tests.corpus.samples import GOOD, RICH, block, read, row, trees
from tests.outside import shared

SENTENCES = {
    "Windows-1252": "Le garçon a mangé une crème brûlée à côté de l’église",
    "Windows-1254": "Öğrenciler sabah ışığında değişik şarkılar söylediğini düşünmüştü",
    "Windows-1250": "Děti šly přes řeku do školy a učitelka jim četla příběh",
    "Windows-1251": "Дети пошли утром в школу и учительница читала им рассказ",
    "CP949": "아이들이 아침에 학교에 가서 선생님의 이야기를 들었다",
}
WORD = "šđž"  # in code page 852, which is never guessed
TREE = block(row(1, WORD, 0, "root").replace("_\t_", "_\tX", 1))


def sentence(text):
    return block(*(row(n + 1, word, n, "dep") for n, word in enumerate(text.split())))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_usual_encodings_give_the_same_sentences_and_only_a_guess_is_warned_of(encoding):
    corpus = read_bytes(RICH.encode(encoding), "a")
    assert corpus.sentences == read(RICH).sentences
    assert len(corpus.messages) == (encoding in ("utf-16-le", "utf-16-be", "cp1252"))


@pytest.mark.parametrize("encoding", SENTENCES)
@pytest.mark.parametrize("before", [0, 3000])
def test_a_code_page_is_found_and_named_however_late_its_letters_come(encoding, before):
    corpus = read_bytes((GOOD * before + sentence(SENTENCES[encoding])).encode(encoding), "a")
    assert " ".join(corpus.sentences[-1].forms) == SENTENCES[encoding]
    (message,) = corpus.messages
    assert f"was read as {encoding}" in message.text
    assert message.line - 4 * before in (1, 2)


@pytest.mark.parametrize("word", ["naïve", "São Tomé", "Bokmål", "don’t", "±0.3"])
def test_one_western_word_in_a_table_stays_western(word):
    table = read_table(
        f"treebank,model,parser_las\nFR,{word},83.5\nKO,xlm,7\n".encode("cp1252"), "a", ["model"]
    )
    assert table.rows[0]["model"] == word


def test_the_turkish_case():
    corpus = read_file(shared("cases", "turkish_cp1254.conllu"))
    assert (len(corpus.sentences), corpus.sentences[0].forms[0]) == (6, "Öğretmen")
    assert "Windows-1254" in corpus.messages[0].text


def test_a_western_language_that_chardet_does_not_know_stays_western():
    text = shared("treebanks", "UD_Wolof-WTB", "wo_wtb-ud-dev.conllu").read_text(encoding="utf-8")
    data = text.encode("cp1252", "replace")
    assert trees(read_bytes(data, "a").sentences) == trees(read(data.decode("cp1252")).sentences)


@pytest.mark.parametrize(
    ("text", "reader"),
    [
        (TREE, read_bytes),
        (TREE, read_upos),
        (TREE, read_passages),
        (TREE, lambda *file, **options: predicted_text(*file, lambda _: [([0], ["root"])], **options)),
        (f"{WORD} B-LOC\n", read_entities),
        (f"{WORD} a\tb c\tyes\n", read_inference),
        (f"{WORD} a\n", read_passages),
        (f"model,las\n{WORD},1\n", lambda *file, **options: read_table(*file, ["model"], **options)),
    ],
)
def test_every_reader_takes_a_named_encoding(text, reader):
    assert reader(text.encode("cp852"), "a", encoding="cp852") == reader(text.encode(), "a")


def test_evaluate_takes_a_named_encoding(tmp_path):
    (tmp_path / "a").write_bytes(TREE.encode("cp852"))
    scores, messages = evaluate_files(tmp_path / "a", tmp_path / "a", encoding="cp852")
    assert (scores["las"], messages) == (100, ())


def test_a_named_encoding_is_that_of_the_users_files_and_not_the_demos(tmp_path):
    (tmp_path / "a").write_bytes(TREE.encode("utf-16-le"))
    opened = open_treebank(Source("demo", str(tmp_path / "a")), tmp_path / "downloads", encoding="utf-16-le")
    assert (len(opened.train.sentences), opened.dev.sentences[0].forms) == (120, (WORD,))


@pytest.mark.parametrize("name", ["turkish", "hex", ""])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(InputError, match=f"'{name}' is not the name of a text encoding"):
        read(GOOD, encoding=name)


@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [((GOOD + TREE).encode("cp852"), "utf-8", "utf-8"), (GOOD.encode("utf-16") + b"1", None, "UTF-16")],
)
def test_bytes_that_do_not_fit_are_refused_with_their_line(data, encoding, cause):
    with pytest.raises(InputError, match=f"a: line 5 has bytes that are not {cause}"):
        read_bytes(data, "a", encoding=encoding)


def test_utf8_that_is_read_as_a_code_page_gets_a_warning():
    assert "looks like UTF-8, but was read as cp852" in read(TREE, encoding="cp852").messages[0].text


def test_text_that_was_encoded_twice_gets_a_warning():
    assert "look garbled" in read(RICH.encode().decode("cp1252")).messages[0].text
