"""A Cholesky factorisation that leaves out columns which depend on earlier ones."""

from functools import cache

import numpy as np

from simstudy.core.data import Bools, Floats
from simstudy.kernels.jit import kernel

ALIASED = 1e-11
"""A column is left out if the earlier ones explain all but this share of its sum of squares."""


@cache
def every(size: int) -> Bools:
    """Allows all of so many columns."""
    return np.ones(size, dtype=bool)


@kernel(fastmath={"reassoc", "contract"})
def factorise(gram: Floats, allowed: Bools) -> Floats:
    """The lower factor of `gram` over the `allowed` columns; one left out is all zero."""
    size = len(gram)
    lower = np.zeros((size, size))
    for i in range(size):
        if not allowed[i]:
            continue
        for j in range(i + 1):
            rest = gram[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = rest / lower[j, j] if lower[j, j] > 0 else 0.0
            elif rest > ALIASED * gram[i, i]:
                lower[i, i] = np.sqrt(rest)
            else:
                for k in range(i):
                    lower[i, k] = 0.0
    return lower


@kernel()
def solve(lower: Floats, right: Floats) -> Floats:
    """x with L L' x = right, and 0 for each column left out."""
    size = len(right)
    x = np.zeros(size)
    for i in range(size):
        if lower[i, i] > 0:
            rest = right[i]
            for k in range(i):
                rest -= lower[i, k] * x[k]
            x[i] = rest / lower[i, i]
    for i in range(size - 1, -1, -1):
        if lower[i, i] > 0:
            x[i] /= lower[i, i]
            for k in range(i):
                x[k] -= lower[i, k] * x[i]
    return x
