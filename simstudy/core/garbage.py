"""Spare Python's collector the search for garbage among objects that are there to stay."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Never search what exists by the end of the block. Only for a process that is all ours."""
    with collector_paused():
        yield
        gc.freeze()
