"""A treatment's labels to numbered arms, with the reference as arm 0."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simstudy.core.data import Table
from simstudy.core.errors import MOST_NAMES_LISTED, InputError
from simstudy.reading import labels
from simstudy.reading.labels import ParsedColumn, number_label

MOST_ARMS = 20
"""A column with more values is likelier a dose or an identifier than a treatment's arms."""


def code_arms(table: Table, column: str, reference: str) -> Table:
    """Recode `column` as arms numbered from the reference, with their labels as its levels."""
    found, codes = values_of_treatment(table, column)
    order = reference_first(column, found.levels, reference, codes)
    table = replace(table, levels={**table.levels, column: tuple(found.levels)})
    return in_order(table.assign(column, found.values), column, order)


def values_of_treatment(table: Table, column: str) -> tuple[ParsedColumn, list[str]]:
    """The column as categories, and the code that its file has for each of their levels."""
    given = table.levels.get(column, ())
    found = labels.as_categories(ParsedColumn(table[column], given))
    code_of = dict(zip(given, getattr(given, "codes", given), strict=True))
    return found, [code_of.get(level, level) for level in found.levels]


def some_labels(levels: Sequence[str]) -> str:
    """The first of these labels, for a message."""
    shown = ", ".join(f"'{level}'" for level in levels[:MOST_NAMES_LISTED])
    return f"{shown}, ..." if len(levels) > MOST_NAMES_LISTED else shown


def reference_first(
    column: str, levels: Sequence[str], reference: str, codes: Sequence[str] = ()
) -> tuple[int, ...]:
    """The positions of the levels: the reference, named by label or by code, and then the rest."""
    if not 2 <= len(levels) <= MOST_ARMS:
        raise InputError(
            f"the treatment {column} may have 2 to {MOST_ARMS} arms, and has {len(levels):,}. "
            "Check the column and the filter, or group its values with `derive`."
        )
    wanted = number_label(reference)
    named = labels.matching(wanted, levels) or labels.matching(wanted, codes)
    if len(named) != 1:
        raise InputError(
            f"{column} has no value '{reference}'. Its values are {some_labels(levels)}."
        )
    return (*named, *(at for at in range(len(levels)) if at not in named))


def levels_of(table: Table, column: str) -> tuple[str, ...]:
    """The levels of a simulated treatment, which is categorical or else 0/1."""
    return table.levels.get(column, ("0", "1"))


def in_order(table: Table, column: str, order: Sequence[int]) -> Table:
    """`table` with the column's levels renumbered into this order."""
    names = tuple(levels_of(table, column)[at] for at in order)
    arms = labels.look_up(table[column], np.argsort(order).astype(float))
    return replace(table.assign(column, arms), levels={**table.levels, column: names})
