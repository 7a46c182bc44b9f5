"""The versions of the libraries that computed a folder's rows."""

import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version

LIBRARIES = (
    *("simstudy", "numpy", "scipy", "pandas", "numba"),
    *("scikit-learn", "glum", "xgboost", "xgboost-cpu"),
)
SEPARATOR = ", "
"""Between the versions of one library, where a folder has seen several."""


@cache
def versions(more_libraries: tuple[str, ...] = ()) -> dict[str, str]:
    """The versions of Python, and of the libraries that are installed here."""
    found = {"python": platform.python_version()}
    for library in (*LIBRARIES, *more_libraries):
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def libraries_providing(packages: Iterable[str]) -> tuple[str, ...]:
    """The names under which these importable packages were installed, other than `LIBRARIES`."""
    others = sorted(set(packages) - {*LIBRARIES, "sklearn"})
    providers = packages_distributions() if others else {}  # it reads every package's file list
    return tuple(library for package in others for library in providers.get(package, ()))


def combined(*records: Mapping[str, str]) -> dict[str, str]:
    """Every version of each library in any of the records, in the order first seen."""
    seen: dict[str, list[str]] = {}
    for record in records:
        for library, text in record.items():
            seen.setdefault(library, []).extend(text.split(SEPARATOR))
    return {library: SEPARATOR.join(dict.fromkeys(each)) for library, each in seen.items()}


def note_on_mixed(record: Mapping[str, str]) -> str | None:
    """A sentence that names the libraries with several versions, if any has."""
    mixed = [f"{library} {text}" for library, text in record.items() if SEPARATOR in text]
    return f"This folder has seen several versions: {'; '.join(mixed)}." if mixed else None
