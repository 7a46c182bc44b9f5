"""The passes over the rows and the event times that risk sets and Cox models need.

Event times are numbered in order. Row i is at risk at those from `first[i]` up to, but not
including, `last[i]`; so its own event, if it has one, is at `last[i] - 1`.
"""

import numpy as np
from numpy.typing import NDArray

from simstudy.core.data import Floats, Ints
from simstudy.kernels.jit import kernel

Groups = NDArray[np.uint8]


@kernel()
def count_up_to(grid: Floats, values: Floats) -> Ints:
    """`np.searchsorted(grid, values, "right")`, for a grid that is not empty.

    All the searches advance together and without branches, so none waits for its last step.
    """
    counts = np.zeros(len(values), np.intp)
    size = len(grid)
    while size > 1:
        half = size // 2
        for i in range(len(values)):
            counts[i] += half * (grid[np.uintp(counts[i] + half - 1)] <= values[i])
        size -= half
    for i in range(len(values)):
        counts[i] += grid[counts[i]] <= values[i]
    return counts


@kernel()
def sums_at_risk(first: Ints, last: Ints, group: Groups, values: Floats, sums: Floats) -> None:
    """Fill `sums`, by group and event time, with the values at risk. It is 0 where no row is."""
    groups, times = sums.shape
    change, heads = np.zeros((groups, times + 1)), np.zeros((groups, times + 1), np.intp)
    for i in range(len(last)):
        if first[i] < last[i] and values[i] != 0:
            change[group[i], last[i]] += values[i]
            heads[group[i], last[i]] += 1
            if first[i]:
                change[group[i], first[i]] -= values[i]
                heads[group[i], first[i]] -= 1
    for each in range(groups):
        total, rows = 0.0, 0
        for time in range(times, 0, -1):  # backward, so that only late entry ever subtracts
            rows += heads[each, time]
            total = total + change[each, time] if rows else 0.0
            sums[each, time - 1] = total


@kernel()
def gained_while_at_risk(first: Ints, last: Ints, group: Groups, gains: Floats) -> Floats:
    """Each row's sum of `gains[j, group, time]` over its times at risk, for each j."""
    count, groups, times = gains.shape
    gained, running = np.empty((count, len(last))), np.zeros((groups, times + 1))
    for j in range(count):
        for each in range(groups):
            for time in range(times):
                running[each, time + 1] = running[each, time] + gains[j, each, time]
        for i in range(len(last)):
            gained[j, i] = running[group[i], last[i]] - running[group[i], first[i]]
    return gained


@kernel()
def factor_sums(at_risk: Floats, failing: Floats, weight: Floats, factors: Ints) -> Floats:
    """Weighted means, over each time's factors, of 1/s, f/s, 1/s^2, f/s^2, f^2/s^2 and log s.

    The l-th of m factors has f = l / m, and s = at_risk - f failing.
    """
    sums = np.zeros((6, len(factors)))
    for time in range(len(factors)):
        a = b = c = d = e = logs = 0.0
        product, share = 1.0, 1 / factors[time]
        for factor in range(factors[time]):
            removed = factor * share
            inverse = 1 / (at_risk[time] - removed * failing[time])
            a += inverse
            b += removed * inverse
            c += inverse**2
            d += removed * inverse**2
            e += (removed * inverse) ** 2
            product *= at_risk[time] * inverse
            if product > 1e200:  # one logarithm serves many factors
                logs, product = logs + np.log(product), 1.0
        logs = factors[time] * np.log(at_risk[time]) - logs - np.log(product)
        for j, total in enumerate((a, b, c, d, e, logs)):
            sums[j, time] = total * weight[time] * share
    return sums
