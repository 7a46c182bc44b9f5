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
    """As many rows as there are, drawn with replacement."""
    return data.take(seed.generator().integers(data.n, size=data.n))


def with_bootstrap_se(
    estimate: Estimate, resampled: Sequence[Estimate], failures: Sequence[str]
) -> Estimate:
    """The estimate with the SD over resamples as its SE. `failures` has why any others failed."""
    total, flags = len(resampled) + len(failures), estimate.flags
    if failures:
        flags += (f"{len(failures)} of {total} resamples failed ({failures[0]})",)
    se, covariance = math.nan, None
    if len(resampled) >= 2 and len(failures) <= MOST_FAILED_SHARE * total:
        se = float(np.std([each.value for each in resampled], ddof=1))
        covariance = np.atleast_2d(np.cov(np.array([each.effects for each in resampled]).T))
    return replace(estimate, se=se, df=math.inf, interval=None, covariance=covariance, flags=flags)
