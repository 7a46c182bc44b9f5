"""The Cox model against R's survival and a naive twin, and the estimators that use it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.analysis.apply import apply
from simstudy.core.data import read_only
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from simstudy.estimands.exposure_cox import ExposureCox
from simstudy.estimators.shared_fits import SharedFits
from simstudy.kernels.cox import count_up_to
from simstudy.learners.cox import solve_cox
from simstudy.learners.risk_sets import RiskSets
from simstudy.reading.episodes import build_episodes
from simstudy.weighting.follow_up import FollowUp
from tests.reference_cases import all_cases, assert_estimate, data_of, exact_cases, read, vector
from tests.support import estimand, request_for, textbook

SURVIVAL = replace(data_of(all_cases("cox")[0]), time="time")


def cox(time, event, exposed, start=None, weights=None, ties="efron"):
    """The fit from the two groups' totals, which must equal that from the rows."""
    n = len(time)
    weights = np.ones(n) if weights is None else weights
    follow_up = FollowUp.of(n, np.arange(n), time, event == 1, weights, (), start, exposed == 1)
    fit = ExposureCox.of(follow_up, ties)
    influence = follow_up.influence(*fit.derivatives(1 / fit.information.sum()))[0][0]
    sets, x = RiskSets.of(time, event == 1, weights, start), 1.0 * exposed[None]
    maximum, point = solve_cox(sets, x, ties)
    assert maximum.coefficients == pytest.approx([fit.log_ratio], abs=1e-8)
    assert point.scores(sets, x, maximum.covariance)[0] == pytest.approx(influence, abs=1e-7)
    return SimpleNamespace(
        log_ratio=fit.log_ratio,
        influence=influence,
        model_se=fit.information.sum() ** -0.5,
        events=fit.events,
    )


def is_unstratified(case):
    return not case["options"]["stratified"]


def robust_se(fit, clusters=None):
    return np.linalg.norm(
        fit.influence if clusters is None else np.bincount(clusters, fit.influence)
    )


def assert_fit(fit, se, case):
    assert_estimate(fit.log_ratio, se, case["estimate"], case["se"])
    assert_estimate(fit.log_ratio, fit.model_se, case["estimate"], case["extra"]["se_model"])
    assert sum(fit.events) == case["extra"]["n_events"]


@pytest.mark.parametrize("case", exact_cases("cox", where=is_unstratified))
def test_matched_rows_agree_with_survival(case):
    options = case["options"]
    sets, weights = (vector(case, column) for column in case["vectors"]["columns"])
    rows = np.flatnonzero(weights)
    data, sets = data_of(case).take(rows), sets[rows].astype(np.intp)
    fit = cox(
        data["time"],
        data.y,
        data.a,
        weights=weights[rows] if options["weighted"] else None,
        ties=options["ties"],
    )
    se = robust_se(fit, sets if options["variance"] == "cluster" else None)
    assert_fit(fit, fit.model_se if options["variance"] == "model" else se, case)


@pytest.mark.parametrize("case", exact_cases("start_stop", where=is_unstratified))
def test_start_stop_rows_agree_with_survival(case):
    options, rows = case["options"], {k: v.to_numpy() for k, v in read(case["data"]).items()}
    fit = cox(
        rows["stop"],
        rows["event"],
        rows["exposed"],
        start=rows["start"],
        weights=rows["weight"] if options["weighted"] else None,
        ties=options["ties"],
    )
    assert_fit(fit, robust_se(fit, rows[options["cluster"]]), case)


def naive_terms(b, start, stop, event, x, weights):
    """Each row's weighted score residual, and the information, one Efron factor at a time."""
    residuals, information, event = np.zeros(len(x)), 0.0, event * (weights > 0)
    for time in set(stop[event == 1]):
        tied = (stop == time) & (event == 1)
        for removed in np.arange(tied.sum()) / tied.sum():
            risk = (
                weights * np.exp(b * x) * ((start < time) & (time <= stop)) * (1 - removed * tied)
            )
            p, weight = risk @ x / risk.sum(), weights[tied].mean()
            residuals += (x - p) * (weights * tied / tied.sum() - weight * risk / risk.sum())
            information += weight * p * (1 - p)
    return residuals, information


BIT = st.integers(0, 1)
ROW = st.tuples(
    st.integers(0, 5),
    st.integers(1, 4),
    BIT,
    BIT,
    st.sampled_from([0.1, 0.7, 3, 0]),
)


@given(st.lists(ROW, min_size=8, max_size=30))
def test_agrees_with_a_naive_twin(rows):
    start, length, event, x, weights = np.array(rows, dtype=float).T
    stop = start + length
    low, high = (naive_terms(b, start, stop, event, x, weights)[0].sum() for b in (-15, 15))
    if low < 1e-3 or high > -1e-3:  # the score never changes sign
        with pytest.raises(FitError, match=r"no events|no finite hazard ratio"):
            cox(stop, event, x, start=start, weights=weights)
        return
    fit = cox(stop, event, x, start=start, weights=weights)
    residuals, information = naive_terms(fit.log_ratio, start, stop, event, x, weights)
    assert residuals.sum() == pytest.approx(0, abs=1e-9)
    assert fit.model_se == pytest.approx(information**-0.5)
    assert fit.influence == pytest.approx(residuals / information, abs=1e-9)


@given(st.sets(st.integers(0, 40), min_size=1))
def test_counting_is_searchsorted(times):
    grid, values = np.array(sorted(times), dtype=float), read_only(np.arange(-1, 42, 0.5))
    np.testing.assert_array_equal(count_up_to(grid, values), np.searchsorted(grid, values, "right"))


@pytest.mark.parametrize(
    ("time", "event", "reason"),
    [
        ([1, 2, 3, 4], [0, 0, 0, 0], "^there are no events$"),
        ([1, 2, 3, 4], [1, 1, 0, 0], "no events among the exposed"),
        ([1, 2, 3, 4], [0, 0, 1, 0], "no events among the unexposed"),
        ([1, 2, 3, 4], [1, 1, 1, 1], "the exposed have events only when none of the unexposed"),
        ([1, -2, 3, 4], [1, 1, 1, 1], "negative or missing"),
        ([1, np.nan, 3, 4], [1, 1, 1, 1], "negative or missing"),
    ],
)
def test_no_answer_is_a_failure_with_its_reason(time, event, reason):
    with pytest.raises(FitError, match=reason):
        cox(np.array(time, dtype=float), np.array(event), np.array([0, 0, 1, 1]))


def test_rows_must_start_before_they_stop():
    with pytest.raises(FitError, match="start before they stop"):
        cox(np.ones(2), np.ones(2), np.arange(2.0), start=np.arange(2.0))


def run(method, data):
    wanted = estimand("hazard_ratio", "treated", {"time": "time", "event": "event"})
    request = request_for(data, textbook(method), wanted)
    assert request.estimator.refusal(wanted) is None
    return apply(request, SharedFits(data, Seed("test")))


def test_crude_and_iptw_are_cox_models_with_robust_ses():
    crude, iptw = run("crude", SURVIVAL), run("iptw", SURVIVAL)
    odds = np.where(SURVIVAL.a == 1, 1, iptw.score / (1 - iptw.score))
    for ours, weights in ((crude, None), (iptw, odds)):
        fit = cox(SURVIVAL["time"], SURVIVAL.y, SURVIVAL.a, weights=weights)
        assert_estimate(ours.value, ours.se, fit.log_ratio, robust_se(fit))


@pytest.mark.parametrize("method", ["crude", "iptw", "greedy_matching"])
def test_episodes_replace_the_treatment_as_the_exposure(method):
    """Endless refills for the controls split their rows, and only turn the ratio over."""
    patients = np.repeat(SURVIVAL.arms[0], 30)
    days = np.resize(np.arange(30) * 5.0, len(patients))
    varying = run(method, replace(SURVIVAL, episodes=build_episodes(patients, days, gap=5)))
    fixed = run(method, SURVIVAL)
    assert_estimate(-varying.value, varying.se, fixed.value, fixed.se)


def test_episodes_follow_their_patients_into_a_resample():
    rng, treated = np.random.default_rng(1), SURVIVAL.arms[1]
    first = np.full(SURVIVAL.n, np.inf)
    first[treated] = rng.integers(1, 8, len(treated))
    data = replace(SURVIVAL, episodes=build_episodes(treated, first[treated], ever=True))
    data = data.take(rng.integers(data.n, size=data.n))
    time, first = data["time"], first[data.ids]
    late = np.flatnonzero(first < time)
    fit = cox(
        np.append(np.minimum(time, first), time[late]),
        np.append(data.y * (first >= time), data.y[late]),
        np.arange(data.n + len(late)) >= data.n,
        start=np.append(np.zeros(data.n), first[late]),
    )
    ours, se = run("crude", data), robust_se(fit, np.append(np.arange(data.n), late))
    assert_estimate(ours.value, ours.se, fit.log_ratio, se)
