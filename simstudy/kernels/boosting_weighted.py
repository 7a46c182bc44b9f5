"""Growing boosted trees on weighted rows, by trying every threshold.

The bounds that let `boosting.py` skip most thresholds hold only for rows that count equally.
"""

import math

import numpy as np

from simstudy.core.data import Floats
from simstudy.kernels.boosting import LEAST_GAIN, MOST_LOGIT, MOST_ODDS, TIE
from simstudy.kernels.boosting_state import Blocks, Rows, Trees
from simstudy.kernels.jit import kernel

COUNT, WEIGHT, RESIDUAL, CURVATURE = range(4)


@kernel()
def grow_weighted(
    blocks: Blocks,
    rows: Rows,
    weights: Floats,
    trees: Trees,
    first: int,
    stop: int,
    shrinkage: float,
    min_leaf: int,
) -> None:
    """Fill in trees `first` to `stop - 1`, and apply them to `rows.odds`."""
    n, splits = len(weights), trees.parent.shape[1]
    for tree in range(first, stop):
        for row in range(n):
            odds = rows.odds[row]
            rows.residual[row] = (1.0 if rows.treated[row] else -odds) / (1 + odds)
            rows.leaf[row] = 0
        totals = _totals(rows, weights, 1)
        for split in range(splits):
            parent, position, threshold = _best_split(blocks, rows, weights, totals, min_leaf)
            if position < 0:
                break
            for row in blocks.rows[position - position % n : position]:
                if rows.leaf[row] == parent:
                    rows.leaf[row] = split + 1
            trees.parent[tree, split], trees.column[tree, split] = parent, position // n
            trees.threshold[tree, split], trees.moves_left[tree, split] = threshold, True
            trees.size[tree] += 1
            totals = _totals(rows, weights, split + 2)
        for leaf in range(len(totals)):
            change = shrinkage * totals[leaf, RESIDUAL] / max(totals[leaf, CURVATURE], 1e-300)
            trees.factor[tree, leaf] = math.exp(min(change, 2 * MOST_LOGIT))
        for row in range(n):
            odds = rows.odds[row] * trees.factor[tree, rows.leaf[row]]
            rows.odds[row] = min(max(odds, 1 / MOST_ODDS), MOST_ODDS)


@kernel()
def _totals(rows: Rows, weights: Floats, leaves: int) -> Floats:
    totals = np.zeros((leaves, 4))
    for row in range(len(weights)):
        leaf, residual, weight = rows.leaf[row], rows.residual[row], weights[row]
        totals[leaf, COUNT] += 1
        totals[leaf, WEIGHT] += weight
        totals[leaf, RESIDUAL] += weight * residual
        totals[leaf, CURVATURE] += weight * abs(residual) * (1 - abs(residual))
    return totals


@kernel()
def _best_split(
    blocks: Blocks, rows: Rows, weights: Floats, totals: Floats, min_leaf: int
) -> tuple[int, int, float]:
    """The leaf, the first position on the right (-1 if nothing gains), and the threshold.

    With weight k of the leaf's w on the left, whose weighted residuals exceed the leaf's mean by d
    in all, the gain is w d^2 / (k (w - k)).
    """
    n, to_beat, best = len(weights), LEAST_GAIN, (0, -1, 0.0)
    means = totals[:, RESIDUAL] / totals[:, WEIGHT]
    left, previous = np.empty((len(totals), 3)), np.zeros(len(totals))
    for start in range(0, len(blocks.rows), n):
        left[:] = 0
        for position in range(start, start + n):
            row, high = blocks.rows[position], blocks.values[position]
            leaf = rows.leaf[row]
            count, k, d = left[leaf, COUNT], left[leaf, WEIGHT], left[leaf, RESIDUAL]
            whole, low = totals[leaf, WEIGHT], previous[leaf]
            if (
                whole * d * d > to_beat * k * (whole - k) > 0
                and high > low
                and min_leaf <= count <= totals[leaf, COUNT] - min_leaf
            ):
                to_beat = whole * d * d / (k * (whole - k)) * (1 + TIE)
                threshold = low + (high / 2 - low / 2) * (1 - 1e-9)
                best = int(leaf), position, threshold if threshold > low else high
            left[leaf, COUNT], left[leaf, WEIGHT] = count + 1, k + weights[row]
            left[leaf, RESIDUAL] = d + weights[row] * (rows.residual[row] - means[leaf])
            previous[leaf] = high
    return best
