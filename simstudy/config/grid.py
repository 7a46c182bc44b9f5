"""Expand a document's `grid` into one document for each combination of values."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

from simstudy.config.dependence import DataSettings, words_in
from simstudy.config.document import Node, is_labelled
from simstudy.config.layers import assign, path_of
from simstudy.config.model import Config
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import as_number

MOST_CELLS = 2000
SAME_IN_ALL_CELLS = {
    *("seed", "replications", "title", "aim", "notes", "published", "tables", "grid")
}
RESULT_COLUMNS = {
    *("study", "threshold", "scenario", "estimator", "replication", "truth"),
    *("estimate", "se", "ci_low", "ci_high", "status", "message"),
}
VARIABLES = ["generate", "variables"]

CellValue = int | float | str
CellValues = dict[str, CellValue]
Assignment = tuple[list[str], Node]
"""A setting's path, and its value in a cell."""


class GridCell(NamedTuple):
    """One combination of the grid's values, and the document that has them in place.

    `data_values` are those that tell its data from other cells', and decide its seed.
    """

    values: CellValues
    data_values: CellValues
    document: Node


@dataclass(frozen=True)
class Axis:
    """One key of the grid: what each of its values sets."""

    settings: dict[CellValue, list[Assignment]]
    labelled: bool

    def data_value(self, value: CellValue, data: DataSettings) -> CellValue | None:
        """The value that stands for this one in a seed: the first that gives the same data.

        It is None if the axis has no bearing on the data.
        """
        if not self.labelled:
            return value if data.include(self.settings[value][0][0]) else None
        of_data = {
            label: {tuple(path): node.plain() for path, node in own if data.include(path)}
            for label, own in self.settings.items()
        }
        if not any(of_data.values()):
            return None
        return next(label for label, own in of_data.items() if own == of_data[value])


def cells(document: Node, picked: Mapping[str, Node]) -> Iterator[GridCell]:
    """Every combination of the keys' values. `picked` has the only labels wanted of some keys."""
    bare = assign(document, ["grid"], Node(None, ""))
    axes = _axes(document, bare)
    wanted = [_picked(axis, picked.get(key)) for key, axis in axes.items()]
    if (size := math.prod(map(len, wanted))) > MOST_CELLS:
        raise document.error(
            ("grid",),
            f"this makes {size:,} cells, and the limit is {MOST_CELLS:,}. Split the study.",
        )
    # Labels go first, since one may replace a whole block in which another key then varies.
    in_order = sorted(axes, key=lambda key: not axes[key].labelled)
    for combination in product(*wanted):
        values = dict(zip(axes, combination, strict=True))
        cell = _assigned(
            bare, [each for key in in_order for each in axes[key].settings[values[key]]]
        )
        data = DataSettings.of(cell)
        of_data = {key: axis.data_value(values[key], data) for key, axis in axes.items()}
        yield GridCell(
            values, {k: value for k, value in of_data.items() if value is not None}, cell
        )


def cell_value(text: str) -> CellValue:
    """The number that the text spells, or else the text."""
    number = as_number(text)
    if number is None:
        return text
    return int(number) if number == int(number) and abs(number) < 2**53 else float(number)


def _axes(document: Node, bare: Node) -> dict[str, Axis]:
    grid = document.child("grid")
    if grid and isinstance(grid.value, str | list):
        raise document.error(("grid",), "give each name its values, as in {n: [500, 2000]}.")
    written, axes = document.entries("grid"), {}
    path = partial(_path, document, bare, _words(bare, written.values()))
    plain = {key: path("grid", key) for key in written if not is_labelled(key, written[key])}

    def of_label(key: str, label: str) -> Iterator[Assignment]:
        for name, value in written[key].entries(label).items():
            location = ("grid", key, label, name)
            if (found := path(*location)) in plain.values():
                raise document.error(location, "the grid also has this as a key. Keep one.")
            yield found, value

    for key, node in written.items():
        if key in RESULT_COLUMNS:
            problem = "the results have a column of this name. Use another."
            raise document.error(("grid", key), problem)
        if key in plain:
            items = node.value if isinstance(node.value, list) else [node]
            texts, settings = list(map(_text, items)), [[(plain[key], item)] for item in items]
        else:
            texts = list(node.entries())
            settings = [list(of_label(key, label)) for label in texts]
        values = _distinct(document, key, texts)
        axes[key] = Axis(dict(zip(values, settings, strict=True)), labelled=key not in plain)
    return axes


def _words(bare: Node, axes: Iterable[Node]) -> set[str]:
    """Every word that might be the name of a parameter."""
    in_keys_too = re.findall(r"\w+", json.dumps(bare.plain(), ensure_ascii=False))
    return words_in(bare).union(in_keys_too, *map(words_in, axes))


def _path(document: Node, bare: Node, words: set[str], *location: str) -> list[str]:
    """The setting that the key at this place in the grid stands for."""
    key = location[-1]
    path = path_of(key, bare)
    if path[0] in SAME_IN_ALL_CELLS:
        raise document.error(location, "this is the same in all cells, so cannot be in a grid.")
    if len(path) > 1 or path[0] in Config.model_fields:
        return path
    if key in words or key in RESULT_COLUMNS:
        return ["parameters", key]
    raise document.error(location, unknown("parameter", key, ["n", *bare.entries("parameters")]))


def _text(item: Node) -> str:
    plain = item.plain(as_written=True)  # it goes into seeds, so must not depend on a folder
    return plain if isinstance(plain, str) else json.dumps(plain)


def _distinct(document: Node, key: str, texts: Iterable[str]) -> list[CellValue]:
    values: dict[CellValue, None] = {}
    for value in map(cell_value, texts):
        if value in values:
            raise document.error(("grid", key), f"{value} is listed twice. List each value once.")
        values[value] = None
    if not values:
        raise document.error(("grid", key), "give at least one value.")
    return list(values)


def _picked(axis: Axis, labels: Node | None) -> list[CellValue]:
    if labels is None:
        return list(axis.settings)
    items = labels.value if isinstance(labels.value, list) and labels.value else [labels]
    wanted = [cell_value(_text(item)) for item in items]
    for label in wanted:
        if label not in axis.settings:
            known = map(str, axis.settings)
            raise InputError(f"{labels.place}: {unknown('label', str(label), known)}")
    return [label for label in axis.settings if label in wanted]


def _assigned(bare: Node, assignments: Sequence[Assignment]) -> Node:
    """The document with a cell's values in place.

    A new parameter goes ahead of the declared ones, which may be expressions of it.
    """
    declared = bare.child("parameters") or Node({}, bare.place)
    cell = bare
    if isinstance(declared.value, dict):
        new = {
            path[1]: value
            for path, value in assignments
            if path[:-1] == ["parameters"] and path[1] not in declared.value
        }
        cell = (
            assign(bare, ["parameters"], Node(new | declared.value, declared.place))
            if new
            else bare
        )
    for path, value in assignments:
        cell = assign(cell, path, value)
    for path, _ in reversed(assignments):
        if path[:-1] == VARIABLES and path[-1] not in bare.entries(*VARIABLES):
            cell = _ahead_of_its_uses(cell, path[-1])
    return cell


def _ahead_of_its_uses(cell: Node, name: str) -> Node:
    """Move a variable that a cell adds ahead of the first variable that depends on it."""
    variables = cell.entries(*VARIABLES)
    order = list(variables)
    for position, other in enumerate(order[: order.index(name)] if name in variables else ()):
        options = variables[other].entries().items()
        if any(name in words_in(value) for key, value in options if key != "missing"):
            order.insert(position, order.pop(order.index(name)))
            moved = Node({key: variables[key] for key in order}, variables[name].place)
            return assign(cell, VARIABLES, moved)
    return cell


def idle_axis(cells: Sequence[tuple[CellValues, object]]) -> str | None:
    """A key whose values all give equal settings, so that its cells would be mislabelled."""

    def is_idle(key: str) -> bool:
        """Whether the key changes nothing in every combination of the other keys.

        One combination is not enough: where k is 0, b in k*b changes nothing.
        """
        seen: dict[tuple[object, ...], object] = {}
        for values, settings in cells:
            others = tuple(value for name, value in values.items() if name != key)
            first = seen.setdefault(others, settings)
            if first is not settings and repr(first) != repr(settings):
                return False
        return len(seen) < len(cells)

    return next(filter(is_idle, cells[0][0]), None)
