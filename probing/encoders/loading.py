"""Loading a Hugging Face model and its tokenizer, and refusing one that would give wrong vectors."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from probing.encoders.arithmetic import Arithmetic, is_out_of_memory
from probing.encoders.encoder import Encoder
from probing.encoders.pieces import Splitter
from probing.errors import ModelError, TreeprobeError
from probing.settings import TRUST_VARIABLE
from probing.store.home import Home
from probing.store.hub import cause_of
from probing.store.model_files import find_file, tokenizer_folder, weights_folder
from probing.store.records import Model

_RANDOM_WEIGHTS_SEED = 0
_USUAL_LIMIT = 512  # for a model that states none


def _transformers() -> Any:
    """Imported late: it takes seconds, and a task whose embeddings are cached does without."""
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    os.environ.setdefault("USE_HUB_KERNELS", "NO")  # some layers fetch kernel code as they are built
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _trusted() -> bool:
    return os.environ.get(TRUST_VARIABLE) == "1"


@contextmanager
def _plain_errors(model: Model, what: str) -> Iterator[None]:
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
            text = f"The {what} of {model.name} cannot be loaded ({cause_of(error) or type(error).__name__})."
        raise ModelError(text) from error


def load_splitter(home: Home, model: Model) -> Splitter:
    folder = tokenizer_folder(home, model.tokenizer)
    with _plain_errors(model, "tokenizer"):
        tokenizer = _transformers().AutoTokenizer.from_pretrained(folder, trust_remote_code=_trusted())
        # Without a vocabulary file, transformers builds a tokenizer of special tokens and says nothing.
        if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
            raise ModelError(f"{model.name} has no vocabulary. Name its tokenizer with --tokenizer ID.")
        return Splitter(tokenizer, model.name, model.uncased)


def load_encoder(home: Home, model: Model, arithmetic: Arithmetic, *, frozen: bool = True) -> Encoder:
    splitter = load_splitter(home, model)
    with _plain_errors(model, "weights"):
        network = _load_network(home, model)
        if not frozen and arithmetic.device.type == "mps":  # its SDPA has no dropout without gradients
            network.set_attn_implementation("eager")
        _check_vocabulary(network, splitter, model)
        encoder = Encoder(
            model, network.to(arithmetic.device), splitter, _limit(network, splitter), arithmetic
        )
    if frozen:
        arithmetic.freeze(network)
    _try_half(model, arithmetic, lambda: encoder.vectors(splitter.split([["a", "b"], ["a"]]), [model.blocks]))
    return encoder


def _check_vocabulary(network: Any, splitter: Splitter, model: Model) -> None:
    rows = network.get_input_embeddings().weight.shape[0]
    if splitter.tokenizer.vocab_size > rows:
        raise ModelError(
            f"The tokenizer has {splitter.tokenizer.vocab_size:,} pieces and {model.name} knows only "
            f"{rows:,}: they do not belong together."
        )


def _try_half(model: Model, arithmetic: Arithmetic, forward: Callable[[], object]) -> None:
    """Some architectures, such as the first DeBERTa, mix number formats in ways that fail."""
    if arithmetic.precision == "fp32":
        return
    try:
        with torch.no_grad(), arithmetic.encoding():
            forward()
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        raise ModelError(
            f"{model.name} does not run in {arithmetic.precision}. Use --precision fp32."
        ) from error


def load_masked_model(home: Home, model: Model, arithmetic: Arithmetic) -> tuple[nn.Module, Splitter, int]:
    """The network with its output layer, its splitter, and its limit of positions."""
    splitter = load_splitter(home, model)
    if splitter.tokenizer.mask_token_id is None:
        raise ModelError(f"{model.name} has no mask token, so it is no masked language model.")
    with _plain_errors(model, "masked language model"):
        network, missing = _pretrained(_transformers().AutoModelForMaskedLM, home, model)
    if missing:
        raise ModelError(
            f"{model.name} was saved without its masked-word output layer (it lacks {sorted(missing)[0]}). "
            "Use the model that it was made from."
        )
    _check_vocabulary(network, splitter, model)
    arithmetic.freeze(network.to(arithmetic.device).eval())
    ids = arithmetic.put(torch.full((1, 3), splitter.tokenizer.mask_token_id))
    _try_half(model, arithmetic, lambda: network(input_ids=ids, attention_mask=torch.ones_like(ids)))
    return network, splitter, _limit(network, splitter)


def _pretrained(kind: Any, home: Home, model: Model) -> tuple[Any, list[str]]:
    """The network, and the names of the weights that its files lack."""
    place: dict[str, object] = {"pretrained_model_name_or_path": weights_folder(home, model.weights)}
    if _trusted() and not model.weights.local:  # transformers fetches the model's code itself
        place = {"pretrained_model_name_or_path": model.weights.source, "revision": model.weights.revision}
    network, report = kind.from_pretrained(
        **place,
        trust_remote_code=_trusted(),
        dtype=torch.float32,
        weights_only=True,
        use_kernels=False,  # or .train() on CUDA fetches code from the Hub, and runs it
        output_loading_info=True,
    )
    return network, list(report["missing_keys"])


def _load_network(home: Home, model: Model) -> Any:
    transformers = _transformers()
    missing: list[str] = []
    if model.control == "random":
        config = transformers.AutoConfig.from_pretrained(
            find_file(model.weights, "config.json"), trust_remote_code=_trusted()
        )
        torch.manual_seed(_RANDOM_WEIGHTS_SEED)
        whole = transformers.AutoModel.from_config(config, trust_remote_code=_trusted(), dtype=torch.float32)
    else:
        whole, missing = _pretrained(transformers.AutoModel, home, model)
    network = whole.get_encoder() if hasattr(whole, "encoder") and hasattr(whole, "decoder") else whole
    used = {id(tensor) for tensor in network.state_dict(keep_vars=True).values()}
    tensors = whole.state_dict(keep_vars=True)
    if lacking := sorted(key for key in missing if id(tensors.get(key)) in used and "pooler" not in key):
        raise ModelError(
            f"{model.name} lacks {len(lacking)} of its encoder's weights (such as {lacking[0]}), "
            "which would be left random."
        )
    network.config.use_cache = False
    return network.eval()


def _limit(network: nn.Module, splitter: Splitter) -> int:
    """How many positions one sequence may have."""
    stated = [splitter.tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", None)]
    for name, module in network.named_modules():
        if name.endswith("position_embeddings") and isinstance(module, nn.Embedding):
            # RoBERTa counts positions from after its padding index, so 514 rows hold 512 pieces.
            skipped = 0 if module.padding_idx is None else module.padding_idx + 1
            stated.append(module.num_embeddings - skipped)
    return min((int(n) for n in stated if n and 0 < n < 10**7), default=_USUAL_LIMIT)
