"""Reading a network's layers as it runs, and stopping it after the deepest one needed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from probing.errors import ModelError

Inputs = dict[str, Tensor]  # as the network takes them
Take = Callable[[int, Tensor], None]  # a layer's number, and its [rows, positions, width] states


def _unpadded(ids: Tensor) -> Inputs:
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


@contextmanager
def masks_unread() -> Iterator[None]:
    """transformers reads a mask back from the device to see if it can do without. Here it does not."""
    from transformers.masking_utils import ALL_MASK_ATTENTION_FUNCTIONS as builders

    def unskipped(build: Callable[..., Any]) -> Callable[..., Any]:
        never = {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
        return lambda *args, **options: build(*args, **options | never)

    before = {attention: builders[attention] for attention in ("sdpa", "eager")}
    builders.update({attention: unskipped(build) for attention, build in before.items()})
    try:
        yield
    finally:
        builders.update(before)


class _DeepEnough(Exception):
    """Ends a forward pass early. Cutting the list of blocks would put the final norm on an inner layer."""


class LayerTap:
    """Layer k is what enters block k + 1; the last layer is the network's output, as in `hidden_states`."""

    def __init__(self, network: nn.Module, name: str, blocks: int, width: int, example: Tensor) -> None:
        self._network, self._depth = network, blocks
        with torch.no_grad():
            states = self._forward(_unpadded(example), output_hidden_states=True).hidden_states
            if len(states) != blocks + 1 or any(s.shape != (*example.shape, width) for s in states):
                raise ModelError(
                    f"{name} does not keep one vector of one width for each piece in every layer."
                )
            # The blocks are found by structure, and trusted only if their inputs are the hidden states.
            lists = [m for m in network.modules() if isinstance(m, nn.ModuleList) and len(m)]
            lists.sort(key=lambda modules: -sum(p.numel() for p in modules.parameters()))
            self._blocks = next((m for m in lists[:4] if self._reproduces(m, example, states)), None)

    @property
    def stops_early(self) -> bool:
        return self._blocks is not None

    def read(self, inputs: Inputs, layers: Collection[int], take: Take) -> None:
        if self._blocks is None:
            states = self._forward(inputs, output_hidden_states=True).hidden_states
            for layer in layers:
                take(layer, states[layer])
        else:
            self._read_blocks(self._blocks, inputs, layers, take)

    def _forward(self, inputs: Inputs, **options: bool) -> Any:
        return self._network(**inputs, return_dict=True, **options)

    def _read_blocks(
        self, blocks: nn.ModuleList, inputs: Inputs, layers: Collection[int], take: Take
    ) -> None:
        calls, deepest = 0, max(layers)

        # Calls are counted, not modules: ALBERT runs one block many times.
        def before_block(_module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            nonlocal calls
            if calls in layers and calls < self._depth:
                take(calls, args[0] if args else kwargs.get("hidden_states", torch.empty(0)))
                if calls == deepest:
                    raise _DeepEnough
            calls += 1

        wanted = any(layer < self._depth for layer in layers)
        hooks = [
            block.register_forward_pre_hook(before_block, with_kwargs=True) for block in blocks if wanted
        ]
        try:
            take(self._depth, self._forward(inputs).last_hidden_state)
        except _DeepEnough:
            pass
        finally:
            for hook in hooks:
                hook.remove()

    def _reproduces(self, blocks: nn.ModuleList, example: Tensor, states: tuple[Tensor, ...]) -> bool:
        seen: dict[int, Tensor] = {}
        self._read_blocks(blocks, _unpadded(example), range(len(states)), seen.__setitem__)
        return all(
            isinstance(found := seen.get(layer), Tensor)
            and found.shape == state.shape
            and torch.allclose(found, state, atol=1e-4, rtol=1e-4)
            for layer, state in enumerate(states)
        )
