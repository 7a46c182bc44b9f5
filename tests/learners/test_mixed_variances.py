"""A mixed model's variances, against the closed form for balanced groups and statsmodels."""

import numpy as np
import pytest

from simstudy.core.errors import FitError
from simstudy.learners.mixed_variances import estimate_variances


@pytest.mark.parametrize("sd", [0, 0.05, 0.5, 3, 300])
@pytest.mark.parametrize("seed", range(6))
def test_balanced_groups_give_the_analysis_of_variance(seed, sd):
    rng, count, size = np.random.default_rng(seed), 5 + 30 * seed, 4
    y = 1e4 + rng.normal(0, sd, (count, 1)) + rng.normal(size=(count, size))
    within, between = y.var(axis=1, ddof=1).mean(), size * y.mean(axis=1).var(ddof=1)
    ones, groups = np.ones((y.size, 1)), np.arange(count).repeat(size)
    found = estimate_variances(y.ravel(), ones, ones, groups, reml=True)
    assert found.converged
    assert found.residual == pytest.approx(within if between > within else y.var(ddof=1), rel=1e-4)
    ratio = max(between / within - 1, 0) / size
    assert found.ratios.item() == pytest.approx(ratio, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("reml", [True, False])
def test_correlated_slopes_in_unequal_groups_agree_with_statsmodels(reml):
    from statsmodels.regression.mixed_linear_model import MixedLM

    rng = np.random.default_rng(1)
    groups = np.arange(15).repeat(rng.integers(1, 30, 15))
    x = np.column_stack([np.ones(len(groups)), rng.normal(size=(len(groups), 2))])
    effects = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 0.6]], 15)[groups]
    y = x.sum(axis=1) + (x[:, :2] * effects).sum(axis=1) + rng.normal(size=len(groups))
    theirs = MixedLM(y, x, groups, x[:, :2]).fit(reml=reml, gtol=1e-8)
    found = estimate_variances(y, x, x[:, :2], groups, reml)
    assert found.residual == pytest.approx(theirs.scale, rel=1e-4)
    assert found.residual * found.ratios == pytest.approx(theirs.cov_re, rel=1e-4)


@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_is_refused(slope):
    x = np.column_stack([np.ones(20), np.arange(20)])
    with pytest.raises(FitError, match="explain the outcome exactly"):
        estimate_variances(x @ [1, slope], x, x[:, :1], np.arange(20) % 4, reml=True)
