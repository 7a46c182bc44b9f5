"""The estimands and the estimator that the architecture page shows how to add."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.config.load import load
from simstudy.estimands.registry import ESTIMANDS
from simstudy.estimators.registry import ESTIMATORS
from simstudy.study.plan import plan
from simstudy.study.runner import truths_of
from tests.study.test_truth import A, W, assert_near

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


@pytest.fixture(autouse=True)
def added(monkeypatch):
    names = {"__name__": __name__}
    for code in re.findall(r"(?ms)^```python\n(.*?)^```", PAGE.read_text("utf-8")):
        exec(code, names)
    monkeypatch.setitem(ESTIMANDS, "geometric_ratio", names["GeometricRatio"])
    monkeypatch.setitem(ESTIMANDS, "number_needed", names["NumberNeeded"])
    monkeypatch.setitem(ESTIMATORS, "augmented", names["Augmented"])


def test_the_truth_of_another_summary_allows_for_the_outcomes_noise():
    """The arms differ in spread, so the geometric means of E[Y | A, W] would give 0.675."""
    y = {"distribution": "lognormal", "meanlog": "0.3*A + 0.5*W", "sdlog": "0.5 + 0.5*A"}
    config = {
        "generate": {"n": 100, "variables": {"W": W, "A": A, "Y": y}},
        "treatment": "A",
        "outcome": "Y",
        "estimand": ["ate", "geometric_ratio"],
        "scenarios": {"only": {"estimators": "crude"}},
        "truth": {"draws": 100_000},
    }
    difference, log_ratio = truths_of(plan(load(config)), jobs=1).values()
    assert_near(difference, np.exp(0.3 + 0.125 + 0.5) - np.exp(0.125 + 0.125))
    assert_near(log_ratio, 0.3)


def test_all_give_their_textbook_values():
    rng = np.random.default_rng(1)
    w = rng.integers(2, size=400)
    a = (rng.random(400) < 0.3 + 0.4 * w).astype(int)
    frame = pd.DataFrame({"W": w, "A": a, "Y": rng.lognormal(0.3 * a + w)})
    found = simstudy.estimate(
        frame,
        treatment="A",
        outcome="Y",
        covariates=["W"],
        estimand=["ate", "geometric_ratio", "number_needed"],
        scenarios={"main": {"estimators": ["iptw", "augmented", "regression"]}},
    ).estimates.set_index(["estimand", "estimator"])

    def standardised(y):
        """With one binary covariate, weighting is the same as this."""
        means = y.groupby([w, a]).mean().unstack()
        return (means[1] - means[0]) @ np.bincount(w) / len(w)

    added, iptw = found.loc["ate", "augmented"], found.loc["ate", "iptw"]
    assert added["estimate"] == pytest.approx(standardised(frame["Y"]))
    assert added["se"] == pytest.approx(iptw["se"], rel=0.02)
    ratios = found.loc["geometric_ratio", "estimate"].to_dict()
    assert ratios == {"iptw": pytest.approx(np.exp(standardised(np.log(frame["Y"]))))}
    number = found.loc["number_needed", "iptw"]
    assert number["estimate"] == pytest.approx(1 / iptw["estimate"])
    assert number["se"] == pytest.approx(iptw["se"] / iptw["estimate"] ** 2)


def test_an_estimands_revision_renews_its_estimates_and_its_truth(monkeypatch):
    config = {
        "generate": {"n": 100, "variables": {"W": W, "A": A, "Y": {"distribution": "normal"}}},
        "treatment": "A",
        "outcome": "Y",
        "estimand": "number_needed",
        "scenarios": {"only": {"estimators": "crude"}},
    }
    before = plan(load(config))
    monkeypatch.setattr(ESTIMANDS["number_needed"], "revision", 2)
    after = plan(load(config))
    assert before.definitions.keys().isdisjoint(after.definitions)
    assert before.targets.keys().isdisjoint(after.targets)
