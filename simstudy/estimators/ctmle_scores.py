"""The propensity scores that collaborative TMLE chooses among: a logistic g for any terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit

from simstudy.core.data import Data, Floats, read_only
from simstudy.formula.design import Column, Design
from simstudy.formula.terms import Formula, expand
from simstudy.kernels.cholesky import every, factorise, solve
from simstudy.learners.level_matrix import matrix_of
from simstudy.learners.likelihood import BINOMIAL, newton

REMEMBERED_CELLS = 2**25
"""Scores are remembered up to this many numbers, which is 256 MB."""


@dataclass(frozen=True, eq=False)
class CandidateScore:
    """A truncated g, and the clever covariate under each treatment: -1 / (1 - g) and 1 / g."""

    columns: list[Column]
    g: Floats
    h: Floats
    separated: bool

    def influence(self, a: Floats, slopes: Floats) -> Floats:
        """Each row's influence, through g's coefficients, on a sum with these slopes in logit g.

        It is (A - g) x' [sum g (1 - g) x x']^-1 sum(slope x).
        """
        matrix = matrix_of(self.columns, len(a))
        lower = factorise(matrix.gram(self.g * (1 - self.g)), every(matrix.width))
        return (a - self.g) * matrix.times(solve(lower, matrix.transposed_times(slopes)))


@dataclass(frozen=True, eq=False)
class Scores:
    """The candidate scores. `given(terms)` fits one to all rows, on those places in `names`."""

    names: tuple[str, ...]
    given: Callable[[frozenset[int]], CandidateScore]

    @classmethod
    def of(cls, data: Data, formula: Formula | None, limits: tuple[float, float]) -> "Scores":
        terms = expand(formula, data.covariates, None)
        by_term = Design.fit(terms, data).term_columns(data)

        # No warm start: a fit would then depend, in its last digits, on who asked for which first.
        @lru_cache(maxsize=REMEMBERED_CELLS // (3 * data.n) + 1)
        def given(chosen: frozenset[int]) -> CandidateScore:
            columns = [column for term in sorted(chosen) for column in by_term[term]]
            matrix = matrix_of(columns, data.n)
            solution = newton(matrix, data.a, BINOMIAL)
            g = read_only(expit(matrix.times(solution.coefficients)).clip(*limits))
            return CandidateScore(columns, g, np.array([-1 / (1 - g), 1 / g]), solution.separated)

        labels = [factor.column or _label(factor.expression.names) for factor in terms.factors]
        return cls(tuple(":".join(labels[i] for i in term) for term in terms.products), given)


def _label(names: tuple[str, ...]) -> str:
    return f"f({', '.join(names)})"
