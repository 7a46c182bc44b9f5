"""Greedy matching against MatchIt, against a naive twin, and through a config's requests."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.special import logit

from simstudy.analysis.apply import apply
from simstudy.config.requests import DEFAULT_Q
from simstudy.core.data import Data, is_binary
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from simstudy.diagnostics.balance import balance
from simstudy.estimators.shared_fits import SharedFits
from simstudy.kernels.greedy import take_in_rounds
from simstudy.learners.glm import Ols
from simstudy.weighting.greedy import MatchedSets
from tests.reference_cases import (
    TOLERANCE,
    all_cases,
    assert_estimate,
    assert_vector,
    data_of,
    exact_cases,
    vector,
)
from tests.support import ATT, estimand, estimator, request_for, textbook

CASES = {case["id"]: case for case in all_cases("greedy_matching")}
NORMAL, SURVIVAL = (data_of(CASES[f"{name}/ps_raw_largest"]) for name in ("normal", "survival"))
SEED = Seed("test")
COST_AND_QALY = {"cost": "C", "qaly": "Y"}


def method(**options):
    return estimator(textbook("greedy_matching", **options))


def run(data, wanted=ATT, shared=None, q=DEFAULT_Q, **options):
    request = request_for(data, textbook("greedy_matching", **options), wanted, q)
    return apply(request, shared or SharedFits(data, SEED))


def options_of(case):
    theirs = case["options"]
    scale = "sd" if theirs["std.caliper"] else "probability"
    return {
        "score": "disease_risk" if theirs["score"] == "drs" else "propensity",
        "matches": theirs["ratio"],
        "caliper": theirs["caliper"],
        "caliper_scale": "logit_sd" if theirs["score"] == "logit" else scale,
        "order": theirs["m.order"],
    }


def arms_of(a):
    return np.flatnonzero(a == 0), np.flatnonzero(a == 1)


@pytest.mark.parametrize("case", exact_cases("greedy_matching"))
def test_agrees_with_matchit(case):
    data, options, extra = data_of(case), options_of(case), case["extra"]
    sets, weights = (vector(case, column) for column in case["vectors"]["columns"])
    estimate = run(data, **options)
    assert_estimate(estimate.value, estimate.se, case["estimate"], case["se"])
    assert_vector(estimate.weights, weights)
    assert estimate.details == {
        "treated_matched": extra["n_treated"],
        "treated_unmatched": data.a.sum() - extra["n_treated"],
        "controls_matched": extra["n_control"],
        "controls_unmatched": (1 - data.a).sum() - extra["n_control"],
        "caliper_width": pytest.approx(extra["caliper_width"], rel=TOLERANCE),
    }

    score = logit(estimate.score) if options["caliper_scale"] == "logit_sd" else estimate.score
    found = MatchedSets.find(score, data.arms, 5, extra["caliper_width"], options["order"], SEED)
    np.testing.assert_array_equal(found.leaders + 1, np.nan_to_num(sets))


@pytest.mark.parametrize("case", exact_cases("greedy_matching"))
def test_balance_agrees_with_the_pooled_differences(case):
    data = data_of(case)
    ours = balance(data, [run(data, **options_of(case)).weights])
    theirs = [
        [case["extra"][f"smd_pooled_{when}"][name] for name in data.covariates]
        for when in ("before", "after")
    ]
    # These figures give a 0/1 column its sample variance, where we give it p(1 - p).
    binary = [is_binary(data[name]) for name in data.covariates]
    sample, population = (
        np.array(
            [sum(data[name][rows].var(ddof=ddof) for rows in data.arms) for name in ours.names]
        )
        for ddof in (1, 0)
    )
    rescaled = ours.standardised_differences * np.where(binary, np.sqrt(population / sample), 1)
    assert_vector(rescaled, theirs)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(
    "case", exact_cases("greedy_matching", where=lambda case: case["extra"]["logistic_weighted"])
)
def test_odds_ratio_is_that_of_a_logistic_fit_with_clusters(case, weighted):
    theirs = case["extra"]["logistic_weighted" if weighted else "logistic_unweighted"]
    ours = run(
        data_of(case), estimand("odds_ratio", "treated"), weighted=weighted, **options_of(case)
    )
    assert_estimate(ours.value, ours.se, theirs["log_or"], theirs["se_cluster"])


@pytest.mark.parametrize(
    "case", exact_cases("cox", where=lambda case: case["options"]["variance"] == "cluster")
)
def test_hazard_ratio_agrees_with_matchit_then_survival(case):
    ours = run(
        data_of(case),
        estimand("hazard_ratio", "treated", {"time": "time", "event": "event"}),
        weighted=case["options"]["weighted"],
        **options_of(CASES[case["options"]["matched_by"]]),
    )
    assert_estimate(ours.value, ours.se, case["estimate"], case["se"])


def naive_rounds(points, pool, rounds, reach):
    """The scores that each point takes. Which of several equal controls is left open."""
    left, taken = list(pool), [[] for _ in points]
    for _ in range(rounds):
        for i, point in enumerate(points):
            near = sorted((abs(z - point), -z if i % 2 else z, z) for z in left)
            if near and near[0][0] <= reach:
                taken[i].append(near[0][2])
                left.remove(near[0][2])
    return [sorted(scores) for scores in taken]


SCORES = st.lists(st.integers(-8, 8).map(float), max_size=30)


@given(SCORES, SCORES, st.integers(1, 6), st.sampled_from([0.0, 1.0, 2.5, np.inf]))
def test_kernel_agrees_with_a_naive_twin(points, controls, rounds, reach):
    pool = np.array([-np.inf, *sorted(controls), np.inf])
    taker = take_in_rounds(np.array(points), np.searchsorted(pool, points), pool, rounds, reach)
    ours = [list(pool[taker == i]) for i in range(len(points))]
    assert ours == naive_rounds(points, controls, rounds, reach)


@pytest.mark.parametrize(("order", "winner"), [("largest", 2), ("smallest", 1), ("data", 0)])
def test_order_decides_who_gets_the_only_control(order, winner):
    score, a = np.array([2.0, 1.0, 3.0, 2.0]), np.array([1, 1, 1, 0])
    assert MatchedSets.find(score, arms_of(a), 5, 9.0, order, SEED).leaders[3] == winner


@pytest.mark.parametrize("order", ["largest", "smallest", "random"])
@pytest.mark.parametrize("treated_share", [0.1, 0.9])
def test_a_file_sorted_by_outcome_does_not_bias_tied_matches(order, treated_share):
    rng = np.random.default_rng(1)
    w, a = rng.integers(2, size=4000) * 1.0, (rng.random(4000) < treated_share) * 1.0
    columns = {"W": w, "A": a, "Y": np.sort(rng.normal(size=4000))}
    data = Data(columns, np.arange(4000), treatment="A", outcome="Y", covariates=("W",))
    estimate = run(data, matches=1, order=order)
    assert abs(estimate.value) < 3 * estimate.se < 0.25
    assert run(data, matches=1, order=order).value == estimate.value


def test_one_score_for_all_with_too_few_controls():
    """A search that stepped over the taken controls one by one would never finish this."""
    a = np.arange(300_000) % 3 > 0
    found = MatchedSets.find(np.zeros(len(a)), arms_of(a), 1000, 0.0, "largest", SEED)
    assert list(found.counts.values()) == [100_000, 100_000, 100_000, 0]


def test_unexposed_risk_ignores_the_outcomes_of_the_treated():
    changed = NORMAL.assign("Y", NORMAL.y + NORMAL.a * NORMAL["W6"])
    for score, same in (("unexposed_risk", True), ("disease_risk", False)):
        scores = [run(data, score=score).score for data in (NORMAL, changed)]
        assert np.allclose(*scores) == same


@pytest.mark.parametrize(
    ("data", "q"),
    [
        (NORMAL, DEFAULT_Q),
        (NORMAL.assign("Y", 0.5 + NORMAL.y / 1000), DEFAULT_Q),
        (NORMAL.assign("Y", (NORMAL["W6"] > 1) * 1.0), Ols(learner="ols")),
    ],
    ids=["continuous", "continuous within 0 to 1", "linear model of events"],
)
def test_a_risk_score_that_is_no_probability_is_matched_in_its_own_sds(data, q):
    default, in_sds = (
        run(data, q=q, score="disease_risk", caliper_scale=scale) for scale in ("logit_sd", "sd")
    )
    assert default.value == in_sds.value
    assert default.details["caliper_width"] == pytest.approx(0.2 * default.score.std(ddof=1))


def test_net_benefit_is_the_effect_on_each_rows_net_benefit():
    data = NORMAL.assign("C", 3 * NORMAL.y + NORMAL["W7"] ** 2)
    data = data.assign("B", 10 * data.y - data["C"])
    ours = run(data, estimand("net_benefit", "treated", COST_AND_QALY, threshold=10.0))
    direct = run(replace(data, outcome="B"))
    assert_estimate(ours.value, ours.se, direct.value, direct.se)


def test_risk_ratio_is_of_the_weighted_risks():
    ratio, difference = run(SURVIVAL, estimand("risk_ratio", "treated")), run(SURVIVAL)
    assert ratio.value == pytest.approx(np.log(difference.means[1] / difference.means[0]))


def test_outcomes_share_their_matches_but_other_options_do_not():
    shared = SharedFits(SURVIVAL, SEED)
    weights = run(SURVIVAL, shared=shared).weights
    assert run(replace(SURVIVAL, outcome="time"), shared=shared).weights is weights
    for other in ({"matches": 1}, {"caliper": 0.01}, {"order": "data"}, {"score": "disease_risk"}):
        assert not np.array_equal(run(SURVIVAL, shared=shared, **other).weights, weights)


def test_losing_many_of_the_treated_is_flagged_and_losing_all_fails():
    assert run(SURVIVAL).flags == ()
    (flag,) = run(SURVIVAL, caliper=0.05, caliper_scale="sd").flags
    assert flag.startswith(f"{SURVIVAL.a.sum() - 75:.0f} of {SURVIVAL.a.sum():.0f} treated rows")
    with pytest.raises(FitError, match="no treated row has a control within the caliper"):
        run(SURVIVAL, caliper=0)


@pytest.mark.parametrize(
    ("wanted", "score", "words"),
    [
        (estimand(), "propensity", "ate in everyone, only in the treated (`estimand: att`"),
        (estimand("odds_ratio"), "propensity", "`population: treated`"),
        (estimand("mean_treated"), "propensity", "does not estimate mean_treated"),
        (
            estimand("net_benefit", "treated", COST_AND_QALY, threshold=1.0),
            "disease_risk",
            "Use `score: propensity`",
        ),
    ],
)
def test_refusals_name_the_remedy(wanted, score, words):
    assert words in method(score=score).refusal(wanted)


def test_the_bootstrap_is_refused():
    with pytest.raises(ValidationError, match="bootstrap is not valid"):
        method(bootstrap=100)
