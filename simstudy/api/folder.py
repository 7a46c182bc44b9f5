"""Write an output folder without replacing the user's files, or mixing two sets of results."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil

from simstudy.api.ownership import Checksums, checksums, record, recorded
from simstudy.core.errors import InputError, RunError
from simstudy.core.files import PARTIAL_SUFFIX
from simstudy.core.stopping import scratch, uninterrupted
from simstudy.study.changes import some_of
from simstudy.study.store import FILE_NAME as STORE

RESULTS = {
    STORE: "a simulation study's results",
    "replicates.csv": "a simulation study's results",
    "estimates.csv": "an analysis's results",
    "summary.csv": "a report",
}
DRAFT_PREFIX = ".simstudy-draft-"


def claim(folder: Path, names: Collection[str], beside: str | None = None) -> None:
    """Refuse a folder in which any of `names` is someone else's, or would mix two sets of results.

    `beside` is the one of `RESULTS` that the files belong with.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = {STORE, *recorded(folder)}
        for name, kind in RESULTS.items():
            if name in ours and name not in (beside, *names) and (folder / name).exists():
                raise InputError(
                    f"{folder} holds {kind} ({name}). Choose another folder with --out."
                )
        _replaceable(folder, names)
        with _draft_in(folder):
            pass  # so that a folder that cannot be written is refused before the work
    except OSError as error:
        raise InputError(
            f"{folder} cannot be the output folder ({error.strerror}). Choose another with --out."
        ) from None


@contextmanager
def replacing(folder: Path, names: Collection[str]) -> Iterator[Path]:
    """A draft folder to write in. After the block, its files take the place of all of `names`.

    The draft starts with a copy of our figures, so that those still up to date can be kept.
    """
    with _explaining_failure(folder), _draft_in(folder) as draft:
        _remove_partial_files(folder)
        for name in _replaceable(folder, names):
            if "/" in name:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(folder / name, draft / name)
        yield draft
        written = (path.relative_to(draft).as_posix() for path in draft.rglob("*"))
        new = checksums(draft, (name for name in written if (draft / name).is_file()))
        _swap(folder, draft, _replaceable(folder, [*names, *new]), new)


def _remove_partial_files(folder: Path) -> None:
    """Remove the partial files that a killed run left. No other run may be writing."""
    for pattern in ("", "figures/"):
        for partial in folder.glob(f"{pattern}.*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)


def _replaceable(folder: Path, names: Collection[str]) -> Checksums:
    """Our files at or under these names. Raises if one is not as we wrote it."""
    before = recorded(folder)
    within = (name for name in before if name.partition("/")[0] in names)
    present = checksums(folder, dict.fromkeys([*names, *within]))
    # Read again, since another run may have replaced the record and the files meanwhile.
    ours = {*before.items(), *recorded(folder).items()}
    if theirs := [name for name, checksum in present.items() if (name, checksum) not in ours]:
        raise InputError(
            f"{folder} already holds {some_of(theirs)}, which simstudy did not write, or which "
            "changed after it did. Choose another folder with --out, or move those away."
        )
    return present


def _swap(folder: Path, draft: Path, old: Checksums, new: Checksums) -> None:
    """Remove all the old files and then move in the new, so that a kill never leaves a mixture."""
    others = {
        name: checksum
        for name, checksum in recorded(folder).items()
        if name not in old and (folder / name).exists()
    }
    with uninterrupted():
        for name in old:
            (folder / name).unlink(missing_ok=True)
        for subfolder in {Path(name).parent for name in old if "/" in name}:
            with suppress(OSError):  # the user has files in it too
                (folder / subfolder).rmdir()
        record(folder, others | new)
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """A hidden folder named after this process. Those of processes that were killed are removed."""
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        process = draft.name.removeprefix(DRAFT_PREFIX).partition("-")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(draft, ignore_errors=True)
    with scratch(folder.absolute() / f"{DRAFT_PREFIX}{os.getpid()}-{uuid4().hex}") as draft:
        yield draft


@contextmanager
def _explaining_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"{folder}: writing failed ({error}). Check the disk's space and permissions."
        ) from error
