from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy.core.sampling import Sampling
from simstudy.diagnostics.balance import balance, balance_rows
from simstudy.diagnostics.overlap import overlap_rows
from simstudy.diagnostics.weights import effective_size, weights_rows
from tests.reference_cases import exact_cases, read
from tests.support import confounded, data_from


def naive_difference(x, a, weights):
    arms = [a == 0, a == 1]
    control, treated = (np.average(x[arm], weights=weights[arm]) for arm in arms)
    ddof = 0 if set(x) <= {0, 1} else 1
    spread = np.sqrt(np.mean([x[arm].var(ddof=ddof) for arm in arms]))
    return (treated - control) / spread


@given(st.integers(0, 10**6))
def test_standardised_differences_match_their_definition(seed):
    data = confounded(seed, n=80)
    weights = np.random.default_rng(seed).exponential(size=80)
    expected = [
        [naive_difference(data[name], data.a, each) for name in ("W1", "W2")]
        for each in (np.ones(80), weights)
    ]
    found = balance(data, [weights]).standardised_differences
    np.testing.assert_allclose(found, expected, atol=1e-12)


@given(st.floats(1e-6, 1e6), st.floats(-1e5, 1e5))
def test_units_do_not_matter(scale, shift):
    data = confounded(1)
    moved = data.assign("W2", scale * (data["W2"] + shift))
    before, after = (balance(each, []).standardised_differences for each in (data, moved))
    np.testing.assert_allclose(after, before, rtol=1e-7)


def test_a_category_has_a_row_for_each_level():
    data = data_from(
        {"region": [0, 1, 2, 2, 0, 0], "A": [1, 1, 1, 1, 0, 0], "Y": np.zeros(6)},
        levels={"region": ("east", "north", "west")},
    )
    assert balance(data, []).names == ("region = east", "region = north", "region = west")
    means = [(row.mean_control, row.mean_treated) for row in balance_rows([data], [])]
    np.testing.assert_allclose(means, [(1, 0.25), (0, 0.25), (0, 0.5)], atol=1e-15)


def test_a_constant_is_balanced_and_a_copy_of_the_treatment_is_not():
    a = [0, 0, 0, 1, 1, 1, 1]
    data = data_from({"same": np.full(7, 0.1), "copy": a, "A": a, "Y": np.zeros(7)})
    same, copy = balance(data, []).standardised_differences[0]
    assert same == 0
    assert copy > 1e6


def test_exact_inverse_probability_weights_balance_exactly():
    data = confounded(2)
    g = np.array([data.a[data["W1"] == level].mean() for level in (0, 1)])[data["W1"].astype(int)]
    found = balance(data, [np.where(data.a == 1, 1 / g, 1 / (1 - g))])
    assert found.standardised_differences[1, 0] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("case", exact_cases("balance"))
def test_every_measure_of_balance_equals_cobalts(case):
    frame, options = read(case["data"]), case["options"]
    columns = pd.get_dummies(frame[[*case["covariates"], "A", "Y"]], prefix_sep="", drop_first=True)
    data = data_from(dict(columns.items()))
    sampling = (
        frame[options["sampling_weights"]].to_numpy()
        if "sampling_weights" in options
        else np.ones(data.n)
    )
    family = sm.families.Binomial()
    g = sm.GLM(data.a, sm.add_constant(data.w), family, var_weights=sampling).fit().predict()
    tilt = {"ATE": 1, "ATT": g, "ATC": 1 - g, "ATO": g * (1 - g)}[options["estimand"]]
    after = sampling * tilt / np.where(data.a == 1, g, 1 - g)
    data = replace(data, sampling=Sampling(sampling))
    found = balance_rows([data], [[after]], options["s.d.denom"].replace("control", "controls"))
    for number, (stage, weights) in enumerate((("before", sampling), ("after", after))):
        expected = case["extra"][stage]
        rows = [row for row in found if row.weighting == number]
        ours = {row.covariate: row.standardised_difference_pct / 100 for row in rows}
        assert ours == pytest.approx({name: expected["smd"][name] for name in ours}, abs=1e-6)
        for name in ("variance_ratio", "ks"):
            theirs = np.array([expected[name][row.covariate] for row in rows], dtype=float)
            np.testing.assert_allclose([getattr(row, name) for row in rows], theirs, atol=1e-6)
        sizes = [effective_size(weights[arm]) for arm in data.arms]
        assert sizes == pytest.approx([expected["ess_control"], expected["ess_treated"]])


@given(st.integers(0, 10**6))
def test_each_of_several_arms_is_compared_with_the_reference(seed):
    rng, arms = np.random.default_rng(seed), tuple(np.arange(60).reshape(20, 3).T)
    x = rng.poisson(4, 60).astype(float)  # with many ties
    data = data_from({"x": x, "A": np.arange(60) % 3, "Y": x})
    data = replace(data, arm_names=("placebo", "low", "high"))
    rows, pooled = balance_rows([data], []), np.sqrt(np.mean([x[arm].var(ddof=1) for arm in arms]))
    assert [row.comparison for row in rows] == ["low vs placebo", "high vs placebo"]
    differences = [(x[arm].mean() - x[arms[0]].mean()) / pooled for arm in arms[1:]]
    for row, arm, difference in zip(rows, arms[1:], differences, strict=True):
        assert row.standardised_difference_pct == pytest.approx(100 * difference, abs=1e-9)
        assert row.variance_ratio == pytest.approx(x[arm].var() / x[arms[0]].var())
        assert row.ks == pytest.approx(stats.ks_2samp(x[arm], x[arms[0]], method="asymp").statistic)
    furthest = balance(data, []).standardised_differences.item()
    assert abs(furthest) == pytest.approx(np.abs(differences).max(), abs=1e-9)

    g = rng.uniform(size=60)
    highest = {name: g[arm].max() for name, arm in zip(data.arm_names, arms, strict=True)}
    assert {row.arm: row.largest for row in weights_rows([data], [g])} == highest
    found = {row.arm: row.highest for row in overlap_rows([data], [g], compared=2)}
    assert found == {name: highest[name] for name in ("high", "placebo")}
