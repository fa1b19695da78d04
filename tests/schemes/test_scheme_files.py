"""Files in other schemes than UD's, through `check` and `evaluate`."""

import pytest

import probing
from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.formats.entities import read_entities
from probing.corpus.origins import other_treebank
from probing.corpus.sources import open_treebank, split
from probing.request import Source
from tests.corpus.samples import GOOD, RICH, block, read, row, tree
from tests.schemes.official import CASES, objections, official_scores, texts


def test_a_stray_root_label_is_reported_with_all_its_lines(command):
    path = CASES / "stray_root_train.conllu"
    (message,) = command("check", path)[1]["messages"]
    lines = [n for n, line in enumerate(path.read_text().split("\n"), 1) if "\t3\troot" in line]
    assert (message["level"], message["lines"], len(lines)) == ("warning", lines, 10)
    assert "is labelled root" in message["text"]


def test_a_study_does_not_store_every_line(tmp_path):
    treebank = open_treebank(Source(str(CASES / "stray_root_train.conllu")), tmp_path)
    messages = split(treebank, None, None, may_fold=True).messages
    assert "labelled root" in messages[0].text
    assert not hasattr(messages[0], "lines")
    assert treebank.unsaid(messages) == list(messages[1:])


def test_several_roots_are_joined_where_they_are_the_convention(command, tmp_path):
    path, out = CASES / "several_roots.conll", tmp_path / "out.conllu"
    answer = command("check", path, "--out", out)[1]
    assert (answer["sentences"], answer["skipped"]) == (30, 0)
    assert "the others are attached to it" in texts(answer)
    assert read_file(out).sentences[0].heads == (2, 3, 0, 5, 3, 3)
    assert [command("evaluate", path, other)[1]["las"] for other in (path, out)] == [100, 100]
    assert command("evaluate", out, path)[1]["uas"] == pytest.approx(500 / 6)  # a prediction is not repaired


def test_the_root_with_most_words_stays_and_no_other_is_called_root():
    sentence = read(tree(0, 3, 0, 0) * 2).sentences[0]
    assert (sentence.heads, sentence.relations) == ((3, 3, 0, 3), ("dep", "dep", "root", "dep"))


@pytest.mark.parametrize(("several", "single", "skipped"), [(3, 20, 3), (10, 300, 10), (10, 100, 0)])
def test_several_roots_in_a_few_sentences_are_slips(several, single, skipped):
    assert read(tree(0, 0) * several + GOOD * single).skipped == skipped


def test_full_labels_tell_subtypes_apart(command):
    files = CASES / "sud_gold.conllu", CASES / "sud_swapped.conllu"
    assert command("evaluate", *files, "--labels", "full")[1]["las"] == pytest.approx(200 / 3)
    assert probing.evaluate(*files, labels="full")["las"] == pytest.approx(200 / 3)
    answer = command("evaluate", *files)[1]
    assert answer["las"] == 100
    assert "--labels full" in texts(answer)
    with pytest.raises(probing.InputError, match="universal, full"):
        probing.evaluate(*files, labels="all")


def test_labels_in_another_case_count_and_the_difference_from_the_official_scorer_is_named(command, tmp_path):
    (tmp_path / "lower").write_text((CASES / "prague_labels.conll").read_text().lower())
    answer = command("evaluate", CASES / "prague_labels.conll", tmp_path / "lower")[1]
    assert answer["las"] == 100
    assert "'atr' for 'Atr'" in texts(answer)


@pytest.mark.parametrize(
    ("name", "las", "uuas"), [("unsplit", 80, 800 / 11), ("case", 100, 100), ("joined", 87.5, 1200 / 13)]
)
def test_files_that_are_split_differently_are_aligned(command, name, las, uuas):
    files = CASES / "mwt_gold.conllu", CASES / f"mwt_{name}.conllu"
    status, answer = command("evaluate", *files)
    assert (status, answer["las"], answer["uuas"]) == (0, pytest.approx(las), pytest.approx(uuas))
    assert answer["las"] == pytest.approx(official_scores(*files)["las"])
    assert "were aligned" in texts(answer)


@pytest.mark.parametrize("name", ["phead.conll", "noids.conllu", "turkish_cp1254.conllu"])
def test_what_check_writes_is_valid(command, tmp_path, name):
    answer = command("check", CASES / name, "--out", tmp_path / "out.conllu")[1]
    assert objections(tmp_path / "out.conllu") == []
    assert ("PHEAD" in str(answer["out_messages"])) == (name == "phead.conll")


def test_a_code_page_is_named_and_its_letters_kept(command, tmp_path):
    answer = command("check", CASES / "turkish_cp1254.conllu", "--out", tmp_path / "out.conllu")[1]
    assert (answer["sentences"], read_file(tmp_path / "out.conllu").sentences[0].forms[0]) == (6, "Öğretmen")
    assert "1254" in texts(answer)


def test_supplied_ids_meet_no_given_one_and_the_text_follows_the_tokens(command, tmp_path):
    named = block("# sent_id = s1", row(1, "a", 0, "root"))
    (tmp_path / "in").write_text(GOOD + named * 2 + RICH.replace("# text", "# was"), encoding="utf-8")
    command("check", tmp_path / "in", "--out", tmp_path / "out")
    written = read_file(tmp_path / "out").sentences
    assert [sentence.sent_id for sentence in written] == ["s1-1", "s1", "s1-3", "rich-1"]
    assert "# text = Zoë's cats don't" in written[-1].lines


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("bmes.txt", "B-PER I-PER I-PER O B-LOC B-LOC O O"),
        ("underscore_tags.txt", "B-PER I-PER I-PER O B-LOC B-LOC O O"),
        ("unprefixed.txt", "B-PER I-PER I-PER O B-LOC I-LOC O O"),
        ("untyped.txt", "B-ENTITY I-ENTITY I-ENTITY O B-ENTITY B-ENTITY O O"),
    ],
)
@pytest.mark.parametrize("top", ["", "word tag\n", "WORD TAG\n", "# newdoc\n"])
def test_every_way_to_write_entity_tags_becomes_iob2(name, first, top):
    corpus = read_entities(top.encode() + (CASES / name).read_bytes() + b"\nnothing O\nhere O\n", name)
    assert (len(corpus.sentences), corpus.skipped) == (41, 0)
    assert " ".join(corpus.sentences[0].tags) == first


def test_a_bare_tag_among_prefixed_ones_is_a_fault():
    assert read_entities(b"Ada B-PER\nran O\n\nBo B-PER\n\nCy PER\nran O\n", "a").skipped == 1


@pytest.mark.parametrize(
    ("train", "scored", "other"),
    [
        ("UD_Wolof/wo-ud-train.conllu", "UD_Faroese/fo-ud-dev.conllu", "UD_Faroese"),
        ("all/wo-ud-train.conllu", "all/fo-ud-dev.conllu", "fo"),
        ("UD_Czech/cs-ud-train-a.conllu", "copies/cs-ud-test.conllu.gz", ""),
        ("wolof/train.conllu", "faroese/dev.conllu", "faroese"),
        ("a/train/mine.conllu", "a/dev/mine.conllu", ""),
        ("a/mine.conllu", "a/mine-dev.conllu", ""),
        ("a/train.conllu", "a/heldout.conllu", ""),
        ("a/train.conllu", "a/dev_fixed.conllu", ""),
        ("a/mine-train.conllu", "a/mine-dev2.conllu", ""),
        ("a/mine-train.conllu", "a/mine-dev-fixed.conllu", ""),
        ("a/wolof.conllu", "a/faroese.conllu", "faroese"),
        ("a/train.conllu", "a/fo-ud-dev.conllu", "fo"),
        ("a/eng.train", "a/eng.testb", ""),
        ("a/train_en.tsv", "a/valid_el.tsv", "el"),
        (f"{'a' * 20}/train.conllu", f"{'b' * 20}/dev.conllu", ""),
    ],
)
def test_names_tell_whether_a_file_is_of_another_treebank(tmp_path, train, scored, other):
    assert other_treebank(tmp_path / scored, tmp_path / train) == other
