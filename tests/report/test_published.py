import math

import numpy as np
import pytest

from simstudy.report.measures import assess
from simstudy.report.published import published_frame, published_tables
from tests.report.made_up import like_the_paper, one_line

ESTIMATES = [0.8, 1.0, 1.2, 1.4]
BIAS_MCSE = np.std(ESTIMATES, ddof=1) / 2


def compared(**values):
    study = one_line(ESTIMATES, published=({"scenario": "main", "estimator": "ols", **values},))
    return published_frame(assess(study)).iloc[0]


def test_the_difference_counts_both_runs_and_the_rounding():
    row = compared(bias="\N{MINUS SIGN}0.3")
    assert (row["bias"], row["bias_published"]) == pytest.approx((0.1, -0.3))
    assert row["bias_z"] == pytest.approx(0.4 / math.sqrt(2 * BIAS_MCSE**2 + 0.1**2 / 12))


def test_their_number_of_replications_scales_their_error():
    row = compared(bias="0.30000", coverage_pct="90%", replications="400")
    assert row["bias_combined_mcse"] == pytest.approx(BIAS_MCSE * math.sqrt(1.01))
    expected = math.sqrt(75 * 25 / 4 + 90 * 10 / 400 + 1 / 12)
    assert row["coverage_pct_combined_mcse"] == pytest.approx(expected)


def test_a_value_that_is_no_number_is_shown_without_a_difference():
    study = one_line(ESTIMATES, published=({"estimator": "ols", "variance": "<0.1"},))
    assert published_tables([assess(study)])[0].body == [("ols", "0.067 / <0.1")]


def test_rows_match_on_grid_values_and_those_without_a_line_are_named():
    rows = (
        {"n": "2e2", "scenario": "a", "estimator": "tmle", "rmse": "0.25"},
        {"n": "", "scenario": "a", "estimator": "bcm", "rmse": "0.25"},
        {"n": "300", "scenario": "a", "estimator": "tmle", "rmse": "0.25"},
    )
    study = assess(like_the_paper(5, grid={"n": [100, 200]}, scenarios=["a"], published=rows))
    frame = published_frame(study)
    assert list(frame["estimator"]) == ["tmle", "bcm", "bcm", "tmle"]
    assert list(frame["n"][:3]) == [200, 100, 200]
    assert list(frame["note"]) == ["", "", "", "no line of ours matches n = 300 a/tmle"]
    (table,) = published_tables([study])
    assert len(table.body) == 3
    assert "Published, but not among our lines: n = 300 a/tmle." in table.notes


def test_a_grid_key_with_a_capital_matches_its_own_cell():
    rows = [{"k": k, "scenario": "a", "estimator": "tmle", "rmse": f"0.{k}"} for k in "12"]
    study = like_the_paper(5, grid={"K": [1, 2]}, scenarios=["a"], published=tuple(rows))
    frame = published_frame(assess(study))
    assert list(zip(frame["K"], frame["rmse_published"], strict=True)) == [(1, 0.1), (2, 0.2)]
