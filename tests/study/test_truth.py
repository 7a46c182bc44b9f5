"""The computed truth, against values known from theory."""

import math

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit, logit

from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.study.plan import plan
from simstudy.study.runner import truths_of

W = {"distribution": "normal"}
A = {"distribution": "bernoulli", "p": "expit(W)"}


def truth(variables, **rest):
    config = {
        "generate": {"n": 100, "variables": {"W": W, "A": A, **variables}},
        "treatment": "A",
        "outcome": "Y",
        "scenarios": {"only": {"estimators": "crude"}},
        "truth": {"draws": 300_000},
        **rest,
    }
    (found,) = truths_of(plan(load(config)), jobs=2).values()
    return found


def over_w(function):
    return integrate.quad(lambda w: function(w) * stats.norm.pdf(w), -10, 10)[0]


def assert_near(found, expected):
    assert abs(found.value - expected) < 4 * found.mcse < 0.03


@pytest.mark.parametrize("effect", [0.4, 0, -1234.5])
def test_a_constant_effect_is_exact(effect):
    found = truth({"Y": {"distribution": "normal", "mean": f"15 + {effect}*A + W^3"}})
    assert (found.value, found.mcse) == (effect, 0)


def test_an_effect_through_a_mediator_counts():
    mediator = {"distribution": "normal", "mean": "2*A"}
    assert truth({"M": mediator, "Y": {"distribution": "normal", "mean": "A + 3*M"}}).value == 7


def test_a_varying_effect_has_the_monte_carlo_se_of_a_mean():
    found = truth({"Y": {"distribution": "normal", "mean": "A*(1 + 2*W)"}})
    assert_near(found, 1)
    assert found.mcse == pytest.approx(2 / math.sqrt(300_000), rel=0.01)


def test_the_att_and_the_crude_contrast():
    found = truth({"Y": {"distribution": "normal", "mean": "W + A*W"}}, estimand="att")
    treated_w = over_w(lambda w: w * expit(w)) / 0.5
    assert_near(found, treated_w)
    assert found.crude == pytest.approx(3 * treated_w, abs=0.02)
    assert found.treated_share == pytest.approx(0.5, abs=0.004)


@pytest.mark.parametrize("population", ["all", "treated"])
def test_an_odds_ratio_is_marginal_and_the_conditional_one_stands_beside_it(population):
    outcome = {"distribution": "bernoulli", "p": "expit(-1 + log(1.5)*A + 2*W)"}
    found = truth({"Y": outcome}, estimand="odds_ratio", population=population)
    weight = (lambda w: 2 * expit(w)) if population == "treated" else np.ones_like
    risks = [
        over_w(lambda w, shift=shift: weight(w) * expit(shift + 2 * w))
        for shift in (-1, math.log(1.5) - 1)
    ]
    assert_near(found, logit(risks[1]) - logit(risks[0]))
    assert found.conditional == pytest.approx(math.log(1.5))


def test_net_benefit_and_the_mean_under_treatment():
    outcomes = {
        "C": {"distribution": "gamma", "shape": 2, "mean": "100 + 50*A"},
        "Y": {"value": "0.1*A + W"},
    }
    benefit = truth(
        outcomes, outcome={"cost": "C", "qaly": "Y"}, estimand="net_benefit", thresholds=2000
    )
    assert benefit.value == pytest.approx(150)
    assert_near(truth(outcomes, estimand="mean_treated"), 0.1)


def test_a_parameter_that_is_impossible_only_in_the_far_tail_is_still_refused():
    with pytest.raises(InputError, match=r"Y\.p: p must be between 0 and 1"):
        truth({"Y": {"distribution": "bernoulli", "p": "0.5 + W/8"}})


def test_the_att_where_treatment_follows_the_potential_outcomes():
    variables = {"Y0": W, "Y1": W, "B": {"value": "Y1 > Y0"}, "Y": {"value": "ifelse(B, Y1, Y0)"}}
    options = {"draws": 300_000, "potential_outcomes": ["Y0", "Y1"]}
    assert_near(
        truth(variables, treatment="B", estimand="att", truth=options), 2 / math.sqrt(math.pi)
    )


def test_unnamed_categories_are_numbers_in_expressions():
    variables = {
        "K": {"distribution": "categorical", "p": [0.5, 0.3, 0.2]},
        "Y": {"value": "A*K + A*(K == 2)"},
    }
    assert_near(truth(variables), 0.7 + 0.2)


def test_the_crude_contrast_has_none_of_the_noise_of_randomising():
    variables = {
        "A": {"distribution": "bernoulli", "p": 0.5},
        "Y": {"distribution": "normal", "mean": "A + 3*W"},
    }
    found = truth(variables, truth={"draws": 20_000})
    assert (found.crude, found.crude_mcse) == pytest.approx((1, 0), abs=1e-9)


def test_where_rows_affect_each_other_the_crude_contrast_is_of_the_arms_as_drawn():
    variables = {
        "site": {"value": "W > 0"},
        "A": {"distribution": "bernoulli", "p": 0.5},
        "share": {"value": "A", "per": "site"},
        "Y": {"distribution": "normal", "mean": "A + 2*share"},
    }
    found = truth(variables, truth={"draws": 20_000})
    assert found.value == 3
    # A row is one of about 50 in its site.
    assert found.crude == pytest.approx(1 + 2 / 50, abs=3 * found.crude_mcse)
