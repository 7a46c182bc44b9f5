"""Adaptive regression on linear splines and their pairwise products."""

import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from simstudy.core.data import Floats, read_only
from simstudy.core.errors import FitError
from simstudy.core.records import record
from simstudy.core.settings import Count, Integer, Number
from simstudy.kernels.polymars import (
    FACTOR,
    ROW_MULTIPLE,
    WEIGHT,
    Records,
    add_targets,
    list_factors,
    number_rows,
    sum_terms,
    unit_columns,
)
from simstudy.kernels.polymars_search import ROUNDING, TERM, backward, forward
from simstudy.learners.base import Fit, Learner, Task

CACHE_LINE = 64


@record
class Spline:
    """The chosen model, and the RSS and GCV of every model on the way: forward, then backward.

    `terms` is the largest model, and `coefficients` is 0 for those that the chosen one lacks.
    `rss` and `gcv` are divided by the target's total sum of squares.
    """

    mean: float
    maps: Floats
    factors: Records
    terms: Records
    coefficients: Floats
    rss: Floats
    gcv: Floats

    def predict(self, x: Floats) -> Floats:
        return sum_terms(x.T, self.maps, self.factors, self.terms, self.coefficients, self.mean)


class Polymars(Learner):
    """Least squares on terms x, (x - t)+ and products of two, chosen stepwise.

    The forward pass adds the term that lowers the RSS most, among those whose simpler forms are
    already in. The backward pass removes the one that raises it least. Of all models seen, the
    fit is the one with the lowest GCV = (RSS / n) / (1 - penalty * s / n)^2, where s is its
    number of terms; as in R's polspline, s is 2 more than that in the backward pass.

    Kooperberg, Bose and Stone (1997), Polychotomous regression, JASA 92, 117-127.
    """

    learner: Literal["polymars"] = "polymars"
    max_terms: Annotated[Count, Field(le=200)] | None = Field(
        None,
        description="Where the forward pass stops, counting the intercept. "
        "Default: min(6 n^(1/3), n/4, 100).",
    )
    additive: bool = Field(False, description="Allow no products.")
    knots: Annotated[Integer, Field(ge=0, le=100)] = Field(
        20, description="The most knots that a predictor is offered; at most n/4."
    )
    penalty: Annotated[Number, Field(ge=0, le=100)] = Field(
        4.0, description="The cost of a term in the GCV; more gives smaller models."
    )

    words = "multivariate adaptive regression splines (polymars)"

    def fit(self, task: Task) -> Fit:
        if task.table.n == 0:
            raise FitError("polymars has no rows to fit")
        design = task.design(self.formula)
        spline = self.search(design.matrix(task.table), task.target, task.relative_weights)
        return Fit(
            lambda table: spline.predict(design.matrix(table)),
            details={"terms": 1 + int(np.count_nonzero(spline.coefficients))},
        )

    def search(self, x: Floats, y: Floats, weights: Floats | None = None) -> Spline:
        """Run both passes on a design matrix, and choose among their models.

        Any `weights` have a mean of 1.
        """
        n, p = x.shape
        # Rows with the same predictors become one weighted row: a third of a bootstrap resample
        # goes, and nearly all of a large table of binary columns.
        numbers, firsts = number_rows(x.T.view(np.uint64))
        data = _aligned_zeros(p + 3, len(firsts))
        maps = unit_columns(x.T, firsts, data)
        weights = np.ones(n) if weights is None else weights
        mean, length = add_targets(np.array(y, float), weights, numbers, data)

        knots = min(self.knots, round(n / 4))
        factors = np.empty(1 + p * (1 + knots), FACTOR)
        means = data[:p].dot(data[WEIGHT]) / n
        factors = factors[: list_factors(np.sort(data[:p]), means, knots, factors)]

        most = self.max_terms or math.ceil(min(6 * n ** (1 / 3), n / 4, 100))
        terms = np.empty(len(factors) + most * (most - 1) // 2, TERM)  # a product needs two terms
        inverses = np.zeros((2, most, most))
        rss, coefficients = np.empty(2 * most - 1), np.zeros((2 * most - 1, most))
        rss[0] = 1.0 if length else 0.0
        added = forward(data, n, factors, self.additive, terms, inverses, rss, coefficients)
        model, size = terms.take(added), len(added)
        backward(model, inverses[size % 2], rss, coefficients)

        # Exact fits are made equal, so that the smallest of them wins.
        rss = np.maximum(rss[: 2 * size - 1], ROUNDING)
        gcv = rss * _gcv_factors(size, n, self.penalty)
        chosen = coefficients[gcv.argmin()] * length
        return Spline(mean, maps, factors, model, chosen, rss, gcv)


@lru_cache(maxsize=1024)
def _gcv_factors(size: int, n: int, penalty: float) -> Floats:
    """GCV / RSS for each model of both passes.

    Infinite once the penalty uses up all n rows: beyond there the formula falls again.
    """
    left = n - penalty * np.r_[1 : size + 1, size + 1 : 2 : -1]
    return read_only(np.divide(n, left * left, out=np.full(len(left), np.inf), where=left > 0))


def _aligned_zeros(columns: int, rows: int) -> Floats:
    """Columns that start on a cache line, and are padded to whole vector instructions."""
    width = math.ceil(rows / ROW_MULTIPLE) * ROW_MULTIPLE
    memory = np.zeros(columns * width + CACHE_LINE // 8)
    skip = -memory.__array_interface__["data"][0] % CACHE_LINE // 8
    return memory[skip : skip + columns * width].reshape(columns, width)
