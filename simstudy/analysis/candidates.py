"""Values that a missing covariate may have, given the other covariates but not the outcome."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.analysis.donors import drawn_regression, match, matched_levels
from simstudy.core.data import Bools, Floats, Ints

CANDIDATES, DONORS = 24, 50
COMMON = 0.2
"""A column with this share of its rows at one value, such as a cost of 0, has no density."""
ROWS_AT_A_LIMIT = 3
PROPOSAL_SDS = 2.0
NORMAL_SHARE, BANDWIDTH, BINS = 0.2, 0.3, 200


class Candidates(NamedTuple):
    """Candidates for each missing value, with the current one first; and their log weights."""

    values: Floats
    log_weights: Floats


def candidates_for(
    values: Floats, categorical: bool, missing: Bools, x: Floats, fitted: Bools, rng: Generator
) -> Candidates:
    """Draw candidates for a column's missing values.

    `values` is the whole column as it now stands, and `x` has a row for each predictor.
    """
    observed, counts = np.unique(values[~missing], return_counts=True)
    y, seen, asking, current = values[fitted], x[:, fitted], x[:, missing], values[missing, None]
    if categorical or counts.max() >= COMMON * counts.sum():
        if categorical:
            drawn = matched_levels(y, seen, asking, DONORS, rng, CANDIDATES)
        else:
            drawn = y[match(y, seen, asking, DONORS, rng, CANDIDATES)]
        found = np.hstack([current, drawn.reshape(-1, CANDIDATES)])
        return Candidates(found, np.zeros(found.shape))

    # An outcome can call for a value far in a tail, so the draws are wider than the residuals.
    predicted, coefficients, sd = drawn_regression(y, seen, rng)
    centres, sd = y.mean() + (coefficients @ asking)[:, None], max(sd, 1e-8 * y.std())
    drawn = PROPOSAL_SDS * rng.standard_normal((len(centres), CANDIDATES))
    errors = np.hstack([(current - centres) / sd, drawn])
    density = _log_density((y - y.mean() - predicted) / sd, errors)
    found = _plausible(centres + sd * errors, observed, counts)
    return Candidates(found, density + (errors / PROPOSAL_SDS) ** 2 / 2)


def _plausible(wanted: Floats, observed: Floats, counts: Ints) -> Floats:
    """Round each value to the nearest observed one, unless it lies beyond the observed range.

    A tail may be missing altogether, and cutting it off would bias the curve. So those stay, unless
    they change sign or pass a floor or ceiling, which shows as an extreme that several rows share.
    """
    nearest = observed[((observed[1:] + observed[:-1]) / 2).searchsorted(wanted)]
    below = (wanted < observed[0]) & (counts[0] < ROWS_AT_A_LIMIT)
    above = (wanted > observed[-1]) & (counts[-1] < ROWS_AT_A_LIMIT)
    return np.where((below | above) & (wanted * nearest > 0), wanted, nearest)


def _log_density(residuals: Floats, at: Floats) -> Floats:
    """A kernel estimate that keeps the variance of 1, mixed with a normal density for its tails."""
    counts, edges = np.histogram(residuals * np.sqrt(1 - BANDWIDTH**2), BINS)
    grid = np.linspace(edges[0] - 6 * BANDWIDTH, edges[-1] + 6 * BANDWIDTH, BINS)
    distances = np.subtract.outer(grid, (edges[1:] + edges[:-1]) / 2) / BANDWIDTH
    smooth = np.exp(-(distances**2) / 2) @ counts / (BANDWIDTH * len(residuals))
    kernel = smooth.take(np.rint((at - grid[0]) / (grid[1] - grid[0])).astype(int), mode="clip")
    mixture = (1 - NORMAL_SHARE) * kernel + NORMAL_SHARE * np.exp(-(at**2) / 2)
    return np.asarray(np.log(mixture + 1e-300))
