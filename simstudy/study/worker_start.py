"""What a worker process does first, before it has imported anything numerical."""

import shutil
import signal
import threading
import time
from importlib import import_module
from os import _exit
from pathlib import Path

import psutil

from simstudy.core.garbage import lasting_imports


def start_worker(parent_id: int, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, args=(parent_id, folder), daemon=True).start()
    with lasting_imports():
        import_module("simstudy.study.workers")


def _exit_with_parent(parent_id: int, folder: Path) -> None:
    """Wait for the parent to end, then clear up and exit. A killed parent cannot do so."""
    try:
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    except psutil.NoSuchProcess:
        pass
    shutil.rmtree(folder, ignore_errors=True)
    _exit(1)
