"""One estimate from several random splits into folds."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.estimate import Estimate, mean_outcome_means


def median_of(estimates: Sequence[Estimate]) -> Estimate:
    """The median estimate m, with the variance median(se^2 + (estimate - m)^2).

    See Chernozhukov et al. (2018, section 3.4). The arms' means, the outcomes' effects and their
    covariance come from the splits in the middle, so they agree with the estimate and SE.
    """
    values = np.array([each.value for each in estimates])
    value = float(np.median(values))
    variances = np.array([each.se for each in estimates]) ** 2 + (values - value) ** 2
    middle, typical = _middle(estimates, values), _middle(estimates, variances)
    effects = np.mean([each.effects for each in middle if each.effects is not None], axis=0)
    covariances = [
        each.covariance + np.outer(each.effects - effects, each.effects - effects)
        for each in typical
        if each.covariance is not None and each.effects is not None
    ]
    means = [each.means for each in middle if each.means]
    se = math.sqrt(np.median(variances))
    reaches = [(np.array(e.interval) - e.value) / e.se for e in estimates if e.interval and e.se]
    return replace(
        estimates[0],
        value=value,
        se=se,
        means=tuple(np.mean(means, axis=0).tolist()) if means else None,
        df=float(np.median([each.df for each in estimates])),
        interval=tuple((value + se * np.median(reaches, axis=0)).tolist()) if reaches else None,
        effects=effects,
        outcome_means=mean_outcome_means(middle),
        covariance=np.mean(covariances, axis=0) if covariances else None,
        flags=tuple(dict.fromkeys(flag for each in estimates for flag in each.flags)),
        details={**estimates[0].details, "sd_between_repeats": float(values.std(ddof=1))},
    )


def _middle(estimates: Sequence[Estimate], by: Floats) -> list[Estimate]:
    order = np.argsort(by)
    return [estimates[order[(len(by) - 1) // 2]], estimates[order[len(by) // 2]]]
