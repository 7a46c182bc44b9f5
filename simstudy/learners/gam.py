"""The additive model: a generalised linear model with a spline of each continuous predictor."""

from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import Annotated

import numpy as np
from pydantic import Field

from simstudy.core.data import Table
from simstudy.core.settings import Count
from simstudy.formula.design import Design
from simstudy.formula.terms import MOST_SPLINE_DF, Factor, Terms
from simstudy.learners.base import Task
from simstudy.learners.glm import Glm

VALUES_PER_DF = 2
"""A predictor with no more distinct values than this for each df keeps its one slope."""


class Gam(Glm):
    """As `glm`, with a natural cubic spline of each continuous predictor: link E[Y] = sum f_j(x_j).

    The knots are at quantiles, and there is no penalty (Hastie and Tibshirani 1990, section 9.3).
    In a formula, each continuous column that stands untransformed becomes a spline.
    """

    df: Annotated[Count, Field(le=MOST_SPLINE_DF)] = 3
    """Each spline's degrees of freedom."""

    words = "an additive model of natural cubic splines ({df} degrees of freedom each)"

    def design(self, task: Task) -> Design:
        terms = task.terms(self.formula)
        curved = frozenset(each for each in terms.factors if self.is_continuous(each, task.table))
        return Design.fit(_with_splines(terms, curved, self.df, self.pairwise), task.table)

    def is_continuous(self, factor: Factor, table: Table) -> bool:
        if factor.kind != "plain" or factor.column is None or factor.column in table.levels:
            return False
        return len(np.unique(table[factor.column])) > VALUES_PER_DF * self.df


class GamInteractions(Gam):
    """As `gam`, with the product of each two terms too. In those the predictors enter linearly."""

    pairwise = True
    words = (
        "an additive model of natural cubic splines ({df} degrees of freedom each) and pairwise "
        "products"
    )


@lru_cache(maxsize=64)
def _with_splines(terms: Terms, curved: frozenset[Factor], df: int, pairwise: bool) -> Terms:
    splines = tuple(
        replace(factor, kind="spline", df=df) if factor in curved else factor
        for factor in terms.factors
    )
    if not pairwise:
        return Terms(splines, terms.products)
    linear = [tuple(len(splines) + index for index in term) for term in terms.products]
    pairs = dict.fromkeys(tuple(sorted({*left, *right})) for left, right in combinations(linear, 2))
    # The linear terms repeat columns, and drop out. They let a product leave out a reference level.
    return Terms(splines + terms.factors, (*terms.products, *linear, *pairs))
