"""From a model's files to its text network, on the host. The weights stay mapped, and are not yet read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn

from probing.encoders.loading.adapters import merge_adapter, trained_class
from probing.errors import ModelError
from probing.settings import trusts_remote_code
from probing.store.home import Home
from probing.store.inputs.model_files import adapter_folder, find_file, weight_files
from probing.store.records import Location, Model

_RANDOM_WEIGHTS_SEED = 0


def library() -> Any:
    """transformers, imported late: it takes seconds, and a task whose embeddings are cached does without."""
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    os.environ.setdefault("USE_HUB_KERNELS", "NO")  # some layers fetch kernel code as they are built
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def import_models() -> None:
    """The seconds of importing that the first model would otherwise wait for."""
    for name in ("AutoTokenizer", "AutoModel", "PreTrainedModel"):
        getattr(library(), name)


def origin(location: Location, folder: Path) -> dict[str, object]:
    """For `from_pretrained`. Code that the user trusts is fetched by transformers, which needs the name."""
    place: dict[str, object] = {
        "pretrained_model_name_or_path": folder,
        "trust_remote_code": trusts_remote_code(),
    }
    if trusts_remote_code() and not location.local:
        place |= {"pretrained_model_name_or_path": location.source, "revision": location.revision}
    return place


def text_network(home: Home, model: Model) -> Any:
    """What turns subwords into vectors, without a decoder, a vision tower or a head."""
    whole, missing = _random(model) if model.control else pretrained("AutoModel", home, model)
    network = whole.base_model if model.base else whole
    if hasattr(network, "encoder") and hasattr(network, "decoder"):
        network = network.get_encoder()
    for wrapped in ("language_model", "text_model"):
        network = getattr(network, wrapped, network)
    used = {id(tensor) for tensor in network.state_dict(keep_vars=True).values()}
    for module in network.modules():
        if "Sinusoidal" in type(module).__name__:  # Marian computes its positions, and does not save them
            used -= {id(weight) for weight in module.parameters()}
    tensors = whole.state_dict(keep_vars=True)
    if lacking := sorted(key for key in missing if id(tensors.get(key)) in used and "pooler" not in key):
        raise ModelError(
            f"{model.name} lacks {len(lacking)} of its encoder's weights (such as {lacking[0]}), "
            "which would be left random."
        )
    for name, module in network.named_modules():
        if name.endswith(".adapter_modules"):  # X-MOD writes their output into a tensor of fp32
            for adapter in module.children():
                adapter.register_forward_hook(lambda _module, _inputs, output: output.float())
    network.config.use_cache = False
    return network.eval()


def pretrained(kind: str, home: Home, model: Model) -> tuple[Any, list[str]]:
    """The network of that class of transformers, and the names of the weights that its files lack."""
    location = model.base or model.weights
    files = weight_files(home, location)
    adapter = adapter_folder(home, model.weights) if model.base else None
    if adapter and kind == "AutoModel":
        kind = trained_class(adapter)
    # An adapter is added to the weights, which half precision would round.
    with _matrices_in(torch.float32 if adapter else _stored_dtype(files)):
        network, report = getattr(library(), kind).from_pretrained(
            **origin(location, files[0].parent),
            **({"default_language": model.language} if model.language else {}),
            dtype=torch.float32,
            weights_only=True,
            use_kernels=False,  # or .train() on CUDA fetches code from the Hub, and runs it
            output_loading_info=True,
        )
    return merge_adapter(network, adapter, model.name) if adapter else network, list(report["missing_keys"])


def _random(model: Model) -> tuple[Any, list[str]]:
    transformers, location = library(), model.base or model.weights
    trust = {"trust_remote_code": trusts_remote_code()}
    config = transformers.AutoConfig.from_pretrained(find_file(location, "config.json"), **trust)
    if model.language:
        config.default_language = model.language
    torch.manual_seed(_RANDOM_WEIGHTS_SEED)
    return transformers.AutoModel.from_config(config, **trust, dtype=torch.float32), []


def _stored_dtype(files: list[Path]) -> torch.dtype:
    """The half precision that all matrices are saved in, or else fp32. Only safetensors tell at no cost."""
    from safetensors import safe_open

    found = set()
    for path in files:
        if path.suffix != ".safetensors":
            return torch.float32
        with safe_open(path, "pt") as file:
            tensors = map(file.get_slice, file.keys())
            found |= {tensor.get_dtype() for tensor in tensors if len(tensor.get_shape()) > 1}
    halves = {("BF16",): torch.bfloat16, ("F16",): torch.float16}
    return halves.get(tuple(found - {"I64", "BOOL"}), torch.float32)  # those are positions and masks


@contextmanager
def _matrices_in(dtype: torch.dtype) -> Iterator[None]:
    """A network built in here takes its matrices as they are saved, without a copy, and all else in fp32.

    Asking transformers for `dtype` would also round norms, scales and whatever it computes while building.
    """

    def declare(module: nn.Module, _name: str, weight: nn.Parameter) -> Any:
        maybe_computed = isinstance(module, nn.Embedding) and type(module) is not nn.Embedding
        if (
            weight.is_meta
            and weight.ndim > 1
            and weight.dtype == torch.float32 != dtype
            and not maybe_computed
        ):
            return nn.Parameter(weight.to(dtype), weight.requires_grad)
        return None

    with nn.modules.module.register_module_parameter_registration_hook(declare):
        yield
