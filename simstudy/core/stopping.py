"""Stop at once on Ctrl-C or SIGTERM, and leave nothing behind.

A handler that raised an exception would raise it inside other people's code, which may print it,
wrap it, or swallow it and return half a fit. A run is safe to kill at any moment, so it just ends.
"""

import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import _exit, environ, write
from pathlib import Path

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
MESSAGE = b"\nStopped. A study's finished replicates are stored, and the same command resumes it.\n"
TRACKER_FILTER = "ignore:resource_tracker:UserWarning"
"""joblib's helper process frees what a stopped pool held, and would warn that it had to."""

_scratch_folders: set[Path] = set()


def exit_when_stopped() -> None:
    """Make Ctrl-C and SIGTERM end this process and its workers, with exit code 1."""

    def stop(*_: object) -> None:
        try:
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            write(2, MESSAGE)  # `print` fails if it was itself interrupted
        finally:
            with suppress(Exception):
                _clear_up()
            _exit(1)

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    filters = environ.get("PYTHONWARNINGS"), TRACKER_FILTER
    environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))


def _clear_up() -> None:
    if processes := sys.modules.get("multiprocessing.process"):  # otherwise none was started
        for worker in processes.active_children():
            worker.terminate()
    for folder in _scratch_folders:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """Make a private folder, which is removed after the block or if the process is stopped."""
    _scratch_folders.add(folder)
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _scratch_folders.discard(folder)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until the block ends."""
    if threading.current_thread() is not threading.main_thread():  # which alone takes signals
        yield
        return
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in STOP_SIGNALS
        if signal.getsignal(number) is not None  # one set outside Python could not be restored
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
