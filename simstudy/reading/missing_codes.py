"""Values that look like a code for a gap, though the config does not say so."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.errors import InputError
from simstudy.formula.expression import Expression
from simstudy.formula.syntax import Number, walk
from simstudy.reading.labels import Column, label_key
from simstudy.reading.remedies import Remedies, in_expression
from simstudy.reading.sheet import Header

_USUAL = {
    9,
    *(int(digit * length) for digit in "789" for length in range(2, 10)),
    *(10**length - less for less in (2, 3) for length in range(2, 10)),
}
NUMBERS = frozenset(sign * code for code in _USUAL for sign in (1, -1))
LABELS = frozenset(("?", "*", "-", "--", "missing"))
NO_ROWS = np.arange(0)
FAR = 2
"""A code lies beyond the other values by more than this many times their range."""


def check_codes(
    name: str,
    column: Column,
    listed: Sequence[str],
    header: Header,
    lines: Ints,
    remedies: Remedies,
) -> list[str]:
    """Refuse an age of 999. A label such as `?` is a category in plain sight, and is only noted."""
    rows = NO_ROWS if column.levels or column.dated else _coded_rows(column.values)
    if len(rows):
        codes = [f"{code:.0f}" for code in dict.fromkeys(column.values[rows])]
        as_gap = remedies.for_column("missing_codes", name, *listed, *codes)
        as_value = remedies.for_column("derive", name, in_expression(name))
        raise InputError(
            f"{header.place(lines[rows[0]])}, column '{name}': {codes[0]} is far from the other "
            f"values, and looks like a code for a gap. If it is, add {as_gap}. If it is a true "
            f"value, add {as_value}."
        )
    return [
        f"Took '{level}' in {name} as a category. If it marks a gap, list it under missing_codes."
        for level in column.levels
        if label_key(level) in LABELS and "+" not in column.levels
    ]


def sees_to_codes(expression: Expression) -> bool:
    """Whether it makes gaps or names a code, as `ifelse(x == 9, NA, x)` and `x != 999` do."""
    numbers = {node.value for node in walk(expression.tree) if isinstance(node, Number)}
    return "NA" in expression.names or bool(numbers & NUMBERS)


def _coded_rows(values: Floats) -> Ints:
    if not {np.fmin.reduce(values), np.fmax.reduce(values)} & NUMBERS:
        return NO_ROWS
    far = np.isin(values, list(NUMBERS))
    while True:  # ages of 77 and 88 are among the other values, and widen their range
        others = values[~far & ~np.isnan(values)]
        if not len(others) or not (reach := FAR * np.ptp(others)):
            return NO_ROWS  # two values fit the same whatever they are
        near = far & (values <= others.max() + reach) & (values >= others.min() - reach)
        if not near.any():
            break
        far &= ~near
    if far.sum() == 1 and abs(values[far][0]) == 9:
        return NO_ROWS  # more likely a count
    return np.flatnonzero(far)
