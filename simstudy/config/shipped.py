"""The configs that come with simstudy."""

from pathlib import Path

from simstudy.core.errors import InputError, unknown

_PACKAGE = Path(__file__).parent.parent
FOLDER = next(
    (folder for folder in (_PACKAGE / "configs", _PACKAGE.parent / "configs") if folder.is_dir()),
    _PACKAGE / "configs",
)
"""A wheel carries them inside the package; in a checkout they stand beside it."""
LITERATURE = FOLDER / "literature"
ONLY_TO_EXTEND = ("textbook",)


def shipped() -> dict[str, Path]:
    """The shipped configs that can be run, by name."""
    paths = [*sorted(FOLDER.glob("*.yaml")), *sorted(LITERATURE.glob("*.yaml"))]
    return {path.stem: path for path in paths if path.stem not in ONLY_TO_EXTEND}


def find(name: str | Path, folder: Path = Path()) -> Path:
    """The file of that name in `folder`, or else the shipped config."""
    path = folder / Path(name).expanduser()
    for stem in (path, FOLDER / name, LITERATURE / name):
        for candidate in (stem, Path(f"{stem}.yaml")):
            if candidate.is_file():
                return candidate
    beside = [
        str(Path(name).with_name(each.name)) for each in path.parent.glob("*.y*ml") if path.name
    ]
    raise InputError(unknown("config file", str(name), [*beside, *shipped(), *ONLY_TO_EXTEND]))
