"""Treebanks and models that need no download."""

import random
from collections.abc import Iterable
from pathlib import Path

from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.sentences import Sentence
from tests import tiny


def write_treebank(path: Path, words: int) -> Path:
    """The demo's trees, with one word of each swapped so that sentences differ."""
    chance, patterns, sentences = random.Random(0), tiny.sentences(), []
    vocabulary = [form for sentence in patterns for form in sentence.forms]
    while words > 0:
        pattern = chance.choice(patterns)
        forms = list(pattern.forms)
        forms[chance.randrange(len(forms))] = chance.choice(vocabulary)
        sentences.append(Sentence(tuple(forms), pattern.heads, pattern.relations))
        words -= len(forms)
    path.write_text(to_conllu(sentences), encoding="utf-8")
    return path


def write_bert(folder: Path, blocks: int, width: int, words: Iterable[str] = (), seed: int = 0) -> Path:
    """With `words`, its vocabulary is learnt from them, and small enough to split a Korean word in two."""
    import transformers

    tokenizer = tiny.tokenizer("wordpiece")
    if words:
        tokenizer = tokenizer.train_new_from_iterator(words, 6000, show_progress=False)
    shape = {"hidden_size": width, "intermediate_size": 4 * width, "num_attention_heads": max(1, width // 64)}
    transformers.set_seed(seed)
    config = transformers.BertConfig(vocab_size=len(tokenizer), num_hidden_layers=blocks, **shape)
    transformers.BertModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
