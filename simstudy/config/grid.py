"""Expand a document's `grid` into one document for each combination of values."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from simstudy.config.document import Node
from simstudy.config.layers import assign, path_of
from simstudy.config.model import Config
from simstudy.core.errors import Location, unknown
from simstudy.core.settings import as_number

MOST_CELLS = 2000
SAME_IN_ALL_CELLS = {"seed", "replications", "title", "aim", "notes", "published", "grid"}
RESULT_COLUMNS = {
    *("study", "threshold", "scenario", "estimator", "replication", "truth"),
    *("estimate", "se", "ci_low", "ci_high", "status", "message"),
}

CellValue = int | float | str
CellValues = dict[str, CellValue]
Assignment = tuple[list[str], Node]
"""A setting's path, and its value in a cell."""


def cells(document: Node) -> Iterator[tuple[CellValues, Node]]:
    """Each cell's values, and the document with them in place."""
    grid = document.child("grid") or Node(None, "")
    if isinstance(grid.value, str | list):
        raise document.error(("grid",), "give each name its values, as in {n: [500, 2000]}.")
    written = grid.value or {}
    bare = assign(document, ["grid"], Node(None, ""))
    labelled = [key for key, node in written.items() if is_labelled(key, node)]
    paths = _Paths(document, bare, _words(bare, [written[key] for key in labelled]))
    for key in written.keys() & RESULT_COLUMNS:
        raise document.error(("grid", key), "the results have a column of this name. Use another.")
    plain = {key: paths.of(key, ("grid", key)) for key in written if key not in labelled}
    axes = {
        key: _axis(document, key, node, plain[key])
        if key in plain
        else _labelled_axis(document, key, node, paths, plain)
        for key, node in written.items()
    }
    if (size := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise document.error(
            ("grid",),
            f"this makes {size:,} cells, and the limit is {MOST_CELLS:,}. Split the study.",
        )
    for combination in product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        # Labels go first, since one may replace a whole block in which another key then varies.
        assignments = [each for key in (*labelled, *plain) for each in axes[key][values[key]]]
        cell = _declaring(bare, [path[1] for path, _ in assignments if path[:-1] == ["parameters"]])
        for path, value in assignments:
            cell = assign(cell, path, value)
        yield values, cell


def is_labelled(key: str, axis: Node) -> bool:
    """Whether the axis is labels with their settings, and not one value that is a mapping."""
    return (
        "." not in key
        and isinstance(axis.value, dict)
        and all(isinstance(cell.value, dict | None) for cell in axis.value.values())
    )


def _declaring(document: Node, names: list[str]) -> Node:
    """With these parameters ahead of the declared ones, which may be expressions of them."""
    declared = document.child("parameters") or Node({}, document.place)
    if not isinstance(declared.value, dict):
        return document
    new = {name: Node("0", declared.place) for name in names if name not in declared.value}
    return (
        assign(document, ["parameters"], Node(new | declared.value, declared.place))
        if new
        else document
    )


def _words(bare: Node, labelled: Sequence[Node]) -> set[str]:
    """Every word of the settings, with those that labelled cells bring."""
    brought = [
        list(settings.values())
        for axis in labelled
        for settings in axis.plain().values()
        if settings
    ]
    return set(re.findall(r"\w+", json.dumps([bare.plain(), brought], ensure_ascii=False)))


@dataclass(frozen=True)
class _Paths:
    """Finds the setting that a key of the grid stands for."""

    document: Node
    bare: Node
    words: set[str]

    def of(self, key: str, location: Location) -> list[str]:
        path = path_of(key, self.bare)
        if path[0] in SAME_IN_ALL_CELLS:
            raise self.document.error(
                location, "this is the same in all cells, so cannot be in a grid."
            )
        if len(path) > 1 or path[0] in Config.model_fields:
            return path
        if key in self.words:
            return ["parameters", key]
        declared = (self.bare.child("parameters") or Node({}, "")).plain() or ()
        raise self.document.error(location, unknown("parameter", key, ["n", *declared]))

    def as_spelt(self, key: str) -> str:
        """The key, which was read in lower case, with its names as the settings spell them."""
        generate = self.bare.child("generate")
        block = generate.child("variables") if generate and "." in key else None
        names = (block or self.bare.child("parameters") or Node({}, "")).plain() or ()
        words = sorted(self.words, reverse="." in key)
        spelling = {word.casefold(): word for word in (*words, *names)}
        return ".".join(spelling.get(part, part) for part in key.split("."))


def _axis(
    document: Node, key: str, node: Node, path: list[str]
) -> dict[CellValue, list[Assignment]]:
    items = node.value if isinstance(node.value, list) else [node]
    # A value goes into seeds, so must not depend on a folder.
    plain = [item.plain(as_written=True) for item in items]
    texts = [each if isinstance(each, str) else json.dumps(each) for each in plain]
    values = _distinct(document, key, texts)
    return {value: [(path, item)] for value, item in zip(values, items, strict=True)}


def _labelled_axis(
    document: Node, key: str, node: Node, paths: _Paths, plain: Mapping[str, list[str]]
) -> dict[CellValue, list[Assignment]]:
    assert isinstance(node.value, dict)
    axis = {}
    labels = _distinct(document, key, node.value)
    for value, (label, cell) in zip(labels, node.value.items(), strict=True):
        axis[value] = list[Assignment]()
        for name, setting in cell.value.items() if isinstance(cell.value, dict) else ():
            location = ("grid", key, label, name)
            path = paths.of(paths.as_spelt(name), location)
            if path in plain.values():
                raise document.error(location, "the grid also has this as a key. Keep one.")
            axis[value].append((path, setting))
    return axis


def _distinct(document: Node, key: str, texts: Iterable[str]) -> list[CellValue]:
    values: dict[CellValue, None] = {}
    for value in map(cell_value, texts):
        if value in values:
            raise document.error(("grid", key), f"{value} is listed twice. List each value once.")
        values[value] = None
    if not values:
        raise document.error(("grid", key), "give at least one value.")
    return list(values)


def cell_value(text: str) -> CellValue:
    """The number that the text spells, or else the text."""
    number = as_number(text)
    if number is None:
        return text
    return int(number) if number == int(number) and abs(number) < 2**53 else float(number)


def idle_axis(cells: Sequence[tuple[CellValues, Config]]) -> str | None:
    """A key whose values all give the same settings, so that its cells would be mislabelled."""

    def settings(config: Config) -> str:
        passed_on = config.generate and config.generate.function  # expressions hold their own
        return repr(config if passed_on else config.model_copy(update={"parameters": {}}))

    def is_idle(key: str) -> bool:
        """In every combination of the other keys: under k = 0, b in k*b changes nothing."""
        seen: dict[tuple[object, ...], str] = {}
        for values, config in cells:
            others = tuple(value for name, value in values.items() if name != key)
            its = settings(config)
            if seen.setdefault(others, its) != its:
                return False
        return len(seen) < len(cells)

    return next(filter(is_idle, cells[0][0]), None)
