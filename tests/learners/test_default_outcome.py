"""The outcome model of a config that names none, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from simstudy.config.requests import DEFAULT_Q
from tests.support import data_from, outcome_task


def frame(n=600, treated=300):
    rng = np.random.default_rng(1)
    w, a = rng.normal(size=n), np.arange(n) < treated
    rare = ~a & (np.arange(n) % 10 == 0)
    return pd.DataFrame({"W": w, "R": rare, "A": a, "noise": rng.normal(size=n)}, dtype=float)


OUTCOMES = {
    "continuous": (lambda d: d.W * (1 + d.A) + d.R + d.noise, sm.families.Gaussian),
    "binary": (lambda d: 1.0 * (d.W * (0.5 + d.A) + 2 * d.noise > 0), sm.families.Binomial),
    "count": (lambda d: np.floor(np.exp(1 + 0.6 * d.W + 0.2 * d.noise)), sm.families.Poisson),
    "score": (lambda d: np.round(20 + 5 * d.W + d.noise), sm.families.Gaussian),
}


@pytest.mark.parametrize("kind", OUTCOMES)
@pytest.mark.parametrize(("treated", "formula"), [(300, "Y ~ A*W + R"), (8, "Y ~ A + W + R")])
def test_slopes_differ_by_arm_where_each_arm_can_estimate_them(kind, treated, formula):
    outcome, family = OUTCOMES[kind]
    rows = frame(treated=treated).assign(Y=outcome).drop(columns="noise")
    data, reference = data_from(rows), smf.glm(formula, rows, family=family()).fit(tol=1e-12)
    fit = DEFAULT_Q.fit(outcome_task(data))
    for arm in (0, 1):
        expected = reference.predict(rows.assign(A=arm))
        np.testing.assert_allclose(fit.predict(data.under(arm)), expected, rtol=1e-6, atol=1e-9)
