"""The truth is drawn until it is precise enough, but never so briefly as to miss a rare effect."""

import pytest
from scipy.special import expit
from scipy.stats import norm

from simstudy.config.load import load
from simstudy.study import truth
from simstudy.study.plan import plan
from simstudy.study.runner import truths_of


@pytest.fixture
def found(monkeypatch):
    """The truths of a study with this mean of the outcome, and the rows drawn for them."""
    rows, draw = [], truth.numbered_draw
    monkeypatch.setattr(truth, "numbered_draw", lambda *a: rows.append(a[-1]) or draw(*a))

    def compute(mean, sd=1, settings=None, **variables):
        variables |= {
            "W": {"distribution": "normal"},
            "A": {"distribution": "bernoulli", "p": "expit(W)"},
            "Y": {"distribution": "normal", "mean": mean, "sd": sd},
        }
        config = {"generate": {"n": 100, "variables": variables}, "treatment": "A", "outcome": "Y"}
        config |= {"scenarios": {"main": {"estimators": ["crude"]}}, **(settings or {})}
        rows.clear()
        return *truths_of(plan(load(config)), 1).values(), sum(rows)

    return compute


@pytest.mark.parametrize("scale", [1, 1000])
def test_it_stops_at_a_thousandth_of_the_outcomes_sd(found, scale):
    effect, rows = found(f"{scale}*A*(1 + 0.4*W)", sd=scale)
    assert 100_000 <= rows <= 250_000  # (0.4 / 0.001)^2 is 160,000
    assert effect.mcse <= 0.00105 * scale
    assert effect.value == pytest.approx(scale, abs=4 * effect.mcse)


def test_a_million_rows_are_the_most_unless_more_are_asked_for(found):
    assert found("10*A*W")[-1] == 1_000_000
    assert found("A", settings={"truth": {"draws": 300_000}})[-1] == 300_000


def test_a_truth_does_not_depend_on_the_other_estimands(found):
    alone, _ = found("A*(1 + 0.2*W)")
    together, _, _ = found("A*(1 + 0.2*W)", settings={"estimand": ["ate", "att"]})
    assert alone == together


@pytest.mark.parametrize(
    ("subgroup", "share", "variables"),
    [
        ("S", 1e-5, {"S": {"distribution": "bernoulli", "p": 1e-5}}),
        ("(W > 4.2)", norm.sf(4.2), {}),
        ("expit(200*(W - 4.2))", norm.sf(4.2), {}),
        ("S1*S2*S3", 0.025**3, {"S1..S3": {"distribution": "bernoulli", "p": 0.025}}),
        ("(G == 2)", 1e-5, {"G": {"distribution": "categorical", "p": [0.5, 0.49999, 1e-5]}}),
    ],
)
def test_an_effect_in_a_rare_subgroup_is_not_missed(found, subgroup, share, variables):
    effect, rows = found(f"A*(0.01*W + 10000*{subgroup})", **variables)
    assert rows == 1_000_000
    assert effect.value == pytest.approx(10000 * share, abs=3 * effect.mcse)


def test_a_constant_effect_still_has_a_precise_crude_value(found):
    effect, rows = found("A + 3*W")
    crude = 1 + 3 * 4 * norm.expect(lambda w: w * expit(w))
    assert effect.crude_mcse <= 2 * 3 / 1_000_000**0.5  # that of two means of 500,000 rows
    assert effect.crude == pytest.approx(crude, abs=3 * effect.crude_mcse)
    assert rows < 400_000
