"""Weights that grow with time, to stand in for the rows that are censored.

The rows are in descending order of follow-up, so the first `passing[k]` pass censoring step k.
At that step a row's weight is divided by 1 - its chance of censoring.
"""

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.kernels.jit import kernel

MOST_CHANCE = 0.95
"""Of censoring at one time. With ties, a Cox model's chance can exceed 1."""
BLOCK = 1024
FAST = {"reassoc", "contract", "nsz"}


@kernel(fastmath=FAST)
def grow_weights(
    weights: Floats, ratios: Floats, passing: Ints, sizes: Floats, bends: Floats
) -> Floats:
    """Turn `weights` into those at the end of follow-up. Returns their growth at each step."""
    growth = np.zeros(len(sizes))
    for start in range(0, len(weights), BLOCK):
        w, r = weights[start : start + BLOCK], ratios[start : start + BLOCK]
        for k in range(len(sizes)):
            size, bend, total = sizes[k], bends[k], 0.0
            for i in range(min(passing[k] - start, len(w))):
                x = r[i] * size
                gain = w[i] * x / (max(1 + bend * x, x / MOST_CHANCE) - x)
                w[i] += gain
                total += gain
            growth[k] += total
    return growth


@kernel(fastmath=FAST)
def weight_derivatives(
    final_weights: Floats,
    ratios: Floats,
    passing: Ints,
    sizes: Floats,
    bends: Floats,
    running: Floats,
    totals: Floats,
    by_row: Floats,
    by_step: Floats,
) -> None:
    """Go back over the steps, for estimates that gain `running[j, k]` per weight before step k.

    `totals` starts as each row's gain had it always its final weight, and ends as its true gain.
    `by_row` and `by_step` gather the derivatives in the log ratios and the log sizes.
    """
    gain, after, slope = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    for start in range(0, len(ratios), BLOCK):
        stop = start + BLOCK
        w, r = final_weights[start:stop].copy(), ratios[start:stop]
        for k in range(len(sizes) - 1, -1, -1):
            size, bend, count = sizes[k], bends[k], min(passing[k] - start, len(w))
            if count <= 0:
                continue
            for i in range(count):
                x = r[i] * size
                divisor = max(1 + bend * x, x / MOST_CHANCE)
                chance = x / divisor
                slope[i] = chance / (divisor - x) if divisor > x / MOST_CHANCE else 0.0
                after[i], gain[i] = w[i], w[i] * chance
                w[i] -= gain[i]
            for j in range(len(running)):
                before, total = running[j, k], 0.0
                own, derivatives = totals[j, start:stop], by_row[j, start:stop]
                for i in range(count):
                    derivative = slope[i] * (own[i] - after[i] * before)
                    own[i] -= gain[i] * before
                    derivatives[i] += derivative
                    total += derivative
                by_step[j, k] += total
