"""What must hold of the estimators on any data, and naive versions of the clever parts."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from simstudy.estimators.fluctuation import LogisticPath
from simstudy.estimators.outcome_model import OutcomeModel
from simstudy.estimators.targeting import Targeting
from simstudy.weighting.inverse import InverseProbabilities
from simstudy.weighting.score import Score
from tests.support import ATE, ATT, Given, confounded, data_from, result_of, textbook
from tests.support import estimand as estimand_named

SIX = ["regression", "iptw", "wls", "matching", "tmle", "bcm"]
ALL = ["crude", "aipw", *SIX]
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("method", ALL)
@given(seed=seeds, estimand=st.sampled_from([ATE, ATT]))
def test_order_names_and_units_do_not_matter(method, seed, estimand):
    data = confounded(seed, n=120)
    shuffled = data.take(np.random.default_rng(seed).permutation(data.n))
    changed = data_from(
        {
            "z": 1e6 + 1e3 * shuffled["W2"],
            "b": 1 - shuffled["W1"],
            "t": shuffled.a,
            "o": 7 + 100 * shuffled.y,
        },
        treatment="t",
        outcome="o",
    )
    before, after = result_of(data, method, estimand), result_of(changed, method, estimand)
    assert (after.estimate, after.se) == pytest.approx(
        (100 * before.estimate, 100 * before.se), abs=1e-6
    )


@pytest.mark.parametrize("method", ALL)
def test_swapping_the_arms_negates_the_ate(method):
    data = confounded(1)
    before, after = result_of(data, method), result_of(data.assign("A", 1 - data.a), method)
    assert (after.estimate, after.se) == pytest.approx((-before.estimate, before.se))


@pytest.mark.parametrize("method", [*SIX, "aipw"])
@pytest.mark.parametrize("estimand", [ATE, ATT])
def test_saturated_models_give_the_stratified_estimate(method, estimand):
    full = confounded(2)
    data = data_from({name: full[name] for name in ("W1", "A", "Y")})
    target = data["W1"][data.a == 1] if estimand.in_treated else data["W1"]
    cell = {
        (w, a): data.y[(data["W1"] == w) & (data.a == a)].mean() for w in (0, 1) for a in (0, 1)
    }
    expected = np.mean([cell[w, 1] - cell[w, 0] for w in target])
    result = result_of(data, method, estimand, q={"learner": "ols", "formula": "A*W1"})
    assert result.estimate == pytest.approx(expected)


def test_crude_has_welchs_se():
    data = confounded(3)
    control, treated = (data.y[rows] for rows in data.arms)
    result = result_of(data, textbook("crude"))
    assert result.estimate == pytest.approx(treated.mean() - control.mean())
    assert result.se**2 == pytest.approx(sum(y.var(ddof=1) / len(y) for y in (control, treated)))
    assert result.ci_high - result.estimate == pytest.approx(1.959964 * result.se)


def test_crude_odds_ratio_is_the_logistic_coefficient():
    data = confounded(4, n=2000, binary=True)
    reference = sm.Logit(data.y, sm.add_constant(data.a)).fit(disp=0)
    result = result_of(data, textbook("crude"), estimand_named("odds_ratio"))
    assert result.estimate == pytest.approx(reference.params[1])
    assert result.se == pytest.approx(reference.bse[1], rel=1e-3)  # n - 1 against n


@pytest.mark.parametrize("variant", ["weighted", "unweighted", "one_epsilon"])
def test_tmle_solves_the_influence_equation_and_stays_in_range(variant):
    data, rng = confounded(5, binary=True), np.random.default_rng(5)
    g, (q0, q1) = rng.uniform(0.001, 0.999, data.n), rng.uniform(-0.2, 1.2, (2, data.n))
    weighting = InverseProbabilities(data, Score.of_two_arms(g), ATE.population)
    q = OutcomeModel((0, 1), np.array([q0, q1]), None, data)
    star = Targeting(
        data, q, weighting, LogisticPath.of(data.y, None, None, data.sampling_weights), variant
    ).predictions
    weights = np.where(data.a == 1, 1 / g, 1 / (1 - g))
    residuals = data.y - np.where(data.a == 1, star[1], star[0])
    assert np.mean((2 * data.a - 1) * weights * residuals) == pytest.approx(0, abs=1e-10)
    assert 0 <= star.min() <= star.max() <= 1


def test_tmle_floors_g_by_default_as_r_does():
    data, rng = confounded(6), np.random.default_rng(6)
    g, q = (
        Given(values=rng.uniform(0.001, 0.999, data.n)),
        Given(values=rng.normal(size=(2, data.n))),
    )
    floor = 5 / (math.sqrt(data.n) * math.log(data.n))
    default, stated, none = (
        result_of(data, textbook("tmle", floor=each), q=q, g=g).estimate
        for each in (None, floor, 0)
    )
    assert default == stated != none


def test_tmle_keeps_its_se_with_a_rare_treatment():
    rng = np.random.default_rng(6)
    w = rng.normal(size=2000)
    a = rng.random(2000) < 0.01 * np.exp(0.3 * w)
    data = data_from({"W": w, "A": a, "Y": w + rng.normal(size=2000)})
    assert result_of(data, "tmle").se == pytest.approx(result_of(data, "aipw").se, rel=0.1)


@pytest.mark.parametrize("q", [{"learner": "ols", "per_arm": True}, "super_learner"])
def test_a_copy_of_the_treatment_flags_any_outcome_model(q):
    data = confounded(4)
    result = result_of(data_from({**data.columns, "copy": 1 - data.a}), "regression", q=q)
    assert (result.status, "copy has one value" in result.message) == ("flagged", True)


def test_the_lasso_takes_a_single_covariate():
    data = confounded(4)
    assert (
        result_of(
            data_from({name: data[name] for name in ("W2", "A", "Y")}), "iptw", g="lasso"
        ).status
        == "ok"
    )


def test_an_outcome_beyond_the_bounds_fails_and_is_not_clipped():
    result = result_of(confounded(7), {"method": "tmle", "bounds": [0, 1]})
    assert result.status == "failed"
    assert "beyond `bounds: [0, 1]`" in result.message


@pytest.mark.parametrize("method", ["crude", "regression", "iptw", "wls", "aipw", "tmle"])
def test_an_arm_without_events_has_no_ratio(method):
    data = confounded(7, binary=True)
    result = result_of(
        data.assign("Y", data.y * (1 - data.a)), method, estimand_named("risk_ratio")
    )
    assert (result.status, result.message) == ("failed", "the treated arm has no events")


def naive_matching(z, a, y, count, neighbours):
    """Abadie and Imbens' estimate and variance, from the full matrix of pairs."""
    n, distance = len(z), np.subtract.outer(z, z) ** 2

    def nearest(i, pool, k):
        return pool & (distance[i] <= np.sort(distance[i][pool])[k - 1] + 1e-5 + 1e-10)

    w = np.array([nearest(i, a != a[i], count) for i in range(n)], dtype=float)
    w /= w.sum(axis=1, keepdims=True)
    pairs = (2 * a - 1)[:, None] * np.subtract.outer(y, y)
    effects = (w * pairs).sum(axis=1)
    if neighbours:
        noise = np.array([y[nearest(i, a == a[i], neighbours + 1)].var(ddof=1) for i in range(n)])
    else:
        noise = (w * (pairs - effects.mean()) ** 2).sum() / (2 * n)
    k, k2 = w.sum(axis=0), (w**2).sum(axis=0)
    return effects.mean(), (n * effects.var() + np.sum(noise * (k**2 - k2 + 2 * k))) / n**2


@given(seeds, st.integers(1, 3), st.sampled_from([0, 2]), st.sampled_from([0, 1, 2, 9]))
def test_matching_equals_a_naive_version(seed, count, neighbours, decimals):
    rng = np.random.default_rng(seed)
    a, score, y = np.arange(40) % 3 == 0, rng.normal(size=40).round(decimals), rng.normal(size=40)
    data = data_from({"A": a, "Y": y})
    method = {"method": "matching", "matches": count, "se": "robust" if neighbours else "classical"}
    result = result_of(data, method, g=Given(values=expit(score)))
    expected = naive_matching(score / score.std(ddof=1), data.a, y, count, neighbours)
    assert (result.estimate, result.se**2) == pytest.approx(expected)


def test_matching_on_a_constant_score_is_the_crude_estimate_without_a_list_of_pairs():
    data = confounded(8, n=200_000)
    assert result_of(data, "matching", g="mean").estimate == pytest.approx(
        result_of(data, "crude").estimate
    )


@pytest.mark.parametrize(
    "method", ["crude", "regression", "iptw", "wls", "aipw", "matching", "bcm"]
)
@pytest.mark.parametrize("se", ["corrected", "robust"])
def test_net_benefit_of_a_linear_estimator_is_that_of_each_rows_net_benefit(method, se):
    data = confounded(9)
    cost = 500 * data.y + 300 * data.a + np.random.default_rng(9).gamma(2, 200, data.n)
    net = estimand_named("net_benefit", outcome={"cost": "C", "qaly": "Y"}, threshold=800)
    method = {"method": method, "se": se}
    result = result_of(data.assign("C", cost), method, net)
    direct = result_of(data.assign("Y", 800 * data.y - cost), method)
    assert (result.estimate, result.se) == pytest.approx((direct.estimate, direct.se))


@pytest.mark.parametrize("method", ["regression", "iptw", "wls", "aipw", "tmle"])
def test_the_mean_under_treatment_needs_no_outcome_of_a_control(method):
    data = confounded(10, n=20_000)
    hidden = data.assign("Y", np.where(data.a == 1, data.y, np.nan))
    result = result_of(hidden, method, estimand_named("mean_treated"))
    assert abs(result.estimate - 1.0) < 3 * result.se < 0.08


def test_cross_fitting_equals_folds_fitted_by_hand():
    base = confounded(11)
    fold = np.arange(base.n) % 3
    data = base.assign("fold", fold.astype(float))
    w = np.column_stack([np.ones(data.n), data["W1"], data["W2"]])
    g, q = np.empty(data.n), np.empty((2, data.n))
    for held in (fold == k for k in range(3)):
        g[held] = sm.Logit(data.a[~held], w[~held]).fit(disp=0).predict(w[held])
        beta = sm.OLS(data.y[~held], np.column_stack([w, data.a])[~held]).fit().params
        q[:, held] = [w[held] @ beta[:3] + arm * beta[3] for arm in (0, 1)]
    d = q[1] - q[0] + data.a * (data.y - q[1]) / g - (1 - data.a) * (data.y - q[0]) / (1 - g)
    result = result_of(data, textbook("aipw", cross_fit="fold"))
    assert (result.estimate, result.se) == pytest.approx(
        (d.mean(), d.std(ddof=1) / math.sqrt(data.n))
    )


@pytest.mark.parametrize(
    "q", [{"learner": "ols", "per_arm": True}, "two_part"], ids=["per arm", "two-part"]
)
def test_the_delta_method_agrees_with_the_bootstrap(q):
    data = confounded(12, n=1500)
    data = data.assign("Y", np.maximum(data.y, 0))
    analytic = result_of(data, "regression", q=q)
    resampled = result_of(data, {"method": "regression", "bootstrap": 500}, q=q)
    assert resampled.estimate == analytic.estimate
    assert resampled.se == pytest.approx(analytic.se, rel=3 / math.sqrt(2 * 500))
