import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

from simstudy.core.errors import FitError
from simstudy.learners.base import Task
from tests.support import SEED, confounded, data_from, learner, outcome_task

MODELS = {
    "probit": (sm.Probit, lambda rng, eta: rng.binomial(1, ndtr(eta))),
    "poisson": (sm.Poisson, lambda rng, eta: rng.poisson(np.exp(eta))),
}


def drawn(name, seed):
    data = confounded(seed, n=200)
    x = np.column_stack([np.ones(data.n), data.a, data["W1"], data["W2"]])
    y = MODELS[name][1](np.random.default_rng(seed), x @ [-0.3, 0.5, 0.4, -0.9])
    return data.assign("Y", y.astype(float)), x


@pytest.mark.parametrize("name", MODELS)
@given(seed=st.integers(0, 10**6))
def test_predictions_and_each_rows_influence_equal_statsmodels(name, seed):
    data, x = drawn(name, seed)
    model = MODELS[name][0](data.y, x)
    b = model.fit(disp=0, tol=1e-12).params
    fit = learner(name).fit(outcome_task(data))
    np.testing.assert_allclose(fit.predict(data), model.predict(b), rtol=1e-6, atol=1e-9)

    gradient = sm.tools.numdiff.approx_fprime(b, lambda b: model.predict(b).mean(), centered=True)
    expected = model.score_obs(b) @ np.linalg.solve(-model.hessian(b), gradient)
    found = fit.influence.on(data, np.full(data.n, 1 / data.n), "corrected")
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-9)
    assert fit.flags == ()


@pytest.mark.parametrize(
    ("name", "family", "scale"),
    [
        ("probit", sm.families.Binomial(sm.families.links.Probit()), None),
        ("poisson", sm.families.Poisson(), "X2"),
    ],
)
def test_the_classical_variance_equals_statsmodels(name, family, scale):
    data, x = drawn(name, 1)
    reference = sm.GLM(data.y, x, family).fit(tol=1e-13, scale=scale).get_prediction(x[:1])
    values = learner(name).fit(outcome_task(data)).influence.on(data, np.eye(200)[0], "classical")
    assert values @ values == pytest.approx(reference.var_pred_mean[0], rel=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_a_level_without_events_is_flagged_and_predicted_at_0(name):
    data, _ = drawn(name, 2)
    rare = np.isin(np.arange(data.n), np.flatnonzero(data.y == 0)[:3])
    wider = data_from({**data.columns, "rare": rare})
    fit = learner(name).fit(outcome_task(wider))
    assert "separation" in fit.flags[0]
    assert fit.predict(wider)[rare].max() < 1e-6


def test_probit_stops_under_complete_separation():
    data = confounded(1)
    data = data.assign("Y", (data["W2"] > 0).astype(float))
    fit = learner("probit").fit(outcome_task(data))
    assert "separation" in fit.flags[0]
    np.testing.assert_allclose(fit.predict(data), data.y, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_poisson_is_free_of_the_outcomes_units(unit):
    data, _ = drawn("poisson", 3)
    plain, scaled = (
        learner("poisson").fit(outcome_task(data.assign("Y", data.y * each))) for each in (1, unit)
    )
    np.testing.assert_allclose(scaled.predict(data) / unit, plain.predict(data))


@pytest.mark.parametrize(("name", "reason"), [("probit", "from 0 to 1"), ("poisson", "0 or more")])
def test_an_outcome_outside_the_models_range_is_refused(name, reason):
    with pytest.raises(FitError, match=reason):
        learner(name).fit(outcome_task(confounded(8)))


@pytest.mark.parametrize("binary", [False, True])
def test_gam_equals_statsmodels_on_scipys_natural_splines(binary):
    data = confounded(4, binary=binary)
    knots = np.quantile(data["W2"], np.linspace(0, 1, 5))
    basis = CubicSpline(knots, np.eye(5), bc_type="natural")(data["W2"])
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    x = np.column_stack([basis, data.a, data["W1"]])
    reference = sm.GLM(data.y, x, family).fit(tol=1e-13, cov_type="HC0")
    fit = learner({"learner": "gam", "df": 4}).fit(outcome_task(data))
    np.testing.assert_allclose(fit.predict(data), reference.fittedvalues, atol=1e-7)
    values = fit.influence.on(data, np.eye(data.n)[0], "robust")
    assert values @ values == pytest.approx(reference.get_prediction(x[:1]).var_pred_mean[0])


def test_the_default_library_has_no_least_squares_for_a_binary_target():
    data = confounded(5)

    def members(target, **options):
        stack = learner({"learner": "super_learner", "folds": 2, **options})
        return list(stack.fit(Task(data, target, data.covariates, SEED)).details["weights"])

    assert members(data.a) == ["glm", "gam_interactions", "gam"]
    assert members(data.y) == ["glm", "gam_interactions", "polymars"]
    named = ["glm", "glm_interactions", "polymars"]
    assert members(data.a, library=named) == named


def test_gam_interactions_has_splines_and_linear_products():
    data = confounded(3)
    spelt_out = {"learner": "glm", "formula": "ns(W2, 3) + (A + W1 + W2)^2"}
    ours, theirs = (
        learner(each).fit(outcome_task(data)) for each in ("gam_interactions", spelt_out)
    )
    np.testing.assert_allclose(ours.predict(data.under(1)), theirs.predict(data.under(1)))
    assert ours.flags == ()
