"""The empirical null against EmpiricalCalibration and a plain search, and unusable controls."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtri

from simstudy.inference.calibration import calibration
from simstudy.inference.empirical_null import NO_BIAS, EmpiricalNull, IntegratedNull, fit_null
from tests.reference_cases import TOLERANCE, exact_cases, read

CONTROLS = read("data/negative_controls.csv")
ESTIMATES, SES = CONTROLS["log_rr"].to_numpy(), CONTROLS["se_log_rr"].to_numpy()


def summary(estimates, ses, **rest):
    return calibration(
        [f"N{i}" for i in range(len(ses))], np.array(estimates), np.array(ses), **rest
    )


@pytest.mark.parametrize("case", exact_cases("calibration"))
def test_agrees_with_r(case):
    null, theirs, probe = (
        summary(ESTIMATES, SES, plug_in=True).calibrator,
        case["extra"],
        case["options"]["probe"],
    )
    converged = (theirs["mean_converged"], theirs["sd_converged"])
    assert (null.mean, null.sd) == pytest.approx(converged, rel=0, abs=TOLERANCE)
    # The package's optimiser stops early, so its own figures are good to 1e-3.
    p = null.calibrate(np.array(probe["log_rr"]), np.array(probe["se_log_rr"])).p
    assert [null.mean, null.sd, *p] == pytest.approx(
        [theirs["mean"], theirs["sd"], *theirs["calibrated_p"]], rel=0, abs=1e-3
    )


@given(st.lists(st.tuples(st.floats(-4, 4), st.floats(0.001, 3)), min_size=2, max_size=12))
def test_no_point_of_a_grid_is_likelier(controls):
    x, se = np.array(controls).T

    def deviance(mean, sd):
        variance = np.add.outer(sd**2, se**2)
        return (np.subtract.outer(mean, x) ** 2 / variance + np.log(variance)).sum(axis=-1)

    null = fit_null(x, se)
    grid = np.meshgrid(np.linspace(x.min(), x.max(), 60), np.linspace(0, np.ptp(x), 60))
    assert deviance(null.mean, null.sd) <= deviance(*grid).min() + 1e-9


def test_controls_that_agree_have_no_spread():
    assert fit_null(np.array([0.1, 0.12, 0.08]), np.full(3, 0.2)) == EmpiricalNull(
        pytest.approx(0.1), 0.0
    )


def test_the_interval_ends_where_p_is_five_percent():
    null = EmpiricalNull(0.1, 0.3)
    result = null.calibrate(0.7, 0.4)
    assert (result.estimate, result.se) == pytest.approx((0.6, 0.5))
    assert null.calibrate(0.7 - result.ci_low, 0.4).p == pytest.approx(0.05)
    assert NO_BIAS.calibrate(0.7, 0.4).ci_high == pytest.approx(0.7 + 0.4 * ndtri(0.975))


@pytest.mark.parametrize(("count", "level"), [(3, 0.8), (10, 0.95), (69, 0.99)])
def test_with_exact_controls_the_integrated_null_gives_students_prediction_interval(count, level):
    x = ESTIMATES[:count] if count <= len(ESTIMATES) else np.linspace(-1, 1, count) ** 3
    bias = stats.t(count - 1, x.mean(), x.std(ddof=1) * np.sqrt(1 + 1 / count))
    found = IntegratedNull.of(x, np.full(count, 1e-4)).calibrate(0.7, 1e-4, level)
    low, high = bias.interval(level)
    expected = 0.7 - x.mean(), 0.7 - high, 0.7 - low, 2 * bias.sf(0.7)
    assert (found.estimate, found.ci_low, found.ci_high, found.p) == pytest.approx(expected, 1e-3)


def test_ten_noisy_controls_cover_only_if_the_null_is_integrated_over():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        ses = rng.uniform(0.1, 0.5, 10)
        x, new = rng.normal(0.2, np.hypot(ses, 0.2)), rng.normal(0.2, np.hypot(0.05, 0.2), 2)
        nulls = fit_null(x, ses), IntegratedNull.of(x, ses)
        covered.append([null.calibrate(new, np.full(2, 0.05)).p > 0.05 for null in nulls])
    plug_in, integrated = np.mean(covered, axis=(0, 2))
    assert plug_in < 0.85 < 0.925 < integrated


def test_coverage_is_that_of_the_level():
    assert summary([0.1, -0.1, 0.18, 0.3], [0.1] * 4, level=0.9).coverage == 0.5


def test_coverage_and_rmse():
    result = summary([0.1, -0.1, 0.5, 0.3], [0.1, 0.1, 0.1, 0.2], plug_in=True)
    assert (result.coverage, result.rmse) == pytest.approx((0.75, 0.3))
    assert result.calibrated_coverage == 1
    assert "Only 4 negative controls" in result.note


def test_unusable_controls_are_listed_and_change_nothing():
    clean = summary(ESTIMATES[:18], SES[:18])
    result = summary(
        [*ESTIMATES[:18], math.nan, -18], [*SES[:18], math.nan, 0], failures={"N18": "no events"}
    )
    assert result.left_out == {
        "N18": "no events",
        "N19": "its log ratio, -18, is beyond that of 100 to 1",
    }
    assert result == replace(clean, left_out=result.left_out)
    assert result.calibrator.calibrate(0.5, 0.1) == clean.calibrator.calibrate(0.5, 0.1)
    assert result.note == ""


def test_with_none_usable_it_says_so():
    result = summary([math.nan, 0.1, 0.1, 0.1, math.inf], [1, 0, math.nan, math.inf, 1])
    assert (result.null, result.used, len(result.left_out)) == (None, (), 5)
    assert np.isnan([result.coverage, result.rmse]).all()
    assert result.note == "None of the 5 negative controls is usable: results are uncalibrated."


def test_one_control_is_measured_but_gives_no_null():
    result = summary([0.3], [0.1])
    assert (result.null, result.coverage, result.rmse) == (None, 0, pytest.approx(0.3))
    assert "uncalibrated" in result.note
