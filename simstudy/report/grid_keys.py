"""Telling the design factors in someone else's table from seeds, timings and other by-products."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.report.segments import Indices

FEW_VALUES = 20


@dataclass(frozen=True)
class GridKeys:
    """The columns taken as the grid's keys, and `doubtful` ones that might have been."""

    chosen: list[str]
    doubtful: list[str]


def combination_codes(first: Indices, *others: Indices) -> Indices:
    """A code from 0 for each combination of these codes, in order of first appearance."""
    for codes in others:
        first, _ = pd.factorize(first * (codes.max() + 1) + codes)
    return first


def infer_grid_keys(
    line: Indices, replication: Indices | None, columns: Mapping[str, Indices]
) -> GridKeys:
    """The columns that tell apart rows of one replication, or that cut all lines evenly.

    A column with about as many values as rows, such as a seed, would do both, and is never a key.
    All arguments are codes from 0.
    """

    def groups(keys: Sequence[str]) -> Indices:
        return combination_codes(line, *(columns[key] for key in keys))

    def repeats(keys: Sequence[str]) -> int:
        return (
            0
            if replication is None
            else len(line) - 1 - combination_codes(groups(keys), replication).max()
        )

    def splits(keys: Sequence[str], name: str) -> bool:
        return bool(groups([*keys, name]).max() > groups(keys).max())

    rows_a_group = 1 if replication is not None and replication.max() == 0 else 2
    plausible = [
        name
        for name in sorted(columns, key=lambda name: columns[name].max())
        if groups([name]).max() < len(line) / rows_a_group
    ]
    chosen: list[str] = []
    for name in plausible:
        if repeats([*chosen, name]) < repeats(chosen):
            chosen.append(name)
    for name in list(chosen):  # A flag such as `converged` may have told some rows apart by chance.
        if repeats(others := [key for key in chosen if key != name]) == repeats(chosen):
            chosen = others
    for name in plausible:
        sizes = np.bincount(groups([*chosen, name]))
        if splits(chosen, name) and sizes.min() == sizes.max() > 1:
            chosen.append(name)
    return GridKeys(
        [name for name in columns if name in chosen],
        [name for name in plausible if columns[name].max() < FEW_VALUES and splits(chosen, name)],
    )
