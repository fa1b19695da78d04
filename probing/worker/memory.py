"""Handing back the memory of a model that is no longer needed."""

import ctypes
import gc
import platform

import torch


def give_back() -> None:
    gc.collect()
    torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":  # workers tell it to keep what they free: see `jobs.workers`
        ctypes.CDLL(None).malloc_trim(0)
