"""Weights on their way to the device: one at a time, in the format that is used, and only those needed."""

import os
from typing import Any

import torch
from torch import nn

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.layers import module_lists
from probing.errors import ModelError
from probing.store.records import Model

_FLOATS = (torch.float32, torch.bfloat16, torch.float16)


def place(network: Any, model: Model, arithmetic: Arithmetic, *, frozen: bool, deepest: int) -> None:
    """The layers above `deepest` are never read. They all share one tensor of NaN, so that the network
    still runs from end to end, and nothing that depends on them can pass for a result.
    """
    if frozen:
        _plain_linears(network)
    formats = _formats(network, arithmetic.dtype) if frozen else {}
    weights = {p: formats.get(p, torch.float32) for p in network.parameters() if p.dtype in _FLOATS}
    unread = _above(network, model.num_layers, deepest)
    needed = sum(p.numel() * dtype.itemsize for p, dtype in weights.items() if p not in unread)
    _check_room(needed, model, arithmetic, deepest, frozen)

    blanks = {}
    for dtype in {weights[p] for p in unread & weights.keys()}:
        largest = max(p.numel() for p in unread if weights.get(p) == dtype)
        blanks[dtype] = torch.full((largest,), torch.nan, dtype=dtype, device=arithmetic.device)
    owners: dict[nn.Parameter, list[tuple[nn.Module, str]]] = {}
    for module in network.modules():
        for name, weight in module.named_parameters(recurse=False, remove_duplicate=False):
            owners.setdefault(weight, []).append((module, name))
    while weights:  # each is let go of as soon as it is copied
        weight, dtype = weights.popitem()
        if weight in unread:
            values = blanks[dtype][: weight.numel()].view(weight.shape)
        else:
            values = weight.detach().to(arithmetic.device, dtype)
        placed = nn.Parameter(values, weight.requires_grad and not frozen)
        formats.pop(weight, None)
        for module, name in owners.pop(weight):
            setattr(module, name, placed)
    network.to(arithmetic.device)  # the buffers
    table = network.get_input_embeddings()
    if table.weight.dtype in (torch.bfloat16, torch.float16):
        _widen_rows(table)


def _plain_linears(network: nn.Module) -> None:
    """GPT-2's Conv1D is a linear layer turned round. As nn.Linear it is converted and packed like others."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child).__name__ == "Conv1D":
                weight = child.get_parameter("weight").detach()
                linear = nn.Linear(len(weight), weight.shape[1], device="meta")
                linear.weight, linear.bias = nn.Parameter(weight.T), child.get_parameter("bias")
                setattr(parent, name, linear)


def _widen_rows(table: nn.Embedding) -> None:
    table.register_forward_hook(lambda _module, _inputs, rows: rows.float())
    # A network takes its dtype, as for its masks, from its first parameter: so an empty one goes first.
    weight = table.weight
    del table.weight
    table.first = nn.Parameter(torch.empty(0, device=weight.device), requires_grad=False)
    table.weight = weight


def _formats(network: Any, dtype: torch.dtype) -> dict[nn.Parameter, torch.dtype]:
    """What a frozen network need not hold in fp32."""
    tables = {module.weight for module in network.modules() if isinstance(module, nn.Embedding)}
    linear = [module for module in network.modules() if isinstance(module, nn.Linear)]
    formats = {p: dtype for module in linear if module.weight not in tables for p in module.parameters()}
    # The table of subwords stays as it is saved, and the rows that are looked up are widened.
    table = network.get_input_embeddings()
    rows: nn.Parameter = table.weight
    uses = sum(p is rows for _, p in network.named_parameters(remove_duplicate=False))
    if type(table) is nn.Embedding and uses == 1:
        formats[rows] = rows.dtype
    return formats


def _above(network: nn.Module, layers: int, deepest: int) -> set[nn.Parameter]:
    blocks = next((each for each in module_lists(network) if len(each) == layers), nn.ModuleList())
    return set(blocks[deepest:].parameters()) - set(blocks[:deepest].parameters())


def _check_room(needed: int, model: Model, arithmetic: Arithmetic, deepest: int, frozen: bool) -> None:
    room = free_memory(arithmetic.device)
    if room is not None and needed > room:
        ways = ["a device with more memory", "a smaller model"]
        if frozen:
            ways += ["lower --layers"] + ["--precision bf16 or fp16"] * (arithmetic.precision == "fp32")
        raise ModelError(
            f"{model.name} needs {needed / 1e9:.1f} GB for its weights up to layer {deepest}, and the "
            f"{arithmetic.device.type} device has {room / 1e9:.1f} GB. Use {', or '.join(ways)}."
        )


def free_memory(device: torch.device) -> int | None:
    """In bytes, where the system tells."""
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + unused
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    if device.type == "cpu" and hasattr(os, "sysconf"):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return None
