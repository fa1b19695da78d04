"""Reading a network's layers as it runs, and stopping it after the deepest one needed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

Inputs = dict[str, Tensor]  # as the network takes them
Take = Callable[[int, Tensor], None]  # a layer's number, and its [rows, positions, hidden size] states


def module_lists(network: nn.Module) -> list[nn.ModuleList]:
    """What may be its list of blocks, the heaviest first."""
    lists = [each for each in network.modules() if isinstance(each, nn.ModuleList) and len(each)]
    return sorted(lists, key=lambda modules: -sum(p.numel() for p in modules.parameters()))


def block_input(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return args[0] if args else kwargs.get("hidden_states")


def block_output(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) else output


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


@dataclass(frozen=True)
class LayerTap:
    """Layer k is what enters block k + 1; the last layer is the network's output, as in `hidden_states`."""

    network: nn.Module
    depth: int
    blocks: nn.ModuleList | None  # without them, the whole network runs and gives its `hidden_states`
    projected: bool = False  # the output has another size, so the last layer is what leaves the last block

    @property
    def stops_early(self) -> bool:
        return self.blocks is not None

    def read(self, inputs: Inputs, layers: Collection[int], take: Take) -> None:
        if self.blocks is None:
            states = self.network(**inputs, return_dict=True, output_hidden_states=True).hidden_states
            for layer in layers:
                take(layer, states[layer])
            return
        calls, deepest = 0, max(layers)

        def reach(layer: int, states: Tensor) -> None:
            if layer in layers:
                take(layer, states)
            if layer == deepest:
                raise _DeepEnough

        # Calls are counted, not modules: ALBERT runs one block many times.
        def before_block(_module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            nonlocal calls
            if calls < self.depth:
                reach(calls, block_input(args, kwargs))
            calls += 1

        def after_last_block(_module: nn.Module, _args: object, output: Any) -> None:
            reach(self.depth, block_output(output))

        with ExitStack() as hooks, suppress(_DeepEnough):
            # In training, LayerDrop skips blocks; the last layer needs no count.
            for block in self.blocks if min(layers) < self.depth else ():
                hooks.enter_context(block.register_forward_pre_hook(before_block, with_kwargs=True))
            if self.projected:
                hooks.enter_context(self.blocks[-1].register_forward_hook(after_last_block))
            reach(self.depth, self.network(**inputs, return_dict=True).last_hidden_state)
