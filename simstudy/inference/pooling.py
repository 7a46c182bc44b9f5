"""Rubin's rules for estimates from several imputed data sets."""

import math
from collections.abc import Sequence

import numpy as np

from simstudy.core.estimate import Estimate, mean_outcome_means


def pool(estimates: Sequence[Estimate], complete_df: float = math.inf) -> Estimate:
    """Pool m estimates. The variance is T = U + (1 + 1/m) B: U within them, and B between.

    With L = (1 + 1/m) B / T and complete-data df v, Barnard and Rubin (1999) give
    1 / df = L^2 / (m - 1) + (v + 3) / (v (v + 1) (1 - L)). Here v is at most the estimates' own.
    """
    m, values = len(estimates), [each.value for each in estimates]
    between = (1 + 1 / m) * float(np.var(values, ddof=1))
    total = float(np.mean([each.se**2 for each in estimates])) + between
    share = between / total if total else 0.0
    inverse_df = share**2 / (m - 1)
    if math.isfinite(v := min(complete_df, float(np.mean([each.df for each in estimates])))):
        inverse_df += (v + 3) / (v * (v + 1) * max(1 - share, 1e-12))
    df = 1 / inverse_df if inverse_df else math.inf

    effects = np.array([each.effects for each in estimates if each.effects is not None])
    within = np.array([each.covariance for each in estimates if each.covariance is not None])
    means = [each.means for each in estimates if each.means]
    return Estimate(
        float(np.mean(values)),
        math.sqrt(total),
        tuple(np.mean(means, axis=0).tolist()) if means else None,
        df=df,
        outcome_means=mean_outcome_means(estimates),
        effects=effects.mean(axis=0) if len(effects) else None,
        covariance=within.mean(axis=0) + (1 + 1 / m) * np.cov(effects.T)
        if len(within) == m
        else None,
    )
