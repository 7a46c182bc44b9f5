"""Maximum likelihood for generalised linear models."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtr, ndtri

from simstudy.core.data import Bools, Floats, extremes, weighted
from simstudy.core.errors import FitError
from simstudy.core.records import record
from simstudy.kernels.cholesky import every, factorise, solve
from simstudy.learners.model_matrix import ModelMatrix

MOST_STEPS = 100
LAST_STEP, LAST_STEP_OF_RESAMPLE = 1e-5, 1e-3
"""A step that moves no eta by this much ends the search, and leaves an error below its square."""
SURE_DESCENT = 1.5
"""Where |f'''| <= f'', a Newton step that moves no eta by more than this lowers the loss f."""
LARGEST_PROBIT = 8.0
"""Beyond this a probability rounds to 1, and its eta could not be recovered."""


@record
class Family:
    """A link and a variance. `loss` is the negative log-likelihood of each row at its eta.

    The other functions take the mean mu: `slope` is d mu / d eta, `score` and `curvature` are
    minus the loss's first derivative and its second, and `information` is the curvature's mean.
    """

    link: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    loss: Callable[[Floats, Floats], Floats]
    score: Callable[[Floats, Floats], Floats]
    curvature: Callable[[Floats, Floats], Floats]
    information: Callable[[Floats], Floats]
    sure_descent: float = SURE_DESCENT
    loss_unit: Callable[[Floats], float] = lambda y: 1.0
    """What the loss is proportional to, if it changes with the target's units."""

    def weighted(self, weights: Floats) -> "Family":
        """The same with each row's loss multiplied by its weight."""
        return replace(
            self,
            loss=lambda y, eta: weights * self.loss(y, eta),
            score=lambda y, mu: weights * self.score(y, mu),
            curvature=lambda y, mu: weights * self.curvature(y, mu),
            information=lambda mu: weights * self.information(mu),
        )


GAUSSIAN = Family(
    link=lambda mu: mu,
    mean=lambda eta: eta,
    slope=np.ones_like,
    loss=lambda y, eta: (y - eta) ** 2 / 2,
    score=lambda y, mu: y - mu,
    curvature=lambda y, mu: np.ones_like(mu),
    information=np.ones_like,
)
BINOMIAL = Family(
    link=logit,
    mean=expit,
    slope=lambda mu: mu * (1 - mu),
    loss=lambda y, eta: np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta))) - y * eta,
    score=lambda y, mu: y - mu,
    curvature=lambda y, mu: mu * (1 - mu),
    information=lambda mu: mu * (1 - mu),
)
GAMMA_LOG = Family(
    link=np.log,
    mean=np.exp,
    slope=lambda mu: mu,
    loss=lambda y, eta: y * np.exp(-eta) + eta,
    score=lambda y, mu: y / mu - 1,
    curvature=lambda y, mu: y / mu,
    information=np.ones_like,
)
POISSON = Family(
    link=np.log,
    mean=np.exp,
    slope=lambda mu: mu,
    loss=lambda y, eta: np.exp(eta) - y * eta,
    score=lambda y, mu: y - mu,
    curvature=lambda y, mu: mu,
    information=lambda mu: mu,
    loss_unit=lambda y: float(y.mean()),
)


def _normal_density(mu: Floats) -> Floats:
    """The standard normal's density at its quantile mu."""
    return np.asarray(np.exp(-(ndtri(mu) ** 2) / 2) / np.sqrt(2 * np.pi))


def _probit_curvature(y: Floats, mu: Floats) -> Floats:
    eta, density = ndtri(mu), _normal_density(mu)
    below, above = density / mu, density / (1 - mu)
    return np.asarray(y * below * (below + eta) + (1 - y) * above * (above - eta))


PROBIT = Family(
    link=ndtri,
    mean=lambda eta: ndtr(eta.clip(-LARGEST_PROBIT, LARGEST_PROBIT)),
    slope=_normal_density,
    loss=lambda y, eta: -y * log_ndtr(eta) - (1 - y) * log_ndtr(-eta),
    score=lambda y, mu: (y - mu) * _normal_density(mu) / (mu * (1 - mu)),
    curvature=_probit_curvature,
    information=lambda mu: _normal_density(mu) ** 2 / (mu * (1 - mu)),
    sure_descent=SURE_DESCENT / (LARGEST_PROBIT + 1),  # here |f'''| <= (|eta| + 1) f''
)
OF_PROBABILITIES = (BINOMIAL, PROBIT)


class GlmSolution(NamedTuple):
    """A GLM's coefficients. As in R, a column that depends on earlier ones is not `kept`."""

    coefficients: Floats
    kept: Bools
    separated: bool = False
    information_root: Floats | None = None
    """The Cholesky factor of the information, where solving gave it."""


def least_squares(matrix: ModelMatrix, y: Floats, weights: Floats | None = None) -> GlmSolution:
    """The normal equations, solved again on the residuals to win back the digits they lose."""
    lower = factorise(matrix.gram(weights), every(matrix.width))
    coefficients = solve(lower, matrix.transposed_times(weighted(y, weights)))
    residuals = y - matrix.times(coefficients)
    coefficients += solve(lower, matrix.transposed_times(weighted(residuals, weights)))
    return GlmSolution(coefficients, lower.diagonal() > 0, information_root=lower)


def newton(
    matrix: ModelMatrix,
    y: Floats,
    family: Family,
    weights: Floats | None = None,
    start: Floats | None = None,
) -> GlmSolution:
    """Damped Newton steps from the intercept alone, or for a resample from `start`.

    Under separation the likelihood levels off while some rows' eta keeps moving. The steps stop
    there, with those rows' means within about 1e-7 of their limits, and the solution says so.
    """
    if start is not None:
        with suppress(FitError), np.errstate(all="ignore"):
            solution = _descend(matrix, y, family, weights, start, LAST_STEP_OF_RESAMPLE)
            # What a column that these rows lack, or separate, comes to must not depend on `start`.
            if not (solution.separated or np.count_nonzero(solution.coefficients[~solution.kept])):
                return solution
    coefficients = np.zeros(matrix.width)
    mean = y.sum() / len(y) if weights is None else weights.dot(y) / weights.sum()
    coefficients[0] = family.link(mean)
    return _descend(matrix, y, family, weights, coefficients, LAST_STEP)


def _descend(
    matrix: ModelMatrix,
    y: Floats,
    family: Family,
    weights: Floats | None,
    coefficients: Floats,
    last_step: float,
) -> GlmSolution:
    if weights is not None:
        weights = weights * (len(weights) / weights.sum())  # for the tolerances
    eta = matrix.times(coefficients)
    mu = family.mean(eta)
    lower = factorise(matrix.gram(weighted(family.information(mu), weights)), every(matrix.width))
    kept = lower.diagonal() > 0
    negligible = 1e-7 * family.loss_unit(y)
    for _ in range(MOST_STEPS):
        gradient = matrix.transposed_times(weighted(family.score(y, mu), weights))
        step = solve(lower, gradient)
        move = matrix.times(step)
        least, most = extremes(move)
        longest = max(-least, most)
        has_levelled_off = longest > 0.1 and gradient.dot(step) < negligible
        if longest > family.sure_descent:
            share = _descending_share(family, y, weights, eta, move, longest)
            step, move = share * step, share * move
        coefficients += step
        if longest < last_step or has_levelled_off:
            lost_a_column = np.count_nonzero(lower.diagonal()) < np.count_nonzero(kept)
            return GlmSolution(coefficients, kept, bool(longest > 0.1 or lost_a_column))
        eta += move
        mu = family.mean(eta)
        lower = factorise(matrix.gram(weighted(family.curvature(y, mu), weights)), kept)
    raise FitError(f"the model did not converge in {MOST_STEPS} steps")


@np.errstate(over="ignore")
def _descending_share(
    family: Family, y: Floats, weights: Floats | None, eta: Floats, move: Floats, longest: float
) -> float:
    """Halve a long step until it lowers the loss, or is short enough that it must."""
    share, before = 1.0, weighted(family.loss(y, eta), weights).sum()
    while share * longest > family.sure_descent:
        if weighted(family.loss(y, eta + share * move), weights).sum() <= before:
            break
        share /= 2
    return share
