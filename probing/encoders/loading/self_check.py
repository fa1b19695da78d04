"""The fastest way to read a network that gives the vectors of its plain forward pass, found by trying.

The check runs in full fp32 whatever the precision, so rounding can neither hide a fault nor pass for one.
"""

import functools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from probing.encoders.arithmetic import Arithmetic, is_out_of_memory
from probing.encoders.encoder import Encoder
from probing.encoders.layers import LayerTap, block_input, block_output, module_lists
from probing.encoders.subwords import Splitter, Subwords
from probing.errors import ModelError, NotFiniteError, TreeprobeWarning
from probing.store.records import Model

_TOLERANCE = 1e-4  # of a vector's length
# Two sentences over three words. They differ in their first word and share their second.
_LONG, _SHORT = [0, 1, 2, 0, 2, 1, 1, 0, 2, 2], [2, 1, 0]


@dataclass(frozen=True)
class _Plain:
    """One sentence alone, through the whole network."""

    layers: list[Tensor]  # each [1, positions, hidden size]
    blocks: list[nn.ModuleList]  # lists that begin where the hidden states do
    projected: bool  # the network's output is no layer, having another size


def checked_encoder(
    model: Model, network: nn.Module, splitter: Splitter, limit: int, arithmetic: Arithmetic, deepest: int
) -> Encoder:
    (letters,) = splitter.split([["a", "b", "c"]])
    room = limit - len(splitter.prefix) - len(splitter.suffix)
    ids = [letters.ids[np.cumsum(letters.counts) - 1][words[:room]] for words in (_LONG, _SHORT)]
    long, short = (Subwords(each, np.ones_like(each)) for each in ids)
    with torch.no_grad(), _in_fp32(network):
        rows = [np.array([[*splitter.prefix, *each.tolist(), *splitter.suffix]]) for each in ids]
        plains = [_plain_pass(network, model, arithmetic.put(row)) for row in rows]
        first, second = (
            torch.cat(plain.layers[: deepest + 1])[:, len(splitter.prefix) :][:, : len(each)].float().cpu()
            for plain, each in zip(plains, ids, strict=True)
        )
        expected = torch.cat([first, second, first], 1)
        if not expected.isfinite().all():
            raise NotFiniteError(f"{model.name} gives vectors that are not finite: its weights are damaged.")
        if not plains[0].blocks and not _close(first[0, 1:2], second[0, 1:2]):
            raise ModelError(
                f"{_named(model)} does not show its embedding output, so layers cannot be numbered."
            )
        for blocks, padded in product([*plains[0].blocks, None], (True, False)):
            tap = LayerTap(network, model.num_layers, blocks, plains[0].projected)
            encoder = Encoder(model, network, splitter, limit, arithmetic, tap, padded=padded)
            if _gives(encoder, [long, short, long], expected):
                _warn_if_slow(encoder)
                return encoder
    raise ModelError(f"{_named(model)} gives other vectors in a batch than for one sentence alone.")


def _named(model: Model) -> str:
    return f"{model.name} (architecture {model.family})"


def _plain_pass(network: nn.Module, model: Model, ids: Tensor) -> _Plain:
    calls: dict[nn.ModuleList, list[Any]] = {blocks: [] for blocks in module_lists(network)[:4]}

    def note(blocks: nn.ModuleList, states: object) -> None:  # a copy, as some blocks work in place
        calls[blocks].append(states.clone() if isinstance(states, Tensor) else None)

    with ExitStack() as hooks:
        for blocks in calls:
            before = lambda _, *given, blocks=blocks: note(blocks, block_input(*given))  # noqa: E731
            after = lambda _, __, output, blocks=blocks: note(blocks, block_output(output))  # noqa: E731
            hooks.enter_context(blocks[0].register_forward_pre_hook(before, with_kwargs=True))
            for block in dict.fromkeys((blocks[0], blocks[-1])):
                hooks.enter_context(block.register_forward_hook(after))
        options = {"output_hidden_states": True, "return_dict": True}
        layers = list(network(input_ids=ids, attention_mask=torch.ones_like(ids), **options).hidden_states)

    ran = {blocks: seen for blocks, seen in calls.items() if len(seen) > 1}
    found = [blocks for blocks, seen in ran.items() if _same(seen[0], layers[0])]
    if not found and (found := [blocks for blocks, seen in ran.items() if _same(seen[1], layers[0])]):
        # As in Mamba: the states lack the embeddings, and hold the last layer with and without its norm.
        layers = [ran[found[0]][0], *layers[:-2], layers[-1]]
    projected = bool(found) and layers[-1].shape[-1] != model.hidden_size
    if projected:
        layers[-1] = ran[found[0]][-1]
    if [getattr(layer, "shape", None) for layer in layers] != [(*ids.shape, model.hidden_size)] * (
        model.num_layers + 1
    ):
        raise ModelError(
            f"{_named(model)} does not keep one vector of one size for each subword in every layer."
        )
    return _Plain(layers, found, projected)


def _same(found: Tensor | None, expected: Tensor) -> bool:
    return found is not None and found.shape == expected.shape and _close(found.cpu(), expected.cpu())


def _close(found: Tensor, expected: Tensor) -> bool:
    return bool(((found - expected).norm(dim=-1) <= _TOLERANCE * expected.norm(dim=-1)).all())


def _gives(encoder: Encoder, sentences: Sequence[Subwords], expected: Tensor) -> bool:
    try:
        return _same(encoder.pooled(sentences, range(len(expected)), encoder.budget), expected)
    except (RuntimeError, ValueError, IndexError, AttributeError) as error:  # states laid out otherwise
        if is_out_of_memory(error):
            raise
        return False


def _warn_if_slow(encoder: Encoder) -> None:
    reasons = [
        *["padding changes its vectors, so only sentences of one length share a batch"]
        * (not encoder.padded),
        *["it cannot be stopped early, so all its layers run"] * (not encoder.tap.stops_early),
    ]
    if reasons:
        text = f"{encoder.model.name} takes a slower path to the right vectors: {'; '.join(reasons)}."
        warnings.warn(text, TreeprobeWarning, stacklevel=1)


@contextmanager
def _in_fp32(network: nn.Module) -> Iterator[None]:
    """Linear layers in half precision are widened as they are used, one at a time; and there is no TF32."""
    with ExitStack() as undo:
        for module in network.modules():
            if isinstance(module, nn.Linear) and module.weight.dtype in (torch.bfloat16, torch.float16):
                kind: type = type(module)
                undo.callback(setattr, module, "__class__", kind)
                module.__class__ = _widened(kind)
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        undo.callback(setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled)
        torch.backends.cudnn.enabled = False  # its convolutions have a TF32 switch of their own
        yield


@functools.cache
def _widened(kind: type) -> type:
    def wide(name: str) -> property:
        return property(lambda self: None if (p := self._parameters[name]) is None else p.float())

    return type(kind.__name__, (kind,), {"weight": wide("weight"), "bias": wide("bias")})
