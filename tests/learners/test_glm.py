import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from simstudy.core.errors import FitError
from simstudy.learners import dense_matrix
from simstudy.learners.per_arm import fitter_of
from tests.support import confounded, data_from, learner, outcome_task, result_of

FAMILIES = {
    "ols": (sm.families.Gaussian(), lambda rng, eta: rng.normal(eta)),
    "logistic": (sm.families.Binomial(), lambda rng, eta: rng.binomial(1, expit(eta))),
    "quasi-binomial": (
        sm.families.Binomial(),
        lambda rng, eta: rng.beta(5 * expit(eta), 5 * expit(-eta)),
    ),
    "gamma": (
        sm.families.Gamma(sm.families.links.Log()),
        lambda rng, eta: rng.gamma(3, np.exp(eta) / 3),
    ),
}


def design(data):
    return np.column_stack([np.ones(data.n), data.a, data["W1"], data["W2"]])


@pytest.mark.parametrize("name", FAMILIES)
@given(seed=st.integers(0, 10**6))
def test_predictions_and_their_variance_equal_statsmodels(name, seed):
    family, draw = FAMILIES[name]
    data = confounded(seed, n=200)
    data = data.assign(
        "Y", draw(np.random.default_rng(seed), design(data) @ [-0.3, 0.5, 0.4, -0.6]).astype(float)
    )
    scale = None if name == "logistic" else "X2"
    reference = sm.GLM(data.y, design(data), family).fit(tol=1e-13, scale=scale)
    fit = learner("logistic" if name == "quasi-binomial" else name).fit(outcome_task(data))

    np.testing.assert_allclose(fit.predict(data), reference.fittedvalues, rtol=1e-6, atol=1e-9)
    first_row = np.eye(data.n)[0]
    variance = np.sum(fit.influence.on(data, first_row, "classical") ** 2)
    assert variance == pytest.approx(
        reference.get_prediction(design(data)[:1]).var_pred_mean[0], rel=1e-5
    )
    assert fit.flags == ()


def test_gamma_converges_with_outcomes_near_zero():
    data = confounded(1)
    y = np.random.default_rng(1).gamma(0.05, np.exp(2 * data["W2"])) + 1e-300
    mu = learner("gamma").fit(outcome_task(data.assign("Y", y))).predict(data)
    np.testing.assert_allclose(design(data).T @ (y / mu - 1), 0, atol=1e-6)


def test_a_calendar_year_and_its_square_lose_no_accuracy():
    data = confounded(2)
    model = learner({"learner": "ols", "formula": "W2 + I(W2^2)"})
    shifted = data.assign("W2", 2000 + 3 * data["W2"])
    expected = model.fit(outcome_task(data)).predict(data)
    np.testing.assert_allclose(
        model.fit(outcome_task(shifted)).predict(shifted), expected, atol=1e-8
    )


@pytest.mark.parametrize("name", ["ols", "logistic"])
def test_duplicated_and_constant_columns_change_nothing(name):
    data = confounded(3, binary=True)
    wider = data_from(
        {**data.columns, "sum": data["W1"] + 0.1 * data["W2"], "constant": np.full(data.n, 0.1)}
    )
    before, after = result_of(data, "regression", q=name), result_of(wider, "regression", q=name)
    assert (after.estimate, after.se, after.status) == (
        pytest.approx(before.estimate),
        pytest.approx(before.se),
        "ok",
    )


def test_a_covariate_that_restates_the_treatment_is_flagged():
    data = confounded(4)
    result = result_of(data_from({**data.columns, "copy": 1 - data.a}), "regression")
    assert result.status == "flagged"
    assert "cannot be told apart" in result.message


def test_a_rare_level_without_events_is_flagged_and_predicted_at_its_limit():
    data = confounded(5, binary=True)
    rare = np.zeros(data.n)
    rare[np.flatnonzero(data.y == 0)[:3]] = 1
    wider = data_from({**data.columns, "rare": rare})
    fit = learner("logistic").fit(outcome_task(wider))
    rest = sm.Logit(data.y[rare == 0], design(data)[rare == 0]).fit(disp=0)
    assert "separation" in fit.flags[0]
    np.testing.assert_allclose(fit.predict(wider)[rare == 0], rest.predict(), atol=1e-6)
    assert fit.predict(wider)[rare == 1].max() < 1e-6


@pytest.mark.parametrize("name", ["ols_interactions", "logistic"])
def test_a_matrix_too_large_to_keep_gives_the_same_fit(name, monkeypatch):
    data = confounded(6, n=5000, binary=True)
    whole = result_of(data, "regression", q=name)
    monkeypatch.setattr(dense_matrix, "BLOCK_CELLS", 1)
    monkeypatch.setattr(dense_matrix, "KEPT_CELLS", 1)
    in_blocks = result_of(data, "regression", q=name)
    assert (in_blocks.estimate, in_blocks.se) == pytest.approx((whole.estimate, whole.se))


@pytest.mark.parametrize("formula", ["W1 + W2", "A*(W1 + W2)"])
def test_a_fit_in_each_arm_equals_full_interaction(formula):
    data = confounded(7)
    apart = fitter_of(learner({"learner": "ols", "formula": formula, "per_arm": True}))(
        outcome_task(data)
    )
    pooled = learner({"learner": "ols", "formula": "A*."}).fit(outcome_task(data))
    for table in (data, data.under(0), data.under(1)):
        np.testing.assert_allclose(apart.predict(table), pooled.predict(table), atol=1e-10)


@pytest.mark.parametrize(
    ("model", "reason"),
    [("gamma", "above 0"), ("logistic", "from 0 to 1"), ("two_part", "both sides of the mass")],
)
def test_an_outcome_outside_the_models_range_is_refused(model, reason):
    with pytest.raises(FitError, match=reason):
        learner(model).fit(outcome_task(confounded(8)))
