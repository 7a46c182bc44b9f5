"""Three or more arms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import softmax

import simstudy
from simstudy.core.errors import InputError
from simstudy.learners.base import Task
from simstudy.learners.several_arms import fitter_of_arms
from tests.designs.cases import estimation_for, estimation_of
from tests.reference_cases import assert_estimate, exact_cases, read
from tests.support import SEED, data_from, learner

ARMS = read("data/three_arms.csv")
METHODS = ("crude", "regression", "iptw", "wls", "aipw", "tmle")


def against(reference):
    return {"column": "arm", "reference": reference}


@pytest.mark.parametrize("case", exact_cases("arms"))
def test_against_r(case):
    extra = case["extra"]
    means = dict(zip(extra["arms"], extra["means"], strict=True))
    rows = pd.concat(estimation_for(case, treatment=against(arm)).estimates for arm in "ab")
    for pair, expected in extra["contrasts"].items():
        row = rows.set_index("comparison").loc[pair.replace("-", " vs ")]
        assert_estimate(row.estimate, row.se, expected["estimate"], expected["se"])
        assert (row.mean_treated, row.mean_control) == pytest.approx(
            (means[pair[0]], means[pair[2]])
        )


@pytest.mark.parametrize(
    "estimand", ["ate", "ato", {"name": "odds_ratio", "population": "matched"}]
)
def test_the_choice_of_reference_changes_only_the_sign(estimand):
    settings = {"outcome": "B", "estimand": estimand}
    first, second = (
        estimation_of(ARMS, *METHODS, treatment=against(reference), **settings).estimates
        for reference in "ac"
    )
    first, second = first.query("comparison == 'c vs a'"), second.query("comparison == 'a vs c'")
    np.testing.assert_allclose(first.mean_treated, second.mean_control)
    np.testing.assert_allclose(first.se, second.se)


@pytest.mark.parametrize("method", [*METHODS, {"method": "aipw", "trim": 0.1}])
def test_the_treated_are_the_arm_that_is_compared(method):
    treated = estimation_of(ARMS, method, treatment=against("a"), estimand="att").estimates
    for arm, row in zip("bc", treated.itertuples(), strict=True):
        found = estimation_of(ARMS, method, treatment=against(arm), estimand="atc").estimates
        turned = found.set_index("comparison").loc[f"a vs {arm}"]
        assert (row.estimate, row.se) == pytest.approx((-turned.estimate, turned.se))


def test_the_true_att_of_each_comparison_is_in_its_own_arm(tmp_path):
    """Both arms have the effect X. It is 1 in 3/4 of arm b, and in 1/4 of arm c."""
    logits = [0, "log(3)*X", "log(3)*(1 - X)"]
    variables = {
        "X": {"distribution": "bernoulli", "p": 0.5},
        "arm": {"distribution": "multinomial", "levels": ["a", "b", "c"], "logits": logits},
        "Y": {"distribution": "normal", "mean": "X*(arm != 'a')"},
    }
    config = {
        "generate": {"n": 200, "variables": variables},
        "treatment": against("a"),
        "outcome": "Y",
        "covariates": ["X"],
        "estimand": "att",
        "truth": {"draws": 100_000},
        "scenarios": {"main": {"estimators": ["iptw"]}},
    }
    study = simstudy.run(config, replications=2, out=tmp_path, jobs=1, figures=False)
    assert list(study.summary.truth) == pytest.approx([0.75, 0.25], abs=0.01)


def test_two_named_arms_are_a_binary_treatment():
    frame = ARMS.query("arm != 'c'")
    named, binary = (
        estimation_of(frame, *METHODS, "matching", treatment=treatment).estimates
        for treatment in (against("b"), {"column": "arm", "treated": "a"})
    )
    assert set(named.comparison) == {"a vs b"}
    np.testing.assert_allclose(named[["estimate", "se"]], binary[["estimate", "se"]])


def test_the_multinomial_fit_against_statsmodels():
    codes = ARMS.arm.map({"a": 0, "b": 1, "c": 2})
    data = data_from({"W2": ARMS.W2, "W3": ARMS.W3, "twice": 2 * ARMS.W2, "A": codes, "Y": ARMS.Y})
    fit = fitter_of_arms(learner("multinomial"), "abc")(Task(data, data.a, data.covariates, SEED))
    theirs = sm.MNLogit(codes, sm.add_constant(ARMS[["W2", "W3"]])).fit(disp=0)
    np.testing.assert_allclose(fit.predict(data).T, theirs.predict(), atol=1e-8)
    assert fit.influence.leverage().sum() == pytest.approx(theirs.params.size)


@pytest.mark.parametrize(
    ("method", "population"),
    [
        ({"method": "tmle", "floor": 0.15, "q": "mean"}, "all"),
        ({"method": "tmle", "floor": 0, "variant": "unweighted"}, "overlap"),
        ({"method": "iptw", "g": "probit", "truncate": [0.2, 0.5]}, "controls"),
    ],
)
def test_the_stacked_se_is_the_estimates_own_derivative(method, population):
    """In the sampling weights of each of a few clusters, whose squares sum to the variance."""
    frame, step = ARMS.assign(part=ARMS.index % 4, w=1.0), 1e-5
    design = {"cluster": "part", "sampling_weights": "w", "population": population}

    def estimates(weights):
        chosen = {**method, "se": "stacked"}
        return estimation_of(
            frame.assign(w=weights), chosen, treatment=against("b"), **design
        ).estimates

    found = estimates(1.0)
    slopes = [
        (estimates(1 + step * (frame.part == k)).estimate - found.estimate) / step for k in range(4)
    ]
    np.testing.assert_allclose(found.se, np.linalg.norm(slopes, axis=0) * np.sqrt(4 / 3), rtol=1e-3)


def test_a_flexible_score_is_cross_fitted_for_each_arm():
    methods = "aipw", {"method": "aipw", "g": "lasso", "name": "lasso"}
    found = estimation_of(ARMS, *methods, treatment=against("a")).estimates.set_index("estimator")
    apart = found.estimate["lasso"].to_numpy() - found.estimate["aipw"].to_numpy()
    assert 0 < np.abs(apart).max() < found.se.min()


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("matching", {}, "matching compares two arms, and there are 3"),
        ({"method": "tmle", "variant": "one_epsilon"}, {}, "does not target several arms"),
        ("iptw", {"treatment": against("d")}, "arm has no value 'd'"),
        ("iptw", {"treatment": "arm"}, "reference"),
    ],
)
def test_what_is_refused(method, settings, message):
    with pytest.raises(InputError, match=message):
        estimation_of(ARMS, method, **{"treatment": against("a"), **settings})


def test_the_usual_estimators_leave_out_those_for_two_arms(tmp_path):
    found = simstudy.estimate(
        ARMS, treatment="arm", reference="b", outcome="Y", covariates="W*", out=tmp_path, jobs=1
    )
    assert set(found.estimates.estimator) == {"regression", "iptw", "wls", "tmle"}
    assert "Left out, as matching compares two arms" in (tmp_path / "tables.md").read_text()
    assert set(found.balance.comparison) == {"a vs b", "c vs b"}


def test_each_comparison_has_its_own_truth(tmp_path):
    levels = {"levels": ["low", "none", "high"], "logits": ["X", 0, "2*X - 1"]}
    variables = {
        "X": {"distribution": "bernoulli", "p": 0.5},
        "arm": {"distribution": "multinomial", **levels},
        "Y": {"distribution": "normal", "mean": "X + (arm == 'low') + 3*X*(arm == 'high')"},
    }
    config = {
        "generate": {"n": 4000, "variables": variables},
        "treatment": against("none"),
        "outcome": "Y",
        "covariates": ["X"],
        "estimand": ["ate", "ato"],
        "truth": {"draws": 200_000},
        "scenarios": {"main": {"estimators": ["iptw"]}},
    }
    summary = simstudy.run(config, replications=4, out=tmp_path, jobs=1, figures=False).summary
    tilts = [1 / (1 / softmax([x, 0, 2 * x - 1])).sum() for x in (0, 1)]
    truths = summary.set_index(["estimand", "comparison"]).truth
    assert truths["ate", "low vs none"] == truths["ato", "low vs none"] == 1
    assert truths["ate", "high vs none"] == pytest.approx(1.5, abs=0.01)
    assert truths["ato", "high vs none"] == pytest.approx(3 * tilts[1] / sum(tilts), abs=0.01)
    assert summary.bias.abs().max() < 0.1
