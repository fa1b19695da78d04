"""Properties of reading and writing, over generated sentences and generated damage."""

from unicodedata import normalize

import networkx
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from probing.corpus.formats.conllu.reader import read_bytes
from probing.corpus.formats.conllu.writer import predicted_text, to_conllu
from probing.corpus.sentences import Sentence
from probing.errors import InputError
from tests.corpus.samples import GOOD, RICH, read, tree, trees

quick = settings(
    max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

forms = (
    st.text("abZ09 _#,;=.-\"'é\u0301\xa0\u2028\x85\ufeff한א😀", min_size=1, max_size=4)
    .map(lambda form: normalize("NFC", form).strip(" "))
    # The last two are how a spreadsheet writes _ and a quotation mark.
    .filter(lambda form: form not in ("", "_") and form != '"_"' and '""' not in form)
)
CELLS = [
    "",
    " ",
    "_",
    "0",
    "1",
    "2",
    "9",
    "02",
    "1.0",
    "0.1",
    "2.1",
    "1-2",
    "3-4",
    "2-",
    "#",
    "a ",
    "\n",
    "\t",
]


@st.composite
def sentences(draw):
    words = draw(st.lists(forms, min_size=1, max_size=6))
    order = draw(st.permutations(range(1, len(words) + 1)))
    head_of = {word: draw(st.sampled_from(order[:at] or [0])) for at, word in enumerate(order)}
    heads = tuple(head for _, head in sorted(head_of.items()))
    relations = tuple(draw(st.sampled_from(["nsubj", "obj", "dep"])) if head else "root" for head in heads)
    return Sentence(tuple(words), heads, relations)


@st.composite
def damaged_files(draw):
    rows = [line.split("\t") for line in ((GOOD + RICH) * 3).split("\n")]
    for _ in range(draw(st.integers(1, 3))):
        cells = rows[draw(st.integers(0, len(rows) - 1))]
        cells[draw(st.sampled_from([0, 0, 1, 6, 6, 7, 9])) % len(cells)] = draw(st.sampled_from(CELLS))
    return "\n".join(map("\t".join, rows))


@quick
@given(st.lists(sentences(), min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_what_is_written_is_read_back(written, ending):
    text = to_conllu(written)
    corpus = read(text.replace("\n", ending))
    assert (trees(corpus.sentences), corpus.messages) == (trees(written), ())
    assert read(to_conllu(corpus.sentences)).sentences == corpus.sentences


@quick
@given(st.lists(sentences(), min_size=1, max_size=3))
def test_predictions_for_bare_words_are_read_back(wanted):
    bare = to_conllu(Sentence(sentence.forms) for sentence in wanted)
    text, _ = predicted_text(bare.encode(), "a", lambda _: [(s.heads, s.relations) for s in wanted])
    assert trees(read(text).sentences) == trees(wanted)


@quick
@given(st.integers(1, 6).flatmap(lambda size: st.lists(st.integers(0, size), min_size=size, max_size=size)))
def test_a_sentence_is_kept_exactly_when_networkx_finds_a_tree(heads):
    graph = networkx.DiGraph([(head, word) for word, head in enumerate(heads, 1)])
    is_tree = heads.count(0) == 1 and networkx.is_arborescence(graph)
    assert read(tree(*heads) + GOOD * 2).skipped == (not is_tree)


@settings(quick, max_examples=100)
@given(damaged_files())
def test_damage_costs_no_sentence_in_silence_and_what_is_kept_is_clean(text):
    corpus = read(text)
    assert len(corpus.sentences) == 6 or corpus.messages
    again = read(to_conllu(corpus.sentences))
    assert (trees(again.sentences), again.skipped) == (trees(corpus.sentences), 0)


@quick
@given(st.binary(max_size=8), st.integers(0, len(RICH)), st.integers(0, len(RICH)))
def test_any_bytes_are_read_or_refused(noise, start, length):
    data = (RICH * 2).encode()
    try:
        corpus = read_bytes(data[:start] + noise + data[start + length :], "a")
    except InputError:
        return
    assert trees(read(to_conllu(corpus.sentences)).sentences) == trees(corpus.sentences)
