"""Parameters that are solved for, against published values and theory."""

import math

import pytest
import yaml
from scipy.special import logit

import simstudy
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.study.plan import plan
from simstudy.study.solving import Problem
from tests.support import STUDY

AUSTIN = """
parameters: {b: {solve: truth == difference}}
grid: {difference: [-0.02, -0.05, -0.10, -0.15]}
generate:
  n: 10000
  variables:
    X1..X10: {distribution: normal}
    L: {value: "log(1.1)*sum(X1..X3) + log(1.25)*sum(X4..X6) + log(1.5)*sum(X7..X9) + log(2)*X10"}
    A: {distribution: bernoulli, p: expit(logit(0.25) + L)}
    Y: {distribution: bernoulli, p: expit(logit(0.29) + b*A + L)}
estimand: att
"""
LEYRAT = """
parameters: {b: {solve: truth == 2}}
grid: {rho: [0.3, 0.6]}
generate:
  n: 2000
  variables:
    X1, X2, Z: {distribution: normal, correlation: rho}
    X3: {value: Z > 0}
    A: {distribution: bernoulli, p: expit(-1.15 + 0.7*X1 + 0.6*X2 + 0.6*X3)}
    Y: {distribution: bernoulli, p: expit(-1.5 + 0.5*X1 + 0.5*X2 + 0.3*X3 + b*A)}
estimand: risk_ratio
"""
ROLES = {"treatment": "A", "outcome": "Y", "scenarios": {"main": {"estimators": ["crude"]}}}


def solved(config):
    return [solution.values for solution in plan(load(ROLES | config)).solutions]


def simple(parameters, **variables):
    usual = {"A": {"distribution": "bernoulli", "p": 0.5}, "Y": {"distribution": "normal"}}
    generate = {"n": 100, "variables": usual | variables}
    return {"parameters": parameters, "generate": generate, "truth": {"draws": 200_000}}


def test_austins_odds_ratios():
    config = yaml.safe_load(AUSTIN) | {"truth": {"draws": 300_000}}
    ratios = [math.exp(each["b"]) for each in solved(config)]
    assert ratios == pytest.approx([0.9077272, 0.7836084, 0.6086645, 0.4658031], abs=0.002)


def test_leyrats_effects():
    effects = [each["b"] for each in solved(yaml.safe_load(LEYRAT) | {"truth": {"draws": 200_000}})]
    assert effects == pytest.approx([1.221, 1.289], abs=0.01)


def test_a_rate_for_a_share_censored():
    """Of two exponential times, that of rate r comes first with probability r / (r + 0.01)."""
    times = {
        "T": {"distribution": "exponential", "rate": 0.01},
        "C": {"distribution": "exponential", "rate": "r"},
    }
    (found,) = solved(simple({"r": {"solve": "mean(C < T) == 0.2"}}, **times))
    assert found["r"] == pytest.approx(0.0025, rel=0.02)


def test_parameters_that_depend_on_each_other():
    """With half treated, these make the risks 0.2 and 0.4."""
    unknowns = {"a": {"solve": "mean(Y) == 0.3"}, "b": {"solve": "truth == 0.2"}}
    (found,) = solved(simple(unknowns, Y={"distribution": "bernoulli", "p": "expit(a + b*A)"}))
    assert found == pytest.approx({"a": logit(0.2), "b": logit(0.4) - logit(0.2)}, abs=0.005)


def test_a_spread_and_a_null():
    unknowns = {"s": {"solve": "sd(Y) == 30"}, "b": {"solve": "truth == 0"}}
    (found,) = solved(simple(unknowns, Y={"distribution": "normal", "mean": "b*A", "sd": "s"}))
    assert found == {"s": pytest.approx(30, rel=0.005), "b": 0}


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("mean(A) == 1.2", "parameters.a.solve: no value of a was found that gives mean"),
        ("mean(Y) == 3", "no value of a"),
        ("mean(A) > 0.2", "write one equation"),
        ("A == 0.2", "belongs inside mean"),
        ("mean(B) == 0.2", "parameters.a.solve: unknown name 'B'"),
    ],
)
def test_no_solution_is_a_clear_error(equation, message):
    config = simple({"a": {"solve": equation}}, A={"distribution": "bernoulli", "p": "expit(a)"})
    with pytest.raises(InputError, match=message):
        solved(config)


def test_a_plasmode_is_solved_for_a_marginal_effect(tmp_path):
    plasmode = {"treatment": {"range": [-1, 1], "prevalence": 0.3}}
    plasmode["outcome"] = {"range": [0, 1], "rate": 0.2, "odds_ratio": "b"}
    config = ROLES | {
        "parameters": {"b": {"solve": "truth == 1.5"}},
        "data": {"synthetic": {"rows": 500, "covariates": 5}},
        "generate": {"n": 200, "plasmode": plasmode},
        "covariates": ["x*"],
        "estimand": "odds_ratio",
        "truth": {"draws": 20_000},
    }
    study = simstudy.run(config, replications=2, out=tmp_path, jobs=1, figures=False)
    assert math.exp(study.summary.truth[0]) == pytest.approx(1.5, abs=1e-4)
    assert study.manifest.solutions[0].values["b"] > 1.5  # the conditional ratio lies further out


def test_solutions_are_reported_and_not_found_twice(tmp_path, monkeypatch):
    solves, solve = [], Problem.solve
    monkeypatch.setattr(Problem, "solve", lambda problem: solves.append(1) or solve(problem))
    config = yaml.safe_load(STUDY.replace("-0.5 +", "a0 +")) | {
        "grid": {"n": [50, 60], "k": [0, 1]}
    }
    config["parameters"]["a0"] = {"solve": "mean(A) == 0.25"}
    for replications in (2, 3):
        simstudy.run(config, replications=replications, out=tmp_path, jobs=1, figures=False)
    assert len(solves) == 2
    assert f"| k = 0 | {logit(0.25):.4f} |" in (tmp_path / "tables.md").read_text()
