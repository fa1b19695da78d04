"""Each word gets its own subwords, and no others."""

import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from probing.corpus.formats.conllu.reader import read_file
from probing.encoders.loading.networks import library
from probing.encoders.subwords import Splitter
from probing.errors import ModelError
from probing.store.inputs.model_files import pin, tokenizer_folder
from probing.store.opening import open_home
from tests import outside, tiny

KINDS = ("wordpiece", "unigram", "bytes")
REAL = ("google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base", "openai-community/gpt2")


def assert_own_subwords(tokenizer, sentences):
    """The subwords are those of the whole sentence, and each ends inside the word that it is given to."""
    texts = [" ".join(forms) for forms in sentences]
    whole = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    split = Splitter(tokenizer, "model").split(sentences)
    for forms, subwords, ids, spans in zip(
        sentences, split, whole["input_ids"], whole["offset_mapping"], strict=True
    ):
        assert subwords.ids.tolist() == ids, forms
        ends = np.cumsum([len(form) + 1 for form in forms]) - 1
        owners = np.searchsorted(ends, [end for _, end in spans])
        assert owners.tolist() == np.repeat(np.arange(len(forms)), subwords.counts).tolist(), forms


@pytest.mark.parametrize("kind", KINDS)
def test_words_of_the_demo_get_their_own_subwords(kind):
    assert_own_subwords(tiny.tokenizer(kind), [sentence.forms for sentence in tiny.sentences(tiny.DEV)])


@pytest.fixture(scope="module")
def dev_sets():
    paths = sorted(outside.shared("treebanks").glob("*/*-dev.conllu"))
    assert len(paths) >= 5
    return [sentence.forms for path in paths for sentence in read_file(path).sentences]


@pytest.mark.parametrize("name", REAL)
def test_words_of_real_dev_sets_get_their_own_subwords(name, dev_sets, tmp_path):
    home = open_home(tmp_path)
    try:
        folder = tokenizer_folder(home, pin(home, name))
    except ModelError as error:
        outside.require(False, f"needs a download: {error}")
    assert_own_subwords(library().AutoTokenizer.from_pretrained(folder), dev_sets)


@pytest.mark.parametrize("kind", KINDS)
def test_a_word_that_looks_like_a_control_token_stays_a_word(kind):
    (subwords,) = Splitter(tiny.tokenizer(kind), "model").split([["<s>", "a", "</s>", "[PAD]"]])
    assert len(subwords.counts) == 4
    assert not {0, 2, 3} & set(subwords.ids.tolist())


def test_a_word_without_subwords_gets_the_unknown_one():
    splitter = Splitter(tiny.tokenizer("wordpiece"), "model")
    (subwords,) = splitter.split([["the", "\u00ad", "\u200b", "the"]])
    assert splitter.spell(subwords.ids) == ["the", "[UNK]", "[UNK]", "the"]


def test_fragmentation_counts_an_unknown_word_by_its_bytes_and_no_mark_that_stands_alone():
    pieces = [("<unk>", 0), ("▁", -1), ("▁a", -1), ("▁b", -1), ("b", -1), ("水", -1)]
    backend = Tokenizer(models.Unigram(pieces, unk_id=0))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    splitter = Splitter(
        library().PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>"), "model"
    )
    words = ["a", "ab", "水", "水水", "火"]
    assert splitter.word_sizes([words]).counts.tolist() == [1, 2, 2, 3, 2]
    assert [splitter.fragmentation([[word]]) for word in words] == [1, 2, 1, 2, 3]
    splitter.echo = True
    assert splitter.fragmentation([words]) == 9 / 5


def test_a_decoder_gets_its_start_token():
    splitter = Splitter(tiny.tokenizer("bytes", bare=True), "model")
    assert (splitter.spell(splitter.prefix), splitter.suffix) == (["<s>"], [])


def test_a_tokenizer_that_marks_every_text_itself_gets_no_second_mark():
    tokenizer = tiny.tokenizer("unigram")
    core = tokenizer.backend_tokenizer
    core.pre_tokenizer = None
    core.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    splitter = Splitter(tokenizer, "model")
    assert splitter.spell(splitter.split([["the", "the"]])[0].ids) == ["▁the", "▁the"]
