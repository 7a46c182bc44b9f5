"""The distribution of the true propensity score in each arm, from the truth's draw."""

import numpy as np

from simstudy.core.data import Floats

BINS = 100
KERNEL = np.array([1, 4, 6, 4, 1]) / 16


def binned(g: Floats) -> Floats:
    """Each arm's expected rows in equal bins of g over [0, 1]. `g` is by arm and row."""
    bins = np.minimum(g[1] * BINS, BINS - 1).astype(np.intp)
    return np.array([np.bincount(bins, chance, BINS) for chance in g], float)


def density(counts: Floats) -> list[list[float]] | None:
    """Each arm's density of g, or None if g is always 0 or 1.

    Sampling noise is smoothed away, but no spike or edge is.
    """
    if not counts[:, 1:-1].any():
        return None
    smooth = np.array([np.convolve(np.pad(arm, 2, "edge"), KERNEL, "valid") for arm in counts])
    counts = np.where(np.abs(smooth - counts) <= 3 * np.sqrt(counts), smooth, counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return (BINS * shares).round(5).tolist()  # type: ignore[no-any-return]
