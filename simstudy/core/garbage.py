"""Save time by keeping Python's garbage collector away from long-lived objects."""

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
    """Exempt all that exists after the block from garbage collection.

    This affects the whole process, so it is only for the command line and its workers.
    """
    with collector_paused():
        yield
        gc.freeze()
