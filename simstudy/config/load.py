"""From a config's name and the command line's changes to validated settings for each grid cell."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simstudy.config import grid
from simstudy.config.consistency import check_consistency
from simstudy.config.document import MOST_BYTES, NAMED_BY_USER, PROSE, Node, parse
from simstudy.config.layers import assign, merge, path_of
from simstudy.config.messages import first_problem
from simstudy.config.model import Config
from simstudy.config.paths import anchored
from simstudy.config.shipped import FOLDER, find
from simstudy.core.errors import InputError, Location, SettingError, unknown
from simstudy.core.files import decode

MOST_FILES = 30

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Change = tuple[str, str, str]
"""A key, its new value as YAML, and the place to name in an error."""


@dataclass(frozen=True, eq=False)
class CellConfig:
    values: grid.CellValues
    config: Config
    document: Node

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Give a file and line to settings that prove wrong only once data are drawn or read."""
        try:
            yield
        except SettingError as error:
            raise _error(self.document, self.values, error.location, str(error)) from None


@dataclass(frozen=True, eq=False)
class Loaded:
    name: str
    document: Node
    cells: tuple[CellConfig, ...]
    notes: tuple[str, ...] = ()
    """What `--set` changed, since the title and notes were written for the file as it is."""

    @property
    def config(self) -> Config:
        """For the settings that all cells share."""
        return self.cells[0].config


def load(source: ConfigSource, changes: Sequence[Change] = ()) -> Loaded:
    return checked(*as_written(source), changes)


def as_written(source: ConfigSource) -> tuple[str, Node]:
    """A config's name, and its document laid over those that it extends. Nothing is validated."""
    if isinstance(source, Mapping):
        return "study", _extended(parse(as_yaml(source), "config", lines=False), Path(), (), [])
    path = find(Path(source))
    return path.stem, read(path, (), [])


def checked(name: str, document: Node, changes: Sequence[Change]) -> Loaded:
    for change in changes:
        document = _changed(document, *change)
    cells = tuple(_validated(*cell) for cell in grid.cells(document))
    if key := grid.idle_axis([(cell.values, cell.config) for cell in cells]):
        raise document.error(
            ("grid", key),
            f"its values change nothing. Use {key} in an expression, or give the setting's dotted "
            "path, as in generate.variables.Y.sd.",
        )
    changed = [f"{key} = {text}" for key, text, place in changes if place.startswith("--set")]
    return Loaded(name, document, cells, (f"Run with {'; '.join(changed)}.",) if changed else ())


def as_yaml(value: Any) -> str:
    """Python values as text that `parse` reads back."""

    def plain(other: Any) -> Any:
        if isinstance(other, Mapping):
            return dict(other)
        if isinstance(other, range):
            return list(other)
        return other.tolist() if hasattr(other, "tolist") else str(other)

    return json.dumps(value, ensure_ascii=False, default=plain)


def read(path: Path, children: tuple[Path, ...], opened: list[Path]) -> Node:
    """The file's document, laid over those that it extends. Each file is added to `opened`."""
    opened.append(path)
    if len(opened) > MOST_FILES:
        raise InputError(f"{opened[0]}: a config may be made of {MOST_FILES} files at most.")
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    if len(raw) > MOST_BYTES:
        raise InputError(f"{path}: a config may have {MOST_BYTES:,} bytes. Is this a data file?")
    return _extended(
        parse(decode(raw, path), str(path)), path.parent, (*children, path.resolve()), opened
    )


def _extended(document: Node, folder: Path, chain: tuple[Path, ...], opened: list[Path]) -> Node:
    if not isinstance(document.value, dict):
        raise InputError(f"{document.place}: expected settings, one `key: value` a line.")
    document = anchored(document, folder)
    extends = document.child("extends")
    if extends is None or extends.value is None:
        return document
    try:
        names = extends.value if isinstance(extends.value, list) else [extends]
        bases = [_base(name.value, folder, chain) for name in names]
    except InputError as error:
        raise document.error(("extends",), str(error)) from None
    own = assign(document, ["extends"], Node(None, ""))
    return reduce(merge, [*(read(base, chain, opened) for base in bases), own])


def _base(name: object, folder: Path, chain: tuple[Path, ...]) -> Path:
    if not isinstance(name, str):
        raise InputError("name a file, or a list of files.")
    base = find(name, folder)
    if base.resolve() in chain[-1:] and (FOLDER / base.name).is_file():
        base = FOLDER / base.name  # one's own dgp3.yaml may build on the shipped dgp3
    if base.resolve() in chain:
        raise InputError("these files extend each other in a circle. Remove one `extends`.")
    return base


def _changed(document: Node, key: str, text: str, place: str) -> Node:
    path = path_of(key, document)
    value = parse(
        text, place, lines=False, names=path[-1] in NAMED_BY_USER, prose=path[-1] in PROSE
    )
    axes = (document.child("grid") or Node({}, "")).value
    for axis in axes if isinstance(axes, dict) else ():
        if axis == key or path_of(axis, document) == path or path == ["parameters", axis]:
            return assign(document, ["grid", axis], value)
    declared = (document.child("parameters") or Node({}, "")).plain() or {}
    if path[0] not in Config.model_fields or (
        path[0] == "parameters" and len(path) == 2 and path[1] not in declared
    ):
        known = [*declared, "n", *Config.model_fields]
        raise InputError(f"{place}: {unknown('key', path[path[0] == 'parameters'], known)}")
    if path[0] == "extends":
        raise InputError(f"{place}: `extends` can only be set in the file.")
    if path[0] == "grid" and len(path) > 2:
        path = ["grid", key.partition(".")[2]]
    return anchored(assign(document, path, value), Path())


def _validated(values: grid.CellValues, document: Node) -> CellConfig:
    try:
        cell = CellConfig(values, Config.model_validate(document.plain(), context={}), document)
    except ValidationError as error:
        raise _error(document, values, *first_problem(error)) from None
    with cell.placing_errors():
        check_consistency(cell.config)
    return cell


def _error(document: Node, values: grid.CellValues, location: Location, message: str) -> InputError:
    cell = ", ".join(f"{key} = {value}" for key, value in values.items())
    return document.error(location, f"{message} (With {cell}.)" if cell else message)
