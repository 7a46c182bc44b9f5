"""Working models of the outcome, by which a covariate's candidate values are weighed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from simstudy.analysis.donors import drawn_error, drawn_regression
from simstudy.analysis.imputation_terms import cumulative_hazard
from simstudy.core.data import Bools, Floats, Ints
from simstudy.kernels.cholesky import factorise
from simstudy.learners.dense_matrix import DenseMatrix
from simstudy.learners.likelihood import BINOMIAL, POISSON, Family, newton
from simstudy.learners.model_matrix import ModelMatrix

BRESLOW_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A model with drawn coefficients. `loss(rows, eta)` is minus those rows' log-likelihood."""

    coefficients: Floats
    loss: Callable[[Ints, Floats], Floats]


def of_values(y: Floats, x: Floats, fitted: Bools, rng: Generator) -> Likelihood | None:
    """Fit a logistic model for two values, and otherwise a normal one. None for a constant.

    `x` has a row for each predictor, the intercept first. Only the `fitted` rows are fitted.
    """
    low, high = y[fitted].min(), y[fitted].max()
    if low == high:
        return None
    if ((y == low) | (y == high)).all():
        matrix, events = _matrix(x[:, fitted]), (y == high).astype(float)
        coefficients = _drawn(matrix, events[fitted], BINOMIAL, np.ones(matrix.n), rng)
        return Likelihood(coefficients, lambda rows, eta: BINOMIAL.loss(events[rows], eta))
    _, coefficients, sd = drawn_regression(y[fitted], x[:, fitted], rng)
    coefficients[0] += y[fitted].mean()
    sd = max(sd, 1e-8 * (high - low))
    return Likelihood(coefficients, lambda rows, eta: ((y[rows] - eta) / sd) ** 2 / 2)


def of_times(
    times: Floats, ended: Floats, x: Floats, fitted: Bools, rng: Generator
) -> Likelihood | None:
    """Fit proportional hazards: given the baseline H, a Poisson model with exposure H."""
    if not ended[fitted].any():
        return None
    risks = np.ones(len(times))
    for _ in range(BRESLOW_ROUNDS):
        exposure = cumulative_hazard(times, ended, risks)
        rows = fitted & (exposure > 0)
        matrix, rates = _matrix(x[:, rows]), ended[rows] / exposure[rows]
        coefficients = _drawn(matrix, rates, POISSON, exposure[rows], rng)
        risks = np.exp((coefficients @ x).clip(-30, 30))
    exposure = cumulative_hazard(times, ended, risks)
    return Likelihood(
        coefficients,
        lambda rows, eta: exposure[rows] * np.exp(eta.clip(-30, 30)) - ended[rows] * eta,
    )


def _matrix(x: Floats) -> ModelMatrix:
    return DenseMatrix(x.shape[1], np.zeros(len(x) - 1), x)


def _drawn(
    matrix: ModelMatrix, y: Floats, family: Family, weights: Floats, rng: Generator
) -> Floats:
    """Coefficients from the normal approximation to their posterior.

    Half a row of the mean outcome for each coefficient, spread over all rows, keeps them
    finite under separation (as in Clogg and others 1991).
    """
    share = matrix.width / (matrix.n + matrix.width) / 2
    solution = newton(matrix, y + share * (np.average(y, weights=weights) - y), family, weights)
    information = weights * family.information(family.mean(matrix.times(solution.coefficients)))
    lower = factorise(matrix.gram(information), solution.kept)
    return solution.coefficients + drawn_error(lower, rng)
