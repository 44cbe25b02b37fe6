"""Python and glibc keep megabytes that a program which runs for months has freed."""

import gc
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def keep_small() -> None:
    """One heap for all threads, which costs nothing under the GIL, and large buffers outside it. Call it first."""
    _call("mallopt", _M_ARENA_MAX, 1)
    _call("mallopt", _M_MMAP_THRESHOLD, 128 * 1024)


def give_back() -> None:
    gc.collect()  # only a full collection empties the lists of spare tuples
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        getattr(ctypes.CDLL(None), function, lambda *_: None)(*arguments)
