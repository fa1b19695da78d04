"""Small random-weight models with tokenizers of the three kinds, built without a network."""

import functools
from collections import Counter

from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.sources import DATA

TRAIN, DEV = DATA / "demo-train.conllu", DATA / "demo-dev.conllu"
BLOCKS, WIDTH = 3, 32

_BERT = {"num_hidden_layers": BLOCKS, "hidden_size": WIDTH, "num_attention_heads": 2, "intermediate_size": 48}
_SEQ2SEQ = {"d_model": WIDTH, "encoder_layers": BLOCKS, "decoder_layers": 1, "encoder_ffn_dim": 48}
ARCHITECTURES = {
    "bert": ("wordpiece", _BERT),
    "distilbert": ("wordpiece", {"n_layers": BLOCKS, "dim": WIDTH, "n_heads": 2, "hidden_dim": 48}),
    "modernbert": ("wordpiece", _BERT | {"cls_token_id": 2, "sep_token_id": 3}),
    "albert": ("unigram", _BERT | {"embedding_size": 16}),
    "xlm-roberta": ("unigram", _BERT),
    "t5": ("unigram", {"num_layers": BLOCKS, "d_model": WIDTH, "num_heads": 2, "d_kv": 16, "d_ff": 48}),
    "bart": ("bytes", _SEQ2SEQ | {"decoder_ffn_dim": 48}),
    "gpt2": ("bytes", {"n_layer": BLOCKS, "n_embd": WIDTH, "n_head": 2}),
    "llama": ("bytes", _BERT),
}
_SPECIAL = ["[PAD]", "[UNK]", "<s>", "</s>"]


@functools.cache
def sentences(path=TRAIN):
    return read_file(path).sentences


def tokenizer(kind, *, bare=False):
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    words = [word for sentence in sentences() for word in sentence.forms]
    letters, common = (
        sorted(set("".join(words))),
        [w for w, n in Counter(words).most_common(250) if len(w) > 1],
    )
    if kind == "wordpiece":
        pieces = [*_SPECIAL, *letters, *(f"##{letter}" for letter in letters), *common]
        core = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="[UNK]"))
        core.normalizer = normalizers.BertNormalizer(lowercase=False)
        core.pre_tokenizer, core.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    elif kind == "unigram":  # rare words start with a lone ▁, the case that breaks alignment by offsets
        pieces = [*_SPECIAL, "▁", *letters, *(f"▁{word}" for word in common)]
        core = Tokenizer(models.Unigram([(piece, -5.0) for piece in pieces], unk_id=1))
        core.pre_tokenizer, core.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    else:
        core = Tokenizer(models.BPE())
        core.pre_tokenizer, core.decoder = (
            pre_tokenizers.ByteLevel(add_prefix_space=False),
            decoders.ByteLevel(),
        )
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=500, special_tokens=_SPECIAL, initial_alphabet=alphabet, show_progress=False
        )
        core.train_from_iterator([" ".join(sentence.forms) for sentence in sentences()], trainer)
    if not bare:
        core.post_processor = processors.TemplateProcessing(
            "<s> $A </s>", special_tokens=[("<s>", 2), ("</s>", 3)]
        )
    names = dict(zip(("pad_token", "unk_token", "bos_token", "eos_token"), _SPECIAL, strict=True))
    return PreTrainedTokenizerFast(tokenizer_object=core, **names)


def save_model(folder, family="bert", *, seed=0, positions=256, with_tokenizer=True, masked=False, **sizes):
    import torch
    import transformers

    kind, shape = ARCHITECTURES[family]
    pieces = tokenizer(kind, bare=family in ("gpt2", "llama"))
    if masked:
        pieces.add_special_tokens({"mask_token": "[MASK]"})
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.AutoConfig.for_model(family, vocab_size=len(pieces), **shape | sizes, **ids)
    if family != "t5":
        config.max_position_embeddings = positions
    torch.manual_seed(seed)
    transformers.logging.disable_progress_bar()
    kind = transformers.AutoModelForMaskedLM if masked else transformers.AutoModel
    kind.from_config(config).save_pretrained(folder)
    if with_tokenizer:
        pieces.save_pretrained(folder)
    return folder
