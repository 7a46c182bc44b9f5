"""The output folder, which must never cost anyone their own files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from simstudy.core.errors import InputError, RunError
from simstudy.core.files import PARTIAL_SUFFIX, write_text
from simstudy.study.store import FILE_NAME as STORE

MARKER = ".simstudy"
"""Lists the names that simstudy may replace in this folder."""
RESULTS = {STORE: "a simulation study's results", "estimates.csv": "an analysis's results"}


def claim(folder: Path, names: Collection[str], beside: str | None = None) -> None:
    """Refuse a folder in which any of `names` is someone else's, or would mix two sets of results.

    `beside` is the one of `RESULTS` that the files belong with.
    """
    marker = folder / MARKER
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Looked for before the marker is read, as another run writes its marker before its files.
        present = [name for name in names if (folder / name).exists()]
        ours = _listed(folder)
        for name, kind in RESULTS.items():
            if name != beside and name in (STORE, *ours) and (folder / name).exists():
                raise InputError(
                    f"{folder} holds {kind} ({name}). Choose another folder with --out."
                )
        if theirs := [name for name in present if name not in ours]:
            raise InputError(
                f"{folder} already holds {', '.join(theirs)}, which simstudy did not write. "
                "Choose another folder with --out, or move those away."
            )
        if new := [name for name in names if name not in ours]:
            with marker.open("a") as listing:
                listing.write("".join(f"\n{name}\n" for name in new))
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{folder} cannot be the output folder ({error.strerror}). Choose another with --out."
        ) from None


@contextmanager
def writing(folder: Path, names: Collection[str]) -> Iterator[None]:
    """Afterwards, the claim to any of `names` that was not written is given up."""
    try:
        yield
        written = (name for name in sorted({*_listed(folder), *names}) if (folder / name).exists())
        write_text(folder / MARKER, "".join(f"{name}\n" for name in written))
    except OSError as error:
        raise RunError(f"{folder}: writing failed ({error}). Check the disk's space.") from error


def _listed(folder: Path) -> set[str]:
    marker = folder / MARKER
    return set(marker.read_text().split()) if marker.exists() else set()


def remove_partial_files(folder: Path) -> None:
    """Those that a killed run left. Call it only while no other run can be writing."""
    for pattern in ("", "figures/"):
        for partial in folder.glob(f"{pattern}.*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)
