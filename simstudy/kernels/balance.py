"""Kolmogorov-Smirnov balance of the covariates, for many propensity scores at once.

A running sum cannot use vector instructions, but those of several scores side by side can.
"""

import numpy as np
from numpy.typing import NDArray

from simstudy.core.data import Bools, Floats
from simstudy.kernels.jit import kernel


def ks_means(
    rows: NDArray[np.uint32], is_new: Bools, treated: Bools, sampling_weights: Floats, odds: Floats
) -> Floats:
    """The mean over covariates of the widest gap between the arms' distribution functions.

    Each column of `odds` is one score p, which weights the treated by 1/p and controls by
    1/(1 - p). For each covariate, `rows` sorts it and `is_new` marks where its value changes.
    """
    p, scores = len(rows), odds.shape[1]
    weights, total = np.empty_like(odds), np.zeros(scores)
    _signed_weights(treated, sampling_weights, odds, np.zeros((2, scores)), weights)
    for covariate in range(p):
        widest = np.zeros(scores)
        _widest_gaps(rows[covariate], is_new[covariate], weights, np.zeros(scores), widest)
        total += widest
    return total / max(p, 1)


@kernel(_nrt=False)
def _signed_weights(
    treated: Bools, sampling_weights: Floats, odds: Floats, totals: Floats, weights: Floats
) -> None:
    """Fill in weights that sum to 1 over the treated and to -1 over the controls."""
    n, scores = odds.shape
    for row in range(n):
        arm = int(treated[row])
        for score in range(scores):
            weight = sampling_weights[row] * (
                1 + (1 / odds[row, score] if arm else odds[row, score])
            )
            weights[row, score] = weight
            totals[arm, score] += weight
    for row in range(n):
        arm = int(treated[row])
        for score in range(scores):
            weights[row, score] *= (2 * arm - 1) / totals[arm, score]


@kernel(_nrt=False)
def _widest_gaps(
    rows: NDArray[np.uint32], is_new: Bools, weights: Floats, gap: Floats, widest: Floats
) -> None:
    """Sum the weights along one covariate, noting the gap only between distinct values."""
    for position in range(len(rows)):
        if is_new[position]:
            for score in range(len(gap)):
                widest[score] = max(widest[score], abs(gap[score]))
        weight = weights[rows[position]]
        for score in range(len(gap)):
            gap[score] += weight[score]
