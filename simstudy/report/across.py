"""Set the values of one key side by side, as groups of a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from simstudy.report.layout import (
    ONLY_SCENARIO,
    capitalised,
    cell_title,
    key_name,
    keys_in_label,
    scenario_title,
)
from simstudy.study.results import Line, Manifest


@dataclass(frozen=True)
class Crossed:
    """A table's rows, as positions in the lines of `manifest`, which supplies their headings.

    rows: for each, the study's own line in each group of columns, by the group's title.
    """

    manifest: Manifest
    rows: dict[int, dict[str, int]]


def crossed(manifest: Manifest, lines: Sequence[int], key: str | None) -> Crossed:
    """Arrange lines with the values of `key` side by side. With no key there is one group."""
    if key is None:
        return Crossed(manifest, {index: {"": index} for index in lines})
    rows: dict[object, tuple[Line, dict[str, int]]] = {}
    for index in lines:
        group, row = _split(manifest, manifest.lines[index], key)
        identity = tuple(row.cell.items()), row.estimand, row.scenario, row.estimator
        rows.setdefault(identity, (row, {}))[1][group] = index
    update: dict[str, object] = {"lines": tuple(row for row, _ in rows.values())}
    if key == "scenario":
        update["scenario_titles"] = {}
    return Crossed(
        manifest.model_copy(update=update), dict(enumerate(own for _, own in rows.values()))
    )


def _split(manifest: Manifest, line: Line, key: str) -> tuple[str, Line]:
    """The title of the line's group, and the line without what that title says."""
    cell = dict(line.cell)
    if key == "scenario":
        title = scenario_title(manifest, line.scenario) or line.scenario
        return title, line.model_copy(update={"scenario": ONLY_SCENARIO})
    if key == "estimator":  # the last key of the grid then names the rows
        last = [(key_name(manifest, name), cell.pop(name)) for name in list(cell)[-1:]]
        row = {"cell": cell, "estimator": cell_title(last), "label": cell_title(last)}
        return line.label, line.model_copy(update=row)
    if key not in cell:
        return "", line
    if key in (in_label := keys_in_label(manifest, line)):
        cell = {name: value for name, value in cell.items() if name not in in_label}
        return capitalised(line.estimand), line.model_copy(update={"cell": cell, "estimand": ""})
    title = cell_title([(key_name(manifest, key), cell.pop(key))])
    return title, line.model_copy(update={"cell": cell})
