"""A linear mixed model's variances, from its profiled likelihood (Bates et al. 2015)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.errors import FitError

MOST_GAIN_LEFT = 1e-4
"""A fit has converged if a Newton step would lower the deviance by less than this."""


class Variances(NamedTuple):
    """`residual` is the variance of e, and `ratios` is the covariance of u over it."""

    ratios: Floats
    residual: float
    converged: bool


def estimate_variances(y: Floats, x: Floats, z: Floats, groups: Ints, reml: bool) -> Variances:
    """The ratios are sought as LL', so that any triangular L gives a covariance matrix."""
    from scipy.optimize import minimize

    size = z.shape[1]
    triangle = np.tril_indices(size)

    def factor_of(entries: Floats) -> Floats:
        factor = np.zeros((size, size))
        factor[triangle] = entries
        return factor

    def objective(entries: Floats) -> tuple[float, Floats]:
        factor = factor_of(entries)
        deviance, slopes, _ = profile.at(factor @ factor.T)
        return deviance, 2 * (slopes @ factor)[triangle]

    # Least squares' residuals have the same variances, and lose fewer digits.
    residuals = y - x @ np.linalg.lstsq(x, y)[0]
    if residuals.var() <= 1e-20 * y.var() or not np.ptp(y):
        raise FitError("the mixed model's terms explain the outcome exactly")
    profile = _Profile.of(np.column_stack([x, residuals]), z, groups, reml)
    try:
        found = minimize(objective, 0.5 * np.eye(size)[triangle], jac=True, method="BFGS")
        factor = factor_of(found.x)
        ratios = factor @ factor.T
        residual = profile.at(ratios)[2]
    except np.linalg.LinAlgError:
        raise FitError("the mixed model's variances cannot be estimated") from None
    return Variances(ratios, residual, found.jac @ found.hess_inv @ found.jac < MOST_GAIN_LEFT)


def sums_by_group(values: Floats, groups: Ints) -> Floats:
    sums = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(sums, groups, values)
    return sums


@dataclass(frozen=True, eq=False)
class _Profile:
    """With W = [X y]: W'W, and each group's Z'Z and Z'W. The likelihood needs no more."""

    ww: Floats
    zz: Floats
    zw: Floats
    df: int
    reml: bool

    @classmethod
    def of(cls, w: Floats, z: Floats, groups: Ints, reml: bool) -> "_Profile":
        zz, zw = (sums_by_group(z[:, :, None] * each[:, None], groups) for each in (z, w))
        return cls(w.T @ w, zz, zw, len(w) - (w.shape[1] - 1 if reml else 0), reml)

    def at(self, ratios: Floats) -> tuple[float, Floats, float]:
        """The deviance, its derivatives in the ratios R, and the residual variance.

        With V = I + ZRZ', the deviance is log|V| + df log(r'V^-1 r), and for REML + log|X'V^-1 X|.
        """
        inflation = np.eye(len(ratios)) + self.zz @ ratios
        inverse = np.linalg.inv(inflation)
        zvz, zvw = inverse @ self.zz, inverse @ self.zw
        lower = np.linalg.cholesky(self.ww - np.tensordot(self.zw, ratios @ zvw, ([0, 1], [0, 1])))
        # The squares of its diagonal multiply to |X'V^-1 X|, and the last is r'V^-1 r.
        powers = np.append(np.full(len(lower) - 1, float(self.reml)), self.df)
        deviance = np.linalg.slogdet(inflation)[1].sum() + 2 * powers @ np.log(lower.diagonal())
        scaled = zvw @ np.linalg.inv(lower).T
        slopes = zvz.sum(axis=0) - np.tensordot(scaled * powers, scaled, ([0, 2], [0, 2]))
        return float(deviance), slopes, float(lower[-1, -1] ** 2 / self.df)
