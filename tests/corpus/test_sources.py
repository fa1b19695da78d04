"""From what the user names to train, dev and test sentences."""

import gzip
from pathlib import Path

import pytest

from probing.corpus.sources import open_treebank, parse_source, split
from probing.errors import InputError
from probing.request import Source
from probing.settings import SMALL_TREEBANK
from tests.corpus.samples import GOOD, distinct, tree


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    """Each file from its text, or from a number of sentences that no other file has."""
    for at, (name, content) in enumerate(files.items()):
        data = (distinct(content, f"f{at}-") if isinstance(content, int) else content).encode()
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def opened(text, dev=None, test=None):
    return open_treebank(parse_source(text, dev, test), Path("downloads"))


def sizes(splits):
    return len(splits.train), len(splits.dev), len(splits.test)


def whole(treebank, may_fold=False):
    return split(treebank, None, None, may_fold=may_fold)


def test_a_ud_folder_gives_train_and_dev_and_its_test_file_waits_to_be_named():
    write({"UD_Toy-A/t-ud-train.conllu.gz": 5, "UD_Toy-A/t-ud-dev.conllu": 3, "UD_Toy-A/t-ud-test.conllu": 2})
    write({"UD_Toy-A/._t-ud-dev.conllu": "resource fork", "UD_Toy-A/stats.xml": "<a/>"})
    treebank = opened("UD_Toy-A")
    assert (treebank.name, sizes(whole(treebank)), whole(treebank).messages) == ("UD_Toy-A", (5, 3, 0), ())
    assert sizes(whole(opened("UD_Toy-A", test="UD_Toy-A/t-ud-test.conllu"))) == (5, 3, 2)


def test_a_file_is_named_without_its_endings_and_remembered_by_its_absolute_path():
    write({"ko_gsd-ud-train.conllu": 5, "d.txt": 2})
    treebank = opened("ko_gsd-ud-train.conllu", "d.txt")
    assert treebank.name == "ko_gsd"
    assert treebank.source == Source(str(Path.cwd() / "ko_gsd-ud-train.conllu"), str(Path.cwd() / "d.txt"))


def test_a_name_is_read_off_the_front_unless_it_is_part_of_a_path():
    write({"lang=ko.conllu": 2})
    assert opened("Mine=demo").name == "Mine"
    assert opened("Mine=lang=ko.conllu").name == "Mine"
    assert parse_source("lang=ko.conllu") == Source("lang=ko.conllu")


def test_without_a_pair_the_largest_file_is_split_and_the_user_is_told():
    write({"t/a-train.conllu": 10, "t/a-test.conllu": 40})
    splits = whole(opened("t"))
    assert (sizes(splits), splits.folds) == ((36, 4, 0), False)
    assert "a-test.conllu is split: a tenth" in splits.messages[0].text


def test_a_file_to_be_scored_is_never_chosen_for_training():
    write({"t/a-train.conllu": 10, "t/a-test.conllu": 40, "u/a-test.conllu": 5})
    assert sizes(whole(opened("t", test="u/../t/a-test.conllu"))) == (9, 1, 40)
    with pytest.raises(InputError, match="no file to train on"):
        opened("u", dev="u/a-test.conllu")


def test_a_small_file_is_folded_without_a_warning_of_overlap():
    write({"a.conllu": 20})
    splits = whole(opened("a.conllu"), may_fold=True)
    assert (splits.folds, splits.train, len(splits.dev)) == (True, splits.dev, 20)
    assert [message.level for message in splits.messages] == ["note"]


@pytest.mark.parametrize(("count", "max_train"), [(SMALL_TREEBANK, None), (4, None), (20, 10)])
def test_large_tiny_and_sampled_files_are_not_folded(count, max_train):
    write({"a.conllu": count})
    splits = split(opened("a.conllu"), max_train, None, may_fold=True)
    assert not splits.folds
    assert splits.dev
    assert not set(splits.train) & set(splits.dev)


def test_one_distinct_sentence_cannot_be_split():
    write({"a.conllu": GOOD * 9})
    with pytest.raises(InputError, match="one distinct sentence"):
        whole(opened("a.conllu"), may_fold=True)


def test_pairs_are_counted_as_pairs():
    def pairs(premises):
        rows = [f"{premise}\tsaid {n}\tneutral" for n, premise in enumerate(premises)]
        write({"a.tsv": "\n".join(["premise\thypothesis\tlabel", *rows, "last\tsaid\tentailment"])})
        return whole(open_treebank(Source("a.tsv"), Path("downloads"), "nli"))

    splits = pairs(range(50))
    assert f"held out as dev ({len(splits.dev)} pairs)" in splits.messages[-1].text
    with pytest.raises(InputError, match="one distinct premise"):
        pairs(["last"] * 5)


def test_samples_are_the_same_every_time_and_test_is_never_sampled():
    write({"a.conllu": 50, "b.conllu": 30, "c.conllu": 20})
    first, second = (split(opened("a.conllu", "b.conllu", "c.conllu"), 7, 5, may_fold=True) for _ in range(2))
    assert (sizes(first), first) == ((7, 5, 20), second)


def test_overlap_and_unseen_relations_are_warned_of():
    write({"a.conllu": distinct(5), "b.conllu": distinct(1, "new", "vocative") + distinct(2)})
    overlap, unseen = whole(opened("a.conllu", "b.conllu")).messages
    assert (overlap.level, overlap.line, unseen.level) == ("warning", 4, "warning")
    assert "2 of 3 dev sentences also occur in train" in overlap.text
    assert "(vocative): 1 word" in unseen.text


def test_a_test_set_that_repeats_dev_is_warned_of():
    write({"a.conllu": 5, "b.conllu": 3})
    (message,) = whole(opened("a.conllu", "b.conllu", "b.conllu")).messages
    assert "3 of 3 test sentences also occur in dev" in message.text


def test_the_readers_messages_name_their_file():
    write({"a.conllu": 5, "b.conllu": GOOD + tree(2, 1)})
    (message,) = whole(opened("a.conllu", "b.conllu")).messages
    assert message.text.startswith("b.conllu: Left out")


@pytest.mark.parametrize("parts", [("a", "b"), ("a-1", "a-2"), ("ca", "l"), ("wt0", "wt1"), ("1", "2")])
def test_parts_are_joined_and_the_user_is_told(parts):
    write({**{f"t/x-ud-train-{part}.conllu": 3 for part in parts}, "t/x-ud-dev.conllu": 2})
    splits = whole(opened("t"))
    assert sizes(splits) == (6, 2, 0)
    assert "2 files were read as the parts of one" in splits.messages[0].text


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a-train.conllu", "b-train.conllu"], "several treebanks"),
        (["a-train.conllu", "a-train.conllu.gz"], "has both"),
        (["a-train-v1.conllu", "a-train-v2.conllu"], "has both"),
        (["a-train-a.conllu", "a-train-a.conllu.gz"], "has both"),
        (["notes.txt"], "holds no .conllu file"),
    ],
)
def test_a_folder_that_is_not_one_treebank_is_refused(names, cause):
    write({f"t/{name}": 2 for name in names})
    with pytest.raises(InputError, match=cause):
        opened("t")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("UD_Korean-GSD", "with its version"),
        ("UD_Toy.conllu", "does not exist"),
        ("~no such user/a.conllu", "does not exist"),
        ("a=" + "a" * 5000, "cannot be read|does not exist"),
    ],
    ids=["no version", "file", "tilde", "too long"],
)
def test_a_source_that_is_not_there_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        opened(text)
