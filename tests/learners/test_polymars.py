import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from simstudy.core.data import Table
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from simstudy.kernels.polymars import (
    add_targets,
    list_factors,
    number_rows,
    sum_terms,
    unit_columns,
)
from simstudy.kernels.polymars_search import backward, forward
from simstudy.learners.base import Task
from simstudy.learners.polymars import Polymars
from tests.reference_cases import TOLERANCE, assert_vector, data_of, exact_cases, vector

CASES = exact_cases("polymars", "polymars_corrected")
STACKED_CASES = exact_cases(
    "superlearner",
    "superlearner_corrected",
    where=lambda case: "cv_polymars" in (case["vectors"] or {}).get("columns", ()),
)
# R only estimates the condition number, which decides differently from this step on.
COMPARABLE_STEPS = {"lalonde/additive": 24}
LINEAR = -np.inf


def table_of(x):
    return Table({f"x{j}": x[:, j].copy() for j in range(x.shape[1])}, np.arange(len(x)))


def fit(x, y, **options):
    table = table_of(x)
    return Polymars(**options).fit(Task(table, y, tuple(table.columns), Seed("test")))


def predict(x, y, new=None, **options):
    return fit(x, y, **options).predict(table_of(x if new is None else new))


def search(x, y, **options):
    x = np.array(x, order="F")
    x.setflags(write=False)
    return Polymars(**options).search(x, y)


def pooled_task(data):
    return Task(data, data.y, data.covariates, Seed("test"), treatment=data.treatment)


def learner_of(case):
    return Polymars(max_terms=case["options"]["maxsize"], additive=case["options"]["additive"])


def terms_of(spline, x):
    """The forward pass's terms, each as its (column, knot) pairs in the data's own units."""

    def describe(factor):
        column = x[:, factor["column"]]
        nearest = np.abs(column - column.min() - factor["knot"] * np.ptp(column)).argmin()
        return int(factor["column"]), column[nearest] if factor["floor"] == 0 else LINEAR

    return [
        tuple(describe(spline.factors[f]) for f in (term["first"], term["second"]) if f)
        for term in spline.terms
    ]


def draw(seed, n=300, binary=2, continuous=3, resample=False):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random((n, binary)) < 0.4, rng.normal(size=(n, continuous))])
    y = x.sum(axis=1) + 2 * np.abs(x[:, -1]) + 2 * x[:, 0] * x[:, -1] + rng.normal(size=n) / 2
    rows = rng.integers(n, size=n) if resample else np.arange(n)
    return x[rows], y[rows]


@pytest.mark.parametrize("case", CASES)
def test_predictions_match_r(case):
    data = data_of(case)
    fitted = learner_of(case).fit(pooled_task(data))
    expected = vector(case, case["vectors"]["columns"][0])
    if np.ptp(expected) == 0:  # the intercept alone, stored to 10 digits
        np.testing.assert_allclose(fitted.predict(data), expected, rtol=1e-9)
    else:
        assert_vector(fitted.predict(data), expected)
    effect = np.mean(fitted.predict(data.under(1)) - fitted.predict(data.under(0)))
    assert effect == pytest.approx(case["estimate"], rel=TOLERANCE, abs=0)
    assert np.sum((data.y - fitted.predict(data)) ** 2) == pytest.approx(case["extra"]["rss"], 1e-9)
    assert fitted.details["terms"] == len(case["extra"]["basis"])


@pytest.mark.parametrize("case", CASES)
def test_basis_and_path_match_r(case):
    data = data_of(case)
    x = pooled_task(data).design(None).matrix(data)
    spline = learner_of(case).search(x, data.y)

    steps = COMPARABLE_STEPS.get(case["id"])
    for name in ("rss", "gcv"):
        path = getattr(spline, name) * data.n * data.y.var()
        np.testing.assert_allclose(path[:steps], case["extra"]["path"][name][:steps], rtol=1e-9)

    names = case["options"]["predictors"]
    expected = {
        tuple(
            sorted(
                (names.index(term[var]), LINEAR if term[knot] is None else term[knot])
                for var, knot in (("var1", "knot1"), ("var2", "knot2"))
                if term[var]
            )
        )
        for term in case["extra"]["basis"]
    }
    chosen = {term for term, b in zip(terms_of(spline, x), spline.coefficients, strict=False) if b}
    assert chosen | {()} == expected


@pytest.mark.parametrize("case", STACKED_CASES)
def test_out_of_fold_predictions_match_r(case):
    data = data_of(case)
    learner = Polymars(additive="SL.additive_polymars" in case["options"]["library"])
    predictions = np.empty(data.n)
    for fold in np.unique(data["fold"]):
        held_out = data["fold"] == fold
        fitted = learner.fit(pooled_task(data).take(np.flatnonzero(~held_out)))
        predictions[held_out] = fitted.predict(data)[held_out]
    assert_vector(predictions, vector(case, "cv_polymars"))


class Naive:
    """The method as it is defined: explicit columns, and a new least squares for every model."""

    def __init__(self, x, y, max_terms, additive, knots, penalty):
        self.x, self.y, self.n = x, y, len(y)
        self.most = max_terms or math.ceil(min(6 * self.n ** (1 / 3), self.n / 4, 100))
        self.additive, self.penalty = additive, penalty
        self.singles = [
            ((j, knot),)
            for j in range(x.shape[1])
            for knot in [LINEAR, *self.knots(np.unique(x[:, j]), min(knots, round(self.n / 4)))]
        ]

    @staticmethod
    def knots(values, count):
        gap, kept = len(values) / (count + 1), [0]
        for k in range(count):
            index = math.floor(gap) + k * math.floor(gap + 0.5)
            if kept[-1] + 3 <= index <= len(values) - 3:
                kept.append(index)
        return values[kept[1:]]

    @staticmethod
    def required(term):
        return {
            term[:k] + (() if knot == LINEAR else ((j, LINEAR),)) + term[k + 1 :]
            for k, (j, knot) in enumerate(term)
        }

    def columns(self, model, x):
        out = np.ones((len(x), len(model)))
        for k, term in enumerate(model):
            for j, knot in term:
                linear = x[:, j] - self.x[:, j].mean()
                out[:, k] *= linear if knot == LINEAR else np.maximum(x[:, j] - knot, 0)
        return out

    def rss(self, model):
        basis = np.linalg.qr(self.columns(model, self.x))[0]
        return np.sum((self.y - basis @ (basis.T @ self.y)) ** 2)

    def usable(self, model):
        """Each allowed term's gain, best first, leaving out those that the checks refuse."""
        factors = sorted(term[0] for term in model if len(term) == 1)
        products = [] if self.additive else combinations(factors, 2)
        allowed = [
            term
            for term in [*self.singles, *(pair for pair in products if pair[0][0] != pair[1][0])]
            if term not in model and self.required(term) <= set(model)
        ]
        columns, basis = self.columns(allowed, self.x), np.linalg.qr(self.columns(model, self.x))[0]
        rests = columns - basis @ (basis.T @ columns)
        gains = {
            term: (rest @ self.y) ** 2 / (rest @ rest)
            for term, column, rest in zip(allowed, columns.T, rests.T, strict=True)
            if np.ptp(column) > 1e-9 and rest @ rest > 1e-6 * self.n * column.var()
        }
        for term in sorted(gains, key=gains.get, reverse=True):
            correlations = np.corrcoef(self.columns([*model[1:], term], self.x).T)
            if np.linalg.cond(np.atleast_2d(correlations), 1) <= 1e6:
                yield term, gains[term]

    def forward(self, tie_breaks):
        model = [()]
        while len(model) < self.most and self.rss(model) > 1e-12 * self.rss([()]):
            tied = {}
            for term, gain in self.usable(model):
                if gain < (1 - 1e-7) * max(tied.values(), default=0):
                    break
                tied[term] = gain
            if not tied:
                break
            model.append(next((term for term in tie_breaks if term in tied), next(iter(tied))))
        return model

    def path(self, tie_breaks):
        """Every model of both passes, with the size that the GCV charges it for."""
        model = self.forward(tie_breaks)
        path = [(model[:size], size) for size in range(1, len(model) + 1)]
        while len(model) > 1:
            required = set().union(*map(self.required, model))
            smaller = [[t for t in model if t != out] for out in model if out not in required]
            model = min(smaller, key=self.rss)
            path.append((model, len(model) + 2))
        return path

    def predict(self, path, new):
        def gcv(step):
            left = 1 - self.penalty * step[1] / self.n
            return self.rss(step[0]) / self.n / left**2 if left > 0 else np.inf

        model = min(path, key=gcv)[0]
        return self.columns(model, new) @ np.linalg.lstsq(self.columns(model, self.x), self.y)[0]


def assert_same_as_naive(x, y, new, **options):
    spline = search(x, y, **options)
    naive = Naive(x, y, **Polymars(**options).model_dump(exclude={"learner", "formula", "per_arm"}))
    path = naive.path(tie_breaks=terms_of(spline, x))
    assert terms_of(spline, x) == max((model for model, _ in path), key=len)
    rss = np.array([naive.rss(model) for model, _ in path])
    np.testing.assert_allclose(spline.rss, rss / rss[0], rtol=0, atol=1e-9)
    assert_vector(predict(x, y, new, **options), naive.predict(path, new))


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(40, 130),
    shape=st.sampled_from([(0, 1), (0, 3), (1, 1), (3, 2), (5, 0)]),
    resample=st.booleans(),
    max_terms=st.none() | st.integers(2, 15),
    additive=st.booleans(),
    knots=st.sampled_from([20, 0, 3, 40]),
    penalty=st.sampled_from([4, 0.5, 2]),
)
def test_agrees_with_the_naive_method(seed, n, shape, resample, **options):
    x, y = draw(seed, n, *shape, resample)
    assert_same_as_naive(x, y, draw(seed + 1, 50, *shape)[0], **options)


@given(seed=st.integers(0, 10**6))
def test_agrees_with_the_naive_method_on_skewed_rare_and_tied_columns(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(5, 100))
    x = np.column_stack([np.exp(3 * z[0]), -np.exp(3 * z[1]), z[2] > 1.8, np.round(4 * z[3])])
    y = z.sum(axis=0) + z[0] * z[3]
    rows = rng.integers(100, size=100)
    assert_same_as_naive(x[rows], y[rows], x, penalty=1)


def test_agrees_with_the_naive_method_over_several_blocks_of_rows():
    x, y = draw(1, n=2500)
    assert_same_as_naive(x, y, x, max_terms=14)


def test_agrees_with_the_naive_method_where_the_condition_number_ends_the_search():
    x, y = draw(2, n=200, binary=0)
    x[:, 1] = x[:, 0] + x[:, 1] / 100
    assert len(search(x, y).terms) < 36
    assert_same_as_naive(x, y, x)


@given(seed=st.integers(0, 10**6), resample=st.booleans())
def test_units_origins_and_row_order_change_nothing(seed, resample):
    (x, y), (new, _) = draw(seed, resample=resample), draw(seed + 1)
    rng = np.random.default_rng(seed)
    unit = 10.0 ** rng.uniform(-100, 100, size=6)
    origin = unit * rng.uniform(-1e4, 1e4, size=6)
    rows = rng.permutation(len(y))
    moved = predict(
        x[rows] * unit[1:] + origin[1:], y[rows] * unit[0] + origin[0], new * unit[1:] + origin[1:]
    )
    assert_vector((moved - origin[0]) / unit[0], predict(x, y, new))


@pytest.mark.parametrize("seed", range(5))
def test_column_order_changes_nothing(seed):
    x, y = draw(seed, n=600)
    assert_vector(predict(x[:, ::-1], y), predict(x, y))


def test_the_same_data_give_the_same_bits():
    x, y = draw(0, resample=True)
    assert len({predict(x, y).tobytes() for _ in range(10)}) == 1


@pytest.mark.parametrize("value", [0.0, 0.1, -3e9])
def test_a_constant_column_changes_nothing(value):
    x, y = draw(0)
    assert_vector(predict(np.column_stack([np.full(len(y), value), x]), y), predict(x, y))


def test_a_repeated_column_leaves_a_good_fit():
    x, y = draw(0)
    twice = np.column_stack([x, x])
    assert_vector(predict(twice, y, additive=True), predict(x, y, additive=True))
    assert np.std(y - predict(twice, y)) < 0.55


@pytest.mark.parametrize("columns", [0, 2])
def test_without_a_varying_column_the_fit_is_the_mean(columns):
    y = draw(0)[1]
    np.testing.assert_allclose(predict(np.ones((len(y), columns)), y), y.mean())


@pytest.mark.parametrize("value", [0.0, 0.1, 1e300])
def test_a_constant_target_is_predicted_exactly(value):
    x, _ = draw(0)
    assert (predict(x, np.full(len(x), value)) == value).all()


def test_an_exact_fit_gains_no_further_terms():
    def truth(x):
        return 1 + x[:, 0] + 3 * x[:, 2] + x[:, 0] * x[:, 2]

    x, new = draw(0)[0], 10 * draw(1)[0]
    assert fit(x, truth(x)).details["terms"] == 4
    np.testing.assert_allclose(predict(x, truth(x), new), truth(new), rtol=0, atol=1e-9)


@pytest.mark.parametrize("n", range(1, 14))
@pytest.mark.parametrize("max_terms", [None, 200])
def test_few_rows_are_not_interpolated(n, max_terms):
    x, y = draw(n, n)
    fitted = fit(x, y, max_terms=max_terms)
    assert fitted.details["terms"] <= max(1, n / 4)
    assert fitted.predict(table_of(x)).mean() == pytest.approx(y.mean())


def test_no_rows_is_a_failure_with_a_reason():
    with pytest.raises(FitError, match="no rows"):
        fit(np.empty((0, 2)), np.empty(0))


def test_two_binary_columns_give_their_cell_means():
    x = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (25, 1))
    cells = np.tile([0.0, 1, 1, 0], 25)  # neither column gains anything alone
    noise = np.repeat(np.linspace(-0.1, 0.1, 25), 4)
    np.testing.assert_allclose(predict(x, cells + noise), cells, atol=1e-12)


def test_rows_with_one_id_but_different_values_stay_distinct():
    x, y = draw(0)
    table = Table(table_of(x).columns, np.zeros(len(y), np.intp))
    fitted = Polymars().fit(Task(table, y, tuple(table.columns), Seed("test")))
    np.testing.assert_array_equal(fitted.predict(table), predict(x, y))


def test_more_than_a_million_rows_are_fitted():
    x, y = draw(0, n=1_100_000, binary=1, continuous=1)
    assert np.std(y - predict(x, y, max_terms=8)) < 0.51


def test_a_formula_chooses_the_columns():
    x, y = draw(0)
    assert_vector(predict(x, y, formula="x0 + I(x4^3)"), predict(x[:, [0, 4]] ** 3, y))


@pytest.mark.parametrize("rows", [0, 1])
def test_predicts_on_a_table_of_any_length(rows):
    x, y = draw(0)
    np.testing.assert_allclose(predict(x, y, x[:rows]), predict(x, y)[:rows])


@pytest.mark.parametrize(
    "options",
    [{"max_terms": 0}, {"max_terms": 201}, {"knots": -1}, {"knots": 101}, {"penalty": -1}],
)
def test_options_out_of_range_are_refused(options):
    with pytest.raises(ValidationError):
        Polymars(**options)


def test_each_kernel_is_compiled_once_whatever_the_shape():
    for n, p in [(1, 1), (1, 3), (50, 0), (50, 1), (50, 3)]:
        x, y = draw(0, n)
        predict(x[:, :p], y)
    for kernel in (
        number_rows,
        unit_columns,
        add_targets,
        list_factors,
        forward,
        backward,
        sum_terms,
    ):
        assert len(kernel.signatures) == 1
