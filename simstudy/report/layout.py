"""Which lines go together in tables and figures, and under what headings.

Studies and analyses of real data share this layout: a major heading for each grid cell and
estimand, a minor one for each scenario, and then a row for each estimator.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from simstudy.config.grid import CellValue
from simstudy.report.table import Cells, Heading, TableColumn, TableRows, TextTable, sections
from simstudy.study.results import MAIN_TABLE, NO_TABLE, UNNAMED_ESTIMAND, Line, Manifest

ONLY_SCENARIO = "main"
KEYS_IN_LABEL = ("estimand", "population", "term")
"""The keys of a line's cell that its estimand's label already puts into words."""
QUALIFIERS = {
    "at": "at time {}",
    "threshold": "threshold = {}",
    "subgroup": "{}",
    "comparison": "{}",
}
"""The other keys that say what is estimated, and how headings word them."""
GridValues = tuple[tuple[str, CellValue], ...]
Item = TypeVar("Item")
Key = TypeVar("Key")


class Place(NamedTuple):
    """A line's grid cell and what it estimates. Only lines of one place may be compared."""

    cell: GridValues
    estimand: str
    qualifiers: str
    """Any time, threshold, subgroup and comparison, in words."""
    names_estimand: bool
    """Whether a heading must name the estimand, as there may be others."""

    @property
    def target(self) -> str:
        return joined(self.estimand, self.qualifiers, by=", ")

    @property
    def heading(self) -> str:
        target = self.target if self.names_estimand else self.qualifiers
        return joined(cell_title(self.cell), target, by=", ")


@dataclass(frozen=True)
class LineBlock:
    """One table's lines of one place and scenario, as positions in `manifest.lines`."""

    table: str
    place: Place
    scenario: str
    lines: tuple[int, ...]


def places(manifest: Manifest) -> list[Place]:
    """The place of each line."""
    several = len({line.estimand for line in manifest.lines}) > 1
    # A study may vary a parameter of its own that is called `threshold`, say.
    varied = {key.rpartition(".")[2] for key in manifest.config.get("grid") or ()}
    qualifiers = [key for key in QUALIFIERS if key not in varied]

    def place(line: Line) -> Place:
        cell = dict(line.cell)
        if line.estimand == UNNAMED_ESTIMAND:  # other software's columns mean what they please
            label = value_text(cell.pop("estimand", line.estimand))
            words = []
        else:
            label = line.estimand
            in_label = keys_in_label(manifest, line)
            cell = {key: value for key, value in cell.items() if key not in in_label}
            words = [_qualifier(line, key, cell.pop(key)) for key in qualifiers if key in cell]
        named = several or any(key in line.cell and key not in cell for key in KEYS_IN_LABEL)
        shown = tuple((key_name(manifest, key), value) for key, value in cell.items())
        return Place(shown, label, ", ".join(words), named)

    return [place(line) for line in manifest.lines]


def keys_in_label(manifest: Manifest, line: Line) -> list[str]:
    """The keys that the line's estimand already puts into words.

    Other software's columns are never among them, nor is a labelled key of the grid.
    """
    grid = manifest.config.get("grid") or {}
    own = [key for key in KEYS_IN_LABEL if not isinstance(grid.get(key), dict)]
    return [] if line.estimand == UNNAMED_ESTIMAND else own


def key_name(manifest: Manifest, key: str) -> str:
    """What the config calls a key of the grid, or a parameter, in print."""
    return manifest.tables.names.get(key.casefold(), key)


def _qualifier(line: Line, key: str, value: CellValue) -> str:
    if (key, value) == ("subgroup", "all"):
        return "whole sample"
    if key == "at" and line.is_over_follow_up:
        return f"up to time {value_text(value)}"
    return QUALIFIERS[key].format(value_text(value))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items by their key, in order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def told_apart(items: Iterable[tuple[GridValues, Key]]) -> dict[GridValues, Key]:
    """Each cell's value, without the keys that make no difference to it."""
    pairs = list(dict.fromkeys(items))
    for key in reversed(dict.fromkeys(key for cell, _ in pairs for key, _ in cell)):
        fewer = dict.fromkeys(
            (tuple(each for each in cell if each[0] != key), value) for cell, value in pairs
        )
        if len({cell for cell, _ in fewer}) == len(fewer):
            pairs = list(fewer)
    return dict(pairs)


def by_estimand(manifest: Manifest, lines: Iterable[int]) -> dict[str, list[int]]:
    return grouped(lines, lambda index: manifest.lines[index].estimand)


def blocks(manifest: Manifest, lines: Iterable[int]) -> list[LineBlock]:
    """These lines by table, place and scenario, each in order of first appearance."""
    line, place = manifest.lines, places(manifest)
    return [
        LineBlock(*where, scenario, tuple(members))
        for where, group in grouped(lines, lambda at: (line[at].table, place[at])).items()
        for scenario, members in grouped(group, lambda at: line[at].scenario).items()
    ]


def lines_of(parts: Iterable[LineBlock]) -> list[int]:
    return [line for block in parts for line in block.lines]


def table_names(manifests: Iterable[Manifest]) -> list[str]:
    """The tables that these studies fill, the main one first."""
    names = dict.fromkeys(line.table for manifest in manifests for line in manifest.lines)
    shown = sorted((name for name in names if name != NO_TABLE), key=lambda n: n != MAIN_TABLE)
    # Someone who selects only lines that are in no table still wants to see them.
    return shown or list(names)


def lines_in(manifest: Manifest, *tables: str) -> list[int]:
    """The lines of these tables or, if none is named, of all that are printed."""
    wanted = tables or table_names([manifest])
    return [index for index, line in enumerate(manifest.lines) if line.table in wanted]


def value_text(value: CellValue) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"


def cell_title(cell: Iterable[tuple[str, CellValue]]) -> str:
    return ", ".join(f"{key} = {value_text(value)}" for key, value in cell)


def scenario_title(manifest: Manifest, scenario: str) -> str:
    title = manifest.scenario_titles.get(scenario, "")
    if scenario == ONLY_SCENARIO and not title:
        return ""
    return f"({scenario}) {title}" if title and title != scenario else f"Scenario {scenario}"


def separate_title(table: str) -> str:
    return "" if table in (MAIN_TABLE, NO_TABLE) else table


def joined(*parts: str, by: str = "; ") -> str:
    return by.join(part for part in parts if part)


def capitalised(text: str) -> str:
    """Capitalise the first letter. Unlike `str.capitalize`, it leaves `ATE` as it is."""
    return text[:1].upper() + text[1:]


def joint_title(manifests: Iterable[Manifest]) -> str:
    titles = [(manifest.name, manifest.title) for manifest in manifests]
    return titles[0][1] if len(titles) == 1 else ", ".join(name for name, _ in titles)


def line_name(line: Line) -> str:
    """Where a line is, in the config's own names."""
    scenario = "" if line.scenario == ONLY_SCENARIO else line.scenario
    return joined(cell_title(line.cell.items()), joined(scenario, line.estimator, by="/"))


def short_names(
    manifest: Manifest, lines: Collection[int], among: Iterable[int] | None = None
) -> list[str]:
    """The shortest names for an analysis's lines that fit no other line `among` these, or all."""
    several, place = len({line.scenario for line in manifest.lines}) > 1, places(manifest)

    def choices(at: int) -> tuple[str, ...]:
        line = manifest.lines[at]
        name = f"{line.scenario}/{line.estimator}" if several else line.estimator
        return name, f"{name} ({line.estimand})", f"{name} ({place[at].target})"

    others = set(range(len(place)) if among is None else among).difference(lines)
    taken = {name for at in others for name in choices(at)}
    names = (next((n for n in choices(at) if n not in taken), choices(at)[-1]) for at in lines)
    return list(dict.fromkeys(names))


def with_labels(manifest: Manifest, names: str) -> str:
    """Text made of `short_names`, with each estimator's label in place of its name.

    A name stays where its label would not tell it from another in its scenario.
    """
    several = len({line.scenario for line in manifest.lines}) > 1
    by_label = grouped(manifest.lines, lambda line: (line.scenario, line.label))
    labels = {}
    for (scenario, label), lines in by_label.items():
        if len({line.estimator for line in lines}) == 1:
            prefix = f"{scenario}/" if several else ""
            labels[prefix + lines[0].estimator] = prefix + label
    known = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    whole_name = rf"(?:^|(?<=, )|(?<=\())(?:{known})(?=$|, | \(|\))"
    return re.sub(whole_name, lambda name: labels.get(name[0], name[0]), names)


def headed_rows(
    manifest: Manifest,
    parts: Sequence[LineBlock],
    cells: Callable[[int], Cells],
    *,
    name_study: bool = False,
    estimand_in_title: bool = False,
) -> TableRows:
    """A row for each line, of its label and then its `cells`, under the headings of its block."""
    rows: list[Heading | Cells] = []
    previous, study = "", manifest.title if name_study else ""
    mixed = len({block.table for block in parts}) > 1
    for block in parts:
        place = block.place._replace(names_estimand=False) if estimand_in_title else block.place
        major = joined(study, separate_title(block.table) if mixed else "", place.heading)
        if major and major != previous:
            rows.append(Heading(major, major=True))
        previous = major
        if minor := scenario_title(manifest, block.scenario):
            rows.append(Heading(minor))
        rows.extend((manifest.lines[index].label, *cells(index)) for index in block.lines)
    return tuple(rows)


def methods_table(manifest: Manifest) -> TextTable:
    """Each estimator once, as it is in the first place that has it."""
    scenarios: dict[str, dict[str, Cells]] = defaultdict(dict)
    for line in manifest.lines:
        cells = (line.label, line.estimator, line.description or separate_title(line.table))
        scenarios[line.scenario].setdefault(line.estimator, cells)
    rows = sections((scenario_title(manifest, key), own.values()) for key, own in scenarios.items())
    columns = tuple(
        TableColumn(header, numeric=False) for header in ("Estimator", "Name", "Method")
    )
    return TextTable("Estimators by scenario", columns, rows)
