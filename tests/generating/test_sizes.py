"""Designs that fix sizes: clusters, allocations and samples from each arm."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from simstudy.core.errors import InputError
from tests.generating.processes import drawn, is_near, process_of
from tests.support import SEED

TRIAL = """
clusters: {column: site, count: 6, size: [2, 3, 15], size_column: m}
variables:
  U, V: {distribution: normal, per: site, correlation: 0.5}
  A: {distribution: allocation, per: site}
  M: {distribution: normal, mean: A + U, per: site, missing: 0.5}
  X: {distribution: normal}
  Xbar: {value: X, per: site}
  Y: {distribution: normal, mean: M + A*m}
"""


def frame(table):
    return pd.DataFrame(dict(table.columns))


def test_a_cluster_shares_its_variables():
    draw = drawn(TRIAL)
    sites = frame(draw.table).groupby("site")
    assert sites.size().to_dict() == {1: 2, 2: 3, 3: 15, 4: 2, 5: 3, 6: 15}
    assert (sites[["U", "V", "A", "M", "Xbar", "m"]].nunique() == 1).all(axis=None)
    assert (sites["m"].first() == sites.size()).all()
    assert (sites["U"].first().nunique(), sites["A"].first().sum()) == (6, 3)
    np.testing.assert_allclose(sites["Xbar"].first(), sites["X"].mean())
    hidden = frame(draw.observed()).isna().groupby(draw.table["site"])["M"].mean()
    assert set(hidden) == {0, 1}


def test_counterfactuals_pass_through_the_clusters_variables():
    draw = drawn(TRIAL, 1001)
    y0, y1 = (draw.under({"A": arm}).mean_of("Y") for arm in (0, 1))
    np.testing.assert_allclose(y1 - y0, 1 + draw.table["m"])
    assert (draw.mean_of("A") == 0.5).all()


def test_a_large_draw_is_many_studies():
    draw = drawn(TRIAL, 100_000)
    clusters = frame(draw.table).groupby(draw.independent_units()).first()
    assert len(clusters) == 15_000
    assert is_near(clusters["U"] * clusters["V"], 0.5)
    assert is_near(clusters["Xbar"] ** 2 * clusters["m"], 1)


def test_a_draw_smaller_than_a_study_favours_no_cluster():
    process = process_of(TRIAL).with_only(["m"])
    means = [process.draw(SEED.child(k), 7).table["m"].mean() for k in range(300)]
    assert is_near(means, (2**2 + 3**2 + 15**2) / 20)


def test_drawn_sizes_have_their_spread_and_fill_the_study():
    table = drawn("{n: 4000, clusters: {count: 200, cv: 0.6, size_column: m}}", 400_000).table
    sizes = np.array(
        [np.bincount(each)[1:] for each in table["cluster"].astype(int).reshape(100, -1)]
    )
    assert (sizes.shape, sizes.min()) == ((100, 200), 1)
    assert is_near(sizes.var(axis=1, ddof=1), (0.6 * 20) ** 2)


def test_n_is_part_of_a_clustered_design():
    first, second = (process_of({"n": n, "clusters": {"count": 5}}) for n in (50, 52))
    assert first.content() != second.content()
    assert set(np.bincount(second.draw(SEED, 52).table["cluster"].astype(int))[1:]) == {10, 11}


def test_a_higher_level_is_drawn_afresh_in_each_study():
    draw = drawn(
        """
        clusters: {count: 4, size: 5}
        variables:
          region: {value: cluster > 2}
          R: {distribution: normal, per: region}
        """,
        200,
    )
    assert len(set(draw.table["R"])) == 20
    np.testing.assert_array_equal(draw.independent_units(), np.arange(200) // 20)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(2, 200), st.sampled_from([[], [6], [3, 9]]))
def test_each_stratum_keeps_the_ratio(n, block):
    strata = {"distribution": "categorical", "p": [0.7, 0.3], "levels": ["u", "v"]}
    arm = {"distribution": "allocation", "ratio": [2, 1], "block": block, "strata": ["S", "R"]}
    rows = frame(drawn({"n": n, "variables": {"S, R": strata, "A": arm}}).table)
    for _, arms in rows.groupby(["S", "R"])["A"]:
        excess = 3 * arms.cumsum().to_numpy() - np.arange(1, len(arms) + 1)
        if not block:
            assert abs(excess[-1]) < 3
        elif block == [6]:
            assert not excess[5::6].any()
        else:
            assert np.diff([-1, *np.flatnonzero(excess == 0), len(arms)]).max() <= 9


@pytest.mark.parametrize(
    ("rows", "block", "chances"),
    [
        (4, [4], {"0011": 1, "0101": 1, "0110": 1, "1001": 1, "1010": 1, "1100": 1}),
        (3, [], {"001": 1, "010": 1, "100": 1, "011": 1, "101": 1, "110": 1}),
        (2, [2, 4], {"00": 1, "11": 1, "01": 5, "10": 5}),
    ],
)
def test_each_order_of_arms_has_its_chance(rows, block, chances):
    arm = {"distribution": "allocation", "block": block, "strata": ["cluster"]}
    design = {"clusters": {"count": 6000, "size": rows}, "variables": {"A": arm}}
    orders = drawn(design).table["A"].astype(int).reshape(-1, rows)
    counts = pd.Series(["".join(map(str, each)) for each in orders]).value_counts()
    assert set(counts.index) == set(chances)
    expected = 6000 * np.array(list(chances.values())) / sum(chances.values())
    assert stats.chisquare(counts[list(chances)], expected).pvalue > 1e-4


SAMPLED = """
n: 300
sample: {by: A, ratio: [1, 2]}
variables:
  X, Z: {distribution: normal, correlation: 0.5}
  A: {distribution: bernoulli, p: 0.1 + 0.2*(X > 0)}
  Y: {distribution: normal, mean: A*(X > 0)}
"""


def test_a_sample_has_fixed_arms_and_the_score_of_bayess_rule():
    assert np.bincount(drawn(SAMPLED).table["A"].astype(int)).tolist() == [100, 200]
    draw = drawn(SAMPLED, 60_000)
    treated, high = draw.table["A"] == 1, draw.table["X"] > 0
    assert is_near(high[treated], 0.75)
    assert is_near(high[~treated], 0.35 / 0.8)
    assert is_near(treated[:1000], 2 / 3)
    assert is_near(draw.table["Z"] - 0.5 * draw.table["X"], 0)
    odds = np.where(high, 0.3 / 0.7, 0.1 / 0.9) * 2 / (0.2 / 0.8)
    # The population's odds come from a million rows, with a relative SE of 0.06%.
    np.testing.assert_allclose(draw.mean_of("A"), odds / (1 + odds), rtol=0.0025)
    np.testing.assert_array_equal(draw.under({"A": 1}).mean_of("Y"), high)


def test_a_sample_by_the_outcome_has_no_computed_truth():
    draw = drawn(SAMPLED.replace("by: A", "by: D") + "  D: {value: Y > 1}")
    assert draw.table["D"].sum() == 200
    with pytest.raises(InputError, match="A affects D"):
        draw.under({"A": 1})


def test_what_was_set_stays_set_and_a_cured_row_has_no_event():
    draw = drawn(
        """
        n: 20000
        variables:
          A: {distribution: bernoulli, p: 0.5}
          T: {distribution: survival, baseline: gompertz, rate: 1 + A, shape: -2}
          C: {distribution: exponential, rate: 1 + A}
          event: {value: T <= C}
          time: {value: "min(T, C)"}
        """
    )
    table = draw.under({"C": math.inf}).under({"A": 1}).table
    assert is_near(table["event"], 1 - math.exp(-2 / 2))
