"""The errors that reach users as a message instead of a traceback."""

import re
import sys
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from difflib import get_close_matches

Location = tuple[str | int, ...]
MOST_NAMES_LISTED = 25
LONGEST_REASON = 500

_MACHINE_ERRORS = (MemoryError, OSError, ImportError, BrokenExecutor, KeyboardInterrupt)
_MACHINE_MESSAGES = re.compile(
    # An error that was quoted in another's message.
    r"\b(\w*Memory|OS|Permission|FileNotFound|Import|ModuleNotFound)Error\b"
    # Python and libraries in C++ raise these under types that say nothing of the cause.
    r"|(?i:can't start new thread|bad_alloc|bad allocation|out of memory"
    r"|(can't|cannot|unable to|failed to) allocate)"
)


class InputError(ValueError):
    """Something the user gave is wrong. The message names the place and the remedy."""


class SettingError(InputError):
    """A wrong setting, found by code that knows its keys but not its file and line."""

    def __init__(self, message: str, *location: str | int) -> None:
        super().__init__(message)
        self.location: Location = location


class FitError(Exception):
    """A model or estimator has no answer on this data set. The message becomes its row's reason."""


class RunError(Exception):
    """A run had to stop for a reason outside the input, such as a full disk."""


class located:  # noqa: N801 - used like a function, and far cheaper than `contextmanager`
    """Prefix these keys to the location of any input error that the block raises."""

    def __init__(self, *keys: str | int) -> None:
        self.keys = keys

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            raise SettingError(
                str(error), *self.keys, *getattr(error, "location", ())
            ) from error.__cause__


def reason_for(error: BaseException) -> str:
    """Describe an error in one line, with its type unless it is one of our own."""
    text = " ".join(str(error).split())[:LONGEST_REASON]
    return text if isinstance(error, FitError | InputError) else f"{type(error).__name__}: {text}"


def depends_on_machine(error: BaseException) -> bool:
    """Whether the error, or one that caused it, might not recur on a sound machine.

    These are a lack of memory, threads or a package, trouble with a file, and Ctrl-C. Code that
    carries on after a failure must raise these again instead: what it went on to compute would be
    stored as though the data had decided it.
    """
    pending, seen = [error], set()
    while pending:
        each = pending.pop()
        if isinstance(each, _MACHINE_ERRORS) or blames_machine(str(each)):
            return True
        seen.add(id(each))
        # The context counts even after `from None`, which only hides it from a traceback.
        causes = [each.__cause__, each.__context__]
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        pending += [linked for linked in (*causes, *members) if linked and id(linked) not in seen]
    return False


def blames_machine(message: str) -> bool:
    """Whether an error's message, or a stored row's, names a failure of the machine."""
    return _MACHINE_MESSAGES.search(message) is not None


def install_hint(package: str) -> str:
    return f"Install it with: {sys.executable} -m pip install {package}"


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`, with the nearest one or else the choices."""
    choices = {choice.casefold(): choice for choice in known}
    problem = f"unknown {kind} '{name}'."
    if nearest := get_close_matches(name[:100].casefold(), choices, n=1, cutoff=0.6):
        return f"{problem} Did you mean '{choices[nearest[0]]}'?"
    if not choices:
        return f"{problem} None is defined here."
    listed = ", ".join(list(choices.values())[:MOST_NAMES_LISTED])
    return f"{problem} Choose from: {listed}{', ...' if len(choices) > MOST_NAMES_LISTED else '.'}"
