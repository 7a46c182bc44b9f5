"""SEs that allow for the fitted models: against R, and against the jackknife."""

import math
from dataclasses import replace

import numpy as np
import pytest

from tests.reference_cases import POPULATIONS, assert_estimate, data_of, exact_cases
from tests.support import confounded, estimand, result_of

METHODS = {
    "iptw": {"method": "iptw"},
    "cox": {"method": "iptw"},
    "gcomp": {"method": "regression"},
    "wls": {"method": "wls"},
    "ipwra": {"method": "wls"},
    "aipw": {"method": "aipw"},
    "aipw_normalised": {"method": "aipw", "normalise": True},
}


def is_offered(case):
    """We match on logits, and do not stabilise weights, which changes only a hazard ratio."""
    return case["options"]["method"] in METHODS and not case["id"].endswith("cox_ate_stabilised")


def result_for(case, name="ate", se="stacked"):
    data, options = data_of(case), case["options"]
    method = {**METHODS[options["method"]], "se": se}
    if "g_truncation" in options:
        method["truncate"] = options["g_truncation"]
    if method["method"] == "wls" and options["q"] == "arm":
        method["terms"] = "A*."
    if options["method"] == "ipwra" and case["outcome"] == "B":
        method["link"] = "logit"
    wanted = estimand(name, POPULATIONS[options["estimand"]])
    if "time" in options:
        data = replace(data, time="time")
        outcome = {"time": "time", "event": "event"}
        wanted = estimand("hazard_ratio", wanted.population.name, outcome, ties=options["ties"])
    return result_of(
        data, method, wanted, q={"learner": "glm", "per_arm": options.get("q") == "arm"}
    )


@pytest.mark.parametrize("case", exact_cases("stacked", where=is_offered))
def test_against_r(case):
    result, extra = result_for(case), case["extra"]
    assert_estimate(result.estimate, result.se, case["estimate"], case["se"])
    assert result.ci_high == pytest.approx(result.estimate + 1.959964 * result.se)
    if "mean_y0" in extra:
        assert result.pooled.means == pytest.approx([extra["mean_y0"], extra["mean_y1"]])
    for key, name in (("log_rr", "risk_ratio"), ("log_or", "odds_ratio")):
        if key in extra:
            ratio = result_for(case, name)
            assert_estimate(ratio.estimate, ratio.se, extra[key]["estimate"], extra[key]["se"])
    if "se_weights_known" in extra:
        assert result_for(case, se="robust").se == pytest.approx(extra["se_weights_known"])


@pytest.mark.parametrize(
    "case", exact_cases("stacked", where=lambda case: "gcomp_arm" in case["id"])
)
def test_the_default_q_is_fitted_in_each_arm(case):
    wanted = estimand("ate", POPULATIONS[case["options"]["estimand"]])
    result = result_of(data_of(case), {"method": "regression", "se": "stacked"}, wanted, q=None)
    assert_estimate(result.estimate, result.se, case["estimate"], case["se"])


@pytest.mark.parametrize(
    "case", exact_cases("stacked", where=lambda case: case["options"]["method"] == "psmatch")
)
def test_matchings_se_is_near_that_of_abadie_and_imbens(case):
    """Both are consistent, and they estimate the rows' variances differently."""
    wanted = estimand("ate", POPULATIONS[case["options"]["estimand"]])
    method = {"method": "matching", "matches": case["options"]["M"], "se": "stacked"}
    assert result_of(data_of(case), method, wanted).se == pytest.approx(case["se"], rel=0.2)


def infinitesimal_jackknife(data, method, wanted, **models):
    """Each row's influence, by adding one more copy of it to many copies of the data."""
    copies, everyone = 200, np.arange(data.n)

    def estimate(rows):
        return result_of(data.take(rows), {**method, "se": "robust"}, wanted, **models).estimate

    base = np.tile(everyone, copies)
    changes = [estimate(np.append(base, row)) - estimate(np.delete(base, row)) for row in everyone]
    return copies / 2 * np.linalg.norm(changes)


WRONG_Q = {"learner": "glm", "formula": "W1 + I(W2^2)"}


@pytest.mark.parametrize(
    ("method", "population", "q"),
    [
        ({"method": "tmle", "floor": 0.3}, "all", WRONG_Q),
        ({"method": "tmle", "floor": 0, "variant": "unweighted"}, "treated", WRONG_Q),
        ({"method": "tmle", "variant": "one_epsilon"}, "all", {**WRONG_Q, "per_arm": True}),
        ({"method": "tmle", "floor": 0, "fluctuation": "linear"}, "overlap", "mean"),
        ({"method": "aipw", "truncate": [0.3, 0.6]}, "controls", "two_part"),
        ({"method": "regression"}, "matched", "two_part"),
    ],
)
def test_the_stacked_se_is_the_estimates_own_derivative(method, population, q):
    data, wanted = confounded(1, n=30), estimand("ate", population)
    data = data.assign("Y", np.maximum(data.y, 0))
    ours = result_of(data, {**method, "se": "stacked"}, wanted, q=q)
    assert ours.se == pytest.approx(infinitesimal_jackknife(data, method, wanted, q=q), rel=1e-3)


def test_tmles_stacked_se_agrees_with_the_bootstraps_under_a_wrong_q():
    data, resamples = confounded(2, n=1500), 500
    stacked, known, resampled = (
        result_of(data, {"method": "tmle", **options}, q=WRONG_Q).se
        for options in ({"se": "stacked"}, {"se": "robust"}, {"bootstrap": resamples})
    )
    tolerance = 3 / math.sqrt(2 * resamples)
    assert stacked == pytest.approx(resampled, rel=tolerance)
    assert known != pytest.approx(resampled, rel=tolerance)
