"""One estimand's estimate on one data set."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from simstudy.core.data import Floats


@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimate, as a logarithm if the estimand is a ratio, and its SE if it has one.

    means: the mean outcome under each treatment that is compared, the reference first.
    influence: each row's influence, whose squares sum to the variance. Influence values add as
        estimates do, which is how net benefit gets the covariance of two outcomes.
    df: the degrees of freedom of a t interval. The default gives a normal one.
    interval: limits of its own, in place of the estimate plus or minus so many SEs.
    effects, covariance: the effect on each outcome that the estimand combines, and theirs.
    weights, score, flags, details: as in `Means`.
    notes: what a reader should know of a result that is sound.
    """

    value: float
    se: float = math.nan
    means: tuple[float, ...] | None = None
    influence: Floats | None = None
    df: float = math.inf
    interval: tuple[float, float] | None = None
    effects: Floats | None = None
    covariance: Floats | None = None
    weights: Floats | None = None
    score: Floats | None = None
    flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
