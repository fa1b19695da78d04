"""Pseudo-perplexity: each subword is masked in turn, and the output layer runs at that position alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from probing.encoders.arithmetic import Arithmetic, is_out_of_memory
from probing.encoders.batches import group_by_budget, lay_out, subword_budget
from probing.encoders.lanes import side_by_side
from probing.encoders.subwords import Splitter


def perplexities(
    network: nn.Module,
    splitter: Splitter,
    limit: int,
    arithmetic: Arithmetic,
    sentences: Sequence[Sequence[str]],
) -> list[float]:
    """A sentence over the limit goes through windows, each subword in the one that gives it most context."""
    split, put = splitter.split(sentences), arithmetic.put
    copies = []  # the sentence, its ids, and the position to mask
    for number, subwords in enumerate(split):
        for window in lay_out([subwords], splitter, limit, budget=0):  # one row each, so without padding
            (ids,) = window.ids
            copies += [(number, ids, at) for at in window.kept.tolist()]
    copies.sort(key=lambda copy: -len(copy[1]))

    @torch.no_grad()
    def at_once(lane: nn.Module, group: slice) -> np.ndarray:
        _, rows, places = zip(*copies[group], strict=True)
        ids = np.stack(rows)
        masked = (np.arange(len(rows)), np.array(places))
        wanted, ids[masked] = ids[masked], splitter.tokenizer.mask_token_id
        with arithmetic.encoding():
            logits = _logits_at(lane, put(ids), put(masked[1]))
        return nn.functional.cross_entropy(logits.float(), put(wanted), reduction="none").cpu().numpy()

    def work(lane: nn.Module, group: slice) -> np.ndarray:
        """In halves, if the group does not fit in memory."""
        middle = (group.start + group.stop) // 2
        try:
            return at_once(lane, group)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error) or middle == group.start:
                raise
        return np.concatenate([work(lane, slice(group.start, middle)), work(lane, slice(middle, group.stop))])

    # A sentence's copies fill a batch by themselves, and in some networks padding reaches real words.
    groups = list(
        group_by_budget([len(ids) for _, ids, _ in copies], subword_budget(arithmetic), padded=False)
    )
    if arithmetic.on_cpu and len(groups) > 1:
        found = side_by_side(work, network, network.parameters(), groups)
    else:
        found = (work(network, group) for group in groups)
    totals = np.zeros(len(split))
    for group, losses in zip(groups, found, strict=True):
        np.add.at(totals, [number for number, _, _ in copies[group]], losses)
    return np.exp(totals / [len(subwords.ids) for subwords in split]).tolist()


def _logits_at(network: Any, ids: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    rows = torch.arange(len(ids), device=ids.device)

    def keep_masked(_module: nn.Module, _inputs: object, output: Any) -> None:
        output.last_hidden_state = output.last_hidden_state[rows, places][:, None]

    with network.base_model.register_forward_hook(keep_masked):
        logits = network(input_ids=ids, attention_mask=torch.ones_like(ids), return_dict=True).logits
    return logits[:, 0] if logits.shape[1] == 1 else logits[rows, places]  # a head may read other states
