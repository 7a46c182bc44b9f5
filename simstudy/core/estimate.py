"""One estimand's estimate on one data set."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.records import record


@record
class Estimate:
    """An estimate, as a logarithm if the estimand is a ratio, and its SE if it has one.

    means: the mean outcome under each treatment that is compared, the reference first.
    influence: each row's influence, whose squares sum to the variance. Influence values add as
        estimates do, which is how net benefit gets the covariance of two outcomes.
    df: the degrees of freedom of a t interval. The default gives a normal one.
    interval: limits of its own, in place of the estimate plus or minus so many SEs.
    effects, covariance: the effect on each outcome that the estimand combines, and theirs.
    outcome_means: where it combines outcomes, the mean of each (rows) in each arm (columns).
    weights, score, sets, flags, details: as in `Means`.
    kept_rows: the rows that trimming kept, if there was any.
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
    sets: Callable[[], Ints] | None = None
    outcome_means: Floats | None = None
    kept_rows: Ints | None = None


def mean_outcome_means(estimates: Sequence[Estimate]) -> Floats | None:
    """The average of the estimates' `outcome_means`, or None if they have none."""
    known = [each.outcome_means for each in estimates if each.outcome_means is not None]
    return np.mean(known, axis=0) if known else None
