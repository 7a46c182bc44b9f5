"""Standard errors for clustered and stratified samples."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.data import Data, Floats
from simstudy.core.means import Means
from simstudy.core.sampling import Sampling

MOST_LEVERAGE = 0.75
"""A cluster that decides its own fit has no residual to inflate (Fay and Graubard 2001)."""
LEVERAGE_POWER = 0.6
"""With 15 clusters, CR2's 1/2 covers too rarely where whole clusters are treated, and 3/4 too often
where rows are."""


def by_cluster(influence: Floats, sampling: Sampling) -> Floats:
    """Values with a column for each cluster, whose squares sum to the design's variance.

    In a stratum of m clusters that is m / (m - 1) times the sum of squares of the clusters' total
    influence, about its mean there (Binder 1983).
    """
    assert sampling.strata is not None
    strata, totals = sampling.strata, sampling.totals(influence)
    sizes = np.bincount(strata)
    centres = np.array([np.bincount(strata, row) for row in totals]) / sizes
    return np.asarray((totals - centres[:, strata]) * np.sqrt(sizes / (sizes - 1))[strata])


def cluster_influence(
    means: Means, data: Data, model_leverage: Floats | float | None, of_arms: bool = True
) -> Floats:
    """The means' influence values by cluster; given the outcome model's leverage, corrected for it.

    A fit is drawn toward a cluster, which shrinks its residuals. So each row's influence is divided
    by a power of 1 - h, where h is the share that the row's whole cluster has in its fitted value,
    or in its arm's mean. A power of 1 would be about the jackknife.
    """
    assert means.influence is not None
    assert data.sampling.strata is not None
    influence = means.influence
    if model_leverage is not None:
        leverage = np.maximum(model_leverage, means.leverage)
        if of_arms:
            in_means = _shares(means, data)[:, data.sampling.clusters] * data.in_arm
            leverage = np.maximum(leverage, in_means.max(axis=0))
        # The sandwich's G / (G - 1) already allows for a leverage of 1 / G.
        usual = 1 - 1 / len(data.sampling.strata)
        influence = (
            influence * (usual / (1 - np.minimum(leverage, MOST_LEVERAGE))) ** LEVERAGE_POWER
        )
    parts = (influence, means.independent_influence)
    return np.hstack([by_cluster(each, data.sampling) for each in parts if each is not None])


def cluster_df(means: Means, data: Data, arms: Sequence[int]) -> float:
    """The clusters less the strata; or fewer, where a few clusters have most of an arm's weight.

    That is Bell and McCaffrey's (2002) rule, for clusters whose means vary alike.
    """
    if not arms:
        return data.sampling.df
    squares = (_shares(means, data)[list(arms)] ** 2).sum(axis=0)
    return min(data.sampling.df, float(squares.sum() ** 2 / squares.dot(squares)))


def _shares(means: Means, data: Data) -> Floats:
    """Each cluster's share of each arm's weight, with a row for each arm."""
    weights = data.sampling_weights if means.weights is None else means.weights
    totals = data.sampling.totals(data.in_arm * weights)
    return np.asarray(totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300))
