"""The table of the parameters that were solved for."""

from collections.abc import Sequence

from simstudy.report.layout import cell_title, joined, key_name, told_apart
from simstudy.report.table import TextTable, columns_of
from simstudy.study.results import Manifest


def solution_tables(manifests: Sequence[Manifest]) -> list[TextTable]:
    return [_table(each, name_study=len(manifests) > 1) for each in manifests if each.solutions]


def _table(manifest: Manifest, name_study: bool) -> TextTable:
    solutions = manifest.solutions
    names = dict.fromkeys(name for each in solutions for name in each.values)
    by_cell = told_apart(
        (
            tuple((key_name(manifest, key), value) for key, value in each.cell.items()),
            tuple(f"{each.values[name]:#.5g}" if name in each.values else "" for name in names),
        )
        for each in solutions
    )
    rows = tuple((cell_title(cell) or "All", *values) for cell, values in by_cell.items())
    equations = dict.fromkeys(
        f"{key_name(manifest, name)} gives {equation}"
        for each in solutions
        for name, equation in each.equations.items()
    )
    return TextTable(
        joined("Solved parameters", manifest.title if name_study else "", by=": "),
        columns_of("Cells", *(key_name(manifest, name) for name in names)),
        rows,
        (f"{'; '.join(equations)}.",),
    )
