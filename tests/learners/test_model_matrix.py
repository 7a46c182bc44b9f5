"""Each way of holding a model matrix, against the same matrix written out."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from simstudy.core.data import Table
from simstudy.formula import design as design_module
from simstudy.formula.design import Indicator, LevelCodes
from simstudy.learners.level_matrix import LevelMatrix, matrix_of
from tests.support import confounded, learner, outcome_task, result_of


def columns_with_levels(rng, n):
    x, a = rng.normal(3, size=n), rng.binomial(1, 0.5, n).astype(float)
    site, ward = LevelCodes(rng.integers(5, size=n)), LevelCodes(rng.integers(3, size=n))
    sites, wards = [Indicator(site, code) for code in range(1, 7)], [Indicator(ward, 1)]
    return [
        (x,),
        *((each,) for each in sites),
        (a, x),
        *((a, each) for each in sites),
        *((one, other, x) for one in sites for other in wards),
    ]


@given(seed=st.integers(0, 10**6), n=st.integers(2, 60), taken=st.sampled_from([0, 0.1, 1]))
def test_products_equal_those_of_the_matrix_written_out(seed, n, taken):
    rng = np.random.default_rng(seed)
    columns = columns_with_levels(rng, n)
    matrix = matrix_of(columns, n)
    assert isinstance(matrix, LevelMatrix)
    x = np.column_stack([np.prod([part[:] for part in column], axis=0) for column in columns])
    x = np.column_stack([np.ones(n), x - matrix.centre])
    if taken:
        rows = rng.integers(n, size=1 + int(taken * n))
        matrix, x = matrix.take(rows), x[rows]
    n, width = x.shape
    b, values, weights = rng.normal(size=(2, 3, width)), rng.normal(size=(2, n)), rng.random(n)
    root, groups = rng.normal(size=(width, width)), rng.integers(4, size=n)
    sums = np.equal.outer(groups, groups) @ (weights[:, None] * x)
    for found, expected in [
        (matrix.times(b), b @ x.T),
        (matrix.times(b[0, 0]), x @ b[0, 0]),
        (matrix.transposed_times(values), values @ x),
        (matrix.gram(), x.T @ x),
        (matrix.gram(weights), x.T @ (weights[:, None] * x)),
        (matrix.squared_lengths(root), ((x @ root.T) ** 2).sum(axis=1)),
        (matrix.products_within(groups, weights, root.T @ root), (x @ root.T @ root * sums).sum(1)),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize("method", ["regression", "iptw", "tmle"])
def test_level_codes_give_the_same_estimate_and_se(method, monkeypatch):
    data = confounded(3, n=600, binary=True)
    data = data.assign("site", np.random.default_rng(3).integers(6, size=data.n).astype(float))
    model = {"learner": "logistic", "formula": "W1*C(site) + W2"}
    written_out = result_of(data, method, q=model, g=model)
    monkeypatch.setattr(design_module, "MANY_LEVELS", 2)
    monkeypatch.setattr(design_module, "MANY_CELLS", 1)
    coded = result_of(data, method, q=model, g=model)
    assert (coded.estimate, coded.se) == pytest.approx((written_out.estimate, written_out.se))


@pytest.mark.parametrize("rare_rows", [0, 50])
def test_a_refit_to_a_resample_equals_a_fresh_fit_to_its_rows(rare_rows):
    """Without the rare rows their column is lost, and must not keep the first fit's coefficient."""
    rng = np.random.default_rng(4)
    data = confounded(4, n=300, binary=True)
    data = data.assign("rare", (np.arange(data.n) < 20).astype(float)).as_whole()
    rows = np.concatenate([rng.integers(20, data.n, size=250), rng.integers(20, size=rare_rows)])
    model = learner({"learner": "logistic", "formula": "A + W1 + rare"})
    refit = model.fit(outcome_task(data)).refit(outcome_task(data.take(rows)))

    def x(table: Table):
        names = ["A", "W1", "rare"] if rare_rows else ["A", "W1"]
        return sm.add_constant(np.column_stack([table[name] for name in names]))

    fresh = sm.Logit(data.y[rows], x(data)[rows]).fit(disp=0, tol=1e-12)
    np.testing.assert_allclose(refit.predict(data), expit(x(data) @ fresh.params), atol=1e-8)
