import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy.analysis.analyse import analyse
from simstudy.core.estimate import Estimate
from simstudy.inference import pooling
from tests.reference_cases import exact_cases
from tests.support import SEED, confounded, request_for, result_of, textbook


def pool(values, ses, complete_df):
    return pooling.pool(list(map(Estimate, values, ses)), complete_df)


@pytest.mark.parametrize("case", exact_cases("pooling"))
def test_rubins_rules_match_mice(case):
    options, extra = case["options"], case["extra"]
    pooled = pool(
        options["estimates"], np.sqrt(options["variances"]), options["df_complete"] or math.inf
    )
    expected = case["estimate"], case["se"], extra["df"] or math.inf
    assert (pooled.value, pooled.se, pooled.df) == pytest.approx(expected, rel=1e-6)
    interval = stats.t.interval(0.95, pooled.df, pooled.value, pooled.se)
    assert interval == pytest.approx(extra["ci95"], rel=1e-6)


@given(st.integers(0, 10**6), st.integers(2, 20), st.floats(1e-6, 1e6), st.integers(2, 5000))
def test_pooling_follows_the_units_and_never_beats_complete_data(seed, m, scale, complete_df):
    rng = np.random.default_rng(seed)
    values, ses = rng.normal(size=m), rng.uniform(0.1, 2, m)
    pooled, scaled = pool(values, ses, complete_df), pool(scale * values, scale * ses, complete_df)
    assert (scaled.value, scaled.se) == pytest.approx((scale * pooled.value, scale * pooled.se))
    assert scaled.df == pytest.approx(pooled.df)
    assert pooled.se**2 >= np.mean(ses**2)
    assert 0 < pooled.df < complete_df


def test_an_estimate_without_an_se_is_still_pooled():
    pooled = pool([1.0, 2.0], [math.nan, math.nan], 100)
    assert pooled.value == 1.5
    assert math.isnan(pooled.se)


def test_the_analysis_pools_its_data_sets_with_a_t_interval():
    datasets = [confounded(seed) for seed in range(3)]
    alone = [result_of(data, textbook("iptw")) for data in datasets]
    (result,) = analyse(datasets, [request_for(datasets[0], textbook("iptw"))], SEED)

    within = np.mean([each.se**2 for each in alone])
    between = (4 / 3) * np.var([each.estimate for each in alone], ddof=1)
    share, complete = between / (within + between), 300 - 4
    old, observed = 2 / share**2, (complete + 1) / (complete + 3) * complete * (1 - share)
    mean = np.mean([each.estimate for each in alone])
    expected = stats.t.interval(
        0.95, old * observed / (old + observed), mean, math.sqrt(within + between)
    )
    assert (result.ci_low, result.ci_high) == pytest.approx(expected)
