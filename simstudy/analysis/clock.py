"""A limit on the time that one estimator may take."""

import ctypes
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from numba.core import event

Value = TypeVar("Value")

_TICK = 0.02


class TimeLimitError(BaseException):
    """The time limit was passed. It is no `Exception`, so that `except Exception` misses it."""


@dataclass(eq=False)
class Clock:
    """Counts the time spent in `run`, less any spent compiling kernels, against `limit` seconds.

    Python code is stopped at once, and compiled code when it next returns to Python.
    """

    limit: float | None
    used: float = 0.0

    def run(self, work: Callable[[], Value]) -> Value:
        if self.limit is None:
            return work()
        if self.used > self.limit:
            raise TimeLimitError
        with _interrupter() as interrupt:
            finished, guard = threading.Event(), threading.Lock()
            watch = threading.Thread(
                target=self._watch, args=(finished, guard, interrupt), daemon=True
            )
            watch.start()
            try:
                return work()
            finally:
                with guard:
                    finished.set()
                watch.join()

    def _watch(self, finished: threading.Event, guard: Any, interrupt: Callable[[], None]) -> None:
        assert self.limit is not None
        last, done = time.monotonic(), False
        while not done:
            done = finished.wait(min(_TICK, self.limit))
            now = time.monotonic()
            self.used += 0 if _COMPILING.depth else now - last
            last = now
            with guard:
                if self.used > self.limit and not finished.is_set():
                    interrupt()
                    return


@contextmanager
def _interrupter() -> Iterator[Callable[[], None]]:
    """A function that raises TimeLimitError in this thread when another thread calls it."""
    thread = threading.get_ident()
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "SIGALRM"):
        arguments = ctypes.c_ulong(thread), ctypes.py_object(TimeLimitError)
        yield lambda: ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)
        return

    def stop(*_: object) -> None:
        raise TimeLimitError

    # Only a signal also wakes code that sleeps or waits, and only the main thread can take one.
    previous = signal.signal(signal.SIGALRM, stop)
    try:
        yield lambda: signal.pthread_kill(thread, signal.SIGALRM)
    finally:
        signal.signal(signal.SIGALRM, previous)


class _Compiling(event.Listener):  # type: ignore[misc]
    depth = 0

    def on_start(self, _: object) -> None:
        self.depth += 1

    def on_end(self, _: object) -> None:
        self.depth -= 1


_COMPILING = _Compiling()
event.register("numba:compiler_lock", _COMPILING)
