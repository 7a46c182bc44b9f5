"""Weights for a missing outcome, and ways of handling missing values side by side."""

import numpy as np
import pytest

import simstudy
from simstudy.core.errors import InputError
from tests.designs.cases import estimation_for, estimation_of
from tests.reference_cases import assert_estimate, exact_cases, read

CLUSTERED = read("data/clustered.csv")
METHODS = ("crude", "regression", "iptw", "wls", "aipw", "tmle")


@pytest.mark.parametrize("case", exact_cases("designs", where=lambda case: "ipcw" in case["id"]))
def test_against_r(case):
    (row,) = estimation_for(case, missing="weight").estimates.itertuples()
    assert_estimate(row.estimate, row.se, case["estimate"], case["se"])
    assert row.n == len(CLUSTERED)


@pytest.mark.parametrize(
    "method",
    [
        *({"method": name} for name in ("crude", "regression", "wls")),
        {"method": "iptw", "weighting": "entropy"},
        {"method": "tmle", "q": "mean", "floor": 0},
        {"method": "tmle", "q": "mean", "floor": 0, "variant": "unweighted"},
    ],
)
def test_the_stacked_se_is_the_estimates_own_derivative(method):
    """In the sampling weights of each of a few clusters, whose squares sum to the variance."""
    part, step = CLUSTERED.index % 4, 1e-5
    design = {"cluster": "part", "sampling_weights": "w", "outcome": "Ymis", "missing": "weight"}

    def row(weights):
        frame = CLUSTERED.assign(part=part, w=weights)
        return estimation_of(frame, {**method, "se": "stacked"}, **design).estimates.iloc[0]

    found = row(1.0)
    slopes = [(row(1 + step * (part == k)).estimate - found.estimate) / step for k in range(4)]
    assert found.se == pytest.approx(np.linalg.norm(slopes) * np.sqrt(4 / 3), rel=1e-3)


def test_with_every_outcome_observed_the_weights_change_nothing():
    plain, weighted = (estimation_of(CLUSTERED, *METHODS, **s) for s in ({}, {"missing": "weight"}))
    np.testing.assert_array_equal(weighted.estimates.se, plain.estimates.se)


def test_each_estimator_handles_missing_values_its_own_way():
    ways = {"drop": "drop", "weight": "weight", "impute": {"imputations": 3}}
    methods = [{"method": "iptw", "name": name, "missing": way} for name, way in ways.items()]
    together = estimation_of(CLUSTERED, *methods, outcome="Ymis")
    for row, way in zip(together.estimates.itertuples(), ways.values(), strict=True):
        alone = estimation_of(CLUSTERED, "iptw", outcome="Ymis", missing=way).estimates.iloc[0]
        assert (row.estimate, row.se, row.n) == (alone.estimate, alone.se, alone.n)
    assert list(together.balance.weighting.unique()) == ["unadjusted", *ways]


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("matching", {"missing": "weight"}, "matching does not take `missing: weight`"),
        ("iptw", {"missing": "weight", "covariates": ["Bmis"]}, "only for the outcome, and Bmis"),
        ("iptw", {"missing": "full"}, "only a simulation study"),
        (
            {"method": "iptw", "c": {"learner": "glm", "formula": "Ymis"}},
            {"missing": "weight"},
            "predictor",
        ),
    ],
)
def test_what_is_refused(method, settings, message):
    with pytest.raises(InputError, match=message):
        estimation_of(CLUSTERED, method, outcome="Ymis", **settings)


def test_a_study_compares_the_ways_on_the_same_data(tmp_path):
    def replicates(missing, *ways):
        outcome = {"distribution": "normal", "mean": "A*(1 + 2*X)", **missing}
        variables = {"X": {"distribution": "normal"}, "A": {"distribution": "bernoulli", "p": 0.5}}
        config = {
            "generate": {"n": 2000, "variables": {**variables, "Y": outcome}},
            "treatment": "A",
            "outcome": "Y",
            "covariates": ["X"],
            "truth": {"value": 1},
            "scenarios": {way: {"missing": way, "estimators": ["iptw"]} for way in ways},
        }
        found = simstudy.run(config, replications=5, out=tmp_path / ways[0], jobs=1, figures=False)
        return found.replicates.set_index("scenario").estimate

    hidden = replicates({"missing": "expit(X - 1)"}, "full", "drop", "weight")
    np.testing.assert_array_equal(hidden["full"], replicates({}, "drop"))
    assert hidden["weight"].mean() == pytest.approx(1, abs=0.15)
    assert hidden["drop"].mean() < 0.65
