import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from simstudy.analysis.missing_values import complete
from simstudy.config.model import Missing
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from tests.support import SEED, confounded, data_from


def imputed(data, count=5, seed=SEED, treated_only=False, **options):
    return complete(data, Missing(imputations=count, **options), seed, treated_only)


def hidden(data, **rows):
    for name, gaps in rows.items():
        data = data.assign(name, np.where(gaps, np.nan, data[name]))
    return data


def assert_only_gaps_were_filled(original, completed):
    for name, values in original.columns.items():
        seen = ~np.isnan(values)
        np.testing.assert_array_equal(completed[name][seen], values[seen])
        assert np.isin(completed[name], values[seen]).all()


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(12, 200), st.floats(0.05, 0.5))
def test_gaps_take_observed_values_and_nothing_else_changes(seed, n, share):
    rng = np.random.default_rng(seed)
    full = confounded(seed, n)
    columns = {**full.columns, "region": rng.integers(4, size=n), "same": np.ones(n)}
    data = data_from({**columns, "A": np.arange(n) % 2}, levels={"region": tuple("abcde")})
    some = {name: np.append([False, False], rng.random(n - 2) < share) for name in columns}
    data = hidden(data, **some)
    for completed in imputed(data, 2, iterations=2):
        assert_only_gaps_were_filled(data, completed)


def test_near_duplicates_are_imputed_from_each_other():
    rng, row = np.random.default_rng(0), np.arange(100)
    x = rng.normal(size=100)
    full = data_from({"x": x, "A": row % 2, "Y": 2 * x + rng.normal(0, 0.01, 100)})
    data = hidden(full, x=row < 15, Y=row >= 85)
    for completed in imputed(data):
        assert_only_gaps_were_filled(data, completed)
        assert np.corrcoef(completed["x"], completed.y)[0, 1] > 0.95


def test_the_seed_decides_the_imputations_and_they_differ_from_each_other():
    data = hidden(confounded(1), Y=np.arange(300) < 60)
    first, again, other = (
        np.array([each.y for each in imputed(data, 2, seed)]) for seed in (SEED, SEED, Seed("b"))
    )
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()
    assert (first[0] != first[1]).any()


def test_units_do_not_change_which_donors_are_drawn():
    row = np.arange(300)
    data = hidden(confounded(1), Y=row < 60, W2=row > 250)
    rescaled = data.assign("W2", 1000 * data["W2"] + 273)
    np.testing.assert_array_equal(imputed(data, 2)[0].y, imputed(rescaled, 2)[0].y)


def test_an_interaction_with_treatment_survives_where_dropping_shifts_the_mean():
    rng, n = np.random.default_rng(0), 20_000
    w, a = rng.normal(size=n), rng.integers(2, size=n)
    y = 2 * a * w + rng.normal(size=n)
    data = hidden(data_from({"W": w, "A": a, "Y": y}), Y=rng.random(n) < expit(w - 0.5))
    treated = a == 1
    assert np.nanmean(data.y[treated]) < y[treated].mean() - 0.5
    completed = imputed(data, 2, iterations=1)[0]
    assert completed.y[treated].mean() == pytest.approx(y[treated].mean(), abs=0.05)
    assert np.polyfit(w[treated], completed.y[treated], 1)[0] == pytest.approx(2, abs=0.05)
    assert np.polyfit(w[~treated], completed.y[~treated], 1)[0] == pytest.approx(0, abs=0.05)


def test_a_categorys_codes_are_not_taken_for_an_order():
    rng, n = np.random.default_rng(0), 3000
    region = rng.integers(3, size=n)
    x = np.array([0, 5, 0])[region] + rng.normal(size=n)
    full = data_from(
        {"region": region, "x": x, "A": np.arange(n) % 2, "Y": rng.normal(size=n)},
        levels={"region": ("a", "b", "c")},
    )
    gaps = np.arange(n) < 900
    filled = imputed(hidden(full, region=gaps), 2)[0]["region"][gaps]
    assert np.mean((filled == 1) == (region[gaps] == 1)) > 0.95
    assert np.bincount(filled.astype(int)) / 900 == pytest.approx([1 / 3] * 3, abs=0.07)


@pytest.mark.parametrize("predictor", ["tied", "continuous"])
def test_imputations_vary_as_much_as_the_posterior_does(predictor):
    """With half unseen, their mean has variance s^2 / unseen + s^2 / seen: noise, and doubt."""
    rng, n = np.random.default_rng(0), 800
    w = rng.integers(2, size=n) if predictor == "tied" else rng.normal(size=n)
    gaps = np.arange(n) < n / 2
    full = data_from({"W": w, "A": np.arange(n) % 2, "Y": 3 * w + rng.normal(size=n)})
    means = [each.y[gaps].mean() for each in imputed(hidden(full, Y=gaps), 400, iterations=1)]
    assert np.var(means) == pytest.approx(2 / 400, rel=0.25)


def test_dropping_keeps_the_complete_rows():
    row = np.arange(300)
    data = hidden(confounded(1), Y=row < 5, W2=row > 289)
    (kept,) = complete(data, Missing.model_validate("drop"), SEED, False)
    np.testing.assert_array_equal(kept.ids, np.arange(5, 290))


def test_controls_outcomes_stay_unseen_for_the_mean_under_treatment():
    data = hidden(confounded(1), W2=np.arange(300) < 40, Y=np.arange(300) > 280)
    for completed in imputed(data, 2, treated_only=True):
        np.testing.assert_array_equal(np.isnan(completed.y), data.a == 0)
        assert not np.isnan(completed["W2"]).any()


def test_a_column_with_no_value_is_named():
    with pytest.raises(FitError, match="W2 has no observed value"):
        imputed(hidden(confounded(1), W2=True))
