"""The paper's parametric scenarios, against an independent run of 5000 replications."""

import numpy as np
import pandas as pd
import pytest

import simstudy
from tests.reference_cases import REFERENCE

EXPECTED = pd.read_csv(REFERENCE / "expected" / "study.csv")
WITHIN = 3.5


@pytest.mark.parametrize("dgp", [1, 2, 3, 4, 5])
def test_bias_and_coverage_agree(dgp, tmp_path):
    expected = EXPECTED.query("dgp == @dgp").set_index(["scenario", "estimator"])
    scenarios, estimators = (list(level) for level in expected.index.levels)
    study = simstudy.run(
        f"dgp{dgp}", scenarios=scenarios, estimators=estimators, out=tmp_path, figures=False
    )
    ours = study.summary.set_index(["scenario", "estimator"]).loc[expected.index]
    assert (ours["replications"] == 1000).all()

    their_bias_mcse = 100 * np.sqrt(expected["variance"] / 5000) / expected["truth"]
    bias_gap = ours["relative_bias_pct"] - expected["relative_bias_pct"]
    assert (
        bias_gap.abs() / np.hypot(ours["relative_bias_pct_mcse"], their_bias_mcse)
    ).max() < WITHIN

    pooled = (1000 * ours["coverage_pct"] + 5000 * expected["coverage_pct"]) / 6000
    coverage_mcse = np.sqrt(pooled * (100 - pooled) * (1 / 1000 + 1 / 5000))
    assert ((ours["coverage_pct"] - expected["coverage_pct"]).abs() / coverage_mcse).max() < WITHIN

    # Regression on the correct model is unbiased. This run reuses the truth, and any stored rows.
    without_bootstrap = {"scenarios.a.estimators": ["regression"]}
    study = simstudy.run(
        f"dgp{dgp}", scenarios="a", overrides=without_bootstrap, jobs=1, out=tmp_path, figures=False
    )
    (row,) = study.summary.itertuples()
    assert abs(row.bias) < WITHIN * np.hypot(row.bias_mcse, row.truth_mcse)
