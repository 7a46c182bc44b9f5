"""Sampling weights, clusters and strata."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

import simstudy
from simstudy.core.data import Table
from simstudy.core.errors import InputError
from simstudy.core.sampling import Sampling
from simstudy.learners.folds import splits
from tests.designs.cases import estimation_for, estimation_of, is_offered
from tests.reference_cases import assert_estimate, exact_cases, read
from tests.support import SEED

CLUSTERED = read("data/clustered.csv")
WEIGHTED = ("crude", "regression", "iptw", "wls", "aipw", "tmle")


def is_of_sampling(case):
    return is_offered(case) and not {"missing", "subgroup"} & set(case["options"])


@pytest.mark.parametrize("case", exact_cases("designs", where=is_of_sampling))
def test_against_r(case):
    (row,), extra = estimation_for(case).estimates.itertuples(), case["extra"]
    estimate = np.log(row.estimate) if row.se_scale == "log" else row.estimate
    assert_estimate(estimate, row.se, case["estimate"], case["se"])
    if "mean_y0" in extra:
        means = extra["mean_y0"], extra["mean_y1"]
        assert (row.mean_control, row.mean_treated) == pytest.approx(means)
    if "se_weights_known" in extra:
        known = estimation_for(case, "robust").estimates.se[0]
        assert known == pytest.approx(extra["se_weights_known"])
    if "se_jackknife" in extra:  # ours comes near it without a refit
        corrected = estimation_for(case, "corrected").estimates.se[0]
        assert corrected == pytest.approx(extra["se_jackknife"], rel=0.05)


@pytest.mark.parametrize("case", exact_cases("balance", where=lambda case: "sampl" in case["id"]))
def test_balance_against_r(case):
    found = estimation_for({**case, "outcome": "Y"}).balance.query("covariate == 'W2'")
    for row, when in zip(found.itertuples(), ("before", "after"), strict=True):
        expected = {name: case["extra"][when][name]["W2"] for name in ("variance_ratio", "ks")}
        assert {name: getattr(row, name) for name in expected} == pytest.approx(expected)
        if case["options"]["s.d.denom"] == "pooled":
            smd = case["extra"][when]["smd"]["W2"]
            assert row.standardised_difference_pct == pytest.approx(100 * smd, abs=1e-4)


@pytest.mark.parametrize(
    ("outcome", "estimand"), [("Y", ["ate", "att", "ato"]), ("B", "odds_ratio")]
)
def test_whole_number_weights_give_the_estimates_of_repeated_rows(outcome, estimand):
    frame = CLUSTERED.assign(count=np.random.default_rng(1).integers(0, 4, len(CLUSTERED)))
    unweighted_tmle = {"method": "tmle", "variant": "unweighted", "name": "other", "floor": 0.1}
    methods = (*WEIGHTED[:-1], {"method": "tmle", "floor": 0}, unweighted_tmle)
    settings = {"outcome": outcome, "estimand": estimand}
    weighted = estimation_of(frame, *methods, sampling_weights="count", **settings)
    repeated = estimation_of(frame.loc[frame.index.repeat(frame["count"])], *methods, **settings)
    np.testing.assert_allclose(weighted.estimates.estimate, repeated.estimates.estimate, rtol=1e-7)
    np.testing.assert_allclose(weighted.balance.mean_treated, repeated.balance.mean_treated)
    assert "have a sampling weight of 0" in " ".join(weighted.manifest.notes)


def test_the_scale_of_the_weights_changes_nothing():
    first, second = (
        estimation_of(CLUSTERED.assign(sw=CLUSTERED.sw * scale), *WEIGHTED, sampling_weights="sw")
        for scale in (1e-6, 1e6)
    )
    pd.testing.assert_frame_equal(first.estimates, second.estimates)


def test_copies_of_a_row_in_one_cluster_add_nothing():
    rows = CLUSTERED.assign(person=range(len(CLUSTERED)))
    methods = [{"method": name, "se": "stacked"} for name in ("regression", "iptw", "aipw")]
    once, thrice = (
        estimation_of(pd.concat([rows] * copies), *methods, cluster="person") for copies in (1, 3)
    )
    np.testing.assert_allclose(thrice.estimates.se, once.estimates.se)


SURVEY = CLUSTERED.assign(region=CLUSTERED.cluster % 12, unit=CLUSTERED.cluster // 12)
DESIGN = {"cluster": "unit", "sampling_strata": "region", "sampling_weights": "sw"}


def test_strata_against_the_textbook_formula():
    """Taylor linearisation, with the labels of clusters recurring in each stratum."""
    shares = SURVEY.sw / SURVEY.groupby("A").sw.transform("sum")
    means = (shares * SURVEY.Y).groupby(SURVEY.A).transform("sum")
    scores = (2 * SURVEY.A - 1) * shares * (SURVEY.Y - means)
    totals = scores.groupby([SURVEY.region, SURVEY.unit]).sum().groupby("region")
    se = np.sqrt((totals.size() * totals.var()).sum())
    methods = ({"method": "crude", "se": "stacked"}, {"method": "crude", "name": "corrected"})
    stacked, corrected = estimation_of(SURVEY, *methods, **DESIGN).estimates.itertuples()
    assert stacked.se == pytest.approx(se)
    reach = (corrected.ci_high - corrected.estimate) / corrected.se
    assert t.ppf(0.975, 30 - 12) <= reach < t.ppf(0.975, 10)


@pytest.mark.parametrize("design", [{"cluster": "cluster"}, DESIGN, {"sampling_strata": "cluster"}])
def test_the_bootstrap_follows_the_design(design):
    resamples = 600
    methods = {"method": "crude", "se": "stacked"}, {"method": "crude", "bootstrap": resamples}
    frame = SURVEY.assign(Y=SURVEY.Y + 3 * SURVEY.A * np.sin(SURVEY.cluster))
    sandwich, resampled = (estimation_of(frame, each, **design).estimates.se[0] for each in methods)
    assert resampled == pytest.approx(sandwich, rel=3 / np.sqrt(2 * resamples))


def test_folds_keep_clusters_whole():
    clusters = np.random.default_rng(2).integers(12, size=100)
    table = Table({}, np.arange(100), sampling=Sampling(None, clusters, np.zeros(12, np.intp)))
    for training, held_out in splits(4, table, SEED):
        assert len(set(clusters[held_out])) == 3
        assert not set(clusters[training]) & set(clusters[held_out])


@pytest.mark.parametrize(
    ("method", "change", "design", "message"),
    [
        ("ctmle", {}, {"sampling_weights": "sw"}, "ctmle does not take `sampling_weights`"),
        ({"method": "matching", "se": "robust"}, {}, {"cluster": "unit"}, "independent rows"),
        ({"method": "regression", "se": "classical"}, {}, DESIGN, "classical SE does not"),
        ("iptw", {"sw": -SURVEY.sw}, DESIGN, "not negative"),
        ("iptw", {"unit": SURVEY.unit.where(SURVEY.index > 2)}, DESIGN, "value in 3 of 757"),
        ("iptw", {"unit": SURVEY.unit * (SURVEY.region != 4)}, DESIGN, "region = 4 has one"),
    ],
)
def test_what_is_refused(method, change, design, message):
    with pytest.raises(InputError, match=message):
        estimation_of(SURVEY.assign(**change), method, **design)


def test_an_arm_in_one_cluster_has_no_se():
    frame = CLUSTERED.assign(A=(CLUSTERED.cluster == 3).astype(int))
    (row,) = estimation_of(frame, "crude", cluster="cluster").estimates.itertuples()
    assert (row.status, row.message) == (
        "failed",
        "the treated arm lies in one cluster, so has no SE",
    )


def test_matching_has_a_sound_se_where_treated_clusters_barely_overlap_the_others():
    rng, site = np.random.default_rng(3), np.arange(12).repeat(20)
    of_sites = np.array([1, 2, 3, 4, 5, 5.3, 5.1, 5.15, 5.2, 5.25, 5.35, 5.4])
    frame = pd.DataFrame({"site": site, "A": site >= 6, "Z": of_sites[site]})
    frame["Y"] = rng.normal(size=12)[site] + rng.normal(size=len(site))
    (se,) = estimation_of(frame, "matching", covariates="Z", cluster="site").estimates.se
    assert se < 2 * frame.Y.std()


def test_the_truth_is_that_of_the_weighted_population(tmp_path):
    variables = {
        "X": {"distribution": "bernoulli", "p": 0.5},
        "w": {"value": "1 + 2*X"},
        "A": {"distribution": "bernoulli", "p": 0.5},
        "Y": {"distribution": "normal", "mean": "A*X"},
    }
    config = {
        "generate": {"n": 100, "variables": variables},
        "treatment": "A",
        "outcome": "Y",
        "covariates": ["X"],
        "sampling_weights": "w",
        "truth": {"draws": 100_000},
        "scenarios": {"main": {"estimators": ["iptw"]}},
    }
    study = simstudy.run(config, replications=2, out=tmp_path, jobs=1, figures=False)
    assert study.summary.truth[0] == pytest.approx(0.75, abs=0.005)
