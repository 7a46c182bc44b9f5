"""How many threads run, and who decides."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any

from simstudy.core.errors import InputError

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""`map`, or the same over threads."""


def one_thread() -> AbstractContextManager[Any]:
    """Hold linear algebra to one thread. With more, rounding would depend on the machine."""
    return _thread_pools(len(sys.modules)).limit(limits=1)  # type: ignore[no-any-return]


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> Any:
    """The libraries' thread pools. Finding them is slow, so is repeated only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def worker_count(jobs: int | None = None) -> int:
    """The number of workers: `jobs`, or else the CPUs that this process may use."""
    if jobs is None:
        from joblib import cpu_count

        return int(cpu_count())
    if jobs < 1:
        raise InputError("jobs: give 1 or more, or leave it out to use every CPU.")
    return jobs


@contextmanager
def over_threads(count: int) -> Iterator[Mapper]:
    """Give a `map` that runs on `count` threads.

    It suits work on large arrays, which releases the GIL and shares one copy of the data.
    """
    pool = ThreadPoolExecutor(count)
    try:
        with one_thread():
            yield pool.map if count > 1 else map
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
