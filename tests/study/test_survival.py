"""Studies of a time to an event: their truths, their curves, and what they refuse."""

import numpy as np
import pytest

import simstudy
from simstudy.core.errors import InputError
from simstudy.report.figures.curves import curve_drawings

RATES, RIVAL = np.array([0.2, 0.1]), 0.15


def study(**changes):
    variables = {
        "W": {"distribution": "normal"},
        "A": {"distribution": "bernoulli", "p": "expit(W)"},
        "E": {"distribution": "survival", "rate": "0.2 - 0.1*A"},
        "R": {"distribution": "survival", "rate": "rival"},
        "C": {"distribution": "survival", "rate": "0.1*exp(A + W)"},
        "T": {"value": "min(E, R, C)"},
        "D": {"value": "(T == E) + 2*(T == R)"},
    }
    return {
        "replications": 2,
        "parameters": {"rival": 0},
        "generate": {"n": 300, "variables": variables},
        "treatment": "A",
        "outcome": {"time": "T", "event": "D"},
        "covariates": ["W"],
        "at": [1, 3],
        "truth": {"censoring": "C", "draws": 50_000},
        "scenarios": {"main": {"estimators": ["iptw"]}},
    } | changes


def run(config, tmp_path):
    return simstudy.run(config, out=tmp_path / "out", jobs=1, figures=False)


def assert_truths(found, expected):
    summary = found.summary
    assert (np.abs(summary["truth"] - expected) < 4 * summary["truth_mcse"]).all()


def test_truths_are_those_without_censoring(tmp_path):
    found = run(study(estimand=["ate", "risk_ratio", "rmst"]), tmp_path)
    risks = 1 - np.exp(-np.outer([1, 3], RATES))
    assert_truths(found, np.diff([risks, np.log(risks), risks / RATES]).ravel())
    (drawing,) = curve_drawings(found)
    (panel,) = drawing.figure.axes  # the difference and the ratio share it
    assert panel.lines[0].get_ydata() == pytest.approx([0, *risks[:, 0]], abs=0.01)
    estimated = panel.lines[3].get_ydata() - panel.lines[1].get_ydata()
    assert estimated == pytest.approx((found.summary["truth"] + found.summary["bias"])[:2].tolist())


def test_the_truth_keeps_competing_events(tmp_path):
    outcome = {"time": "T", "event": "D", "cause": 1}
    config = study(parameters={"rival": RIVAL}, outcome=outcome, estimand=["ate", "hazard_ratio"])
    risks = RATES / (RATES + RIVAL) * (1 - np.exp(-np.outer([1, 3], RATES + RIVAL)))
    assert_truths(run(config, tmp_path), [*np.diff(risks).ravel(), np.log(0.5), np.log(0.5)])


def scenario(**options):
    return {"scenarios": {"main": {"estimators": ["aipw"]} | options}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"at": []}, "ate needs the times"),
        ({"parameters": {"rival": RIVAL}}, "`cause: 1`"),
        ({"outcome": {"time": "T", "event": "D", "cause": 1}, "estimand": "rmst"}, "competing"),
        (scenario(q="logistic"), "as q, this must model a time to an event"),
        (scenario(c="boosting"), "as c, this must model a time to an event"),
        (scenario(g="cox"), "cox models a time to an event"),
        (scenario(estimators=["tmle"]), "tmle does not estimate ate for a time to an event"),
        (scenario(estimators=[{"method": "matching", "se": "robust"}]), "no robust SE"),
    ],
)
def test_what_cannot_be_estimated_is_refused(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(study(**changes), tmp_path)


def test_textbook_weights_have_no_model_of_censoring_unless_one_is_named(tmp_path):
    scenarios = {
        "unnamed": {"estimators": ["iptw"]},
        "named": {
            "c": "weibull",
            "estimators": ["iptw", {"method": "iptw", "name": "own", "c": "none"}],
        },
    }
    lines = run(study(extends="textbook", scenarios=scenarios, at=1), tmp_path).manifest.lines
    assert ["censoring" in line.description for line in lines] == [False, True, False]
