"""The folder of figures, with a record of which files there are ours and what they show."""

import contextlib
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, StringConstraints, ValidationError

from simstudy.core.files import write_text
from simstudy.core.garbage import collector_paused

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RECORD = "figures.json"
SUFFIXES = (".png", ".pdf")
FileStem = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_-]+$")]


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    figure: "Figure"
    part: str = ""
    """What the figure lacks, or which page it is. It is written on it, and ends its caption."""


@dataclass(frozen=True)
class Picture:
    """A saved figure."""

    png: Path
    caption: str


class Record(BaseModel, frozen=True):
    """The digest of all that the figures depend on, and the caption of each."""

    digest: str = ""
    captions: dict[FileStem, str] = {}


def keep_figures(
    folder: Path,
    content: Iterable[bytes],
    draw: Callable[[], Iterable[Drawing]],
    *,
    wanted: bool,
    synthetic: bool,
) -> list[Picture]:
    """Save what `draw` gives, unless the folder already has this code's figures of `content`.

    Figures that are out of date are removed even if no new ones are `wanted`.
    """
    if not wanted and not folder.exists():
        return []
    digest, record = _digest(content), _read(folder)
    if record.digest != digest or not all(path.is_file() for path in _files(folder, record)):
        _remove_figures(folder)
        if not wanted:
            return []
        with collector_paused():
            from simstudy.report.figures import style  # matplotlib is slow to import.

        captions: dict[str, str] = {}
        for drawing in draw():
            captions[drawing.name] = f"{drawing.caption} {drawing.part}".strip()
            if drawing.part:
                style.mark_part(drawing.figure, drawing.part)
            if synthetic:
                style.mark_synthetic(drawing.figure)
            style.save_figure(drawing.figure, folder / drawing.name)
        record = Record(digest=digest, captions=captions)
        _write(folder, record)
    return [Picture(folder / f"{name}.png", caption) for name, caption in record.captions.items()]


def figure_files(folder: Path) -> list[Path]:
    """The recorded figures, and the record itself."""
    record = _read(folder)
    return [*_files(folder, record), folder / RECORD] if record != Record() else []


def _remove_figures(folder: Path) -> None:
    """Remove the recorded files, and the folder if nothing else is in it."""
    for path in figure_files(folder):
        path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        folder.rmdir()


def _files(folder: Path, record: Record) -> list[Path]:
    return [folder / f"{name}{suffix}" for name in record.captions for suffix in SUFFIXES]


def _read(folder: Path) -> Record:
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except (OSError, ValidationError):
        return Record()


def _write(folder: Path, record: Record) -> None:
    write_text(folder / RECORD, record.model_dump_json(indent=2) + "\n")


def _digest(content: Iterable[bytes]) -> str:
    digest = hashlib.sha256(version("matplotlib").encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    for part in content:
        digest.update(part)
    return digest.hexdigest()
