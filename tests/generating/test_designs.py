"""Published designs give the values that their authors state, or that theory does."""

import math

import numpy as np
import pytest

from simstudy.config.load import read
from simstudy.config.shipped import shipped
from tests.generating.processes import is_near, process_of
from tests.support import SEED

DESIGNS = {
    "lunceford": {"b": 0.6, "s": 1},
    "li": {"a0": 0, "c": 1, "h": 0},
    "hainmueller": {"v": 30},
    "austin": {"odds_ratio": 0.6086645},
    "leyrat": {"rho": 0.3, "b": 1.221},
    "morris": {"gamma": 1.5},
    **{name: {} for name in ("yang", "brookhart", "suk", "kahan", "denz")},
}
"""Shipped configs, each with the parameters of one of its cells."""
ROWS = 50_000


def process_for(design):
    return process_of(read(shipped()[design], (), []).plain()["generate"], **DESIGNS[design])


def drawn(design, rows=None):
    process = process_for(design)
    return process.draw(SEED, rows or process.generate.n)


def potential_means(draw, arms=(0, 1)):
    return [draw.under({"A": arm}).mean_of("Y") for arm in arms]


@pytest.mark.parametrize("design", DESIGNS)
def test_setting_the_treatment_that_a_row_had_changes_nothing(design):
    draw = drawn(design, 777)
    for arm in range(len(draw.probabilities("A"))):
        rows, table = draw.table["A"] == arm, draw.under({"A": arm}).table
        assert rows.any()
        # numpy's Poisson sampler uses more or fewer random numbers as the mean changes.
        for name in table.columns.keys() - ({"Y"} if design == "brookhart" else set()):
            np.testing.assert_array_equal(table[name][rows], draw.table[name][rows])


@pytest.mark.parametrize("design", DESIGNS)
def test_drawing_fewer_variables_changes_no_number(design):
    process = process_for(design)
    whole = process.draw(SEED, 777)
    for name in process.generate.variables:
        part = process.with_only([name])
        np.testing.assert_array_equal(part.draw(SEED, 777).table[name], whole.table[name])
        assert (part.content(), part.width) == (process.content(), process.width)
    fewer = process.with_only(["A"]).draw(SEED, 10).table
    assert not {"Y", "T", "V1"} & set(fewer.columns)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_true_score_is_calibrated(design):
    draw = drawn(design, ROWS)
    chances = draw.probabilities("A")
    np.testing.assert_allclose(chances.sum(axis=0), 1)
    np.testing.assert_allclose(np.arange(len(chances)) @ chances, draw.mean_of("A"))
    for arm, chance in enumerate(chances):
        residual = (draw.table["A"] == arm) - chance
        assert is_near(residual, 0)
        assert is_near(residual * (chance > chance.mean()), 0)


@pytest.mark.parametrize(
    ("design", "effect"), [("lunceford", 2), ("li", 0.75), ("hainmueller", 0), ("kahan", 0)]
)
def test_constant_effects(design, effect):
    y0, y1 = potential_means(drawn(design))
    np.testing.assert_allclose(y1 - y0, effect)


def test_varying_effects():
    y0, y1 = potential_means(drawn("suk", ROWS))
    assert is_near(y1 - y0, 3)
    draw = drawn("austin", ROWS)
    y0, y1 = potential_means(draw)
    assert is_near((y1 - y0)[draw.table["A"] == 1], -0.1)
    y0, y1 = potential_means(drawn("leyrat", ROWS))
    assert is_near(y1 - 2 * y0, 0)
    a, b, c = potential_means(drawn("yang", ROWS), "abc")
    assert (is_near(b - a, 0), is_near(c - a, 0), np.std(c - a) > 1) == (True, True, True)


def test_normals_have_their_means_and_covariances():
    table = drawn("lunceford", ROWS).table
    means = np.outer([1, 1, -1, -1], 2 * table["X3"] - 1)
    noise = np.array([table[name] for name in ("X1", "V1", "X2", "V2")]) - means
    assert all(is_near(noise[0] * noise[k], due) for k, due in enumerate([1, 0.5, -0.5, -0.5]))
    table = drawn("yang", ROWS).table
    for pair, due in {"11": 2, "22": 1, "12": 1, "13": -1, "23": -0.5}.items():
        assert is_near(table[f"X{pair[0]}"] * table[f"X{pair[1]}"], due)


def test_risks_follow_the_hazard():
    table = drawn("morris", ROWS).under({"A": 1}).table
    assert is_near(table["event"], 1 - math.exp(-0.1 * 5**1.5 * math.exp(-0.5)))


def test_censoring_can_be_removed():
    draw = drawn("denz")
    table = draw.under({"C": math.inf, "A": 1}).table
    assert table["event"].all()
    np.testing.assert_array_equal(table["time"], draw.under({"A": 1}).table["T"])
