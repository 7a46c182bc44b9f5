"""Several estimands in one study: their truths, their rows, and what they share."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit

import simstudy
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.learners.glm import GeneralisedLinear
from simstudy.study.plan import plan
from simstudy.study.replicate import replicate
from simstudy.study.runner import truths_of

NORMAL = {"distribution": "normal"}
VARYING = {
    "W": NORMAL,
    "A": {"distribution": "bernoulli", "p": "expit(-1 + W)"},
    "Y": {"distribution": "normal", "mean": "W + A*(1 + W + W^2)"},
}
CENSORED = {
    "W": NORMAL,
    "A": {"distribution": "bernoulli", "p": 0.5},
    "E": {"distribution": "exponential", "rate": "exp(W)"},
    "C": {"distribution": "exponential", "rate": "exp(2*A*W)"},
    "T": {"value": "min(E, C)"},
    "D": {"value": "E <= C"},
}
SURVIVAL = {"outcome": {"time": "T", "event": "D"}, "estimand": "hazard_ratio"}


def study(variables=VARYING, estimators=("iptw",), **settings):
    return {
        "generate": {"n": 300, "variables": variables},
        "treatment": "A",
        "outcome": "Y",
        "covariates": ["W"],
        "truth": {"draws": 200_000},
        "scenarios": {"main": {"estimators": estimators}},
        **settings,
    }


def truths(config):
    return list(truths_of(plan(load(config)), jobs=1).values())


def test_each_populations_truth_equals_numerical_integration():
    tilts = [
        np.ones_like,
        lambda g: g,
        lambda g: 1 - g,
        lambda g: g * (1 - g),
        lambda g: min(g, 1 - g),
    ]
    estimands = ["ate", "att", "atc", "ato", {"name": "ate", "population": "matched"}]

    def total(function, tilt):
        def weighted(w):
            return function(w) * tilt(expit(w - 1)) * stats.norm.pdf(w)

        return integrate.quad(weighted, -10, 10, points=[1])[0]

    for found, tilt in zip(truths(study(estimand=estimands)), tilts, strict=True):
        expected = total(lambda w: 1 + w + w**2, tilt) / total(lambda w: 1, tilt)
        assert abs(found.value - expected) < 4 * found.mcse < 0.04


def test_estimands_share_their_fits_and_give_the_numbers_of_each_alone(monkeypatch):
    def results(estimand):
        (cell,) = plan(load(study(estimators=["aipw"], estimand=estimand))).cells
        return [(each.estimate, each.se) for each in replicate(cell, 1, list(cell.requests))]

    names = ["ate", "att", "atc", "ato"]
    alone, fitted, fit = [results(name)[0] for name in names], Counter(), GeneralisedLinear.fit
    monkeypatch.setattr(
        GeneralisedLinear,
        "fit",
        lambda self, task: fitted.update([self.learner]) or fit(self, task),
    )
    assert results(names) == alone
    assert sorted(fitted.values()) == [1, 1]


def test_rows_are_keyed_by_estimand_and_a_method_is_left_out_of_one_that_it_lacks(tmp_path):
    own = {"method": "iptw", "name": "overlap_weights", "estimand": "ato"}
    config = study(estimators=["iptw", "greedy_matching", own], estimand=["ate", "att"], level=0.8)
    found = simstudy.run(config, replications=2, out=tmp_path, jobs=1, figures=False)
    assert list(zip(found.summary["estimand"], found.summary["estimator"], strict=True)) == [
        ("ate", "iptw"),
        ("att", "iptw"),
        ("att", "greedy_matching"),
        ("ato", "overlap_weights"),
    ]
    assert found.summary["truth"].nunique() == 3
    assert "population" not in found.replicates
    assert "Left out of some tables, as greedy_matching does not estimate ate" in " ".join(
        found.manifest.notes
    )
    rows = found.replicates
    assert ((rows["ci_high"] - rows["estimate"]) / rows["se"]).between(1.28, 1.45).all()


def test_methods_for_different_populations_are_told_apart():
    binary = {**VARYING, "Y": {"distribution": "bernoulli", "p": "expit(W + A*W)"}}
    lines = plan(load(study(binary, ["iptw", "greedy_matching"], estimand="risk_ratio"))).lines
    assert [line.cell for line in lines] == [{"population": "all"}, {"population": "treated"}]
    assert len({line.truth_key for line in lines}) == 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"estimand": "att", "population": "all"}, "att is always for treated"),
        ({"estimand": {"name": "ato", "population": "all"}}, "ato is always for overlap"),
        ({"estimand": ["ate", "atee"]}, "Did you mean 'ate'"),
        ({"estimand": "net_benefit"}, "needs `outcome: {cost"),
        ({"thresholds": 1000}, "no estimand here takes this"),
        ({"estimand": ["ate", "risk_ratio"], "truth": {"value": 1}}, "one value cannot be"),
        ({"estimators": ["ctmle"], "estimand": ["att", "ato"]}, "ctmle does not estimate att"),
        ({"estimators": [{"method": "iptw", "se": "classical"}]}, "no classical SE"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(InputError, match=words):
        load(study(**settings))


def test_the_overlap_population_needs_a_true_score():
    variables = {**VARYING, "A": {"value": "W > 0"}}
    with pytest.raises(InputError, match="rests on the true propensity score"):
        truths(study(variables, estimand="ato"))


def test_the_true_hazard_ratio_is_that_without_censoring():
    options = {"draws": 100_000, "censoring": "C"}
    (null,) = truths(study(CENSORED, **SURVIVAL, at=2, truth=options))
    assert (null.value, null.mcse) == (0, 0)
    assert null.crude < -0.3

    halved = {**CENSORED, "E": {"distribution": "exponential", "rate": "0.5^A"}}
    (found,) = truths(study(halved, **SURVIVAL, at=2, truth=options))
    assert abs(found.value - math.log(0.5)) < 4 * found.mcse < 0.02


def test_the_true_hazard_ratio_stops_where_follow_up_does():
    frail = {**CENSORED, "E": {"distribution": "exponential", "rate": "0.5^A*exp(2*W)"}}
    options = {"draws": 100_000, "censoring": "C"}
    early, late = truths(study(frail, **SURVIVAL, at=[0.1, 3], truth=options))
    ended = {**frail, "T": {"value": "min(E, C, 3)"}, "D": {"value": "E <= min(C, 3)"}}
    assert truths(study(ended, **SURVIVAL, truth=options))[0].value == pytest.approx(late.value)
    assert early.value < late.value - 0.1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"at": 2}, r"censored before follow-up ends.*`truth: {censoring: C}`"),
        ({"truth": {"censoring": "C", "draws": 10_000}}, "no fixed end.*`at: 5`"),
        ({"at": 2, "truth": {"censoring": "Z"}}, "unknown variable 'Z'"),
    ],
)
def test_a_censored_study_must_say_by_what_and_until_when(settings, words):
    with pytest.raises(InputError, match=words):
        truths(study(CENSORED, **SURVIVAL, **settings))


CLINICS = """
def make(rng, n):
    effect = rng.normal(1, 2, n // 50).repeat(50)
    y0, a = rng.normal(size=n), rng.random(n) < 0.5
    return {"W": y0, "A": a, "Y0": y0, "Y1": y0 + effect, "Y": y0 + a * effect}
"""


def test_the_truths_monte_carlo_se_allows_for_clusters(tmp_path):
    (tmp_path / "clinics.py").write_text(CLINICS)
    own = study(truth={"draws": 200_000, "potential_outcomes": ["Y0", "Y1"]})
    own["generate"] = {"n": 500, "function": f"{tmp_path}/clinics.py:make"}
    built_in = study()
    built_in["generate"] = {
        "clusters": {"count": 10, "size": 50},
        "variables": {
            "U": {**NORMAL, "per": "cluster"},
            **VARYING,
            "Y": {**NORMAL, "mean": "A*(1 + 2*U)"},
        },
    }
    for config in (own, built_in):
        assert truths(config)[0].mcse == pytest.approx(2 / math.sqrt(200_000 / 50), rel=0.1)
