"""Balancing weights, trimming, capping and strata: against R, and against theory."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from simstudy.core.sampling import Sampling
from simstudy.weighting.quantiles import RankedValues
from simstudy.weighting.trimming import Trimmed
from tests.reference_cases import assert_estimate, assert_vector, data_of, exact_cases, vector
from tests.support import confounded, data_from, estimand, estimator, result_of

POPULATIONS = {"ATE": "all", "ATT": "treated"}
BALANCING = ["entropy", "cbps"]


def found(data, method, name="ate", population="all", **models):
    wanted = estimand(name, population)
    if limit := estimator(method).trim:
        wanted = replace(wanted, population=Trimmed.of(wanted.population, limit))
    return result_of(data, method, wanted, **models)


def result_for(case, se, name="ate"):
    options = case["options"]
    method = {"method": "iptw", "weighting": options.get("g")}
    method |= {"trim": options.get("trim"), "cap": options.get("cap_quantile")}
    if options["method"] == "strata":
        method = {"method": "stratification", "strata": options["subclass"]}
    return found(data_of(case), {**method, "se": se}, name, POPULATIONS[options["estimand"]])


def is_offered(case):
    return case["options"]["method"] != "full" and not case["options"].get("common_range")


def arm_shares(weights, a):
    return weights / np.bincount(a.astype(int), weights)[a.astype(int)]


@pytest.mark.parametrize("case", exact_cases("balancing", "strata", where=is_offered))
def test_against_r(case):
    extra = case["extra"]
    se = "robust" if "se_stacked" in extra else "stacked"
    result = result_for(case, se)
    assert_estimate(result.estimate, result.se, case["estimate"], case["se"])
    assert result.pooled.means == pytest.approx([extra["mean_y0"], extra["mean_y1"]])
    for key, other in (("se_stacked", "stacked"), ("se_weights_known", "robust")):
        if key in extra:
            assert result_for(case, other).se == pytest.approx(extra[key], rel=1e-6)
    for key, name in (("log_rr", "risk_ratio"), ("log_or", "odds_ratio")):
        if key in extra:
            ratio = result_for(case, se, name)
            assert_estimate(ratio.estimate, ratio.se, extra[key]["estimate"], extra[key]["se"])
    names = {"limit": "trim_limit", "cap": "cap", "n_capped": "rows_capped", "n_strata": "strata"}
    for key in names.keys() & extra.keys():
        assert result.pooled.details[names[key]] == pytest.approx(extra[key])
    if "n_kept" in extra:
        assert f"left out {800 - extra['n_kept']} of 800 rows" in result.message
    if case["vectors"]:
        a, theirs = data_of(case).a, np.nan_to_num(vector(case, case["vectors"]["columns"][-1]))
        assert_vector(arm_shares(result.pooled.weights, a), arm_shares(theirs, a))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(BALANCING), st.sampled_from(["all", "controls"]))
def test_the_terms_of_g_are_balanced_exactly(seed, weighting, population):
    data, g = confounded(seed), {"learner": "logistic", "formula": "W1*W2 + I(W2^2)"}
    result = found(data, {"method": "iptw", "weighting": weighting}, "ate", population, g=g)
    signed = arm_shares(result.pooled.weights, data.a) * (2 * data.a - 1)
    for term in (data["W1"], data["W1"] * data["W2"], data["W2"] ** 2):
        assert signed @ term == pytest.approx(0, abs=1e-8)
    assert abs(signed @ data["W2"] ** 3) > 1e-6


@pytest.mark.parametrize("weighting", BALANCING)
@pytest.mark.parametrize("method", ["aipw", "wls"])
def test_a_linear_model_of_balanced_terms_changes_neither_estimate_nor_se(method, weighting):
    data, options = confounded(1), {"weighting": weighting, "se": "stacked"}
    plain = found(data, {"method": "iptw", **options})
    options |= {"normalise": True} if method == "aipw" else {"terms": "."}
    augmented = found(data, {"method": method, **options})
    assert_estimate(augmented.estimate, augmented.se, plain.estimate, plain.se)


def awkward(kind):
    data = confounded(2)
    a, noise = data.a, np.random.default_rng(0).normal(size=(2, data.n))
    added = {
        "a level of one arm": {"site": a * (noise[0] > 1)},
        "out of range": {"age": np.abs(noise[0]) * (2 * a - 1)},
        "only jointly": {
            "age": noise[0],
            "dose": (0.1 + np.abs(noise[1]) / 5) * (2 * a - 1) - noise[0],
        },
    }[kind]
    return data_from({**data.columns, **added}), list(added)


@pytest.mark.parametrize("weighting", BALANCING)
@pytest.mark.parametrize("kind", ["a level of one arm", "out of range", "only jointly"])
def test_infeasible_balance_names_the_covariates(kind, weighting):
    data, names = awkward(kind)
    result = found(data, {"method": "iptw", "weighting": weighting})
    assert result.status == "failed"
    named = result.message.split("can balance ")[1].split(", as ")[0]
    assert sorted(named.split(", ")) == names


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 9999))
def test_entropy_balancing_fails_only_where_a_linear_programme_finds_no_weights(seed):
    rng = np.random.default_rng(seed)
    z, a = rng.normal(size=(3, 40)), np.arange(40) < 20
    x = np.array([np.exp(2 * z[0]), z[1] + 1.5 * a, z[2] > 1])
    feasible = linprog(np.zeros(20), A_eq=[np.ones(20), *x[:, ~a]], b_eq=[1, *x[:, a].mean(axis=1)])
    data = data_from({"cost": 1e5 * x[0], "year": 2000 + x[1], "W": x[2], "A": a, "Y": z.sum(0)})
    result = found(data, {"method": "iptw", "weighting": "entropy"}, population="treated")
    assert (result.status == "ok") == feasible.success


def test_a_level_that_the_population_lacks_gets_no_weight():
    data, _ = awkward("a level of one arm")
    method = {"method": "iptw", "weighting": "entropy", "se": "stacked"}
    result = found(data, method, population="controls")
    rest = found(data.take(np.flatnonzero(data["site"] == 0)), method, population="controls")
    assert_estimate(result.estimate, result.se, rest.estimate, rest.se)


@pytest.mark.parametrize("population", ["all", "treated"])
@pytest.mark.parametrize(
    "method",
    [
        *({"method": m, "weighting": w} for m in ("iptw", "wls", "aipw") for w in BALANCING),
        *({"method": "iptw", "trim": limit} for limit in (0.25, "crump")),
        {"method": "aipw", "cap": 0.9},
        {"method": "stratification", "strata": 7},
    ],
    ids=str,
)
def test_whole_number_weights_are_repeated_rows(method, population):
    """With a row's copies as one cluster, the SE agrees too."""
    data, method = confounded(3), {**method, "se": "stacked"}
    copies = np.random.default_rng(0).integers(1, 5, data.n)
    rows, one_stratum = np.arange(data.n), np.zeros(data.n, int)
    weighted = replace(data, sampling=Sampling(copies / copies.mean(), rows, one_stratum))
    repeated = replace(data, sampling=Sampling(None, rows, one_stratum)).take(rows.repeat(copies))
    ours, theirs = (found(each, method, "ate", population) for each in (weighted, repeated))
    assert_estimate(ours.estimate, ours.se, theirs.estimate, theirs.se)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 4), max_size=30), st.integers(1, 99))
def test_weighted_quantiles_are_those_of_repeated_values(copies, percent):
    copies = np.array([1, *copies])
    values = np.random.default_rng(percent).integers(0, 9, len(copies)).astype(float)
    ranked, repeated = RankedValues.of(values, copies / 7), np.sort(values.repeat(copies))
    assert ranked.interpolated(np.array(percent / 100)) == pytest.approx(
        np.percentile(repeated, percent)
    )
    assert (
        ranked.nearest(percent / 100) == repeated[max(round(copies.sum() * percent / 100), 1) - 1]
    )


def test_the_default_strata_keep_every_row_and_remove_most_of_the_bias_of_five():
    data = confounded(4, n=20_000)
    data = data.assign("Y", data["W2"])
    default, five = (found(data, {"method": "stratification", "strata": k}) for k in (None, 5))
    assert default.pooled.weights.all()
    assert abs(default.estimate) < abs(five.estimate) / 10


def test_strata_that_lack_an_arm_are_flagged():
    result = found(confounded(5), {"method": "stratification", "strata": 100})
    left_out = np.count_nonzero(result.pooled.weights == 0)
    assert f"{left_out} of 300 rows lie in strata that lack an arm" in result.message


@pytest.mark.parametrize("method", ["regression", "tmle", "bcm"])
def test_trimming_is_the_method_on_the_rows_kept(method):
    data = confounded(6)
    g = found(data, "iptw").pooled.score
    rest = found(data.take(np.flatnonzero((g > 0.3) & (g < 0.7))), method)
    trimmed = found(data, {"method": method, "trim": 0.3})
    assert_estimate(trimmed.estimate, trimmed.se, rest.estimate, rest.se)
