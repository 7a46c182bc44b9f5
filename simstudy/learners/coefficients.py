"""One term's coefficient in a parametric model, and what its SE needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.data import Floats, Ints, Table
from simstudy.core.errors import FitError
from simstudy.core.means import SeForm
from simstudy.formula.design import Design
from simstudy.formula.expression import Expression
from simstudy.formula.terms import Formula, Terms
from simstudy.kernels.cholesky import every, factorise
from simstudy.learners import hazard
from simstudy.learners.base import Learner, Task
from simstudy.learners.cox import Cox, Ties, solve_cox
from simstudy.learners.gam import Gam
from simstudy.learners.glm import GeneralisedLinear
from simstudy.learners.likelihood import GAUSSIAN, POISSON
from simstudy.learners.mixed import Mixed, SolvedMixed
from simstudy.learners.risk_sets import RiskSets
from simstudy.learners.solved_glm import SolvedGlm

Term = frozenset[Expression]
"""The factors of a term, however each is coded."""


@dataclass(frozen=True, eq=False)
class FittedCoefficient:
    """A coefficient, with each row's `influence` on it and the model's own `variance` of it.

    parts: each row's part in that variance, in any units.
    df: those of the model's own interval.
    spare_rows: the rows less the coefficients.
    leverage: each row's share in its own fitted value.
    groups: for a model whose rows are not independent, each one's group.
    influence_at: `influence` were the terms those of another table, if the model can say.
    """

    value: float
    influence: Floats
    variance: float
    parts: Floats
    spare_rows: int
    flags: tuple[str, ...]
    df: float = math.inf
    leverage: Floats | float = 0.0
    groups: Ints | None = None
    influence_at: Callable[[Table], Floats] | None = None


class CoefficientTask(Task):
    """A category's first level is its reference, so that a coefficient keeps its meaning."""

    def design(self, formula: Formula | None, pairwise: bool = False) -> Design:
        design = super().design(formula, pairwise)
        in_order = {index: np.sort(levels) for index, levels in design.levels.items()}
        return replace(design, levels=in_order, _built={}) if in_order else design


def has_coefficients(learner: Learner) -> bool:
    if isinstance(learner, GeneralisedLinear):
        return not (learner.pairwise or isinstance(learner, Gam))
    return isinstance(learner, hazard.HazardLearner | Mixed)


def terms_in(terms: Terms) -> list[Term]:
    return [frozenset(terms.factors[at].expression for at in each) for each in terms.products]


def of_glm(learner: GeneralisedLinear, task: Task, term: Term, se: SeForm) -> FittedCoefficient:
    family, design = learner.family(task.target), learner.design(task)
    model, column = SolvedGlm.of(family, task, design), 1 + _column(design, task.table, term)
    if not model.solution.kept.all():
        _check_estimable(model.matrix.gram(), column)
    value, influence = model.coefficient(column, se)
    parts = model.coefficient(column, "classical")[1] ** 2
    # A Poisson model's own variance is its mean, whatever the residuals show.
    variance = parts.sum() / (model.dispersion if family is POISSON else 1)
    spare_rows = task.table.n - int(model.solution.kept.sum())
    has_leverage = se == "corrected" and task.table.sampling.clusters is None
    return FittedCoefficient(
        *(value, influence, variance, parts, spare_rows, model.as_fit().flags),
        df=spare_rows if family is GAUSSIAN else math.inf,
        leverage=model.leverage() if has_leverage else 0.0,
        influence_at=lambda table: model.coefficient_influence_at(column, table),
    )


def of_hazard(
    learner: hazard.HazardLearner, task: Task, term: Term, time: Floats, ties: Ties
) -> FittedCoefficient:
    terms = hazard.CentredDesign.fit(task.design(learner.formula), task.table)
    x, column = terms.x, _column(terms.design, task.table, term)
    _check_estimable(x.dot(x.T), column)
    if isinstance(learner, Cox):
        sets = RiskSets.of(time, task.target == 1, task.weights)
        maximum, point = solve_cox(sets, x, ties)
        influence = point.scores(sets, x, maximum.covariance[[column]])[0]
    else:
        model = learner.fit_hazard(task, time, None)
        maximum, influence = model.maximum, model.scores(model.maximum.covariance[[column]])[0]
    if not (variance := maximum.covariance[column, column]):
        raise FitError("the term does not vary among those at risk of an event")
    return FittedCoefficient(
        *(maximum.coefficients[column], influence, variance),
        parts=x[column] ** 2 * task.target,  # a row informs by having an event
        spare_rows=task.table.n - len(maximum.coefficients),
        flags=(hazard.MONOTONE,) if maximum.monotone else (),
    )


def of_mixed(model: SolvedMixed, term: Term) -> FittedCoefficient:
    task, fixed, groups = model.task, model.fixed, model.groups
    column = _column(fixed.terms.design, task.table, term)
    x = fixed.terms.x
    _check_estimable(x.dot(x.T), column)
    place = fixed.kept.tolist().index(column)
    loadings = model.loadings[1 + place] / fixed.sds[place]
    parts = (model.variances_by_group(loadings) / np.bincount(groups))[groups]
    return FittedCoefficient(
        *(loadings.dot(task.target), loadings * model.residuals, parts.sum(), parts),
        spare_rows=len(model.labels) - 1,
        flags=model.flags,
        groups=groups,
    )


def _column(design: Design, table: Table, term: Term) -> int:
    """The term's place among the design's columns."""
    widths = [len(columns) for columns in design.term_columns(table)]
    position = terms_in(design.terms).index(term)
    if widths[position] != 1:
        raise FitError(
            f"the term has {widths[position]} coefficients. For one level of a category, write "
            "the levels as terms, such as I(region == 'north')"
        )
    return sum(widths[:position])


def _check_estimable(gram: Floats, column: int) -> None:
    everything, others = every(len(gram)), np.arange(len(gram)) != column
    ranks = [np.count_nonzero(factorise(gram, kept).diagonal()) for kept in (everything, others)]
    if ranks[0] == ranks[1]:
        raise FitError("the term is constant, or cannot be told apart from the model's other terms")
