"""How alike the arms' covariates are, before and after weighting or matching.

Each arm is compared with the reference, which is arm 0. A categorical covariate counts as an
indicator for each level. Arrays are indexed by weighting, then by arm, then by covariate.
Sampling weights apply even to the data that are called unweighted.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from simstudy.core.data import Data, Floats, Ints, is_binary
from simstudy.diagnostics.arms import arm_names

ACCEPTED_DIFFERENCE = 0.1
Denominator = Literal["pooled", "treated", "controls", "weighted"]
SD_WORDS: dict[Denominator, str] = {
    "pooled": "the pooled unadjusted SD",
    "treated": "the unadjusted SD of the treated",
    "controls": "the unadjusted SD of the controls",
    "weighted": "the SD of all rows under the first weighting",
}


class Balance(NamedTuple):
    """Standardised mean differences: unweighted in row 0, then under each weighting."""

    names: tuple[str, ...]
    standardised_differences: Floats


class BalanceRow(NamedTuple):
    """One covariate's balance. `weighting` counts from 1, and is 0 for the unweighted data."""

    weighting: int
    comparison: str
    covariate: str
    mean_treated: float
    mean_control: float
    standardised_difference_pct: float
    variance_ratio: float
    ks: float


def balance(data: Data, weightings: Sequence[Floats], sd: Denominator = "pooled") -> Balance:
    """Each covariate's standardised mean difference: unweighted, then under each weighting.

    With more than two arms it is that of the arm which lies furthest from the reference.
    """
    shares = _shares(data.arms, [data.sampling_weights, *weightings])
    found = [difference for _, difference in _compared(data, shares, weightings, sd)]
    by_arm = np.reshape(found, (len(found), len(weightings) + 1, len(data.arms) - 1))
    furthest = np.abs(by_arm).argmax(axis=2, keepdims=True)
    return Balance(_names(data), np.take_along_axis(by_arm, furthest, 2)[..., 0].T)


def balance_rows(
    datasets: Sequence[Data], weightings: Sequence[Sequence[Floats]], sd: Denominator = "pooled"
) -> list[BalanceRow]:
    """A row for each weighting, comparison and covariate, averaged over the data sets."""
    found = []
    for index, data in enumerate(datasets):
        own = [each[index] for each in weightings]
        shares = _shares(data.arms, [data.sampling_weights, *own])
        found.append([_measures(*each, shares) for each in _compared(data, shares, own, sd)])
    means = np.mean(found, axis=0)
    *others, reference = arm_names(datasets[0]).values()
    return [
        BalanceRow(
            weighting, f"{name} vs {reference}", covariate, *means[column, :, weighting, arm]
        )
        for weighting, (arm, name), (column, covariate) in product(
            range(len(weightings) + 1), enumerate(others), enumerate(_names(datasets[0]))
        )
    ]


class _Shares(NamedTuple):
    """Weights that sum to 1 in each arm and are 0 outside it, and each arm's 1 - Σw²."""

    weights: Floats
    correction: Floats


def _shares(arms: Sequence[Ints], weightings: Sequence[Floats]) -> _Shares:
    shares = np.zeros((len(weightings), len(arms), sum(map(len, arms))))
    for arm, rows in enumerate(arms):
        shares[:, arm, rows] = [weights[rows] for weights in weightings]
    shares /= shares.sum(axis=2, keepdims=True)
    correction = 1 - np.einsum("kan,kan->ka", shares, shares)
    return _Shares(shares, np.where(correction > 0, correction, np.inf))  # one row has variance 0


class _Moments(NamedTuple):
    """The means, and the variances Σw(x - mean)²/(1 - Σw²).

    A 0/1 column or a level's indicator has the variances p(1 - p), and no `values`.
    """

    means: Floats
    variances: Floats
    values: Floats | None = None


def _numbers(values: Floats, shares: _Shares) -> _Moments:
    centred = values - values[0]  # makes a constant's spread exactly 0
    means = shares.weights @ centred
    squares = np.maximum(shares.weights @ centred**2 - means**2, 0)
    if is_binary(values):
        return _Moments(values[0] + means, squares)
    return _Moments(values[0] + means, squares / shares.correction, values)


def _indicators(codes: Ints, levels: int, shares: _Shares) -> Iterator[_Moments]:
    totals = np.array([[np.bincount(codes, w, levels) for w in arms] for arms in shares.weights])
    for share in np.moveaxis(totals / totals.sum(axis=2, keepdims=True), 2, 0):
        yield _Moments(share, share * (1 - share))


def _compared(
    data: Data, shares: _Shares, weightings: Sequence[Floats], sd: Denominator
) -> Iterator[tuple[_Moments, Floats]]:
    """Each column, and (arm - reference)/SD, with the same SD before and after weighting."""
    columns = for_sd = list(_columns(data, shares))
    if sd == "weighted":
        first = weightings[0] if weightings else data.sampling_weights
        for_sd = list(_columns(data, _shares([np.arange(data.n)], [first])))
    for column, (_, variances, _) in zip(columns, for_sd, strict=True):
        by_arm, differences = variances[0], column.means[:, 1:] - column.means[:, :1]
        spread = np.sqrt({"treated": by_arm[1:], "controls": by_arm[0]}.get(sd, by_arm.mean()))
        with np.errstate(all="ignore"):  # a constant is balanced, whatever rounding says
            sizes = np.where((spread == 0) & (np.abs(differences) < 1e-9), 0, differences / spread)
        yield column, sizes


def _measures(column: _Moments, difference: Floats, shares: _Shares) -> Floats:
    """The numbers of a `BalanceRow`. As in R's cobalt, a 0/1 column has no variance ratio."""
    means, variances, values = column
    arm, reference = np.broadcast_arrays(means[:, 1:], means[:, :1])
    if values is None:
        ratio, distance = np.full_like(arm, np.nan), np.abs(arm - reference)
    else:
        with np.errstate(all="ignore"):
            ratio, distance = variances[:, 1:] / variances[:, :1], _ks(values, shares.weights)
    return np.array([arm, reference, 100 * difference, ratio, distance])


def _ks(values: Floats, weights: Floats) -> Floats:
    """The Kolmogorov-Smirnov distance: the furthest apart that two distribution functions lie."""
    order = np.argsort(values)
    apart = (weights[:, 1:] - weights[:, :1]).take(order, axis=2).cumsum(axis=2)
    last_of_ties = np.diff(values[order], append=np.inf) > 0
    return np.asarray(np.abs(apart).max(axis=2, where=last_of_ties, initial=0))


def _names(data: Data) -> tuple[str, ...]:
    names: list[str] = []
    for name in data.covariates:
        names += [f"{name} = {level}" for level in data.levels.get(name, ())] or [name]
    return tuple(names)


def _columns(data: Data, shares: _Shares) -> Iterator[_Moments]:
    for name in data.covariates:
        if levels := data.levels.get(name):
            yield from _indicators(data[name].astype(np.intp), len(levels), shares)
        else:
            yield _numbers(data[name], shares)
