"""The test that an effect is the same in every subgroup."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from simstudy.core.data import Floats, is_finite
from simstudy.core.estimate import Estimate


class Interaction(NamedTuple):
    """The test across the levels of the column `by`. It is NaN where it cannot be made."""

    by: str
    chi_square: float
    df: int
    p_value: float


def wald_test(by: str, estimates: Sequence[Estimate], influence: Floats | None) -> Interaction:
    """d' cov(d)^-1 d, where d has each subgroup's difference from the first.

    Subgroups that share clusters are correlated, and `influence` then has a row for each. Their
    covariance rests on few clusters, so the p-value is from Hotelling's T^2 (Tipton and Pustejovsky
    2015), with the fewest degrees of freedom that any of their intervals has.
    """
    df, values = len(estimates) - 1, np.array([each.value for each in estimates])
    covariance = np.zeros((df + 1, df + 1)) if influence is None else influence.dot(influence.T)
    np.fill_diagonal(covariance, [each.se**2 for each in estimates])
    contrasts = np.diff(np.eye(df + 1), axis=0)
    differences, spread = contrasts.dot(values), contrasts @ covariance @ contrasts.T
    if not is_finite(spread) or np.linalg.matrix_rank(spread, hermitian=True) < df:
        return Interaction(by, math.nan, df, math.nan)
    statistic = float(differences.dot(np.linalg.solve(spread, differences)))
    spare = math.inf if influence is None else min(each.df for each in estimates)
    if math.isinf(spare):
        return Interaction(by, statistic, df, float(chdtrc(df, statistic)))
    left = spare - df + 1
    return Interaction(by, statistic, df, float(fdtrc(df, left, statistic * left / (spare * df))))
