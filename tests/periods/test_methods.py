"""The longitudinal forms against the point-treatment ones, and against what their SEs stand for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import simstudy
from simstudy.analysis.apply import applied_means
from simstudy.core.sampling import Sampling
from simstudy.estimators.over_periods import models
from simstudy.estimators.shared_fits import SharedFits
from tests.periods.designs import estimated, frame_of, study
from tests.support import SEED, confounded

RESULTS = ["estimate", "se", "ci_low", "ci_high"]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"se": "stacked", "q": "glm"}, {"se": "robust"}, {"cross_fit": 3}],
    ids=str,
)
@pytest.mark.parametrize("design", [{}, {"sampling_weights": "w", "cluster": "site"}], ids=len)
def test_with_one_period_each_method_is_its_point_form(binary, options, design):
    frame = pd.DataFrame(dict(confounded(1, binary=binary).columns))
    frame = frame.assign(w=1 + frame["W2"].abs(), site=frame.index // 10)
    methods = [{"method": name, **options} for name in ("crude", "regression", "iptw", "tmle")]
    cut = {"method": "tmle", "name": "cut", "truncate": [0.3, 0.7], **options}
    apart = {**options, "method": "tmle", "name": "apart", "q": {"learner": "glm", "per_arm": True}}
    settings = {"treatment": "A", "outcome": "Y", "covariates": ["W1", "W2"], **design}
    settings["scenarios"] = {"main": {"estimators": [*methods, cut, apart]}}
    point = simstudy.estimate(frame, **settings).estimates
    periods = {"count": 1, "varying": ["A"]}
    found = simstudy.estimate(frame.rename(columns={"A": "A1"}), periods=periods, **settings)
    assert point[RESULTS].notna().all(axis=None)
    np.testing.assert_allclose(found.estimates[RESULTS], point[RESULTS], rtol=1e-6)


@pytest.mark.parametrize(
    ("design", "varying", "method"),
    [
        ("survival", "L, A, C, Y", {"method": "tmle", "floor": 0.15}),
        ("binary", "L, A, C", {"method": "tmle", "truncate": [0.05, 1], "q": "probit"}),
        ("binary", "A, L, C", {"method": "regression"}),
        ("survival", "L, A, C, Y", {"method": "msm", "estimand": "coefficient"}),
    ],
)
def test_stacked_influence_is_the_derivative_in_the_rows_weights(design, varying, method):
    periods = {"count": 3, "varying": varying}
    method = {**method, "se": "stacked", "g": "logistic"}
    regimes = {"never": 0, "dynamic": "lag(L) > 0.2"}
    analysed = estimated(design, method, periods=periods, regimes=regimes)._analysed
    data, request = analysed.samples[0][0], analysed.entries[0].request
    direction, step = np.random.default_rng(0).normal(size=data.n), 1e-4

    def means(size):
        weighted = replace(data, sampling=Sampling(1 + size * direction))
        return applied_means(request, SharedFits(weighted.as_whole(), SEED)).found[0]

    slopes = (means(step).values - means(-step).values) / (2 * step)
    np.testing.assert_allclose(means(0).influence.dot(direction), slopes, rtol=1e-4)


def test_fitting_again_to_save_memory_changes_no_number(monkeypatch):
    methods = "regression", "iptw", "tmle", {"method": "msm", "estimand": "coefficient"}
    kept = estimated("survival", *methods).estimates
    monkeypatch.setattr(models, "KEPT_CELLS", 0)
    np.testing.assert_allclose(estimated("survival", *methods).estimates[RESULTS], kept[RESULTS])


def test_an_msm_without_weights_is_an_ordinary_regression():
    method = {"method": "msm", "weights": "none", "terms": "cumsum(A) + W1 + L", "se": "robust"}
    found = estimated("continuous", method, estimand="coefficient").estimates
    fit = smf.ols("Y ~ I(A1 + A2 + A3) + W1 + L3", frame_of("continuous")).fit(cov_type="HC0")
    np.testing.assert_allclose(
        found.loc[0, ["estimate", "se"]].astype(float), [fit.params.iloc[1], fit.bse.iloc[1]]
    )


def test_flexible_learners_are_cross_fitted_and_a_bootstrap_agrees_with_the_sandwich():
    flexible = {"method": "tmle", "name": "flexible", "q": "polymars", "g": "gam"}
    resampled = {"method": "regression", "name": "resampled", "bootstrap": 100}
    found = estimated("continuous", "regression", resampled, flexible, regimes=None).estimates
    assert found["se"][1] == pytest.approx(found["se"][0], rel=0.25)
    assert abs(found["estimate"][2] - (0.840 - 2.460)) < 3 * found["se"][2]


KEOGH = {
    "replications": 1,
    "truth": {"draws": 100_000},
    "periods": {"count": 5, "varying": ["L", "A", "Y"]},
    "generate": {
        "n": 20_000,
        "variables": {
            "U": {"distribution": "normal", "sd": 0.1},
            "L": {"distribution": "normal", "mean": "0.8*lag(L) - lag(A) + 0.1*(period - 1) + U"},
            "A": {"distribution": "bernoulli", "p": "ifelse(lag(A), 1, expit(-1 + 0.5*L))"},
            "Y": {
                "distribution": "bernoulli",
                "p": "1 - exp(-max(0.2 - 0.04*A + 0.015*L + 0.015*U, 0))",
            },
        },
    },
    "treatment": "A",
    "outcome": "Y",
    "covariates": ["L"],
    "at": [1, 3, 5],
    "scenarios": {
        "main": {"g": {"learner": "logistic", "formula": "L"}, "estimators": ["iptw", "tmle"]}
    },
}


def test_a_treatment_that_never_stops_as_in_keogh_and_others(tmp_path):
    found = simstudy.run(KEOGH, out=tmp_path, jobs=1, figures=False)
    truths = found.summary.groupby("at")["truth"].first()
    # Their mean estimates of the gain in survival, which have Monte Carlo SEs up to 0.0015.
    np.testing.assert_allclose(-truths, [0.034, 0.097, 0.138], atol=0.005)
    rows = found.replicates
    assert (rows["status"] == "ok").all()
    assert (abs(rows["estimate"] - rows["at"].map(truths)) < 3 * rows["se"]).all()


def test_a_regime_that_stops_a_treatment_which_never_stops_fails(tmp_path):
    config = {**KEOGH, "at": 3, "regimes": {"never": 0, "when_high": "L > 0"}}
    rows = simstudy.run(config, out=tmp_path, jobs=1, figures=False).replicates
    assert rows["message"].str.contains("when_high.*no one in the data").all()
    assert (rows["status"] == "failed").all()


@pytest.mark.parametrize("varying", ["C, L, A, Y", "L, A, Y, C", "L, C, A, Y", "A, L, C, Y"])
def test_any_order_within_a_period_is_estimated_without_bias(varying, tmp_path):
    config = study("survival", 20_000, ["regression", "iptw", "tmle"], replications=1)
    order, variables = varying.split(", "), config["generate"]["variables"]

    def latest(name, before):
        return name if order.index(name) < order.index(before) else f"lag({name})"

    variables["A"] = {"distribution": "bernoulli", "p": f"expit({latest('L', 'A')} + lag(A) - 0.5)"}
    variables["C"] = {"distribution": "bernoulli", "p": f"expit({latest('L', 'C')} - 2)"}
    config |= {"periods": {"count": 2, "varying": order}, "regimes": None}
    config["scenarios"]["main"] |= {"g": None, "c": None}
    found = simstudy.run(config, out=tmp_path, jobs=1, figures=False)
    rows = found.replicates
    assert (abs(rows["estimate"] - found.summary["truth"]) < 3 * rows["se"]).all()
