"""Sorting the columns and cutting them into blocks, once for all the trees of a fit."""

import math

import numpy as np

from simstudy.core.data import Bools, Floats, Ints
from simstudy.kernels.boosting_state import LANES, Blocks

BLOCKS_PER_ROOT_N = 1.75
"""Long blocks have loose bounds and short ones are many; about 2√n a column costs least."""
ROWS_PER_COMBINATION = 8
"""With fewer, sharing out the combinations' sums costs more than they save."""
SPARE_CELLS = 16
"""Where unused lanes add. With only one, each addition would wait for the last."""


def cut_into_blocks(columns: Floats, treated: Bools) -> Blocks:
    """Index `columns`, of shape (p, n), for the split search."""
    p, n = columns.shape
    rows = np.argsort(columns, axis=1)
    values = np.take_along_axis(columns, rows, axis=1)
    is_new = np.ones((p, n), np.bool_)
    is_new[:, 1:] = values[:, 1:] != values[:, :-1]
    start, last = _block_limits(is_new.ravel(), n)
    n_blocks = len(start)

    sizes = np.diff(start, append=p * n)
    by_position = np.repeat(np.arange(n_blocks), sizes).reshape(p, n)
    by_position += n_blocks * (treated[rows] & (last > start)[by_position])
    own_cells = np.empty((p, n), np.intp)
    np.put_along_axis(own_cells, rows, by_position, axis=1)

    cells, shares, n_cells = _combine(own_cells, 2 * n_blocks)
    spare = n_cells + np.arange(n) % SPARE_CELLS
    lanes = np.array(cells + [spare] * (-len(cells) % LANES), np.uint32).reshape(-1, LANES, n)
    return Blocks(
        values=values.ravel(),
        rows=rows.ravel().astype(np.uint32),
        is_new=is_new.ravel(),
        start=start.astype(np.uint32),
        last=last.astype(np.uint32),
        first_block=np.searchsorted(start, np.arange(p + 1) * n).astype(np.uint32),
        size=sizes.astype(float),
        inner=(last - start).astype(float),
        cells=lanes.transpose(0, 2, 1).copy(),
        shares=shares.astype(np.uint32),
        n_cells=n_cells + SPARE_CELLS,
    )


def _block_limits(is_new: Bools, n: int) -> tuple[Ints, Ints]:
    """The position of each block's first row, and of the first row with its highest value.

    Blocks are even on the arcsine scale, so they are shorter near the ends, where one row changes
    the gain most. A common value gets a block to itself, which is never read row by row.
    """
    per_column = math.ceil(BLOCKS_PER_ROOT_N * math.sqrt(n))
    blocks_before = np.arcsin(np.sqrt(np.arange(n + 1) / n)) * (2 / math.pi * per_column)
    runs = np.flatnonzero(is_new)  # of equal values
    begins = runs % n
    ends = begins + np.diff(runs, append=len(is_new))
    is_long = blocks_before[ends] - blocks_before[begins] >= 0.5
    stretch = runs // n * (per_column + 1) + blocks_before[begins].astype(np.intp)
    opens = np.ones(len(runs) + 1, np.bool_)
    opens[1:-1] = (stretch[1:] != stretch[:-1]) | is_long[1:] | is_long[:-1]
    return runs[opens[:-1]], runs[opens[1:]]


def _combine(own_cells: Ints, n_cells: int) -> tuple[list[Ints], Ints, int]:
    """Let columns with few cells share a cell for each combination of theirs.

    Returns each bundle's cell by row, the pairs of a combination and one of its columns' own
    cells, and the number of cells.
    """
    cells, shares = [], [np.empty((0, 2), np.intp)]
    for bundle in _bundles(own_cells):
        if len(bundle) == 1:
            cells.append(own_cells[bundle[0]])
            continue
        members = own_cells[bundle]
        key = np.zeros(members.shape[1], np.intp)
        for member in members:
            codes = _codes(member)
            key = key * (codes.max() + 1) + codes
        _, examples, combination = np.unique(key, return_index=True, return_inverse=True)
        cells.append(n_cells + combination)
        sources = np.repeat(n_cells + np.arange(len(examples)), len(bundle))
        shares.append(np.column_stack([sources, members[:, examples].T.ravel()]))
        n_cells += len(examples)
    return cells, np.concatenate(shares), n_cells


def _bundles(own_cells: Ints) -> list[list[int]]:
    """Group the columns so that no group has more combinations than are worth sharing out."""
    most = own_cells.shape[1] // ROWS_PER_COMBINATION
    widths = [int(_codes(cells).max()) + 1 for cells in own_cells]
    bundles: list[list[int]] = []
    combinations = math.inf
    for column in sorted(range(len(widths)), key=widths.__getitem__):
        if combinations * widths[column] > most:
            bundles.append([])
            combinations = 1
        bundles[-1].append(column)
        combinations *= widths[column]
    return bundles


def _codes(cells: Ints) -> Ints:
    """The cells renumbered from 0, without gaps."""
    return (np.cumsum(np.bincount(cells) > 0) - 1)[cells]
