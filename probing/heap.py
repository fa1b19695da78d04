"""Handing freed memory back to the system."""

import ctypes
import platform


def trim_heap() -> None:
    """glibc keeps what lies between live objects, and in a worker all that is freed: see `jobs.workers`."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
