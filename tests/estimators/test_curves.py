"""Risks and restricted means: against R, a naive twin and the jackknife."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.analysis.analyse import analyse
from simstudy.config.requests import Request
from simstudy.core.sampling import Sampling
from simstudy.estimands.together import sharing_passes
from simstudy.learners import hazard_steps
from simstudy.learners.cox import solve_cox
from simstudy.learners.risk_sets import RiskSets
from simstudy.reading.episodes import build_episodes
from tests.reference_cases import assert_estimate, data_of, exact_cases
from tests.support import SEED, data_from, estimand, estimator, learner, outcome_task

FAMILIES = ("survival_curves", "survival_competing")
METHODS = {"km": "iptw", "aj": "iptw", "gformula": "regression", "aiptw": "aipw"}
CONTRASTS = {"risk_difference": "ate", "log_risk_ratio": "risk_ratio", "rmst_difference": "rmst"}


def cases_of(*methods):
    return exact_cases(*FAMILIES, where=lambda case: case["options"]["method"] in methods)


def results(data, method, names, times, q="cox", c="cox", population="all"):
    """For each estimand and then each time, all from one call of the estimator."""
    outcome = {"time": data.time, "event": data.outcome, "cause": 1 if data.y.max() > 1 else None}
    wanted = [estimand(name, population, outcome, at=at) for name in names for at in times]
    models = {"q": learner(q), "g": learner("logistic"), **({"c": learner(c)} if c else {})}
    requests = [Request(estimator(method), models, each) for each in sharing_passes(wanted)]
    found = analyse([data], requests, SEED)
    assert [each.message for each in found if each.status == "failed"] == []
    return found


def drawn(seed, n, days=False, competing=False):
    rng = np.random.default_rng(seed)
    w = rng.normal(size=n)
    a = rng.random(n) < 1 / (1 + np.exp(-0.5 * w))
    rates = np.exp([-1.2 - 0.4 * a + 0.5 * w, -1.8 + 0.5 * a + 0.5 * w, -2 - 0.3 * w])
    event, dropout, rival = rng.exponential(1 / rates)
    if days:
        event, dropout, rival = np.ceil(2 * np.array([event, dropout, rival])) / 2
    ends = np.array([event, rival if competing else rival + np.inf, np.minimum(dropout, 4)])
    status = np.array([1, 2, 0])[ends.argmin(axis=0)]
    data = data_from({"W": w, "A": a, "Y": status, "T": ends.min(axis=0)})
    return replace(data, time="T", covariates=("W",))


@pytest.mark.parametrize("case", cases_of(*METHODS))
def test_curves_agree_with_r(case):
    options, extra, data = case["options"], case["extra"], replace(data_of(case), time="time")
    method = "crude" if options.get("weights") == "none" else METHODS[options["method"]]
    known = options.get("known.nuisance")
    names = {key: name for key, name in CONTRASTS.items() if key in extra}
    ours = results(
        data,
        {"method": method, "se": "robust" if known else "stacked"},
        names.values(),
        options["times"],
        c="cox" if method == "aipw" else None,
    )
    # The sandwich for known weights has n - 1 in our AIPW, and n in riskRegression's.
    factor = np.sqrt(1 - 1 / data.n) if known and method == "aipw" else 1
    # riskRegression differentiates a product limit as if it were an exponential.
    approximate = options.get("product.limit") and not (known or options.get("exact_derivative"))
    expected = [pair for key in names for pair in zip(*extra[key].values(), strict=True)]
    for result, (value, se) in zip(ours, expected, strict=True):
        if approximate:
            assert result.se == pytest.approx(se, rel=0.01)
        assert_estimate(result.estimate, se if approximate else factor * result.se, value, se)
    risks = np.array([each.pooled.means for each in ours[:3]]).T
    np.testing.assert_allclose(risks, [extra["risk0"]["estimate"], extra["risk1"]["estimate"]])


@pytest.mark.parametrize("case", cases_of("cox"))
def test_cox_with_covariates_agrees_with_r(case):
    options, extra, data = case["options"], case["extra"], data_of(case)
    sets = RiskSets.of(data["time"], data.y == options["status"])
    x = np.array([data[name] for name in options["terms"]])
    maximum, point = solve_cox(sets, x, options["ties"])
    influence = point.scores(sets, x, maximum.covariance)
    np.testing.assert_allclose(maximum.coefficients, [*extra["coefficients"].values()], 1e-6)
    np.testing.assert_allclose(maximum.covariance, extra["vcov"], 1e-6)
    np.testing.assert_allclose(influence @ influence.T, extra["vcov_robust"], 1e-6)
    baseline = [point.sums[0][sets.times <= at].sum() for at in options["times"]]
    np.testing.assert_allclose(baseline, extra["baseline_cumhaz"], 1e-6)


@pytest.mark.parametrize("case", cases_of("weibull"))
def test_weibull_agrees_with_r(case):
    """survreg's coefficients are those of log time: minus ours over the shape."""
    data, extra = data_of(case), case["extra"]
    fit = learner("weibull").fit_hazard(outcome_task(data), data["time"], None)
    b, shape = fit.maximum.coefficients[:4], 1 + fit.maximum.coefficients[-1]
    jacobian = np.zeros((5, 6))
    jacobian[:4, :4], jacobian[:, 5] = -np.eye(4) / shape, [*(b / shape**2), -1 / shape]
    ours = [*(-b / shape), -np.log(shape)]
    np.testing.assert_allclose(ours, [*extra["coefficients"].values()][1:], 1e-6)
    influence = fit.scores(fit.maximum.covariance)
    robust = influence @ influence.T
    for covariance, key in ((fit.maximum.covariance, "vcov"), (robust, "vcov_robust")):
        theirs = np.array(extra[key])[1:, 1:]
        np.testing.assert_allclose(jacobian @ covariance @ jacobian.T, theirs, 1e-5)


def test_an_exponential_model_of_the_arms_gives_events_over_person_time():
    data = replace(drawn(1, 200), covariates=())
    risk, mean = results(data, "regression", ["ate", "rmst"], [3], q="exponential")
    rates = np.array([data.y[rows].sum() / data.times[rows].sum() for rows in data.arms])
    assert risk.pooled.means == pytest.approx(1 - np.exp(-3 * rates), abs=1e-4)
    assert mean.pooled.means == pytest.approx((1 - np.exp(-3 * rates)) / rates, abs=1e-4)


def naive_weighted_risks(data, g, at):
    """Aalen-Johansen one time at a time, with weights 1 / (g G) from a Breslow model."""
    time, status = data.times, data.y
    dropped = (status == 0) & (time < time.max())
    sets = RiskSets.of(time - 1e-9 * (status > 0), dropped)
    x = np.array([data.a, data["W"]])
    ratios = np.exp(solve_cox(sets, x, "breslow")[0].coefficients @ x)
    weights = 1 / np.where(data.a == 1, g, 1 - g)
    risks, surviving = np.zeros(2), np.ones(2)
    for now in np.unique(time[time <= at]):
        for arm, members in enumerate(data.in_arm):
            own = weights * members / (weights * members)[time >= now].sum() * (time == now)
            risks[arm] += surviving[arm] * own[status == 1].sum()
            surviving[arm] *= 1 - own[status > 0].sum()
        if leaving := dropped[time == now].sum():
            at_risk = (time > now) | ((time == now) & (status == 0))
            weights = weights / (1 - np.minimum(leaving * ratios / ratios[at_risk].sum(), 0.95))
    return risks


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_censoring_weights_agree_with_a_naive_twin(seed, days, competing):
    data = drawn(seed, 150, days, competing)
    (ours,) = results(data, "iptw", ["ate"], [2])
    assert ours.pooled.means == pytest.approx(naive_weighted_risks(data, ours.parts[0].score, 2))


def with_episodes(data):
    treated = np.repeat(data.arms[1], 2)
    days = np.random.default_rng(1).uniform(0, 3, len(treated)).round(1)
    return replace(data, episodes=build_episodes(treated, days, gap=1, supply=1))


PER_ARM = {"learner": "cox", "per_arm": True}


@pytest.mark.parametrize(
    ("method", "name", "data", "options"),
    [
        ("iptw", "ate", drawn(1, 50, days=True, competing=True), {"population": "treated"}),
        ("iptw", "rmst", drawn(2, 50), {"c": "weibull"}),
        ("iptw", "hazard_ratio", drawn(3, 50, days=True), {"c": PER_ARM}),
        ("iptw", "hazard_ratio", with_episodes(drawn(4, 60, days=True)), {}),
        ("regression", "ate", drawn(5, 40, competing=True), {"q": "weibull"}),
        ("aipw", "rmst", drawn(6, 50), {"q": PER_ARM, "c": None, "population": "overlap"}),
        ("aipw", "ate", drawn(7, 40, competing=True), {"c": "exponential"}),
    ],
)
def test_the_stacked_se_is_the_derivative_in_the_rows_weights(method, name, data, options):
    def result(weights, se):
        weighted = replace(data, sampling=Sampling(weights))
        return results(weighted, {"method": method, "se": se}, [name], [2.5], **options)[0]

    weights, step = np.random.default_rng(1).uniform(0.5, 2, data.n), 1e-6
    ours = result(weights, "stacked")
    moved = [result(weights * (1 + step * row), "robust").estimate for row in np.eye(data.n)]
    assert ours.se == pytest.approx(np.linalg.norm(np.array(moved) - ours.estimate) / step, 2e-3)


@pytest.mark.parametrize("method", ["crude", "iptw", "regression", "aipw"])
def test_a_sampling_weight_counts_as_copies(method):
    data, copies = drawn(8, 80, days=True, competing=True), np.arange(80) % 3 + 1
    weighted, copied = (
        results(each, method, ["ate"], [2])[0].estimate
        for each in (
            replace(data, sampling=Sampling(copies.astype(float))),
            data.take(np.arange(80).repeat(copies)),
        )
    )
    assert weighted == pytest.approx(copied)


@pytest.mark.parametrize("method", ["crude", "iptw", "aipw", "matching", "greedy_matching"])
def test_times_that_share_a_pass_give_what_each_gives_alone(method):
    data, whom = drawn(9, 300), {"population": "treated"}
    together = results(data, method, ["ate", "rmst"], [1, 3], **whom)
    alone = [results(data, method, [n], [at], **whom)[0] for n in ("ate", "rmst") for at in (1, 3)]
    for ours, theirs in zip(together, alone, strict=True):
        assert_estimate(ours.estimate, ours.se, theirs.estimate, theirs.se)


@pytest.mark.parametrize("method", ["crude", "iptw", "matching", "stratification"])
def test_without_censoring_a_risk_is_a_mean(method):
    data = drawn(10, 300)
    data = data.assign("Y", np.ones(data.n))
    (ours,) = results(data, method, ["ate"], [2])
    plain = replace(data.assign("Y", 1.0 * (data.times <= 2)), time=None)
    request = Request(estimator(method), {"g": learner("logistic")}, estimand())
    (theirs,) = analyse([plain], [request], SEED)
    assert (ours.estimate, ours.se, ours.ci_low) == pytest.approx(
        (theirs.estimate, theirs.se, theirs.ci_low)
    )


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans())
def test_a_doubly_robust_curve_is_bounded_and_never_turns_back(seed, days):
    data = drawn(seed, 40, days)
    end = min(data.times[rows].max() for rows in data.arms)
    found = results(data, "aipw", ["ate"], np.linspace(end / 30, end, 30).tolist())
    risks = np.array([each.pooled.means for each in found])
    assert 0 <= risks.min() <= risks.max() <= 1
    assert np.diff(risks, axis=0).min() >= 0


@pytest.mark.parametrize("method", ["iptw", "regression", "aipw"])
def test_merging_steps_hardly_moves_an_estimate(method, monkeypatch):
    data = drawn(11, 3000)
    exact = results(data, method, ["ate", "rmst"], [1, 3])
    monkeypatch.setattr(hazard_steps, "MOST_JUMPS", 100)
    monkeypatch.setattr(hazard_steps, "MERGED_STEPS", 100)
    for merged, truth in zip(results(data, method, ["ate", "rmst"], [1, 3]), exact, strict=True):
        assert 0 < abs(merged.estimate - truth.estimate) < 0.02 * truth.se
        assert merged.se == pytest.approx(truth.se, rel=0.005)
