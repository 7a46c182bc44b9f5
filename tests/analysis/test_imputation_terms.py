"""Imputation agrees with the analysis models. Each is compared with the data before hiding."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg

import simstudy
from simstudy.analysis.imputation_model import ImputationModel
from simstudy.analysis.imputation_terms import cumulative_hazard
from simstudy.analysis.missing_values import complete
from simstudy.config.load import load
from simstudy.config.model import Missing
from simstudy.estimands.outcome import Outcome
from simstudy.formula.terms import Formula, expand
from simstudy.study.plan import plan
from tests.support import SEED, data_from

N = 6000


def study(q, outcome="Y", **missing):
    normal = {"distribution": "normal"}
    return {
        "generate": {
            "n": 100,
            "variables": {"X": {**normal, "missing": 0.1}, "Z": normal, "Y": normal}
            | {"A": {"distribution": "bernoulli", "p": 0.5}},
        },
        "treatment": "A",
        "outcome": outcome,
        "covariates": ["X", "Z"],
        "missing": {"imputations": 2, **missing},
        "scenarios": {"plain": {"estimators": ["iptw"]}, "other": {"q": q, "estimators": ["aipw"]}},
    }


def completed(columns, q, levels=None, **missing):
    config = load(study(q, **missing)).cells[0].config
    data = data_from(columns, levels=levels)
    return complete(
        data, config.missing, SEED, False, model=ImputationModel.of(config, config.missing)
    )[0]


def drawn(term, seed=0, binary_x=False):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, N))
    x = (x > 0).astype(float) if binary_x else x
    a = rng.binomial(1, expit(0.5 * x + 0.5 * z))
    return rng, {"X": x, "Z": z, "A": a, "Y": rng.normal(a + x + z + term(x, z))}


def coefficient(columns, term):
    x, z = columns["X"], columns["Z"]
    design = np.column_stack([term(x, z), np.ones(N), columns["A"], x, z])
    return np.linalg.lstsq(design, columns["Y"])[0][0]


def square(x, z):
    return x**2


def product(x, z):
    return x * z


@pytest.mark.parametrize("column", ["Y", "X"])
@pytest.mark.parametrize(
    ("term", "q"),
    [
        (square, {"learner": "ols", "formula": ". + I(X^2)"}),
        (product, {"learner": "ols", "formula": "X*Z"}),
        (product, "ols_interactions"),
        (product, "polymars"),
    ],
)
def test_a_term_survives_which_main_terms_alone_would_bend(column, term, q):
    rng, full = drawn(term)
    cause = full["X"] if column == "Y" else full["Y"] - 1
    hidden = full | {column: np.where(rng.random(N) < expit(0.4 * cause), np.nan, full[column])}
    right = coefficient(full, term)
    assert coefficient(completed(hidden, q), term) == pytest.approx(right, abs=0.07)
    assert abs(coefficient(completed(hidden, q, terms="main"), term) - right) > 0.07


@pytest.mark.parametrize("levels", [None, {"X": ("no", "yes")}])
def test_a_binary_covariate_keeps_its_interaction_and_its_values(levels):
    rng, full = drawn(product, binary_x=True)
    hidden = full | {"X": np.where(rng.random(N) < 0.5, np.nan, full["X"])}
    found = completed(hidden, {"learner": "ols", "formula": "X*Z"}, levels)
    assert set(found["X"]) == {0, 1}
    assert coefficient(found, product) == pytest.approx(coefficient(full, product), abs=0.1)


@pytest.mark.parametrize("formula", ["log(X) + Z", "log(1 - X) + Z"])
def test_imputed_values_stay_where_the_terms_are_defined(formula):
    rng, full = drawn(square)
    hidden = full | {"X": np.where(rng.random(N) < 0.3, np.nan, rng.random(N))}
    x = completed(hidden, {"learner": "ols", "formula": formula})["X"]
    assert np.isfinite(np.log(x if formula.startswith("log(X)") else 1 - x)).all()


def test_the_cumulative_hazard_is_nelson_and_aalens():
    times, ended = np.array([3.0, 1, 2, 2, 5]), np.array([1.0, 1, 1, 0, 0])
    expected = np.array([1 / 5 + 1 / 4 + 1 / 2, 1 / 5, 1 / 5 + 1 / 4, 1 / 5 + 1 / 4, 0.95])
    np.testing.assert_allclose(cumulative_hazard(times, ended, np.ones(5)), expected)


@pytest.mark.parametrize("curved", [False, True])
def test_a_covariate_keeps_its_log_hazard_ratio(curved):
    rng, n = np.random.default_rng(0), 3000
    x, a = rng.normal(size=n), rng.integers(2, size=n)
    time = rng.exponential(np.exp(-0.7 * x - 0.4 * curved * x**2)) ** 3  # a steep baseline
    event, time = time < 8, np.minimum(time, 8)
    hidden = np.where(rng.random(n) < 0.5, np.nan, x)
    data = data_from({"X": hidden, "A": a, "T": time, "Y": event})
    terms = (expand(Formula.parse("I(X^2)"), (), None).factors,) if curved else ()
    model = ImputationModel(Outcome(time="T", event="Y"), compatible=True, terms=terms)
    data = replace(data, covariates=("X",))
    found = complete(data, Missing(imputations=2), SEED, False, model=model)[0]["X"]

    def ratios(x):
        return PHReg(time, np.column_stack([x, x**2][: 1 + curved]), event).fit().params

    assert ratios(found) == pytest.approx(ratios(x), abs=0.07)


def test_the_key_follows_the_terms_of_scenarios_that_are_not_selected():
    def key(q, scenarios=("plain",), **missing):
        return plan(load(study(q, **missing)), scenarios).lines[0].key

    curved = {"learner": "ols", "formula": ". + I(X^2)"}
    assert key(curved) == key(curved, ()) != key("ols") == key("glm")
    assert key(curved, terms="main") == key("ols", terms="main") != key("ols")


def test_choosing_a_scenario_changes_no_imputation():
    rng, full = drawn(square)
    frame = pd.DataFrame(full | {"X": np.where(rng.random(N) < 0.3, np.nan, full["X"])})[:500]
    config = study({"learner": "ols", "formula": ". + I(X^2)"})
    del config["generate"]
    one, both = (
        simstudy.estimate(frame, config=config, scenarios=chosen, jobs=1).estimates["estimate"][0]
        for chosen in (["plain"], [])
    )
    assert one == both
