"""Call a library on one thread, and learn that it did not converge without a printed warning.

`warnings.catch_warnings` swaps the state of the whole process, so two threads would take each
other's warnings. Instead one lasting hook hands each to the thread that raised it.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

from simstudy.core.errors import FitError, blames_machine

NOT_CONVERGED = "the fit did not converge; raise `max_iter` under `settings`"
INTERRUPTED = "Training interrupted by user"
DROPPED_FROM_A_SEARCH = r"\s*(\d+ fits failed|Scoring failed)"
"""How scikit-learn's own searches begin the warning that quotes a candidate's error."""

_listener: ContextVar[set[str] | None] = ContextVar("listener", default=None)
_installing = Lock()


@contextmanager
def calling(estimator: Any) -> Iterator[set[str]]:
    """Gives the flags that this thread's calls to the estimator raise within the block."""
    _install_hook()
    flags: set[str] = set()
    token = _listener.set(flags)
    try:
        with _openmp(type(estimator).__module__).limit(limits=1):
            yield flags
    finally:
        _listener.reset(token)


@cache
def _openmp(module: str) -> Any:
    """The OpenMP runtimes that `module` has loaded. Looking for them takes milliseconds.

    The runner's limit misses these: they load later, and each thread has a limit of its own.
    """
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def _install_hook() -> None:
    from sklearn.exceptions import ConvergenceWarning

    with _installing:
        if not isinstance(warnings.showwarning, _Hook):
            warnings.showwarning = _Hook(ConvergenceWarning, warnings.showwarning)
        # By default Python reports a warning only the first time.
        warnings.filterwarnings("always", category=ConvergenceWarning)
        warnings.filterwarnings("always", INTERRUPTED)
        warnings.filterwarnings("always", DROPPED_FROM_A_SEARCH)


@dataclass(frozen=True)
class _Hook:
    not_converged: type[Warning]
    show_others: Callable[..., None]

    def __call__(self, message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        flags = _listener.get()
        if flags is not None and str(message).startswith(INTERRUPTED):
            raise KeyboardInterrupt  # the perceptron swallows Ctrl-C and returns a half-made fit
        if flags is not None and re.match(DROPPED_FROM_A_SEARCH, str(message)):
            for line in filter(blames_machine, reversed(str(message).splitlines())):
                # Otherwise the machine would have chosen among the candidates.
                raise FitError(f"a candidate of its search failed ({line.strip()})")
        if flags is not None and issubclass(category, self.not_converged):
            flags.add(NOT_CONVERGED)
        else:
            self.show_others(message, category, *place, **more)
