"""Growing gradient-boosted trees for a 0/1 target, with exact splits, and predicting from them.

A row has a weight w, a probability p, a *residual* w (a - p) and a *Hessian* w p (1 - p). A split
puts weight k of a leaf's weight n on the left, where the residuals exceed their share of the leaf's
sum by d. Its *gain*, the fall in the weighted sum of squares, is n d² / (k (n - k)).

Trying every threshold would be most of the cost, and few come close to winning. So the search is by
branch and bound. The sorted columns are laid end to end, where a *position* names both a column and
a threshold, and are cut into *blocks* (`blocks.py`). For each tree, `grow` does this:

1. Compute the residuals, and put all rows in the root.
2. Take a *snapshot* of the residuals, unless the last is still close to them. Under a small
   shrinkage they change slowly and the same leaves recur, so one snapshot serves many trees.
3. For a leaf that is new to the snapshot, sum the snapshot by block. The sums give a lower bound on
   the leaf's best gain, and an upper bound on the gains in each block.
4. Find the best split: scan, with the present residuals, only the blocks whose upper bound reaches
   the best gain so far. The square root of a gain is the length of a projection of the residuals,
   so it is off by at most the distance that they have travelled since the snapshot, the *lag*.
   Bounds are widened by that. A scan renews the bounds, which spares later trees most of theirs.
5. Split the leaf, and go back to 3 until the tree has all its splits or nothing gains.
6. Take a shrunken Newton step in each leaf, and update the odds.

Residuals, Hessians and weights are rounded to multiples of a tiny unit, so their sums are exact.
The order of the rows then cannot matter, and a leaf's sums are its parent's less its sibling's.
They are floats all the same, since most processors cannot convert a vector of 64-bit integers.
"""

import math
from typing import cast

import numpy as np

from simstudy.core.data import Floats
from simstudy.kernels.boosting_state import (
    CONTROLS,
    LANES,
    RESIDUAL_BEFORE,
    TREATED,
    WEIGHT,
    WEIGHT_BEFORE,
    Blocks,
    Excursions,
    Labels,
    Leaves,
    MinLeaf,
    RowState,
    Snapshot,
    Trees,
)
from simstudy.kernels.jit import kernel

MAX_LOGIT = 30.0
"""Keeps probabilities off 0 and 1 under separation."""
MAX_ODDS = math.exp(MAX_LOGIT)
TIE = 1e-11
"""Gains within this fraction of each other are equal, and the first of them wins."""
MIN_GAIN = 1e-20
"""A smaller gain is a zero with rounding error."""

# These two affect only speed.
MAX_LAG = 0.12
"""The lag that ends a snapshot, as a share of the square root of the root's best gain."""
MAX_DRIFT = 0.008
"""How far a probability may move before the blocks' excursions are measured again."""

ROOT = ZERO = cast(int, np.int64(0))  # a literal 0 would make numba compile a step a second time
ONE = np.uint64(1)  # keeps an index unsigned, which spares numba a test for negative indices

# No kernel here allocates, and counting references to its arrays would cost more than its loops.
entry = kernel(_nrt=False, no_cfunc_wrapper=True)
INLINED = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
step = kernel(**INLINED, fastmath={"nnan", "nsz"})
summing_step = kernel(**INLINED, fastmath={"nnan", "nsz", "reassoc"})  # so that sums vectorise


@entry
def grow(
    blocks: Blocks,
    rows: RowState,
    leaves: Leaves,
    snapshot: Snapshot,
    excursions: Excursions,
    trees: Trees,
    first: int,
    stop: int,
    shrinkage: float,
    min_leaf: MinLeaf,
) -> None:
    """Fill in trees `first` to `stop - 1`, and apply them to `rows.odds`."""
    splits = trees.parent.shape[1]
    for tree in range(first, stop):
        snapshot.lag[0] += _start_tree(rows, leaves)

        if not _snapshot_still_serves(snapshot, splits):
            _take_snapshot(rows, snapshot)
            _sum_by_block(blocks, rows, leaves, snapshot, ROOT)
            _update_excursions(blocks, rows, snapshot, excursions)

        for new in range(1, splits + 1):
            for leaf in range(new):
                if not snapshot.is_bounded[leaves.slot[leaf]]:
                    _bound_gains(blocks, rows, leaves, snapshot, excursions, leaf, min_leaf)
            parent, position = _best_split(blocks, rows, leaves, snapshot, new, min_leaf)
            if position < 0:
                break
            moves_left = _record_split(blocks, rows, trees, tree, parent, position)
            _split_leaf(blocks, rows, leaves, parent, new, position, moves_left)
            if new == splits:  # the last two leaves are never searched
                break

            unsplit_slot = leaves.slot[parent]
            already_summed = _assign_slots(blocks, leaves, snapshot, parent, new, position)
            if not already_summed:
                _sum_by_block(blocks, rows, leaves, snapshot, new)
                _subtract_sibling(snapshot, unsplit_slot, leaves.slot[new], leaves.slot[parent])

        odds_ratios = trees.odds_ratio[tree, : trees.n_splits[tree] + 1]
        largest_step = _newton_steps(leaves, shrinkage, odds_ratios)
        excursions.drift[0] += largest_step / 4  # p moves at most a quarter as far as its logit
        _update_odds(rows.odds, rows.leaf, odds_ratios)


@entry
def apply_trees(
    columns: Floats, trees: Trees, first: int, stop: int, odds: Floats, leaf: Labels, stages: Floats
) -> None:
    """Apply trees `first` to `stop - 1` to the odds of any rows. `leaf` is working space.

    The odds after each tree are kept in a column of `stages`, for as many columns as it has.
    """
    for tree in range(first, stop):
        for row in range(len(odds)):
            leaf[row] = ROOT
        for split in range(trees.n_splits[tree]):
            values = columns[trees.column[tree, split]]
            parent, threshold = trees.parent[tree, split], trees.threshold[tree, split]
            moves_left = trees.moves_left[tree, split]
            for row in range(len(odds)):
                moves = (leaf[row] == parent) & ((values[row] < threshold) == moves_left)
                leaf[row] = split + 1 if moves else leaf[row]
        _update_odds(odds, leaf, trees.odds_ratio[tree, : trees.n_splits[tree] + 1])
        if tree - first < stages.shape[1]:
            for row in range(len(odds)):
                stages[row, tree - first] = odds[row]


# ---- 1. The residuals


@summing_step
def _start_tree(rows: RowState, leaves: Leaves) -> float:
    """Compute the residuals, put all rows in the root, and return how far the residuals moved."""
    total_residual = total_hessian = squares = 0.0
    for row in range(len(rows.odds)):
        odds, weight = rows.odds[row], _weight(rows.weight, row)
        residual = np.rint((1.0 if rows.treated[row] else -odds) * weight * rows.scale / (1 + odds))
        squares += (residual - rows.residual[row]) ** 2 / weight
        rows.residual[row] = residual
        total_residual += residual
        total_hessian += _hessian(residual, weight, rows.scale)
    for row in range(len(rows.leaf)):
        rows.leaf[row] = ROOT
    leaves.n_rows[ROOT] = len(rows.odds)
    leaves.residual[ROOT] = total_residual
    leaves.hessian[ROOT] = total_hessian
    leaves.slot[ROOT] = leaves.tie_order[0] = ROOT
    return math.sqrt(squares) * (1 + 1e-6)  # a little more, for rounding


@step
def _hessian(residual: float, weight: float, scale: float) -> float:
    """w p (1 - p) in the residual's units, from the fact that |a - p| is either p or 1 - p."""
    size = abs(residual)
    return np.rint(size * (1 - size / weight * (1 / scale)))  # type: ignore[no-any-return]


@step
def _weight(weights: Floats | None, row: int | np.uint64) -> float:
    """A row's weight. numba compiles the case of None apart, so that equal rows pay nothing."""
    if weights is None:
        return 1.0
    return weights[row]  # type: ignore[no-any-return]


# ---- 2. The snapshot


@step
def _snapshot_still_serves(snapshot: Snapshot, splits: int) -> bool:
    """Whether the lag is small, and there are slots for one more tree."""
    has_room = snapshot.slots_used[0] + 2 * splits <= len(snapshot.split_key)
    return bool(has_room and snapshot.lag[0] ** 2 <= MAX_LAG**2 * snapshot.lower_bound[ROOT])


@step
def _take_snapshot(rows: RowState, snapshot: Snapshot) -> None:
    """Copy the residuals, and free every slot but the root's."""
    for row in range(len(rows.residual)):
        snapshot.residual[row] = rows.residual[row]
    for slot in range(len(snapshot.is_bounded)):
        snapshot.is_bounded[slot] = False
    snapshot.slots_used[0], snapshot.lag[0] = 1, 0.0


@step
def _assign_slots(
    blocks: Blocks, leaves: Leaves, snapshot: Snapshot, parent: int, new: int, position: int
) -> bool:
    """Give a split's two leaves their slots, and say whether an earlier tree has filled them."""
    key, slot = leaves.slot[parent] * len(blocks.rows) + position, 1
    while slot < snapshot.slots_used[0] and snapshot.split_key[slot] != key:
        slot += 2
    found = slot < snapshot.slots_used[0]
    snapshot.split_key[slot] = key
    snapshot.slots_used[0] = max(snapshot.slots_used[0], slot + 2)
    leaves.slot[parent], leaves.slot[new] = slot, slot + 1
    return bool(found)


# ---- 3. Sums by block, and the bounds that they give


@step
def _sum_by_block(
    blocks: Blocks, rows: RowState, leaves: Leaves, snapshot: Snapshot, leaf: int
) -> None:
    """Sum the snapshot's residuals, and the weights, over the root or the newest leaf."""
    is_child = leaf != ROOT  # the root has every row, and the blocks' own weights

    # Add each row to its bins, and then each combination's bin to those that it stands for.
    histogram = snapshot.histogram
    for index in range(len(histogram)):
        histogram[index] = 0
    for group in range(len(blocks.bins)):
        for member in range(np.uint64(leaves.n_rows[leaf])):
            row = np.uint64(rows.moved[member]) if is_child else member
            residual, weight = snapshot.residual[row], _weight(rows.weight, row)
            for lane in range(LANES):
                _add_to_bin(histogram, blocks.bins[group, row, lane], residual, weight, is_child)
    for pair in range(len(blocks.bundled)):
        at, target = np.uint64(blocks.bundled[pair, 0]) << ONE, blocks.bundled[pair, 1]
        _add_to_bin(histogram, target, histogram[at], histogram[at + ONE], is_child)

    # Accumulate the bins along each column.
    slot = leaves.slot[leaf]
    sums, treated = snapshot.sums[slot], histogram[2 * len(blocks.start) :]
    for column in range(len(blocks.first_block) - 1):
        residual_before = weight_before = 0.0
        for block in range(blocks.first_block[column], blocks.first_block[column + 1]):
            at = np.uint64(block) << ONE
            weight = histogram[at + ONE] + treated[at + ONE] if is_child else blocks.weight[block]
            sums[WEIGHT, block], sums[WEIGHT_BEFORE, block] = weight, weight_before
            sums[TREATED, block], sums[CONTROLS, block] = treated[at], histogram[at]
            sums[RESIDUAL_BEFORE, block] = residual_before
            residual_before += histogram[at] + treated[at]
            weight_before += weight
        snapshot.total_weight[slot], snapshot.total_residual[slot] = weight_before, residual_before


@step
def _add_to_bin(
    histogram: Floats, target: int, residual: float, weight: float, with_weight: bool
) -> None:
    """Add to a bin's two sums, which are neighbours so that one instruction can store both."""
    at = np.uint64(target) << ONE
    histogram[at] += residual
    if with_weight:
        histogram[at + ONE] += weight


@step
def _subtract_sibling(snapshot: Snapshot, unsplit: int, moved: int, stayed: int) -> None:
    """Fill the slot of the rows that stayed, usually the majority, without visiting them."""
    sums = snapshot.sums
    for kind in range(sums.shape[1]):
        for block in range(sums.shape[2]):
            sums[stayed, kind, block] = sums[unsplit, kind, block] - sums[moved, kind, block]
    weight, residual = snapshot.total_weight, snapshot.total_residual
    weight[stayed] = weight[unsplit] - weight[moved]
    residual[stayed] = residual[unsplit] - residual[moved]


@step
def _update_excursions(
    blocks: Blocks, rows: RowState, snapshot: Snapshot, excursions: Excursions
) -> None:
    """Limit how far a running sum of a new snapshot can rise and fall within each block.

    Measuring that takes a pass over every column, so an old measurement is used for many trees,
    with a margin for how far the residuals have drifted since.
    """
    if excursions.drift[0] > MAX_DRIFT:
        excursions.drift[0] = 0.0
        for block in range(len(blocks.start)):
            total = peak = trough = 0.0
            for position in range(blocks.start[block], blocks.last[block]):
                total += rows.residual[blocks.rows[position]]
                peak, trough = max(peak, total), min(trough, total)
            excursions.peak[block], excursions.trough[block] = peak, trough
    rounding = 2 / rows.least_weight  # so at least 2 units a row
    sums, drift = snapshot.sums[ROOT], excursions.drift[0] * rows.scale + rounding
    for block in range(len(blocks.start)):
        margin = blocks.inner_weight[block] * drift
        excursions.rise_limit[block] = margin + excursions.peak[block] - sums[CONTROLS, block]
        excursions.fall_limit[block] = margin - excursions.trough[block] + sums[TREATED, block]


@step
def _bound_gains(
    blocks: Blocks,
    rows: RowState,
    leaves: Leaves,
    snapshot: Snapshot,
    excursions: Excursions,
    leaf: int,
    min_leaf: MinLeaf,
) -> None:
    """Bound a leaf's best gain from below, and its gains in each block from above.

    At the start of a block the gain is known. Inside, it is at most that of the largest |d| at the
    most uneven k. Only treated rows have positive residuals. So the leaf's running sum rises at
    most by the sum over its treated rows, and at most by the peak for all rows plus what the
    controls outside the leaf took off that peak. A fall mirrors a rise.
    """
    slot = leaves.slot[leaf]
    snapshot.is_bounded[slot], snapshot.lower_bound[slot] = True, 0.0
    if leaves.n_rows[leaf] < 2 * min_leaf.rows:
        return
    n, one_row = snapshot.total_weight[slot], rows.least_weight
    mean, lower_bound = snapshot.total_residual[slot] / n, 0.0
    sums, upper_bounds = snapshot.sums[slot], snapshot.upper_bound[slot]
    for block in range(len(blocks.start)):
        k = sums[WEIGHT_BEFORE, block]
        d = sums[RESIDUAL_BEFORE, block] - k * mean
        lighter_side = min(k, n - k)
        at_start = _gain(n, k * (n - k), d, one_row)
        at_start = at_start if lighter_side >= min_leaf.necessary_weight else 0.0
        surely_allowed = lighter_side >= min_leaf.sufficient_weight
        lower_bound = _max_of_positives(lower_bound, at_start if surely_allowed else 0.0)

        weight, treated, controls = sums[WEIGHT, block], sums[TREATED, block], sums[CONTROLS, block]
        rise = min(treated, excursions.rise_limit[block] + controls)
        fall = min(-controls, excursions.fall_limit[block] - treated)
        largest_d = max(rise + weight * max(-mean, 0.0) + d, fall + weight * max(mean, 0.0) - d)
        low_k = max(k + one_row, min_leaf.necessary_weight)
        high_k = min(k + weight - one_row, n - min_leaf.necessary_weight)
        inside = _gain(n, min(low_k * (n - low_k), high_k * (n - high_k)), largest_d, one_row)
        has_splits_inside = (blocks.inner_weight[block] > 0) & (low_k <= high_k)
        upper_bounds[block] = max(at_start, inside if has_splits_inside else 0.0)
    snapshot.lower_bound[slot] = lower_bound


@step
def _gain(n: float, left_times_right: float, d: float, least_weight: float) -> float:
    """n d² / (k (n - k)), kept finite where one side is empty."""
    return n * d * d / max(left_times_right, least_weight * least_weight)


@step
def _max_of_positives(one: float, other: float) -> float:
    """The larger of two. Positive floats sort as their bits do, and integer maxima vectorise."""
    bits = max(np.float64(one).view(np.int64), np.float64(other).view(np.int64))
    return np.int64(bits).view(np.float64)


# ---- 4. The best split


@step
def _best_split(
    blocks: Blocks,
    rows: RowState,
    leaves: Leaves,
    snapshot: Snapshot,
    n_leaves: int,
    min_leaf: MinLeaf,
) -> tuple[int, int]:
    """The leaf to split and the first position on the right, which is -1 if nothing gains."""
    to_beat = MIN_GAIN * rows.scale * rows.scale
    for leaf in range(n_leaves):
        assured = _shift_gain(snapshot.lower_bound[leaves.slot[leaf]], -snapshot.lag[0])
        to_beat = max(to_beat, assured * (1 - TIE))
    best_leaf, best_position = 0, -1
    for rank in range(n_leaves):
        leaf = int(leaves.tie_order[rank])
        if leaves.n_rows[leaf] < 2 * min_leaf.rows:
            continue
        to_beat, position = _search_leaf(blocks, rows, leaves, snapshot, leaf, to_beat, min_leaf)
        if position >= 0:
            best_leaf, best_position = leaf, position
            reached = _shift_gain(to_beat * (1 - 2 * TIE), snapshot.lag[0] * (1 - TIE))
            snapshot.lower_bound[leaves.slot[leaf]] = reached
    return best_leaf, best_position


@step
def _shift_gain(gain: float, lag: float) -> float:
    """The gain whose square root is `lag` more.

    This carries a bound from the snapshot to the present residuals, or back: an upper bound with
    the lag, and a lower bound with its negative.
    """
    return max(math.sqrt(gain) + lag, 0.0) ** 2


@step
def _search_leaf(
    blocks: Blocks,
    rows: RowState,
    leaves: Leaves,
    snapshot: Snapshot,
    leaf: int,
    to_beat: float,
    min_leaf: MinLeaf,
) -> tuple[float, int]:
    """Scan the blocks in which a leaf might gain more than `to_beat`.

    Returns the gain to beat from here on, and the position that beat it or -1.
    """
    slot, lag = leaves.slot[leaf], snapshot.lag[0]
    upper_bounds, needed = snapshot.upper_bound[slot], _shift_gain(to_beat, -lag)
    listed = np.uint64(0)
    for block in range(len(upper_bounds)):  # always writing avoids an unpredictable branch
        snapshot.shortlist[listed] = block
        listed += np.uint64(upper_bounds[block] >= needed)  # even a bound of 0, if the lag allows

    best_position, reached, before = -1, ZERO, 0.0
    for index in range(listed):
        block = snapshot.shortlist[index]
        if upper_bounds[block] < needed:  # the gain to beat has risen since it was listed
            continue
        if lag == 0:
            before = snapshot.sums[slot, RESIDUAL_BEFORE, block]
        else:
            start = int(np.int64(blocks.start[block]))
            before = _residual_before(blocks, rows, leaves, leaf, start, reached, before)
            reached = start
        n, k = snapshot.total_weight[slot], snapshot.sums[slot, WEIGHT_BEFORE, block]
        to_beat, position, largest = _scan_block(
            blocks, rows, leaves, leaf, block, n, k, before, to_beat, min_leaf
        )
        # Later trees widen a bound by their whole lag, of which only the further part counts.
        upper_bounds[block] = _shift_gain(largest, -lag * (1 - TIE)) * (1 + TIE)
        if position >= 0:
            best_position, needed = position, _shift_gain(to_beat, -lag)
    return to_beat, best_position


@step
def _residual_before(
    blocks: Blocks,
    rows: RowState,
    leaves: Leaves,
    leaf: int,
    position: int,
    reached: int,
    before_reached: float,
) -> float:
    """The sum of a leaf's present residuals before a position in its column.

    It goes on from that sum for the earlier position `reached`, or back from the column's end,
    whichever visits fewer rows.
    """
    n = len(rows.leaf)
    start = position - position % n
    if reached < start:  # in another column
        reached, before_reached = start, 0.0
    onward = position - reached <= start + n - position
    side = blocks.rows[reached:position] if onward else blocks.rows[position : start + n]
    in_leaf, is_root = leaves.indicator[leaf], leaves.n_rows[leaf] == n
    even = odd = 0.0  # two sums, so that each addition need not wait for the last
    for pair in range(np.uint64(len(side) // 2)):
        even += _residual_in(rows, side[pair << ONE], in_leaf, is_root)
        odd += _residual_in(rows, side[(pair << ONE) + ONE], in_leaf, is_root)
    total = even + odd + (_residual_in(rows, side[-1], in_leaf, is_root) if len(side) % 2 else 0.0)
    return before_reached + total if onward else float(leaves.residual[leaf] - total)


@step
def _residual_in(rows: RowState, row: int, in_leaf: Floats, is_root: bool) -> float:
    """A row's residual, or 0 if it is in another leaf."""
    return float(rows.residual[row] if is_root else rows.residual[row] * in_leaf[rows.leaf[row]])


@step
def _scan_block(
    blocks: Blocks,
    rows: RowState,
    leaves: Leaves,
    leaf: int,
    block: int,
    n: float,
    k: float,
    before: float,
    to_beat: float,
    min_leaf: MinLeaf,
) -> tuple[float, int, float]:
    """Try each split in a block. Before it lie weight `k` of `n`, and residuals `before`.

    Returns the gain to beat from here on, the position that beat it or -1, and the largest gain.
    """
    in_leaf, mean = leaves.indicator[leaf], leaves.residual[leaf] / n
    d, best_position, largest = before - k * mean, -1, 0.0
    position = np.uint64(blocks.start[block])
    while position <= blocks.last[block]:
        gain = _gain(n, k * (n - k), d, rows.least_weight)
        largest = max(largest, gain)
        if gain > to_beat and blocks.is_new[position]:
            here, lighter_side = int(np.int64(position)), min(k, n - k)
            if lighter_side >= min_leaf.sufficient_weight or (
                lighter_side >= min_leaf.necessary_weight
                and _rows_on_smaller_side(blocks, rows, leaves, leaf, here) >= min_leaf.rows
            ):
                to_beat, best_position = gain * (1 + TIE), here
        row = blocks.rows[position]
        weight = _weight(rows.weight, row)
        k += in_leaf[rows.leaf[row]] * weight
        d += in_leaf[rows.leaf[row]] * (rows.residual[row] - weight * mean)
        position += ONE
    return to_beat, best_position, largest


@step
def _rows_on_smaller_side(
    blocks: Blocks, rows: RowState, leaves: Leaves, leaf: int, position: int
) -> int:
    """The number of rows in the smaller of the two leaves that a split would make."""
    start, stop = _shorter_side(position, len(rows.leaf))
    count = 0
    for index in range(start, stop):
        count += rows.leaf[blocks.rows[index]] == leaf
    return min(count, int(leaves.n_rows[leaf]) - count)


@step
def _shorter_side(position: int, n: int) -> tuple[int, int]:
    """The range of positions from a split to the nearer end of its column of n rows."""
    start = position - position % n
    return (start, position) if 2 * (position - start) < n else (position, start + n)


# ---- 5. Splitting a leaf


@step
def _record_split(
    blocks: Blocks, rows: RowState, trees: Trees, tree: int, parent: int, position: int
) -> bool:
    """Add a split to a tree, and say whether the rows to move are those on its left.

    The threshold lies between the parent's nearest values on either side of the position.
    """
    below, above = position - 1, position
    while rows.leaf[blocks.rows[below]] != parent:
        below -= 1
    while rows.leaf[blocks.rows[above]] != parent:
        above += 1
    low, high = blocks.values[below], blocks.values[above]
    # Just under midway, so that a new row at the midpoint goes right whatever its units.
    threshold = low + (high / 2 - low / 2) * (1 - 1e-9)
    n, split = len(rows.leaf), trees.n_splits[tree]
    moves_left = _shorter_side(position, n)[0] < position
    trees.parent[tree, split] = parent
    trees.column[tree, split] = position // n
    trees.threshold[tree, split] = threshold if threshold > low else high
    trees.moves_left[tree, split] = moves_left
    trees.n_splits[tree] += 1
    return moves_left


@summing_step
def _split_leaf(
    blocks: Blocks,
    rows: RowState,
    leaves: Leaves,
    parent: int,
    new: int,
    position: int,
    moves_left: bool,
) -> None:
    """Move the parent's rows on the shorter side of a position to a new leaf, with their sums."""
    start, stop = _shorter_side(position, len(rows.leaf))
    side, count = blocks.rows[start:stop], 0
    for index in range(len(side)):  # always writing avoids an unpredictable branch
        rows.moved[np.uint64(count)] = side[index]
        count += rows.leaf[side[index]] == parent

    residual = hessian = 0.0
    for index in range(count):
        row = rows.moved[index]
        rows.leaf[row] = new
        residual += rows.residual[row]
        hessian += _hessian(rows.residual[row], _weight(rows.weight, row), rows.scale)
    leaves.n_rows[new], leaves.residual[new], leaves.hessian[new] = count, residual, hessian
    leaves.n_rows[parent] -= count
    leaves.residual[parent] -= residual
    leaves.hessian[parent] -= hessian

    # Whichever side moved, the left child takes its parent's rank and the right child comes last.
    leaves.tie_order[new] = parent if moves_left else new
    for rank in range(new):
        if moves_left and leaves.tie_order[rank] == parent:
            leaves.tie_order[rank] = new


# ---- 6. The leaves' values


@step
def _newton_steps(leaves: Leaves, shrinkage: float, odds_ratios: Floats) -> float:
    """Fill in each leaf's odds ratio, and return the largest change in a logit."""
    largest = 0.0
    for leaf in range(len(odds_ratios)):
        change = shrinkage * leaves.residual[leaf] / max(leaves.hessian[leaf], 1.0)
        odds_ratios[leaf] = math.exp(min(change, 2 * MAX_LOGIT))
        largest = max(largest, abs(change))
    return largest


@step
def _update_odds(odds: Floats, leaf: Labels, odds_ratios: Floats) -> None:
    """Multiply each row's odds by its leaf's ratio. Adding to logits would take an `exp` a row.

    A pass for each leaf vectorises, and looking up each row's ratio does not.
    """
    for each, ratio in enumerate(odds_ratios):
        label = np.uint8(each)
        for row in range(len(odds)):
            moved = odds[row] * (ratio if leaf[row] == label else 1.0)
            odds[row] = min(max(moved, 1 / MAX_ODDS), MAX_ODDS)
