"""Sorting the columns and cutting them into blocks, once for all the trees of a fit."""

import math

import numpy as np

from simstudy.core.data import Bools, Floats, Ints
from simstudy.kernels.boosting_state import LANES, Blocks

BLOCKS_PER_ROOT_N = 1.75
"""Long blocks have loose bounds and short ones are many; about 2√n a column costs least."""
ROWS_PER_COMBINATION = 8
"""With fewer, unbundling the combinations' sums costs more than bundling saves."""
SPARE_BINS = 16
"""The bins that unused lanes add to. With only one, each addition would wait for the last."""


def cut_into_blocks(columns: Floats, treated: Bools, weights: Floats) -> Blocks:
    """Sort `columns`, of shape (p, n), cut them into blocks, and give each row its bins."""
    p, n = columns.shape
    rows = np.argsort(columns, axis=1)
    values = np.take_along_axis(columns, rows, axis=1)
    is_new = np.ones((p, n), np.bool_)
    is_new[:, 1:] = values[:, 1:] != values[:, :-1]
    start, last = _block_limits(is_new.ravel(), n)
    n_blocks = len(start)

    sizes = np.diff(start, append=p * n)
    has_several_values = last > start
    bin_at = np.repeat(np.arange(n_blocks), sizes).reshape(p, n)  # by position
    bin_at += n_blocks * (treated[rows] & has_several_values[bin_at])
    own_bins = np.empty((p, n), np.intp)
    np.put_along_axis(own_bins, rows, bin_at, axis=1)

    bins, bundled, n_bins = _bundle(own_bins, 2 * n_blocks)
    spare = n_bins + np.arange(n) % SPARE_BINS
    lanes = np.array(bins + [spare] * (-len(bins) % LANES), np.uint32).reshape(-1, LANES, n)

    # The weight below each block's highest value, and at it. `reduceat` gives an empty part the
    # weight of the next row, so those are set to 0.
    parts = np.add.reduceat(weights[rows.ravel()], np.column_stack([start, last]).ravel())
    inner_weight = np.where(has_several_values, parts[::2], 0)
    return Blocks(
        values=values.ravel(),
        rows=rows.ravel().astype(np.uint32),
        is_new=is_new.ravel(),
        start=start.astype(np.uint32),
        last=last.astype(np.uint32),
        first_block=np.searchsorted(start, np.arange(p + 1) * n).astype(np.uint32),
        weight=inner_weight + parts[1::2],
        inner_weight=inner_weight,
        bins=lanes.transpose(0, 2, 1).copy(),
        bundled=bundled.astype(np.uint32),
        n_bins=n_bins + SPARE_BINS,
    )


def _block_limits(is_new: Bools, n: int) -> tuple[Ints, Ints]:
    """The position of each block's first row, and of the first row with its highest value.

    Blocks are even on the arcsine scale, so they are shorter near the ends, where one row changes
    the gain most. A common value gets a block to itself, which is never read row by row.
    """
    per_column = math.ceil(BLOCKS_PER_ROOT_N * math.sqrt(n))
    blocks_before = np.arcsin(np.sqrt(np.arange(n + 1) / n)) * (2 / math.pi * per_column)
    runs = np.flatnonzero(is_new)  # where each run of equal values starts
    begins = runs % n
    ends = begins + np.diff(runs, append=len(is_new))
    is_long = blocks_before[ends] - blocks_before[begins] >= 0.5
    interval = runs // n * (per_column + 1) + blocks_before[begins].astype(np.intp)
    starts_block = np.ones(len(runs) + 1, np.bool_)
    starts_block[1:-1] = (interval[1:] != interval[:-1]) | is_long[1:] | is_long[:-1]
    return runs[starts_block[:-1]], runs[starts_block[1:]]


def _bundle(own_bins: Ints, n_bins: int) -> tuple[list[Ints], Ints, int]:
    """Bundle the columns that have few bins, with one bin for each combination of theirs.

    Returns each bundle's bin by row, the pairs of a combination and one of its columns' own
    bins, and the number of bins.
    """
    bins, bundled = [], [np.empty((0, 2), np.intp)]
    for bundle in _choose_bundles(own_bins):
        if len(bundle) == 1:
            bins.append(own_bins[bundle[0]])
            continue
        members = own_bins[bundle]
        key = np.zeros(members.shape[1], np.intp)
        for member in members:
            codes = _renumbered(member)
            key = key * (codes.max() + 1) + codes
        _, examples, combination = np.unique(key, return_index=True, return_inverse=True)
        bins.append(n_bins + combination)
        sources = np.repeat(n_bins + np.arange(len(examples)), len(bundle))
        bundled.append(np.column_stack([sources, members[:, examples].T.ravel()]))
        n_bins += len(examples)
    return bins, np.concatenate(bundled), n_bins


def _choose_bundles(own_bins: Ints) -> list[list[int]]:
    """Group the columns so that no group has more combinations than are worth unbundling."""
    most = own_bins.shape[1] // ROWS_PER_COMBINATION
    widths = [int(_renumbered(bins).max()) + 1 for bins in own_bins]
    bundles: list[list[int]] = []
    combinations = math.inf
    for column in sorted(range(len(widths)), key=widths.__getitem__):
        if combinations * widths[column] > most:
            bundles.append([])
            combinations = 1
        bundles[-1].append(column)
        combinations *= widths[column]
    return bundles


def _renumbered(bins: Ints) -> Ints:
    """The bins that occur, renumbered 0, 1, 2 and so on."""
    return (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
