"""A user's estimator reaches all that a built-in one does."""

import numpy as np
import pytest

import simstudy
from tests.estimate.cohorts import cohort

CODE = """
import numpy as np
import simstudy

def weighting(data, fits):
    g = fits.g()
    tilt = g if fits.estimand.in_treated else 1
    weights = np.array([(1 - data.a) / (1 - g), data.a / g]) * tilt
    shares = weights / weights.sum(axis=1, keepdims=True)
    means = shares @ data.y
    known = shares * (data.y - means[:, None])
    in_g = np.array([1 / (1 - g), -1 / g]) + (1 / g if fits.estimand.in_treated else 0)
    return simstudy.Means(means, known + fits.g_influence(known * in_g))

def standardising(data, fits):
    q, shares = fits.q(), np.full(data.n, 1 / data.n)
    means = np.array([q[0].mean(), q[1].mean()])
    influence = [shares * (q[arm] - means[arm]) + q.influence(arm, shares) for arm in (0, 1)]
    return simstudy.Means(means, influence)

def own_interval(data, fits):
    return simstudy.Estimate(1.0, interval=(fits.level, 3.0))

def own_df(data, fits):
    return simstudy.Estimate(0.0, 1.0, df=3)

def rates(data, fits):
    control, treated = (data.y[data.a == a].sum() / data.times[data.a == a].sum() for a in (0, 1))
    return np.log(treated / control)

def misshapen(data, fits):
    return simstudy.Means([1, 2, 3])
"""


@pytest.fixture
def analyse(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)

    def run(name, *others, frame=None, **settings):
        own = {"method": f"{tmp_path}/mine.py:{name}", "se": "stacked"}
        return simstudy.estimate(
            cohort(binary=True) if frame is None else frame,
            **{"treatment": "A", "outcome": "Y", "covariates": ["W1", "W2"], **settings},
            scenarios={
                "main": {"estimators": [own, *({"method": m, "se": "stacked"} for m in others)]}
            },
        ).estimates

    return run


@pytest.mark.parametrize(
    ("name", "built_in", "estimands"),
    [
        ("weighting", "iptw", ["ate", "att", "odds_ratio"]),
        ("standardising", "regression", ["ate", "risk_ratio"]),
    ],
)
def test_means_with_a_models_influence_give_every_estimand(analyse, name, built_in, estimands):
    numbers = analyse(name, built_in, estimand=estimands)[["estimate", "se", "ci_low"]].to_numpy()
    assert len(numbers) == 2 * len(estimands)
    np.testing.assert_allclose(numbers[::2], numbers[1::2])


def test_an_interval_of_its_own(analyse):
    row = analyse("own_interval", level=0.9).iloc[0]
    assert (row["ci_low"], row["ci_high"], row["message"]) == (0.9, 3, "")
    assert analyse("own_df")["ci_high"].item() == pytest.approx(3.182446)


def test_event_times(analyse):
    frame = cohort(binary=True).assign(T=lambda rows: 1 + rows["W2"] ** 2)
    found = analyse(
        "rates", frame=frame, outcome={"time": "T", "event": "Y"}, estimand="hazard_ratio"
    )
    totals = frame.groupby("A")[["Y", "T"]].sum()
    rates = (totals["Y"] / totals["T"]).to_numpy()
    assert found["estimate"].item() == pytest.approx(rates[1] / rates[0])


def test_means_of_the_wrong_shape_fail_with_the_right_one(analyse):
    assert "a mean for each of `fits.arms` (2)" in analyse("misshapen")["message"].item()
