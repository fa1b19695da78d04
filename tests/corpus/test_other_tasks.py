"""Reading entities, pairs and passages, and scoring entities against an outside scorer."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nervaluate import Evaluator

from probing.corpus.examples import example, halves, read_upos, stored_examples
from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.formats.entities import read_entities
from probing.corpus.formats.pairs import read_inference
from probing.corpus.formats.passages import read_passages
from probing.corpus.scoring import named
from probing.corpus.sentences import BOUNDARY
from probing.corpus.sources import open_treebank, split
from probing.corpus.splits import hold_out
from probing.corpus.tag_scoring import by_class, count_tags
from probing.errors import InputError
from probing.methods.metrics import F1, TAG_COLUMNS
from probing.request import Source
from tests import tiny

ENTITIES = [(("Ada", "Byron", '"', "#"), ("B-PER", "I-PER", "O", "O")), (("Oslo", ","), ("B-LOC", "O"))]
PLAIN = 'Ada B-PER\nByron I-PER\n" O\n# O\n\nOslo B-LOC\n, O\n'
ENTITY_FILES = {
    "spaces": PLAIN,
    "tabs and CRLF": PLAIN.replace(" ", "\t").replace("\n", "\r\n"),
    "a header": "word tag\n" + PLAIN,
    "IOB1": PLAIN.replace("B-", "I-"),
    "BIOES": PLAIN.replace("I-", "E-").replace("B-LOC", "S-LOC"),
    "CoNLL-2003": "-DOCSTART- -X- -X- O\n\n" + PLAIN.replace(" ", " NNP B-NP "),
    "CoNLL-2003, numbered": "".join(
        f"{n} {line.replace(' ', ' NNP B-NP ')}\n" if line else "\n"
        for n, line in enumerate(PLAIN.split("\n"))
    ),
    "documents and sentences": "d1 1 Ada B-PER\nd1 1 Byron I-PER\n"
    'd1 1 " O\nd1 1 # O\nd1 2 Oslo B-LOC\nd1 2 , O\n',
    "comments": "# first\n" + PLAIN.replace("\n\n", "\n\n#second one\n"),
    "a spreadsheet": 'Ada;B-PER\nByron;I-PER\n"""";O\n#;O\n;\nOslo;B-LOC\n,;O\n',
    "nested": PLAIN.replace("O\n", "O O\n").replace("PER\n", "PER O\n").replace("LOC\n", "LOC B-PER\n"),
    "a column of sentences": ",sentence,word,tag\n0,s1,Ada,B-PER\n1,s1,Byron,I-PER\n"
    '2,s1,"""",O\n3,s1,#,O\n4,s2,Oslo,B-LOC\n5,s2,",",O\n',
    "its tabs": PLAIN.replace(" ", "\t").replace('"', '""""'),
    "its tabs, with a quoted comma": PLAIN.replace(" ", "\t").replace('"', '""""').replace(",", '","'),
    "Universal NER": "# sent_id = 1\n1\tAda\tB-PER\t-\tx\n2\tByron\tI-PER\t-\tx\n"
    '3\t"\tO\t-\t-\n4\t#\tO\t-\t-\n\n# text = Oslo,\n1\tOslo\tB-LOC\tB-OTH\tx\n2\t,\tO\t-\t-\n',
}
PAIRS = [
    ('"No," she said.', "She spoke.", "entailment"),
    ("It rained; we left", "We stayed", "contradiction"),
]
TSV = "".join("\t".join(pair) + "\n" for pair in PAIRS)
PAIR_FILES = {
    "TSV": TSV,
    "a title and a header": "My pairs\nPremise\tHypothesis\tLabel\n" + TSV.replace("ent", "Ent", 1),
    "other names": "a\tb\tlabel\n" + TSV.replace("contradiction", "contradictory"),
    "unknown names": "text_a\ttext_b\tclass\n" + TSV,
    "SNLI": "gold_label\tsentence1\tsentence2\tlabel1\n"
    + "".join(f"{c}\t{a}\t{b}\tx\n" for a, b, c in PAIRS),
    "CSV": '"""No,"" she said.",She spoke.,entailment\n,,\nIt rained; we left,We stayed,contradiction\n',
    "with ;": '"""No,"" she said.";She spoke.;entailment\n"It rained; we\nleft";We stayed;contradiction\n',
    "quoted tabs": TSV.replace('"No," she said.', '"""No,"" she said."'),
    "JSON Lines": "".join(f'{{"label": "{c}", "premise": {a!r}, "hypothesis": "{b}"}}\n' for a, b, c in PAIRS)
    .replace('\'"No,"', '"\\"No,\\"')
    .replace("'", '"'),
}


@pytest.mark.parametrize("kind", ENTITY_FILES)
def test_entities_are_the_same_in_every_layout(kind):
    corpus = read_entities(ENTITY_FILES[kind].encode(), "file")
    assert ([(s.forms, s.tags) for s in corpus.sentences], corpus.skipped) == (ENTITIES, 0)


@pytest.mark.parametrize("kind", PAIR_FILES)
def test_pairs_are_the_same_in_every_layout(kind):
    corpus = read_inference(gzip.compress(PAIR_FILES[kind].encode("utf-16")), "file")
    assert ([(*map(" ".join, halves(s.forms)), *s.tags) for s in corpus.sentences], corpus.skipped) == (
        PAIRS,
        0,
    )


@pytest.mark.parametrize(
    ("read", "text", "cause", "line"),
    [
        (read_entities, PLAIN + "\nRome LOC\n", "a tag is not", 9),
        (read_entities, PLAIN + "\nNew York B-LOC\n", "2 columns", 9),
        (read_entities, PLAIN + "\nNew B-LOC\n#x 0\nYork I-LOC\n", "a tag is not", 10),
        (read_entities, PLAIN + "\nI O\n#love\nRome B-LOC\n", "2 columns", 10),
        (read_inference, TSV + "a\tb\t-\n", "no label", 3),
        (read_inference, TSV + "a\t\tneutral\n", "is empty", 3),
        (read_inference, TSV + "a\tb\tc\tneutral\n", "3 cells", 3),
        (read_inference, PAIR_FILES["JSON Lines"] + '{"premise": "a', "not a JSON object", 3),
        (read_inference, "# made today\n" + PAIR_FILES["JSON Lines"], "not a JSON object", 1),
    ],
)
def test_a_broken_example_is_left_out_with_its_line(read, text, cause, line):
    corpus = read(text.encode(), "file")
    assert (len(corpus.sentences), corpus.skipped) == (2, 1)
    assert [message.line for message in corpus.messages if cause in message.text] == [line]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_entities, "just some text\nand more\n", "no column of IOB2"),
        (read_entities, "a O\nb O\n", "no entity"),
        (read_entities, "a B-X\n" * 2001, "blank lines missing"),
        (read_inference, "one column\nonly\n", "three columns"),
        (read_inference, "neutral\ta b\tthis is a whole sentence\n", "look like text"),
        (read_inference, "1\tThe cat sits.\tyes\n2\tIt sleeps.\tno\n", "are numbers"),
        (read_inference, "hypothesis\ttext\tlabel\n" + TSV, "only one of the two"),
        (read_inference, '[{"premise": "a"}]', "JSON Lines"),
        (read_passages, "1\tThe cat sits.\n2\tIt sleeps.\n", "column 1 holds no text"),
        (read_upos, "1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n", "no UPOS"),
    ],
)
def test_a_file_with_nothing_usable_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text.encode(), "file")


@pytest.mark.parametrize(
    ("cells", "words"),
    [(['"5"""', "a"], ('5"', "a")), (['","', "a"], (",", "a")), (['","', '"'], ('","', '"'))],
)
def test_quotation_marks_are_a_spreadsheets_unless_one_stands_alone(cells, words):
    corpus = read_entities("".join(f"{cell}\tB-X\n" for cell in cells).encode(), "file")
    assert corpus.sentences[0].forms == words
    assert bool(corpus.messages) == (tuple(cells) != words)


def test_a_hashtag_without_a_tag_is_never_skipped_in_silence():
    corpus = read_entities(f"{PLAIN}\n#Arsenal BORG\nwon O\n".encode(), "file")
    assert [message.line for message in corpus.messages if "as a comment" in message.text] == [9]


def test_chunks_are_no_entities_even_where_the_first_entity_comes_late():
    corpus = read_entities(("it PRP B-NP O\n\n" * 1001 + "Ada NNP B-NP B-PER\n").encode(), "file")
    assert {sentence.tags for sentence in corpus.sentences} == {("O",), ("B-PER",)}


@pytest.mark.parametrize("label", ["contradiction", "Contradiction"])
def test_a_first_pair_of_single_words_is_no_header_if_its_label_recurs(label):
    corpus = read_inference(f"Yes.\tNo.\t{label}\n{TSV}".encode(), "file")
    assert (len(corpus.sentences), corpus.messages) == (3, ())


def test_a_first_row_that_may_be_a_header_or_a_pair_is_kept_and_pointed_out():
    corpus = read_inference(f"first text\tsecond text\tright answer\n{TSV}{TSV}".encode(), "file")
    assert len(corpus.sentences) == 5
    assert [message.line for message in corpus.messages if "no other has its label" in message.text] == [1]
    assert read_inference(f"{TSV}{TSV}".encode(), "file").messages == ()


def test_stray_quotation_marks_do_not_join_pairs_in_silence():
    corpus = read_inference(b'A b,C d,no\n"He left,He is gone,yes\nIt is 12",It is long,yes\n', "file")
    assert [message.line for message in corpus.messages if "join several lines" in message.text] == [2]


def test_half_a_pair_has_no_perplexity():
    read = read_passages(f"{TSV}It is.\t\tneutral\n".encode(), "file")
    assert len(read.passages) == 2
    assert [message.line for message in read.messages if "is empty" in message.text] == [3]


def test_a_missing_label_is_no_class_and_a_number_has_one_spelling():
    labels = ["1", "1.0", "none", "NA", "#N/A", "null", "-1"]
    corpus = read_inference("".join(f"A b.\tC d.\t{label}\n" for label in labels).encode(), "file")
    assert ([pair.tags[0] for pair in corpus.sentences], corpus.skipped) == (["1", "1", "none"], 4)


@pytest.mark.parametrize(
    ("read", "text"), [(read_entities, "a B-X\n\n"), (read_inference, "a\tb\tc\n"), (read_passages, "a b\n")]
)
def test_the_limit_of_sentences_holds_for_every_format(read, text, monkeypatch):
    monkeypatch.setattr("probing.corpus.formats.limits.MAX_SENTENCES", 2)
    with pytest.raises(InputError, match="limit of 2 sentences"):
        read(3 * text.encode(), "file")


def test_examples_come_back_from_the_home_as_they_went_in():
    tagged = read_upos(tiny.DEV.read_bytes(), "demo").sentences
    for sentences in (
        tagged,
        read_inference(TSV.encode(), "f").sentences,
        read_entities(PLAIN.encode(), "f").sentences,
    ):
        back = stored_examples(to_conllu(sentences).encode())
        assert [(s.forms, s.tags) for s in back] == [(s.forms, s.tags) for s in sentences]
    assert [s.forms for s in tagged] == [s.forms for s in tiny.sentences(tiny.DEV)]


@pytest.mark.parametrize("names", [("train", "valid", "test"), ("train", "test")])
def test_a_folders_test_file_is_scored_and_never_trained_on(tmp_path, names):
    for copies, name in enumerate(names, 1):
        (tmp_path / f"{name}.txt").write_text((PLAIN + "\n") * copies)
    opened = open_treebank(Source(str(tmp_path)), tmp_path, "ner")
    assert [corpus.name for corpus in opened.corpora] == [f"{name}.txt" for name in names]
    assert opened.test.name == "test.txt"


def test_a_folders_test_file_that_is_named_as_dev_is_no_test_set(tmp_path):
    for name in ("train", "test"):
        (tmp_path / f"{name}.txt").write_text(PLAIN)
    source = Source(str(tmp_path), dev=f"{tmp_path}/../{tmp_path.name}/test.txt")
    assert open_treebank(source, tmp_path, "ner").test is None


def test_a_split_without_entities_is_refused(tmp_path):
    (tmp_path / "one.txt").write_text("Ada B-PER\n\n" + "".join(f"w{n} O\n\n" for n in range(50)))
    with pytest.raises(InputError, match="have no entity"):
        split(open_treebank(Source(str(tmp_path / "one.txt")), tmp_path, "ner"), None, None, may_fold=False)


def test_the_pairs_of_one_premise_are_held_out_together():
    pairs = [example([f"p{n // 3}", BOUNDARY, f"h{n}"], ["x"]) for n in range(90)]
    train, dev = ({pair.forms[0] for pair in part} for part in hold_out(pairs))
    assert (len(train), len(dev), train & dev) == (27, 3, set())


@pytest.mark.parametrize(
    ("text", "kind", "first"),
    [
        ("Yes, it is.\n\nNo, it is not.\n", "lines", "Yes, it is."),
        ("premise\thypothesis\tlabel\n" + TSV, "pairs", '"No," she said. She spoke.'),
        ("Sentence 1;Sentence 2;Label\nIt rains.;It is wet.;yes\n", "pairs", "It rains. It is wet."),
        ("# text = Don't!\n1\tDo" + "\t_" * 8 + "\n2\tn't" + "\t_" * 8 + "\n\n", "sentences", "Don't!"),
    ],
)
def test_passages_are_written_back_in_their_own_format(text, kind, first):
    read = read_passages(text.encode(), "file")
    again = read_passages(read.written([0]).encode(), "file")
    assert (read.kind, again.kind, [passage.text for passage in again.passages]) == (kind, kind, [first])


TAG = st.sampled_from(["O", "O", "B-PER", "I-PER", "B-LOC", "I-LOC"])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.lists(st.tuples(TAG, TAG), min_size=1, max_size=7), max_size=5))
def test_entity_f1_equals_an_outside_scorers(sentences):
    sentences = [[("B-PER", "B-PER"), ("B-LOC", "B-LOC")], *sentences]
    gold, found = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    expected = Evaluator(gold, found, tags=["PER", "LOC"], loader="list").evaluate()
    assert F1.value(named(TAG_COLUMNS, count_tags(gold, found, spans=True))) == pytest.approx(
        100 * expected["overall"]["strict"].f1
    )
    for name, (_, score) in by_class(gold, found, spans=True).items():
        assert score == pytest.approx(100 * expected["entities"][name]["strict"].f1)


def test_a_stray_label_among_many_pairs_is_named_with_its_line():
    header = "premise\thypothesis\tlabel\n"
    rows = header + "".join(f"A {n}.\tB {n}.\t{('yes', 'no')[n % 2]}\n" for n in range(40))
    (message,) = read_inference(f"{rows}A.\tB.\tyse\n".encode(), "pairs.tsv").messages
    assert (message.line, "'yse'" in message.text) == (42, True)
    with pytest.raises(InputError, match=r"look like text.* in line 42"):
        read_inference(f"{rows}A.\tB.\tI do not know this\n".encode(), "pairs.tsv")
    with pytest.raises(InputError, match="column names but no pairs"):
        read_inference(header.encode(), "pairs.tsv")
