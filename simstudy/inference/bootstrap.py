"""Standard errors from the nonparametric bootstrap (Efron 1979)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simstudy.core.data import Data
from simstudy.core.estimate import Estimate
from simstudy.core.seeds import Seed

MOST_FAILED_SHARE = 0.5


def resample(data: Data, seed: Seed) -> Data:
    """Draw a bootstrap resample of the rows, or of the clusters if there are any.

    A stratum of m clusters gives m - 1, with their weights raised by m / (m - 1). Drawing m would
    halve the variance where m is 2 (Rao and Wu 1988).
    """
    rng, clusters, strata = seed.generator(), data.sampling.clusters, data.sampling.strata
    if clusters is None or strata is None:
        return data.take(rng.integers(data.n, size=data.n))
    sizes, by_stratum = np.bincount(strata), np.argsort(strata, kind="stable")
    ends = sizes.cumsum()
    drawn = by_stratum[rng.integers((ends - sizes).repeat(sizes - 1), ends.repeat(sizes - 1))]
    rows = np.arange(data.n).repeat(np.bincount(drawn, minlength=len(strata))[clusters])
    if sizes.min() < sizes.max():
        weights = data.sampling_weights * (sizes / (sizes - 1))[strata[clusters]]
        data = replace(data, sampling=replace(data.sampling, weights=weights))
    return data.take(rows)


def with_bootstrap_se(
    estimate: Estimate, attempts: Sequence[Estimate | None], failures: Sequence[str], df: float
) -> Estimate:
    """The estimate with the SD over resamples as its SE. `failures` has why any attempt is None.

    Each resample's deviation stands in for an influence value, which gives the covariance of
    estimates that share their resamples.
    """
    resampled = [each for each in attempts if each is not None]
    total, flags = len(attempts), estimate.flags
    if failures:
        flags += (f"{len(failures)} of {total} resamples failed ({failures[0]})",)
    se, covariance, influence = math.nan, None, None
    if len(resampled) >= 2 and len(failures) <= MOST_FAILED_SHARE * total:
        values = np.array([math.nan if each is None else each.value for each in attempts])
        influence = np.nan_to_num(values - np.nanmean(values)) / math.sqrt(len(resampled) - 1)
        se = float(np.linalg.norm(influence))
        covariance = np.atleast_2d(np.cov(np.array([each.effects for each in resampled]).T))
    spread = replace(estimate, se=se, influence=influence, covariance=covariance)
    return replace(spread, df=df, interval=None, flags=flags)
