"""Trimming, repeats and the true score, from the config to the results."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import truncnorm

import simstudy
from simstudy.analysis.analyse import analyse
from simstudy.analysis.apply import apply
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.estimators.shared_fits import SharedFits
from simstudy.study.plan import plan
from simstudy.study.replicate import replicate
from tests.support import SEED, confounded, request_for

VARIABLES = {
    "W": {"distribution": "normal"},
    "A": {"distribution": "bernoulli", "p": "expit(W - 1)"},
    "Y": {"distribution": "normal", "mean": "A*W + W"},
}
ROLES = {"treatment": "A", "outcome": "Y", "covariates": ["W"]}
ORACLE = {"method": "iptw", "name": "oracle", "g": "oracle"}


def study(*estimators, variables=None, **settings):
    generate = {"n": 400, "variables": VARIABLES | (variables or {})}
    scenarios = {"main": {"estimators": list(estimators)}}
    return {"generate": generate, **ROLES, "scenarios": scenarios, **settings}


def first_replicate(config):
    (cell,) = plan(load(config)).cells
    return cell.table(1), replicate(cell, 1, list(cell.requests))


def test_a_trimmed_estimator_has_the_truth_and_label_of_those_kept(tmp_path):
    trimmed = {"method": "regression", "name": "trimmed", "trim": 0.2}
    config = study("iptw", trimmed, replications=2, truth={"draws": 200_000})
    found = simstudy.run(config, out=tmp_path, jobs=1, figures=False)
    whole, kept = found.summary.itertuples()
    assert whole.truth == pytest.approx(0, abs=4 * whole.truth_mcse)
    expected = truncnorm.mean(1 - np.log(4), 1 + np.log(4))
    assert kept.truth == pytest.approx(expected, abs=4 * kept.truth_mcse)
    assert [line.estimand for line in found.manifest.lines] == ["ATE", "ATE trimmed at 0.2"]


def test_the_oracle_weights_by_the_true_score():
    table, (result,) = first_replicate(study({**ORACLE, "se": "stacked"}))
    g, a, y = expit(table["W"] - 1), table["A"], table["Y"]
    shares = [each / each.sum() for each in ((1 - a) / (1 - g), a / g)]
    assert result.estimate == pytest.approx((shares[1] - shares[0]) @ y)
    assert result.se == pytest.approx(np.linalg.norm([s * (y - s @ y) for s in shares]))


def test_imputation_does_not_see_the_true_score():
    hidden = {"variables": {"W": {"distribution": "normal", "missing": 0.3}}}
    alone, beside = (
        first_replicate(study(*each, **hidden, missing={"imputations": 2}))[1]
        for each in (["iptw"], ["iptw", ORACLE])
    )
    assert alone[0].estimate == beside[0].estimate
    assert beside[1].status == "ok"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (study(ORACLE, variables={"A": {"value": "W > 0"}}), "A has no true score"),
        (study({"method": "aipw", "q": "oracle"}), "serves only as an estimator's g"),
        (study({"method": "iptw", "weighting": "entropy"}, estimand="ato"), "rests on a fitted g"),
        (study({"method": "iptw", "weighting": "cbsp"}), "cbps"),
        (study({"method": "wls", "weighting": "cbps", "truncate": [0.1, 0.9]}), "no g to cut"),
        (study({"method": "iptw", "trim": 0.5}), "below 0.5"),
        (study({"method": "aipw", "repeats": 3, "cross_fit": "none"}), "needs random folds"),
        (study({"method": "matching", "exact": ["Y"]}), "cannot match on the outcome"),
        (study({"method": "matching", "exact": ["site"]}), "site"),
    ],
)
def test_refusals(config, words):
    with pytest.raises(InputError, match=words):
        plan(load(config))


def test_real_data_have_no_true_score():
    frame = pd.DataFrame(dict(confounded(1).columns)).rename(columns={"W2": "W"})
    with pytest.raises(InputError, match="only a simulation study knows"):
        simstudy.estimate(frame, **ROLES, scenarios={"main": {"estimators": [ORACLE]}})


@pytest.mark.parametrize("repeats", [4, 5])
def test_repeats_are_combined_by_the_median(repeats):
    data, method = confounded(1, binary=True), {"method": "aipw", "cross_fit": 2}
    once = request_for(data, method)
    seeds = [SEED.child(0), *(SEED.child(0).child("repeat", i) for i in range(1, repeats))]
    splits = [apply(once, SharedFits(data.as_whole(), seed)) for seed in seeds]
    values, ses = np.array([[each.value, each.se] for each in splits]).T
    repeated = replace(once, estimator=once.estimator.model_copy(update={"repeats": repeats}))
    (result,) = analyse([data], [repeated], SEED)
    assert len(set(values)) == repeats
    assert result.estimate == pytest.approx(np.median(values))
    assert result.se**2 == pytest.approx(np.median(ses**2 + (values - np.median(values)) ** 2))
    assert np.diff(result.pooled.means) == pytest.approx(result.estimate)
    assert result.pooled.covariance == pytest.approx(result.se**2)
    assert result.ci_high - result.ci_low == pytest.approx(2 * 1.97 * result.se, rel=0.03)
