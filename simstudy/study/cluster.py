"""Run blocks on a Dask cluster. Its workers need simstudy installed, and no shared files."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from simstudy.core.errors import InputError, RunError, install_hint
from simstudy.core.progress import Progress
from simstudy.study.plan import Cell
from simstudy.study.replicate import Block, run_block
from simstudy.study.versions import combined, versions
from simstudy.study.workers import StoredRows, Workers, result_or_none

SECONDS_TO_CONNECT = 15
SECONDS_BETWEEN_COUNTS = 2


class Cluster:
    """Workers on a Dask cluster.

    It uses plain futures, as joblib's Dask backend hangs on a task that keeps killing workers.
    """

    def __init__(
        self, client: Any, cells: Sequence[Cell], libraries: tuple[str, ...], progress: Progress
    ) -> None:
        self.client, self.libraries, self.progress = client, libraries, progress
        # A task rather than scattered data, so that the scheduler can send it again after a death.
        self.cells = self._ask(client.submit, _unchanged, _Opaque(cells), pure=False)
        self.running: dict[Any, Block] = {}
        self.versions: dict[str, str] = {}
        self.threads, self.counted_at = 0, -float("inf")

    @property
    def count(self) -> int:
        return max(self._threads(), 1)

    def submit(self, block: Block) -> None:
        task = _run, self.cells, _Opaque((block, self.libraries, versions()["simstudy"]))
        self.running[self._ask(self.client.submit, *task, pure=False)] = block

    def collect(self) -> list[tuple[Block, StoredRows | None]]:
        done = self._wait()
        if not done and not self._threads():
            self.progress.stage("the cluster has no workers; waiting for one to join")
            while not done and not self._threads():
                done = self._wait()
        return [(self.running.pop(future), self._rows(future)) for future in done]

    def _wait(self) -> list[Any]:
        """The futures that end within a second."""
        from distributed import wait

        with suppress(TimeoutError, CancelledError), self.client.as_current():
            self._ask(wait, list(self.running), timeout=1, return_when="FIRST_COMPLETED")
        done = [future for future in self.running if future.done()]
        if any(future.cancelled() for future in done):
            raise _scheduler_gone()
        return done

    def _rows(self, future: Any) -> StoredRows | None:
        from distributed import KilledWorker

        result = self._ask(result_or_none, future.result, KilledWorker)
        if result is None:
            return None
        rows: StoredRows = result[0]
        self.versions = combined(self.versions, result[1])
        return rows

    def _threads(self) -> int:
        """The cluster's number of threads. It is counted now and then, as workers come and go."""
        if time.monotonic() > self.counted_at + SECONDS_BETWEEN_COUNTS:
            self.threads = sum(self._ask(self.client.nthreads).values())
            self.counted_at = time.monotonic()
        return self.threads

    def _ask(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Make a call that needs the scheduler. Dask reports its death by errors of many types."""
        try:
            return call(*arguments, **options)
        except Exception as error:
            lost_connection = isinstance(error, OSError) and not isinstance(error, TimeoutError)
            if lost_connection or self.client.status != "running":
                raise _scheduler_gone() from error
            raise


def _scheduler_gone() -> RunError:
    return RunError("the scheduler went away. The same command resumes from what is stored.")


@contextmanager
def cluster_workers(
    cells: Sequence[Cell], address: str, libraries: tuple[str, ...], progress: Progress
) -> Iterator[Workers]:
    """Connect to the scheduler at `address`.

    `libraries` are those of the user's code, whose versions the workers should also report.
    """
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"--scheduler needs Dask. {install_hint('distributed')}") from None
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: no scheduler answers at {address} ({error}). "
            "Give the address that `dask scheduler` prints."
        ) from None
    logging.getLogger("distributed.client").addFilter(_is_not_about_reconnecting)
    with client:
        yield Cluster(client, cells, libraries, progress)


def _is_not_about_reconnecting(record: logging.LogRecord) -> bool:
    """Filter out the tracebacks that Dask logs as it gives up on a dead scheduler."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not cancelled and "Failed to reconnect" not in record.getMessage()


class _Opaque:
    """Keeps Dask from searching a value for tasks and rebuilding it."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unchanged(cells: _Opaque) -> _Opaque:
    return cells


def _run(cells: _Opaque, task: _Opaque) -> tuple[StoredRows, dict[str, str]]:
    block, libraries, expected = task.value
    found = versions(libraries)
    if found["simstudy"] != expected:
        raise InputError(f"it has simstudy {found['simstudy']}, not {expected}; install the same")
    return run_block(cells.value, block), found
