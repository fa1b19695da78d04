"""Handing back the memory of a model that is no longer needed."""

import gc

import torch

from probing.heap import trim_heap


def give_back() -> None:
    gc.collect()
    torch.cuda.empty_cache()
    trim_heap()
