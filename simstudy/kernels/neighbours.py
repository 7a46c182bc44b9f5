"""Nearest neighbours on a line, with all their ties."""

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.kernels.jit import kernel


@kernel()
def nearest_windows(points: Floats, pool: Floats, count: int, slack: float) -> Ints:
    """For each point, where its neighbours start and stop in the pool. Both must be sorted.

    They are all whose squared distance is within `slack` of the `count`-th smallest. A window
    stands for any number of pairs, so ties cost neither time nor memory.
    """
    windows = np.empty((2, len(points)), np.intp)
    nearest = start = stop = 0  # the `count` nearest begin at `nearest`
    for i in range(len(points)):
        z = points[i]
        while nearest + count < len(pool) and pool[nearest + count] - z <= z - pool[nearest]:
            nearest += 1
        reach = max((z - pool[nearest]) ** 2, (pool[nearest + count - 1] - z) ** 2) + slack
        # A window's radius changes by less than its centre moves, so its ends only move forward.
        while start < nearest and (pool[start] - z) ** 2 > reach:
            start += 1
        stop = max(stop, nearest + count)
        while stop < len(pool) and (pool[stop] - z) ** 2 <= reach:
            stop += 1
        windows[0, i], windows[1, i] = start, stop
    return windows


@kernel()
def window_moments(values: Floats, windows: Ints) -> Floats:
    """The mean of `values` in each window, and their mean squared deviation, from running sums."""
    centre = values.mean()  # running sums of values far from 0 would lose digits
    sums, squares = np.zeros(len(values) + 1), np.zeros(len(values) + 1)
    for j in range(len(values)):
        sums[j + 1] = sums[j] + (values[j] - centre)
        squares[j + 1] = squares[j] + (values[j] - centre) ** 2
    moments = np.empty(windows.shape)
    for i in range(windows.shape[1]):
        start, stop = windows[0, i], windows[1, i]
        mean = (sums[stop] - sums[start]) / (stop - start)
        moments[0, i] = centre + mean
        moments[1, i] = max((squares[stop] - squares[start]) / (stop - start) - mean**2, 0.0)
    return moments


@kernel()
def window_shares(windows: Ints, pool_size: int) -> Floats:
    """For each of the pool, the sums of 1 / m and of 1 / m^2 over the windows of m that hold it."""
    sums = np.zeros((2, pool_size + 1))
    for i in range(windows.shape[1]):
        start, stop = windows[0, i], windows[1, i]
        share = 1 / (stop - start)
        for power, step in enumerate((share, share * share)):
            sums[power, start] += step
            sums[power, stop] -= step
    for power in range(2):
        total = 0.0
        for j in range(pool_size):
            total += sums[power, j]
            sums[power, j] = max(total, 0.0)
    return sums[:, :pool_size]
