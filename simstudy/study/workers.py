"""Where blocks run: in this process, or in joblib's worker processes."""

import os
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from simstudy.core.errors import RunError, reason_for
from simstudy.core.stopping import scratch, uninterrupted
from simstudy.study.plan import Cell
from simstudy.study.replicate import Block, run_block
from simstudy.study.worker_start import start_worker

StoredRows = list[tuple[Any, ...]]
Value = TypeVar("Value")
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
SMALL_REPLICATES, SMALL_BYTES = 10, 10_000_000
SECONDS_BEFORE_WORKERS = 2.0


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many blocks can run at once."""

    @property
    def versions(self) -> Mapping[str, str]:
        """The library versions behind the rows so far, where they may differ from ours."""

    def submit(self, block: Block) -> None: ...

    def collect(self) -> list[tuple[Block, StoredRows | None]]:
        """Blocks that ended within about a second, with None for those whose worker died."""


class ThisProcess:
    count = 1
    versions: Mapping[str, str] = {}

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self.waiting: list[Block] = []

    def submit(self, block: Block) -> None:
        self.waiting.append(block)

    def collect(self) -> list[tuple[Block, StoredRows | None]]:
        block = self.waiting.pop()
        return [(block, run_block(self.cells, block))]


class Processes:
    """Workers in other processes. They map the cells' arrays from a file, and copy none."""

    versions: Mapping[str, str] = {}

    def __init__(self, count: int, cells_file: Path) -> None:
        self.count, self.processes, self.cells_file = count, count, cells_file
        self.running: dict[Future[StoredRows], Block] = {}
        self.pool: Any = None

    def submit(self, block: Block) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self.pool = self.pool or ProcessPoolExecutor(
            self.processes,
            initializer=start_worker,
            initargs=(os.getpid(), self.cells_file.parent),
            env=dict.fromkeys(THREAD_LIMITS, "1"),
        )
        try:
            with _starting_workers():
                self.running[self.pool.submit(_run_from_file, self.cells_file, block)] = block
        except BrokenExecutor:
            self.stop()
            self.submit(block)

    def collect(self) -> list[tuple[Block, StoredRows | None]]:
        done, _ = wait(self.running, timeout=1, return_when=FIRST_COMPLETED)
        return [
            (self.running.pop(each), result_or_none(each.result, BrokenExecutor)) for each in done
        ]

    def stop(self) -> None:
        if self.pool:
            self.pool.shutdown(kill_workers=True)
        self.pool = None


class ProcessesIfSlow(Processes):
    """For a study that may take less time than workers take to start.

    It begins on a thread of this process. Blocks that have not begun after
    `SECONDS_BEFORE_WORKERS` go to workers, even while the thread is still busy.
    """

    def __init__(
        self, count: int, cells_file: Path, cells: Sequence[Cell], replicates: int
    ) -> None:
        super().__init__(count, cells_file)
        self.processes = max(min(count, replicates - 1), 1)  # the thread has the first
        self.cells, self.started = cells, time.monotonic()
        self.waiting: deque[Block] = deque()

    def submit(self, block: Block) -> None:
        self.waiting.append(block)

    def collect(self) -> list[tuple[Block, StoredRows | None]]:
        while self.waiting and time.monotonic() - self.started >= SECONDS_BEFORE_WORKERS:
            super().submit(self.waiting.popleft())
        if self.waiting and not self.running:
            block, thread = self.waiting.popleft(), ThreadPoolExecutor(1)
            self.running[thread.submit(run_block, self.cells, block)] = block
            thread.shutdown(wait=False)
        return super().collect()


def result_or_none(result: Callable[[], Value], death: type[BaseException]) -> Value | None:
    """A future's result, or None if its worker died."""
    try:
        return result()
    except death:
        return None
    except Exception as error:
        raise RunError(
            f"a worker could not run the study ({reason_for(error)}). Stored replicates are "
            "safe, and the same command resumes from them."
        ) from error


@contextmanager
def local_workers(
    cells: Sequence[Cell], count: int, replicates: int, *, isolated: bool
) -> Iterator[Workers]:
    """Start `count` workers. A single one is this process, and a small study begins in it too.

    Neither holds if the work is to be `isolated` from this process.
    """
    if count == 1 and not isolated:
        yield ThisProcess(cells)
        return
    import joblib

    with scratch(Path(tempfile.gettempdir(), f"simstudy-{uuid4().hex}")) as folder:
        file = folder / "cells"
        joblib.dump(cells, file)
        workers = Processes(count, file)
        if _is_small(cells, replicates) and not isolated:
            workers = ProcessesIfSlow(count, file, cells, replicates)
        try:
            yield workers
        finally:
            workers.stop()


def _is_small(cells: Sequence[Cell], replicates: int) -> bool:
    """Whether the work may be over at once, and is too little to exhaust the memory."""
    most_bytes = max(cell.bytes_needed for cell in cells)
    return replicates <= SMALL_REPLICATES and most_bytes <= SMALL_BYTES


@contextmanager
def _starting_workers() -> Iterator[None]:
    """Block Ctrl-C, so that a worker starts with it blocked and takes none during its imports."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    with uninterrupted():
        resource_tracker.ensure_running()  # or loky would start it, which unblocks the signal
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _run_from_file(cells_file: Path, block: Block) -> StoredRows:
    return run_block(_load(cells_file), block)


@lru_cache(maxsize=1)
def _load(cells_file: Path) -> Sequence[Cell]:
    import joblib

    return joblib.load(cells_file, mmap_mode="r")  # type: ignore[no-any-return]
