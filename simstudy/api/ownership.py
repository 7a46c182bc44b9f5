"""Which files of an output folder simstudy wrote, as told by their checksums."""

import hashlib
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from simstudy.core.files import write_text
from simstudy.report.figures.folder import figure_files

RECORD = "simstudy.sha256"
"""In the format of `sha256sum`. It is not hidden, so that `cp old/* new/` copies it."""
LIST_OF_NAMES = ".simstudy"
"""What folders had before they had checksums."""

Checksums = dict[str, str]
"""By a file's path within the folder, with forward slashes."""


def checksums(folder: Path, names: Iterable[str]) -> Checksums:
    """The checksums of the named files that exist."""
    found = {}
    for name in names:
        try:
            with (folder / name).open("rb") as file:
                found[name] = hashlib.file_digest(file, "sha256").hexdigest()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            continue
    return found


def recorded(folder: Path) -> Checksums:
    """The files that simstudy last wrote here. The user may have changed some since."""
    if (folder / RECORD).exists():
        lines = (line.partition("  ") for line in _lines(folder / RECORD))
        return {name: checksum for checksum, _, name in lines if _lies_within(name)}
    # After a blank line come names that a stopped run had meant to write.
    names = filter(_lies_within, takewhile(bool, _lines(folder / LIST_OF_NAMES)))
    return checksums(folder, _with_figures(folder, names))


def record(folder: Path, files: Checksums) -> None:
    write_text(folder / RECORD, "".join(f"{files[name]}  {name}\n" for name in sorted(files)))
    (folder / LIST_OF_NAMES).unlink(missing_ok=True)


def _with_figures(folder: Path, names: Iterable[str]) -> list[str]:
    """The names, and for a folder of figures among them, the files that its own list gives."""
    names = list(names)
    figures = (path for name in names for path in figure_files(folder / name))
    return [*names, *(path.relative_to(folder).as_posix() for path in figures)]


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "replace").splitlines() if path.exists() else []


def _lies_within(name: str) -> bool:
    path = Path(name)
    return bool(name) and not path.anchor and ".." not in path.parts
