import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.special import expit, logit

from simstudy.core.data import Table
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from simstudy.kernels import balance, blocks, boosting, ensemble
from simstudy.learners.base import Task
from simstudy.learners.boosting import Boosting
from tests.reference_cases import TOLERANCE, assert_vector, data_of, exact_cases, vector


def table_of(x):
    return Table({f"W{j}": x[:, j].astype(float) for j in range(x.shape[1])}, np.arange(len(x)))


def task_of(x, a, weights=None):
    table = table_of(x)
    target = np.asarray(a, dtype=float)
    return Task(table, target, tuple(table.columns), Seed("test"), weights=weights)


def fit(x, a, **options):
    return Boosting(**options).fit(task_of(x, a))


def fitted(x, a, weights=None, **options):
    task = task_of(x, a, weights)
    return Boosting(**options).fit(task).predict(task.table)


def draw(seed, n, levels, share=0.5):
    """Covariates with the given numbers of distinct values (0: continuous), and a treatment."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.integers(k, size=n) if k else rng.normal(size=n) for k in levels])
    signal = (x[:, 0] > x[:, 0].mean()) - 0.5 + np.sin(x[:, -1])
    a = (rng.random(n) < expit(logit(share) + signal)).astype(float)
    a[:2] = 0, 1
    return x.astype(float), a


def draw_weights(seed, n, spread):
    """Log-normal weights with a mean of 1, or None if there is no spread."""
    weights = np.random.default_rng(seed).lognormal(sigma=spread, size=n)
    return weights / weights.mean() if spread else None


# ---- R's numbers


def fit_case(case, **options):
    data, given_to_r = data_of(case), case["options"]
    learner = Boosting(
        splits=given_to_r["interaction.depth"],
        shrinkage=given_to_r["shrinkage"],
        min_leaf=given_to_r["n.minobsinnode"],
        **options,
    )
    return learner.fit(Task(data, data.a, data.covariates, Seed("test"))), data


@pytest.mark.parametrize("case", exact_cases("gbm"))
def test_matches_gbm(case):
    for index, trees in enumerate(case["options"]["n.trees"]):
        model, data = fit_case(case, trees=trees, stop="none")
        logits = logit(model.predict(data))
        assert model.details["trees"] == trees
        first_rows = [row[index] for row in case["extra"]["first_rows"]]
        assert logits[:5] == pytest.approx(first_rows, rel=0, abs=TOLERANCE * logits.std())
        deviance = -2 * np.mean(data.a * logits - np.logaddexp(0, logits))
        assert deviance == pytest.approx(case["extra"]["mean_deviance"][index], rel=1e-10)
        column = f"depth{case['options']['interaction.depth']}_trees{trees}"
        if column in case["vectors"]["columns"]:
            assert_vector(logits, vector(case, column))


@pytest.mark.parametrize("case", exact_cases("twang"))
def test_matches_twang(case):
    model, data = fit_case(case, trees=case["options"]["n.trees"])
    scores = model.predict(data)
    assert model.details["trees"] == case["extra"]["best_trees"]
    assert model.details["ks_mean"] == pytest.approx(case["extra"]["ks_mean"], rel=TOLERANCE)
    assert_vector(scores, vector(case, "twang_ps"))
    for name, expected in case["extra"]["ks"].items():
        assert naive_ks(data[name], data.a, scores) == pytest.approx(expected, rel=TOLERANCE)


@pytest.mark.parametrize("case", exact_cases("twang"))
def test_balance_along_twangs_grid(case):
    for trees, expected in list(
        zip(case["extra"]["grid_trees"], case["extra"]["grid_ks_mean"], strict=True)
    )[::8]:
        model, _ = fit_case(case, trees=trees, stop="none")
        assert model.details["ks_mean"] == pytest.approx(expected, rel=TOLERANCE)


# ---- A naive twin


def naive_splits(x, r, w, rows, min_leaf):
    """Each split of a leaf as (gain, column, threshold), in the order that settles ties."""
    for column in range(x.shape[1]):
        values = np.unique(x[rows, column])
        thresholds = (values[1:] + values[:-1]) / 2
        left = x[rows, column] < thresholds[:, None]
        n_left, n_right = left.sum(axis=1), (~left).sum(axis=1)
        w_left, w_right = left @ w[rows], ~left @ w[rows]
        difference = left @ (w * r)[rows] / w_left - ~left @ (w * r)[rows] / w_right
        gains = w_left * w_right / w[rows].sum() * difference**2
        allowed = np.minimum(n_left, n_right) >= min_leaf
        for gain, threshold in zip(gains[allowed], thresholds[allowed], strict=True):
            yield gain, column, threshold


def naive_path(x, a, new_x, trees, splits, shrinkage, min_leaf, weights=None):
    """The probabilities after each tree, for the rows of `x` and then those of `new_x`."""
    n, both = len(x), np.vstack([x, new_x])
    w = np.ones(n) if weights is None else weights
    logits, path = np.full(len(both), logit(np.average(a, weights=w))), []
    for _ in range(trees):
        p = expit(logits[:n])
        leaves = [np.ones(len(both), dtype=bool)]
        for _ in range(splits):
            options = [
                (*split, index)
                for index, leaf in enumerate(leaves)
                for split in naive_splits(x, a - p, w, leaf[:n], min_leaf)
                if split[0] > 1e-20
            ]
            if not options:
                break
            best = max(options)[0]
            _, column, threshold, index = next(o for o in options if o[0] >= best * (1 - 1e-11))
            left = both[:, column] < threshold
            leaves.append(leaves[index] & ~left)
            leaves[index] = leaves[index] & left
        for leaf in leaves:
            logits[leaf] += shrinkage * (w * leaf[:n]) @ (a - p) / ((w * leaf[:n]) @ (p * (1 - p)))
        path.append(expit(logits))
    return np.array(path)


def naive_ks(values, a, p):
    treated, control = a / p, (1 - a) / (1 - p)
    below = values <= np.unique(values)[:, None]
    return np.abs(below @ (treated / treated.sum() - control / control.sum())).max()


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    n=st.integers(2, 250),
    levels=st.lists(st.sampled_from([0, 1, 2, 2, 3, 7, 40]), min_size=1, max_size=7),
    share=st.sampled_from([0.05, 0.5, 0.8]),
    splits=st.integers(1, 6),
    shrinkage=st.sampled_from([0.001, 0.05, 0.3]),
    min_leaf=st.sampled_from([1, 2, 5, 10]),
    spread=st.sampled_from([0, 0, 0.3, 1.5]),
)
def test_trees_match_the_naive_twin(seed, n, levels, share, splits, shrinkage, min_leaf, spread):
    x, a = draw(seed, n, levels, share)
    new_x = draw(seed + 1, 40, levels)[0] + 0.5 * (np.arange(40) % 2)[:, None]
    options = {"trees": 6, "splits": splits, "shrinkage": shrinkage, "min_leaf": min_leaf}
    weights = draw_weights(seed + 2, n, spread)
    task = task_of(x, a, weights)
    model = Boosting(stop="none", **options).fit(task)
    actual = np.r_[model.predict(task.table), model.predict(table_of(new_x))]
    expected = naive_path(x, a, new_x, **options, weights=weights)[-1]
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


def test_many_rows_match_the_naive_twin():
    """Enough rows for long blocks, and for several columns to share their cells."""
    x, a = draw(1, 1500, [2, 2, 3, 2, 2, 2, 5, 2, 2, 60, 0], share=0.2)
    x[x[:, -1] < 0, -1] = 0
    options = {"trees": 12, "splits": 4, "shrinkage": 0.5, "min_leaf": 10}
    expected = naive_path(x, a, x[:0], **options)[-1]
    np.testing.assert_allclose(fitted(x, a, stop="none", **options), expected, rtol=1e-9)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    n=st.integers(2, 400),
    levels=st.lists(st.sampled_from([0, 0, 1, 2, 3, 40]), min_size=1, max_size=5),
    splits=st.sampled_from([1, 2, 3, 6, 40]),
    min_leaf=st.sampled_from([1, 10]),
    spread=st.sampled_from([0, 0, 0.3, 1.5]),
    shrinkage=st.sampled_from([1e-5, 0.002, 0.002, 0.03]),
)
def test_old_snapshots_give_the_trees_that_fresh_ones_do(
    seed, n, levels, splits, min_leaf, spread, shrinkage
):
    weights = draw_weights(seed + 1, n, spread)
    assert_old_snapshots_change_nothing(
        *draw(seed, n, levels), splits, min_leaf, weights, shrinkage
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_leaf_with_no_gain_in_the_snapshot_may_gain_later(seed):
    """Near separation leaves hold one arm only, and their residuals start out equal."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(150, 2)).round(1)
    assert_old_snapshots_change_nothing(x, rng.random(150) < expit(8 * x[:, 0]), 6, 10)


def assert_old_snapshots_change_nothing(x, a, splits, min_leaf, weights=None, shrinkage=0.002):
    kept, fresh = (ensemble.Ensemble(x, a == 1, 600, splits, weights) for _ in range(2))
    kept.grow(600, shrinkage, min_leaf)
    for count in range(1, 601):
        fresh.snapshot.slots_used[0] = len(fresh.snapshot.split_key)  # no room, so a new snapshot
        fresh.grow(count, shrinkage, min_leaf)
    for ours, expected in zip(kept.trees, fresh.trees, strict=True):
        np.testing.assert_array_equal(ours, expected)


@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), trees=st.sampled_from([1, 2, 24, 26, 70, 130]))
def test_search_matches_the_naive_twin(seed, trees):
    x, a = draw(seed, 60, [2, 6, 0])
    options = {"trees": trees, "splits": 2, "shrinkage": 0.1, "min_leaf": 5}
    path = naive_path(x, a, x[:0], **options)
    ks = np.array([np.mean([naive_ks(column, a, p) for column in x.T]) for p in path])
    grid = np.unique(np.round(np.linspace(1, trees, 25)).astype(int)) - 1
    best = ks[grid].argmin()
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    chosen = low + ks[low : high + 1].argmin()

    task = task_of(x, a)
    model = Boosting(**options).fit(task)
    assert model.details == {"trees": chosen + 1, "ks_mean": pytest.approx(ks[chosen])}
    np.testing.assert_allclose(model.predict(task.table), path[chosen], rtol=1e-9)


# ---- Prediction


def test_replaying_the_trees_gives_the_fitted_values():
    x, a = draw(2, 300, [2, 5, 0, 0])
    task = task_of(x, a)
    model = Boosting(trees=2000).fit(task)
    assert 1 < model.details["trees"] < 2000
    np.testing.assert_array_equal(model.predict(table_of(x)), model.predict(task.table))
    assert model.predict(task.table) is model.predict(task.table)
    assert model.predict(table_of(x[:1])) == model.predict(task.table)[0]
    assert model.predict(table_of(x[:0])).shape == (0,)


def test_equal_gains_go_to_the_earlier_column_then_the_lower_threshold():
    stump = {"trees": 1, "splits": 1, "min_leaf": 1, "stop": "none"}
    values = np.arange(4.0)
    model = fit(np.c_[values, values], [0, 0, 1, 1], **stump)
    low, high = model.predict(table_of(np.array([[0.0, 3.0], [3.0, 0.0]])))
    assert low < high
    p = fitted(values[:, None], [1, 0, 0, 1], **stump)
    assert p[0] > p[1] == p[2] == p[3]


@pytest.mark.parametrize(("low", "high"), [(1.0, np.nextafter(1.0, 2)), (-1.7e308, 1.7e308)])
def test_a_threshold_separates_any_two_values(low, high):
    x = np.repeat([low, high], 10)[:, None]
    p = fit(x, np.repeat([0, 1], 10), trees=1).predict(table_of(x))
    assert p[0] < 0.5 < p[-1]


def test_a_formula_chooses_the_columns():
    x, a = draw(3, 200, [0, 0, 0])
    expected = fitted(x[:, [0, 2]], a, trees=100)
    np.testing.assert_array_equal(fitted(x, a, trees=100, formula="W0 + W2"), expected)


# ---- What must not matter


def test_row_order_does_not_matter():
    x, a = draw(4, 400, [2, 2, 9, 0])
    order = np.random.default_rng(0).permutation(400)
    shuffled = fitted(x[order], a[order], trees=1000)
    np.testing.assert_array_equal(shuffled, fitted(x, a, trees=1000)[order])


@pytest.mark.parametrize("unit", [1e-200, 0.1, 7e150])
def test_units_do_not_matter(unit):
    x, a = draw(5, 300, [2, 30, 0])
    new_x = x + 0.5  # on the thresholds
    expected = fit(x, a, trees=500).predict(table_of(new_x))
    actual = fit(x * unit, a, trees=500).predict(table_of(new_x * unit))
    np.testing.assert_array_equal(actual, expected)


def test_constant_and_duplicated_columns_do_not_matter():
    x, a = draw(6, 300, [2, 4, 0])
    padded = np.c_[np.ones(300), x, x, -x]
    options = {"trees": 300, "stop": "none"}
    np.testing.assert_allclose(fitted(padded, a, **options), fitted(x, a, **options), rtol=1e-12)


def test_duplicated_rows_act_as_weights():
    x, a = draw(7, 150, [2, 4, 0])
    tripled = fitted(np.tile(x, (3, 1)), np.tile(a, 3), trees=300, min_leaf=30)
    np.testing.assert_allclose(tripled, np.tile(fitted(x, a, trees=300), 3), rtol=1e-10)


@pytest.mark.parametrize("shrinkage", [0.0005, 0.01, 0.2])
@pytest.mark.parametrize(("share", "spread"), [(0.05, 0), (0.5, 0), (0.3, 1.5)])
def test_the_bounds_never_hide_the_best_split(monkeypatch, shrinkage, share, spread):
    """With a block for every value, each split's gain is computed and none is bounded."""
    x, a = draw(10, 800, [2, 3, 2, 100, 0, 0], share)
    weights, results = draw_weights(11, 800, spread), []
    for setting in [10_000, 8, blocks.BLOCKS_PER_ROOT_N, 0.1]:
        monkeypatch.setattr(blocks, "BLOCKS_PER_ROOT_N", setting)
        results.append(fitted(x, a, weights, trees=2000, shrinkage=shrinkage, stop="none"))
        np.testing.assert_array_equal(results[-1], results[0])


def test_the_length_of_a_kernel_call_does_not_matter(monkeypatch):
    x, a = draw(8, 200, [2, 0])
    expected = fit(x, a, trees=600).predict(table_of(x))
    monkeypatch.setattr(ensemble, "WORK_PER_CALL", 1)
    monkeypatch.setattr(ensemble, "BATCH", 5)
    np.testing.assert_array_equal(fit(x, a, trees=600).predict(table_of(x)), expected)


# ---- Awkward data


@pytest.mark.parametrize(
    "x",
    [np.empty((40, 0)), np.ones((40, 2)), np.arange(16.0)[:, None]],
    ids=["no columns", "constant columns", "too few rows"],
)
def test_without_a_possible_split_the_fit_is_the_mean(x):
    task = task_of(x, np.arange(len(x)) % 4 == 0)
    model = Boosting(trees=100).fit(task)
    assert model.details["trees"] == 1
    np.testing.assert_allclose(model.predict(task.table), 0.25, rtol=1e-12)
    np.testing.assert_allclose(model.predict(table_of(x[:3])), 0.25, rtol=1e-12)


@pytest.mark.parametrize("stop", ["balance", "none"])
@pytest.mark.parametrize("mislabelled", [0, 3])
def test_separation_leaves_probabilities_inside_their_limits(stop, mislabelled):
    x, _ = draw(9, 500, [0, 2, 0])
    a = x[:, 0] > 1
    a[:mislabelled] = ~a[:mislabelled]
    task = task_of(x, a)
    model = Boosting(trees=3000, shrinkage=1, stop=stop).fit(task)
    p = model.predict(task.table)
    assert ((p > 0) & (p < 1)).all()
    assert ((p > 0.5) == a).mean() > 0.98
    assert 0 <= model.details["ks_mean"] <= 1
    np.testing.assert_array_equal(model.predict(table_of(x)), p)


@pytest.mark.parametrize(
    ("target", "message"),
    [([0, 1, 2], "0s and 1s"), ([0, 0.5, 1], "0s and 1s"), ([1] * 3, "constant"), ([0] * 3, "con")],
)
def test_refuses_other_targets(target, message):
    with pytest.raises(FitError, match=message):
        fit(np.arange(3.0)[:, None], target)


@pytest.mark.parametrize(
    "options",
    [
        {"trees": 0},
        {"trees": 10**9},
        {"splits": 300},
        {"shrinkage": 0},
        {"shrinkage": 2},
        {"min_leaf": 0},
        {"min_leaf": 10**30},
        {"stop": "early"},
    ],
    ids=str,
)
def test_refuses_options_out_of_range(options):
    with pytest.raises(ValidationError):
        Boosting(**options)


def test_each_kernel_is_compiled_once_without_weights_and_once_with():
    for n, p in [(2, 0), (2, 1), (50, 1), (50, 3)]:
        x = np.random.default_rng(0).normal(size=(n, p))
        for stop in ["balance", "none"]:
            fit(x, np.arange(n) % 2, trees=40, shrinkage=1, stop=stop).predict(table_of(x[:1]))
    for module in (boosting, balance):
        for name, value in vars(module).items():
            if value is boosting._weight:  # tiny, and called with three kinds of integer
                continue
            signatures = getattr(value, "signatures", [])
            unweighted = [each for each in signatures if "none" in str(each)]
            assert len(unweighted) <= 1, name
            assert len(signatures) - len(unweighted) <= 1, name
