"""Mahalanobis and exact matching: against R's Matching, and against a search of all pairs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.weighting.distances import MahalanobisDistance, ScoreDistance
from simstudy.weighting.matches import Matches
from tests.reference_cases import assert_estimate, data_of, exact_cases
from tests.support import ATT, confounded, data_from, estimand, result_of


@pytest.mark.parametrize("case", exact_cases("mahalanobis"))
def test_against_r(case):
    data, options, dropped = data_of(case), case["options"], case["extra"]["n_dropped"]
    method = {"method": "matching", "distance": "mahalanobis", "exact": options["exact"]}
    method |= {"matches": options["M"], "se": "robust" if options["Var.calc"] else "classical"}
    result = result_of(data, method, estimand(options["estimand"].lower()))
    assert result.pooled.details.get("rows_unmatched", 0) == dropped
    if dropped:  # R's SE is smaller, by about the share of rows that it dropped
        assert result.estimate == pytest.approx(case["estimate"])
    else:
        assert_estimate(result.estimate, result.se, case["estimate"], case["se"])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 4), st.sampled_from([1e-5, 0.5]))
def test_matches_are_those_of_a_search_of_all_pairs(seed, width, count, tolerance):
    rng = np.random.default_rng(seed)
    x, groups = rng.normal(size=(60, width)).round(seed % 3), rng.integers(0, 1 + seed % 11, 60)
    arms = np.arange(25), np.arange(25, 60)
    differences = x[:, None] - x
    squares = (differences @ np.linalg.inv(np.atleast_2d(np.cov(x.T))) * differences).sum(axis=2)
    uses, focal = np.zeros(60), np.zeros(60)
    for row in arms[1]:
        if len(pool := arms[0][groups[arms[0]] == groups[row]]):
            reach = np.sort(squares[row, pool])[:count].max() + tolerance
            near = pool[squares[row, pool] <= reach]
            uses[near] += 1 / len(near)
            focal[row] = 1
    distances = [MahalanobisDistance.of(x, tolerance, groups)]
    if width == 1:
        distances.append(ScoreDistance(x[:, 0], tolerance, groups))
    for distance in distances:
        matches = Matches.find(distance, arms, count, [1])
        assert matches.uses == pytest.approx(uses, abs=1e-9)
        assert list(matches.focal) == list(focal)


def test_a_scan_in_many_dimensions_finds_the_trees_matches(monkeypatch):
    x = np.random.default_rng(1).integers(2, size=(400, 14)).astype(float)
    x[300:] = x[:100]
    distance, arms = MahalanobisDistance.of(x, 0.5, None), (np.arange(150), np.arange(150, 400))
    by_tree = Matches.find(distance, arms, 2, [0, 1]).uses
    monkeypatch.setattr("simstudy.weighting.neighbours.FEWEST_PAIRS_TO_SCAN", 0)
    assert Matches.find(distance, arms, 2, [0, 1]).uses == pytest.approx(by_tree)


@pytest.mark.parametrize(
    "method",
    [
        {"method": "matching"},
        {"method": "matching", "distance": "mahalanobis", "matches": 3},
        {"method": "bcm", "distance": "mahalanobis"},
        {"method": "greedy_matching", "caliper": 1000},
        {"method": "greedy_matching", "share_controls": False},
    ],
    ids=str,
)
def test_exact_matching_removes_a_sites_effect_from_the_estimate_and_its_se(method):
    data = confounded(1, n=600)
    site = np.random.default_rng(0).integers(0, 4, data.n).astype(float)
    data, method = data.assign("site", site), {**method, "exact": ["site"]}
    plain = result_of(data, method, ATT, q="mean")
    shifted = result_of(data.assign("Y", data.y + 50 * site**2), method, ATT, q="mean")
    assert shifted.estimate == pytest.approx(plain.estimate)
    assert shifted.se == pytest.approx(plain.se, rel=0.01)


def test_rows_without_an_exact_match_are_counted_and_flagged():
    data = confounded(2)
    alone = data.a * (data["W2"] > 0.5)
    result = result_of(data.assign("site", alone), {"method": "matching", "exact": "site"}, ATT)
    assert f"{alone.sum():.0f} of {data.a.sum():.0f} rows have no match" in result.message


def test_mahalanobis_distance_ignores_scale_and_redundant_covariates():
    data, method = confounded(3), {"method": "matching", "distance": "mahalanobis"}
    w1, w2 = data["W1"], data["W2"]
    recoded = {"W1": w1 + w2, "W2": 1e4 * w2 + 1e7, "sum": w1 - w2, "one": np.full(data.n, 0.1)}
    result = result_of(data_from({**data.columns, **recoded}), method)
    assert result.estimate == pytest.approx(result_of(data, method).estimate)
