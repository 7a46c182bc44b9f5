"""Growing and replaying boosted trees whose splits are exact.

Trying every threshold in every leaf is most of boosting's cost, and few thresholds come close to
winning. So each sorted column is cut into blocks of rows, and a leaf keeps sums by block. They
give the gain of the split at a block's start, and an upper bound for the splits inside it. Only
the blocks whose bound reaches the best known gain are read row by row.

Under a small shrinkage the residuals creep, and the same few leaves recur from tree to tree. So the
sums are those of a snapshot, and are kept for each leaf until the next one. The root of a gain is
the length of a projection of the residuals, so it has moved no further than they have: the *lag*.
Bounds are widened by that, and blocks are read with the present residuals.

Residuals are held as whole numbers of a tiny unit. Their sums are then exact: the order of the
rows cannot matter, and one child's sums can be had by subtracting the other's. They and the counts
are floats all the same, since most processors cannot convert a vector of 64-bit integers.
"""

import math
from typing import cast

import numpy as np

from simstudy.core.data import Floats
from simstudy.kernels.boosting_state import (
    CONTROLS,
    COUNT,
    COUNT_BEFORE,
    LANES,
    RESIDUAL_BEFORE,
    TREATED,
    Blocks,
    Labels,
    Leaves,
    Rows,
    Sums,
    Survey,
    Tallies,
    Trees,
)
from simstudy.kernels.jit import kernel

MOST_LOGIT = 30.0
"""Keeps probabilities off 0 and 1 under separation."""
MOST_ODDS = math.exp(MOST_LOGIT)
TIE = 1e-11
"""Gains within this fraction of each other are equal."""
LEAST_GAIN = 1e-20
"""A smaller gain is a zero with rounding error."""
MOST_DRIFT = 0.008
"""How far a residual may move before the blocks are surveyed again. Affects only speed."""
MOST_LAG = 0.03
"""The lag, as a share of the root of the best gain, that ends a snapshot. Affects only speed."""
MOST_SHRINKAGE = 0.002
"""With more, a snapshot would end before it paid off, so each tree takes one. Likewise."""

ROOT = ZERO = cast(int, np.int64(0))  # a literal 0 would make numba compile a step a second time
ONE = np.uint64(1)  # keeps an unsigned index unsigned

# No kernel here allocates, and counting references to its arrays would cost more than its loops.
entry = kernel(_nrt=False)
INLINED = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
step = kernel(**INLINED, fastmath={"nnan", "nsz"})
reordering_step = kernel(**INLINED, fastmath={"nnan", "nsz", "reassoc"})  # so that sums vectorise


@entry
def grow(
    blocks: Blocks,
    rows: Rows,
    leaves: Leaves,
    tallies: Tallies,
    survey: Survey,
    trees: Trees,
    first: int,
    stop: int,
    shrinkage: float,
    min_leaf: int,
) -> None:
    """Fill in trees `first` to `stop - 1`, and apply them to `rows.odds`."""
    splits = trees.parent.shape[1]
    for tree in range(first, stop):
        _start_tree(rows, leaves)
        if shrinkage > MOST_SHRINKAGE or not _snapshot_serves(rows, tallies, splits):
            _take_snapshot(rows, tallies)
            _tally(blocks, rows, leaves, tallies, ROOT)
            _update_survey(blocks, rows, tallies, survey)
            _bound_gains(blocks, leaves, tallies, survey, ROOT, min_leaf)
        for new in range(1, splits + 1):
            parent, position = _best_split(blocks, rows, leaves, tallies, new, min_leaf)
            if position < 0:
                break
            moves_left = _record_split(blocks, rows, trees, tree, parent, position)
            _move_rows(blocks, rows, leaves, parent, new, position, moves_left)
            whole = leaves.slot[parent]
            if new < splits and not _find_slots(blocks, leaves, tallies, parent, new, position):
                _tally(blocks, rows, leaves, tallies, new)
                _subtract(tallies, whole, leaves.slot[new], leaves.slot[parent])
                for leaf in (parent, new):
                    _bound_gains(blocks, leaves, tallies, survey, leaf, min_leaf)
        factor, largest = trees.factor[tree, : trees.size[tree] + 1], 0.0
        for leaf in range(len(factor)):
            change = shrinkage * leaves.residual[leaf] / max(leaves.curvature[leaf], 1.0)
            factor[leaf] = math.exp(min(change, 2 * MOST_LOGIT))
            largest = max(largest, abs(change))
        survey.drift[0] += largest / 4  # p moves at most a quarter as far as its logit
        _update_odds(rows.odds, rows.leaf, factor)


@entry
def replay(
    columns: Floats, trees: Trees, first: int, stop: int, odds: Floats, leaf: Labels
) -> None:
    """Apply trees `first` to `stop - 1` to the odds of any rows. `leaf` is working space."""
    for tree in range(first, stop):
        for row in range(len(odds)):
            leaf[row] = 0
        for split in range(trees.size[tree]):
            values = columns[trees.column[tree, split]]
            parent, threshold = trees.parent[tree, split], trees.threshold[tree, split]
            moves_left = trees.moves_left[tree, split]
            for row in range(len(odds)):
                moves = (leaf[row] == parent) & ((values[row] < threshold) == moves_left)
                leaf[row] = split + 1 if moves else leaf[row]
        _update_odds(odds, leaf, trees.factor[tree, : trees.size[tree] + 1])


@entry
def trace(
    columns: Floats, trees: Trees, first: int, odds: Floats, leaf: Labels, path: Floats
) -> None:
    """Replay the trees from `first` on, keeping the odds after each in a column of `path`."""
    for index in range(path.shape[1]):
        replay(columns, trees, first + index, first + index + 1, odds, leaf)
        for row in range(len(odds)):
            path[row, index] = odds[row]


@step
def _larger(one: float, other: float) -> float:
    """Positive floats sort as their bits do, and a running maximum of integers vectorises."""
    bits = max(np.float64(one).view(np.int64), np.float64(other).view(np.int64))
    return np.int64(bits).view(np.float64)


@step
def _update_odds(odds: Floats, leaf: Labels, factor: Floats) -> None:
    """Multiplying odds takes one `exp` a leaf, where adding to logits would take one a row."""
    for row in range(len(odds)):
        odds[row] = min(max(odds[row] * factor[leaf[row]], 1 / MOST_ODDS), MOST_ODDS)


@reordering_step
def _start_tree(rows: Rows, leaves: Leaves) -> None:
    """Compute the residuals, and put all rows in the root."""
    total_residual = total_curvature = 0.0
    for row in range(len(rows.odds)):
        odds = rows.odds[row]
        residual = np.rint((1.0 if rows.treated[row] else -odds) * rows.scale / (1 + odds))
        rows.residual[row] = residual
        total_residual += residual
        total_curvature += _curvature(residual, rows.scale)
    for row in range(len(rows.leaf)):
        rows.leaf[row] = ROOT
    leaves.size[ROOT] = len(rows.odds)
    leaves.residual[ROOT] = total_residual
    leaves.curvature[ROOT] = total_curvature
    leaves.slot[ROOT] = leaves.ranking[0] = ROOT


@step
def _curvature(residual: float, scale: float) -> float:
    """p (1 - p), as the residual's size is p or 1 - p."""
    return np.rint(abs(residual) * (1 - abs(residual) * (1 / scale)))  # type: ignore[no-any-return]


@reordering_step
def _snapshot_serves(rows: Rows, tallies: Tallies, splits: int) -> bool:
    """Measure the lag, and say whether it is small and there are slots for one more tree."""
    squares = 0.0
    for row in range(len(rows.residual)):
        squares += (rows.residual[row] - tallies.residual[row]) ** 2
    tallies.lag[0] = math.sqrt(squares) * (1 + 1e-6)  # a shade more, for rounding
    has_room = tallies.used[0] + 2 * splits <= len(tallies.split)
    return bool(has_room and squares <= MOST_LAG**2 * tallies.known_gain[ROOT])


@step
def _take_snapshot(rows: Rows, tallies: Tallies) -> None:
    for row in range(len(rows.residual)):
        tallies.residual[row] = rows.residual[row]
    tallies.used[0], tallies.lag[0] = 1, 0.0


@step
def _find_slots(
    blocks: Blocks, leaves: Leaves, tallies: Tallies, parent: int, new: int, position: int
) -> bool:
    """Give a split's two leaves their slots, and say whether those already hold their tallies."""
    split, slot = leaves.slot[parent] * len(blocks.rows) + position, 1
    while slot < tallies.used[0] and tallies.split[slot] != split:
        slot += 2
    found = slot < tallies.used[0]
    tallies.split[slot], tallies.used[0] = split, max(tallies.used[0], slot + 2)
    leaves.slot[parent], leaves.slot[new] = slot, slot + 1
    return bool(found)


@step
def _tally(blocks: Blocks, rows: Rows, leaves: Leaves, tallies: Tallies, leaf: int) -> None:
    """Sum the snapshot in the newest leaf by cell and then along the blocks, and count its rows."""
    counting = leaf != ROOT  # whose counts are those of the blocks themselves
    histogram = tallies.histogram
    for slot in range(len(histogram)):
        histogram[slot] = 0
    for group in range(len(blocks.cells)):
        for member in range(np.uint64(leaves.size[leaf])):
            row = np.uint64(rows.moved[member]) if counting else member
            residual = tallies.residual[row]
            for lane in range(LANES):
                _add(histogram, blocks.cells[group, row, lane], residual, 1.0, counting)
    for share in range(len(blocks.shares)):
        source = np.uint64(blocks.shares[share, 0]) << ONE
        cell = blocks.shares[share, 1]
        _add(histogram, cell, histogram[source], histogram[source + ONE], counting)

    sums, treated = tallies.sums[leaves.slot[leaf]], histogram[2 * len(blocks.start) :]
    for column in range(len(blocks.first_block) - 1):
        residual = count = 0.0
        for block in range(blocks.first_block[column], blocks.first_block[column + 1]):
            at = np.uint64(block) << ONE
            size = histogram[at + ONE] + treated[at + ONE] if counting else blocks.size[block]
            sums[COUNT, block], sums[COUNT_BEFORE, block] = size, count
            sums[TREATED, block], sums[CONTROLS, block] = treated[at], histogram[at]
            sums[RESIDUAL_BEFORE, block] = residual
            residual += histogram[at] + treated[at]
            count += size
        tallies.total[leaves.slot[leaf]] = residual


@step
def _add(histogram: Sums, cell: int, residual: float, count: float, counting: bool) -> None:
    """A cell's two numbers are neighbours, so that the processor can store them together."""
    at = np.uint64(cell) << ONE
    histogram[at] += residual
    if counting:
        histogram[at + ONE] += count


@step
def _subtract(tallies: Tallies, whole: int, part: int, rest: int) -> None:
    """Fill the slot of the rows that did not move, which tend to be the majority."""
    sums = tallies.sums
    for kind in range(sums.shape[1]):
        for block in range(sums.shape[2]):
            sums[rest, kind, block] = sums[whole, kind, block] - sums[part, kind, block]
    tallies.total[rest] = tallies.total[whole] - tallies.total[part]


@step
def _update_survey(blocks: Blocks, rows: Rows, tallies: Tallies, survey: Survey) -> None:
    """Residuals move little from tree to tree, so an old survey plus a margin serves for many."""
    if survey.drift[0] > MOST_DRIFT:
        survey.drift[0] = 0.0
        for block in range(len(blocks.start)):
            total = peak = trough = 0.0
            for position in range(blocks.start[block], blocks.last[block]):
                total += rows.residual[blocks.rows[position]]
                peak, trough = max(peak, total), min(trough, total)
            survey.peak[block], survey.trough[block] = peak, trough
    sums, drift = tallies.sums[ROOT], survey.drift[0] * rows.scale + 2  # 2 for rounding
    for block in range(len(blocks.start)):
        margin = blocks.inner[block] * drift
        survey.headroom[block] = margin + survey.peak[block] - sums[CONTROLS, block]
        survey.legroom[block] = margin - survey.trough[block] + sums[TREATED, block]


@step
def _bound_gains(
    blocks: Blocks, leaves: Leaves, tallies: Tallies, survey: Survey, leaf: int, min_leaf: int
) -> None:
    """Find the gain at the start of each block, and a bound on the gains within it.

    With k of the leaf's n rows on the left, whose residuals exceed the leaf's mean by d in all,
    the gain is n d² / (k (n - k)). Only treated rows have positive residuals. So within a block
    the leaf's sum rises at most by the sum over its treated rows, and at most by the peak for all
    rows plus what the controls outside the leaf took off that peak. A fall mirrors a rise.
    """
    count, slot = leaves.size[leaf], leaves.slot[leaf]
    tallies.known_gain[slot] = 0.0
    if count < 2 * min_leaf:
        return
    n, mean = float(count), tallies.total[slot] / count
    sums, bounds, known = tallies.sums[slot], tallies.bound[slot], 0.0
    for block in range(len(blocks.start)):
        k = sums[COUNT_BEFORE, block]
        d = sums[RESIDUAL_BEFORE, block] - k * mean
        gain = n * d * d / max(k * (n - k), 1.0)
        gain = gain if (k >= min_leaf) & (n - k >= min_leaf) else 0.0
        known = _larger(known, gain)

        size, treated, controls = sums[COUNT, block], sums[TREATED, block], sums[CONTROLS, block]
        rise = min(treated, survey.headroom[block] + controls)
        fall = min(-controls, survey.legroom[block] - treated)
        extreme = max(rise + size * max(-mean, 0.0) + d, fall + size * max(mean, 0.0) - d)
        fewest, most = max(k + 1, float(min_leaf)), min(k + size - 1, n - min_leaf)
        inner = n * extreme * extreme / max(min(fewest * (n - fewest), most * (n - most)), 1.0)
        has_inner_splits = (blocks.inner[block] > 0) & (fewest <= most)
        bounds[block] = max(gain, inner if has_inner_splits else 0.0)
    tallies.known_gain[slot] = known


@step
def _shifted(gain: float, lag: float) -> float:
    """A gain whose root has moved by `lag`."""
    return max(math.sqrt(gain) + lag, 0.0) ** 2


@step
def _best_split(
    blocks: Blocks, rows: Rows, leaves: Leaves, tallies: Tallies, n_leaves: int, min_leaf: int
) -> tuple[int, int]:
    """The leaf to split and the first position on the right, which is -1 if nothing gains."""
    to_beat = LEAST_GAIN * rows.scale * rows.scale
    for leaf in range(n_leaves):
        known = _shifted(tallies.known_gain[leaves.slot[leaf]], -tallies.lag[0])
        to_beat = max(to_beat, known * (1 - TIE))
    best_leaf, best_position = 0, -1
    for rank in range(n_leaves):
        leaf = int(leaves.ranking[rank])
        if leaves.size[leaf] >= 2 * min_leaf:
            to_beat, position = _search_leaf(blocks, rows, leaves, tallies, leaf, to_beat, min_leaf)
            if position >= 0:
                best_leaf, best_position = leaf, position
    return best_leaf, best_position


@step
def _search_leaf(
    blocks: Blocks,
    rows: Rows,
    leaves: Leaves,
    tallies: Tallies,
    leaf: int,
    to_beat: float,
    min_leaf: int,
) -> tuple[float, int]:
    """The gain to beat from here on, and the position of the leaf's best split if it beat it."""
    slot, lag = leaves.slot[leaf], tallies.lag[0]
    bounds, least, listed = tallies.bound[slot], _shifted(to_beat, -lag), np.uint64(0)
    for block in range(len(bounds)):  # always writing avoids an unpredictable branch
        tallies.shortlist[listed] = block
        listed += np.uint64(bounds[block] >= least)  # even a bound of 0, if the lag allows

    best, reached, before = -1, ZERO, 0.0
    for index in range(listed):
        block = tallies.shortlist[index]
        if bounds[block] < least:  # the gain to beat has risen since
            continue
        if lag == 0:
            before = tallies.sums[slot, RESIDUAL_BEFORE, block]
        else:
            start = int(np.int64(blocks.start[block]))
            before, reached = _sum_before(blocks, rows, leaves, leaf, start, reached, before), start
        k = tallies.sums[slot, COUNT_BEFORE, block]
        floor = to_beat * (1 - 4 * MOST_LAG) if lag > 0 else to_beat  # a lower gain is no rival
        to_beat, position, most = _read_block(
            blocks, rows, leaves, leaf, block, k, before, floor, to_beat, min_leaf
        )
        # A bound that has been read is tight, and spares later trees most of their reading.
        bounds[block] = min(bounds[block], _shifted(most, lag) * (1 + TIE))
        if position >= 0:
            best, least = position, _shifted(to_beat, -lag)
    return to_beat, best


@reordering_step
def _sum_before(
    blocks: Blocks, rows: Rows, leaves: Leaves, leaf: int, position: int, reached: int, known: float
) -> float:
    """The leaf's present residuals before a position in its column, summed from the nearer side.

    `known` is that sum for the earlier position `reached`, which may be in another column.
    """
    n = len(rows.leaf)
    start = position - position % n
    if reached < start:
        reached, known = start, 0.0
    onward = position - reached <= start + n - position
    side = blocks.rows[reached:position] if onward else blocks.rows[position : start + n]
    is_leaf, has_all, total = leaves.identity[leaf], leaves.size[leaf] == n, 0.0
    for index in range(len(side)):
        row = side[index]
        total += rows.residual[row] if has_all else rows.residual[row] * is_leaf[rows.leaf[row]]
    return known + total if onward else float(leaves.residual[leaf] - total)


@step
def _read_block(
    blocks: Blocks,
    rows: Rows,
    leaves: Leaves,
    leaf: int,
    block: int,
    k: float,
    before: float,
    floor: float,
    to_beat: float,
    min_leaf: int,
) -> tuple[float, int, float]:
    """Try each split in a block that has `k` of the leaf's rows before it, summing to `before`.

    Returns the gain to beat from here on, the position that beat it or -1, and the largest gain
    or `floor` if that is more.
    """
    n, mean = float(leaves.size[leaf]), leaves.residual[leaf] / leaves.size[leaf]
    is_leaf = leaves.identity[leaf]  # a look-up, as a comparison would become a branch
    d, best, most, bar = before - k * mean, -1, floor, floor / n
    position = np.uint64(blocks.start[block])
    while position <= blocks.last[block]:
        if d * d > bar * (k * (n - k)):  # which spares most rows a division
            gain = n * d * d / max(k * (n - k), 1.0)
            most = max(most, gain)
            if gain > to_beat and blocks.is_new[position] and min_leaf <= k <= n - min_leaf:
                to_beat, best = gain * (1 + TIE), int(np.int64(position))
        row = blocks.rows[position]
        k += is_leaf[rows.leaf[row]]
        d += is_leaf[rows.leaf[row]] * (rows.residual[row] - mean)
        position += ONE
    return to_beat, best, most


@step
def _record_split(
    blocks: Blocks, rows: Rows, trees: Trees, tree: int, parent: int, position: int
) -> bool:
    """Add a split to a tree, and say whether its left side is the one to move."""
    below, above = position - 1, position
    while rows.leaf[blocks.rows[below]] != parent:
        below -= 1
    while rows.leaf[blocks.rows[above]] != parent:
        above += 1
    low, high = blocks.values[below], blocks.values[above]
    # A shade under midway, so that a new row at the midpoint goes right whatever its units.
    threshold = low + (high / 2 - low / 2) * (1 - 1e-9)
    n, split = len(rows.leaf), trees.size[tree]
    moves_left = 2 * (position % n) < n  # the shorter walk
    trees.parent[tree, split] = parent
    trees.column[tree, split] = position // n
    trees.threshold[tree, split] = threshold if threshold > low else high
    trees.moves_left[tree, split] = moves_left
    trees.size[tree] += 1
    return moves_left


@reordering_step
def _move_rows(
    blocks: Blocks, rows: Rows, leaves: Leaves, parent: int, new: int, position: int, left: bool
) -> None:
    """Make a new leaf of the parent's rows on one side of a position."""
    n = len(rows.leaf)
    start = position - position % n
    side = blocks.rows[start:position] if left else blocks.rows[position : start + n]
    count = 0
    for index in range(len(side)):  # always writing avoids an unpredictable branch
        rows.moved[np.uint64(count)] = side[index]
        count += rows.leaf[side[index]] == parent
    residual = curvature = 0.0
    for index in range(count):
        row = rows.moved[index]
        rows.leaf[row] = new
        residual += rows.residual[row]
        curvature += _curvature(rows.residual[row], rows.scale)
    leaves.size[new], leaves.residual[new], leaves.curvature[new] = count, residual, curvature
    leaves.size[parent] -= count
    leaves.residual[parent] -= residual
    leaves.curvature[parent] -= curvature
    # The left child takes its parent's rank, and the right child comes last.
    leaves.ranking[new] = parent if left else new
    for rank in range(new):
        if left and leaves.ranking[rank] == parent:
            leaves.ranking[rank] = new
