"""Plasmodes that draw a time to an event."""

import numpy as np
import pandas as pd
import pytest

from simstudy.config.load import load
from simstudy.learners.cox import solve_cox
from simstudy.learners.risk_sets import RiskSets
from simstudy.study.plan import plan
from tests.reference_cases import REFERENCE
from tests.study.test_survival import run, study


@pytest.mark.parametrize("data", ["survival_ties", "survival_competing"])
def test_a_plasmode_draws_the_real_follow_up_with_the_effect_asked_for(data, tmp_path):
    file = REFERENCE / "data" / f"{data}.csv"
    real = pd.read_csv(file)
    outcome = {"time": "time", "event": "event"} | ({"cause": 1} if "competing" in data else {})
    config = study(
        data=str(file),
        generate={"n": 20_000, "plasmode": {"outcome": {"hazard_ratio": 0.5}}},
        outcome=outcome,
        covariates="W*",
        at=5,
        truth={"draws": 50_000},
    )
    drawn = pd.DataFrame(dict(plan(load(config)).cells[0].data(1).columns))
    shares = [each["event"].value_counts(normalize=True).sort_index() for each in (drawn, real)]
    np.testing.assert_allclose(*shares, atol=0.04)
    assert drawn["time"].isin(real["time"]).all()
    sets = RiskSets.of(drawn["time"].to_numpy(float), drawn["event"].to_numpy() == 1)
    fit = solve_cox(sets, drawn[["A", "W1", "W2", "W3"]].to_numpy(float).T, "efron")[0]
    assert abs(fit.coefficients[0] - np.log(0.5)) < 3 * fit.covariance[0, 0] ** 0.5
    found = run(config, tmp_path)
    assert abs(found.summary["bias"][0]) < 3 * found.replicates["se"].mean() / 2**0.5
