"""From a config's name and the command line's changes to validated settings for each grid cell."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from simstudy.config import grid
from simstudy.config.consistency import check_consistency
from simstudy.config.document import MOST_BYTES, NAMED_BY_USER, PROSE, Node, is_labelled, parse
from simstudy.config.grid_errors import in_each_cell
from simstudy.config.layers import assign, merge, path_of
from simstudy.config.messages import first_problem
from simstudy.config.model import Config
from simstudy.config.paths import anchored
from simstudy.config.shipped import FOLDER, ONLY_TO_EXTEND, find, shipped
from simstudy.config.timeline import spelt_out
from simstudy.config.unknowns import Equation, Unknown, equations_of, with_values, written_unknowns
from simstudy.core.errors import InputError, SettingError, unknown
from simstudy.core.files import decode
from simstudy.core.settings import Settings
from simstudy.formula.expression import of_parameters

MOST_FILES = 30

Model = TypeVar("Model", bound=Settings)
ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Change = tuple[str, str, str]
"""A key, its new value as YAML, and the place to name in an error."""


@dataclass(frozen=True, eq=False)
class CellConfig:
    """One cell's settings. Until they are solved, `unknowns` have their starting values.

    data_values: those of the grid's `values` that decide its data, and so its seed.
    """

    values: grid.CellValues
    data_values: grid.CellValues
    config: Config
    document: Node
    unknowns: Mapping[str, Unknown]

    def with_parameters(self, values: Mapping[str, float]) -> "CellConfig":
        """The same cell, with these values for some parameters."""
        document = with_values(self.document, values)
        return replace(self, config=_as(Config, document), document=document)

    @property
    def equations(self) -> list[Equation]:
        """The equation of each unknown."""
        return equations_of(self.unknowns, self.config.parameters)

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Give a file and line to settings that prove wrong only once data are drawn or read."""
        try:
            yield
        except SettingError as error:
            raise self.document.error(error.location, str(error)) from None


@dataclass(frozen=True, eq=False)
class Loaded:
    """A config as loaded: its name, its document, and the settings of each grid cell."""

    name: str
    document: Node
    cells: tuple[CellConfig, ...]
    notes: tuple[str, ...] = ()
    """What `--set` changed, since the title and notes were written for the file as it is."""

    @property
    def config(self) -> Config:
        """The first cell's config, in which to look up the settings that all cells share."""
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
    """Apply the changes, expand the grid and validate each cell."""
    picked: dict[str, Node] = {}
    for key, text, place in changes:
        axis = document.entries("grid").get(key)
        if axis and is_labelled(key, axis) and not (labels := _value(key, text, place)).entries():
            # The other labels stay in the document, since a cell's seed may depend on them.
            picked[key] = labels
        else:
            document = _changed(document, key, text, place)
    cells = tuple(in_each_cell(_validated, list(grid.cells(document, picked))))
    if idle := grid.idle_axis([(cell.values, _in_effect(cell)) for cell in cells]):
        raise document.error(
            ("grid", idle),
            f"its values change nothing. Use {idle} in an expression, or give the setting's dotted "
            "path, as in generate.variables.Y.sd.",
        )
    changed = [f"{key} = {text}" for key, text, place in changes if place.startswith("--set")]
    return Loaded(name, document, cells, (f"Run with {'; '.join(changed)}.",) if changed else ())


def _in_effect(cell: CellConfig) -> object:
    """The settings without the parameters, whose values expressions already hold."""
    config = cell.config
    passed_on = config.generate and config.generate.function
    return config if passed_on else config.model_copy(update={"parameters": {}}), cell.equations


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
    if base.resolve() in chain[-1:] and base.stem in (*shipped(), *ONLY_TO_EXTEND):
        base = find(base.stem, FOLDER)  # one's own dgp3.yaml may build on the shipped dgp3
    if base.resolve() in chain:
        raise InputError("these files extend each other in a circle. Remove one `extends`.")
    return base


def _value(setting: str, text: str, place: str) -> Node:
    return parse(text, place, lines=False, names=setting in NAMED_BY_USER, prose=setting in PROSE)


def _changed(document: Node, key: str, text: str, place: str) -> Node:
    """The document with one setting changed, also where the grid sets it."""
    path = path_of(key, document)
    value = _value(path[-1], text, place)

    def is_meant(name: str) -> bool:
        return name == key or path_of(name, document) == path or path == ["parameters", name]

    axes = document.entries("grid")
    labelled = [axis for axis in axes if is_labelled(axis, axes[axis])]
    for axis in axes:
        if axis == key if axis in labelled else is_meant(axis):
            return assign(document, ["grid", axis], value)
    in_labels = [
        ["grid", axis, label, name]
        for axis in labelled
        for label, settings in axes[axis].entries().items()
        for name in filter(is_meant, settings.entries())
    ]
    for location in in_labels:  # or the labels' values would win over the one that was asked for
        document = assign(document, location, value)
    declared = document.entries("parameters")
    if in_labels and path[0] not in Config.model_fields:
        return anchored(document, Path())
    if path[0] not in Config.model_fields or (
        path[0] == "parameters" and len(path) == 2 and path[1] not in declared
    ):
        known = [*declared, "n", *Config.model_fields]
        name = path[1] if path[0] == "parameters" else path[0]
        raise InputError(f"{place}: {unknown('key', name, known)}")
    if path[0] == "extends":
        raise InputError(f"{place}: `extends` can only be set in the file.")
    if path[0] == "grid" and len(path) > 2:
        path = ["grid", key.partition(".")[2]]
    return anchored(assign(document, path, value), Path())


def _validated(written: grid.GridCell) -> CellConfig:
    values, data_values, document = written
    unknowns = {
        name: _as(Unknown, document, "parameters", name) for name in written_unknowns(document)
    }
    document = with_values(document, {name: each.start for name, each in unknowns.items()})
    cell = CellConfig(values, data_values, _as(Config, document), document, unknowns)
    with cell.placing_errors():
        cell = replace(cell, config=spelt_out(cell.config))
        check_consistency(cell.config)
        if cell.equations and cell.config.generate is None:
            problem = "this is solved by simulation, so needs `generate`. Give a number."
            raise SettingError(problem, "parameters", next(iter(unknowns)))
    return cell


def _as(model: type[Model], document: Node, *keys: str) -> Model:
    """The document, or its part at these keys, validated. A number may then use parameters."""
    parameters: dict[str, float] = {}
    context = {"parameters": parameters, "of_parameters": partial(of_parameters, parameters)}
    given = {key: node.plain() for key, node in document.entries(*keys).items()}
    try:
        return model.model_validate(given, context=context)
    except ValidationError as error:
        location, message = first_problem(error)
        raise document.error((*keys, *location), message) from None
