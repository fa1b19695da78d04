"""Loading a Hugging Face model and its tokenizer, and refusing one that would give wrong vectors."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import nn

from probing.encoders.arithmetic import Arithmetic, is_out_of_memory
from probing.encoders.batches import lay_out
from probing.encoders.encoder import Encoder
from probing.encoders.loading.networks import library, origin, pretrained, text_network
from probing.encoders.loading.placement import place
from probing.encoders.loading.self_check import checked_encoder
from probing.encoders.subwords import Splitter
from probing.errors import ModelError, NotFiniteError, TreeprobeError
from probing.store.home import Home
from probing.store.inputs.hub import cause_of
from probing.store.inputs.model_files import tokenizer_folder
from probing.store.records import ONCE_MISREAD, Model

_USUAL_LIMIT = 512  # for a model that states none


@contextmanager
def _plain_errors(model: Model, failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # transformers raises every kind for a bad file
        if isinstance(error, TreeprobeError) or is_out_of_memory(error):
            raise
        if "trust_remote_code" in str(error):
            text = f"{model.name} brings code of its own, which runs only with --trust-remote-code."
        elif "weights_only" in str(error).lower():
            text = f"The weights of {model.name} are damaged or hold pickled code, which is never run."
        else:
            text = f"{failure} ({cause_of(error) or type(error).__name__})."
        raise ModelError(text) from error


def load_splitter(home: Home, model: Model) -> Splitter:
    if model.from_file:
        raise ModelError(
            f"{model.name} is a file of vectors: it has no tokenizer, and reads no other sentences."
        )
    folder = tokenizer_folder(home, model.tokenizer)
    with _plain_errors(model, f"The tokenizer of {model.name} cannot be loaded"):
        tokenizer = library().AutoTokenizer.from_pretrained(**origin(model.tokenizer, folder))
        # Without a vocabulary file, transformers builds a tokenizer of special tokens and says nothing.
        if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
            raise ModelError(f"{model.name} has no vocabulary. Name its tokenizer with --tokenizer ID.")
        return Splitter(tokenizer, model.name, model.uncased)


def load_encoder(
    home: Home, model: Model, arithmetic: Arithmetic, *, frozen: bool = True, deepest: int | None = None
) -> Encoder:
    """With `deepest`, the layers above it are not loaded, and cannot be read."""
    if model.family in ONCE_MISREAD and model.reading == 1:
        raise ModelError(
            f"This study is from a treeprobe that gave {model.name} wrong vectors. Train it in a new study."
        )
    splitter = load_splitter(home, model)
    if deepest is not None and deepest < model.num_layers:
        with suppress(NotFiniteError):  # it needs some of the weights that were taken for a higher layer's
            return _load(home, model, splitter, arithmetic, frozen, max(deepest, 1))
    return _load(home, model, splitter, arithmetic, frozen, model.num_layers)


def _load(
    home: Home, model: Model, splitter: Splitter, arithmetic: Arithmetic, frozen: bool, deepest: int
) -> Encoder:
    with _plain_errors(model, f"The weights of {model.name} cannot be loaded"):
        network = text_network(home, model)
    with _plain_errors(model, f"{model.name} (architecture {model.family}) does not run on text alone"):
        _check_vocabulary(network, splitter, model)
        if not frozen and arithmetic.device.type == "mps":  # its SDPA has no dropout without gradients
            network.set_attn_implementation("eager")
        place(network, model, arithmetic, frozen=frozen, deepest=deepest)
        # First, because RWKV rescales its weights in its first pass, and the check works on copies of them.
        runs = _runs_in(arithmetic, network, splitter)
        encoder = checked_encoder(model, network, splitter, _limit(network, splitter), arithmetic, deepest)
    if not runs:
        raise _needs_fp32(model, arithmetic)
    splitter.echo = model.echo  # after the check, which holds the network against its plain pass
    if frozen:
        arithmetic.freeze(network)
    return encoder


def _check_vocabulary(network: Any, splitter: Splitter, model: Model) -> None:
    rows = network.get_input_embeddings().weight.shape[0]
    if splitter.tokenizer.vocab_size > rows:
        raise ModelError(
            f"The tokenizer has {splitter.tokenizer.vocab_size:,} subwords and {model.name} knows only "
            f"{rows:,}: they do not belong together."
        )


def _runs_in(arithmetic: Arithmetic, network: nn.Module, splitter: Splitter) -> bool:
    """Some architectures, such as the first DeBERTa, mix number formats in ways that fail."""
    if arithmetic.precision == "fp32":
        return True
    words = list("abcde")  # no power of two, the only length at which FNet runs in fp16
    batch, *_ = lay_out(splitter.split([words, words[:1]]), splitter, _USUAL_LIMIT, _USUAL_LIMIT)
    try:
        with torch.no_grad(), arithmetic.encoding():
            network(input_ids=arithmetic.put(batch.ids), attention_mask=arithmetic.put(batch.mask))
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        return False
    return True


def _needs_fp32(model: Model, arithmetic: Arithmetic) -> ModelError:
    return ModelError(f"{model.name} does not run in {arithmetic.precision}. Use --precision fp32.")


def load_masked_model(home: Home, model: Model, arithmetic: Arithmetic) -> tuple[nn.Module, Splitter, int]:
    """The network with its output layer, its splitter, and its limit of positions."""
    splitter = load_splitter(home, model)
    if splitter.tokenizer.mask_token_id is None:
        raise ModelError(f"{model.name} has no mask token, so it is no masked language model.")
    with _plain_errors(model, f"The masked language model of {model.name} cannot be loaded"):
        network, missing = pretrained("AutoModelForMaskedLM", home, model)
    if missing:
        raise ModelError(
            f"{model.name} was saved without its masked-word output layer (it lacks {sorted(missing)[0]}). "
            "Use the model that it was made from."
        )
    _check_vocabulary(network, splitter, model)
    place(network.eval(), model, arithmetic, frozen=True, deepest=model.num_layers)
    arithmetic.freeze(network)
    if not _runs_in(arithmetic, network, splitter):
        raise _needs_fp32(model, arithmetic)
    return network, splitter, _limit(network, splitter)


def _limit(network: nn.Module, splitter: Splitter) -> int:
    """How many positions one sequence may have."""
    stated = [splitter.tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", None)]
    for name, module in network.named_modules():
        if name.endswith("position_embeddings") and isinstance(module, nn.Embedding):
            # RoBERTa counts positions from after its padding index, so 514 rows hold 512 subwords.
            skipped = 0 if module.padding_idx is None else module.padding_idx + 1
            stated.append(module.num_embeddings - skipped)
    return min((int(n) for n in stated if n and 0 < n < 10**7), default=_USUAL_LIMIT)
