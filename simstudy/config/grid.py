"""Expand a document's `grid` into one document for each combination of values."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import product

from simstudy.config.document import Node
from simstudy.config.layers import assign, path_of
from simstudy.config.model import Config
from simstudy.core.errors import unknown
from simstudy.core.settings import as_number

MOST_CELLS = 2000
SAME_IN_ALL_CELLS = {"seed", "replications", "title", "aim", "notes", "published", "grid"}
RESULT_COLUMNS = {
    *("study", "threshold", "scenario", "estimator", "replication", "truth"),
    *("estimate", "se", "ci_low", "ci_high", "status", "message"),
}

CellValues = dict[str, int | float | str]


def cells(document: Node) -> Iterator[tuple[CellValues, Node]]:
    grid = document.child("grid") or Node(None, "")
    if isinstance(grid.value, str | list):
        raise document.error(("grid",), "give each name its values, as in {n: [500, 2000]}.")
    axes = {key: _axis(document, key, node) for key, node in (grid.value or {}).items()}
    if (size := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise document.error(
            ("grid",),
            f"this makes {size:,} cells, and the limit is {MOST_CELLS:,}. Split the study.",
        )
    bare = assign(document, ["grid"], Node(None, ""))
    paths = {key: _path(document, bare, key) for key in axes}
    bare = _declaring(bare, [path[-1] for path in paths.values() if path[:-1] == ["parameters"]])
    for values in product(*axes.values()):
        cell = bare
        for key, value in zip(axes, values, strict=True):
            cell = assign(cell, paths[key], axes[key][value])
        yield dict(zip(axes, values, strict=True)), cell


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


def _axis(document: Node, key: str, node: Node) -> dict[int | float | str, Node]:
    axis = {}
    for item in node.value if isinstance(node.value, list) else [node]:
        plain = item.plain(as_written=True)  # it goes into seeds, so must not depend on a folder
        text = plain if isinstance(plain, str) else json.dumps(plain)
        number = as_number(text)
        value: int | float | str = text
        if number is not None:
            value = int(number) if number == int(number) and abs(number) < 2**53 else float(number)
        if value in axis:
            raise document.error(("grid", key), f"{value} is listed twice. List each value once.")
        axis[value] = item
    if not axis:
        raise document.error(("grid", key), "give at least one value.")
    return axis


def _path(document: Node, bare: Node, key: str) -> list[str]:
    path = path_of(key, bare)
    if path[0] in SAME_IN_ALL_CELLS:
        raise document.error(
            ("grid", key), "this is the same in all cells, so cannot be in a grid."
        )
    if key in RESULT_COLUMNS:
        raise document.error(("grid", key), "the results have a column of this name. Use another.")
    if len(path) > 1 or path[0] in Config.model_fields:
        return path
    if re.search(rf"\b{re.escape(key)}\b", json.dumps(bare.plain(), ensure_ascii=False)):
        return ["parameters", key]
    declared = (bare.child("parameters") or Node({}, "")).plain() or ()
    raise document.error(("grid", key), unknown("parameter", key, ["n", *declared]))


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
