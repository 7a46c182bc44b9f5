"""Generalised linear models: least squares, logistic, probit, Poisson and gamma."""

from abc import abstractmethod
from functools import partial
from typing import ClassVar

import numpy as np

from simstudy.core.data import Floats, extremes, is_binary
from simstudy.core.errors import FitError
from simstudy.formula.design import Design
from simstudy.learners.base import Fit, Learner, Task
from simstudy.learners.likelihood import (
    BINOMIAL,
    GAMMA_LOG,
    GAUSSIAN,
    OF_PROBABILITIES,
    POISSON,
    PROBIT,
    Family,
)
from simstudy.learners.mean import fit_mean
from simstudy.learners.solved_glm import SEPARATION, ZERO_MEANS, SolvedGlm, Start

ZERO_AND_ONE = np.array([0.0, 1.0])


class GeneralisedLinear(Learner):
    """A model fitted by maximum likelihood. A subclass chooses the family."""

    pairwise: ClassVar[bool] = False
    """Whether the product of each two terms is a term too."""

    @property
    def parametric(self) -> bool:
        return True

    @abstractmethod
    def family(self, target: Floats) -> Family:
        """The family for this target. Raises FitError if the model cannot have it."""

    def check_target(self, target: Floats) -> None:
        self.family(target)

    def design(self, task: Task) -> Design:
        return task.design(self.formula, self.pairwise)

    def fit(self, task: Task) -> Fit:
        return self._fit_from(None, task)

    def _fit_from(self, start: Start | None, task: Task) -> Fit:
        family = self.family(ZERO_AND_ONE if task.holds_risks else task.target)
        if family in OF_PROBABILITIES and extremes(task.target) in ((0, 0), (1, 1)):
            return fit_mean(task, flags=(SEPARATION,))
        if family is POISSON and task.target.max() == 0:
            return fit_mean(task, flags=(ZERO_MEANS,))
        solved = SolvedGlm.of(family, task, self.design(task), start)
        nearby = solved.start
        return solved.as_fit(partial(self._fit_from, nearby) if nearby else None)


class Ols(GeneralisedLinear):
    """Least squares: E[Y] = x'b."""

    words = "linear regression"

    def family(self, target: Floats) -> Family:
        return GAUSSIAN


class OlsInteractions(Ols):
    """Least squares on the terms and all their pairwise products."""

    pairwise = True
    words = "linear regression on the terms and all their pairwise products"


class Logistic(GeneralisedLinear):
    """Logistic regression: logit E[Y] = x'b. A Y between 0 and 1 makes it quasi-binomial."""

    gives_probabilities = True
    words = "logistic regression"

    def family(self, target: Floats) -> Family:
        _require_shares(target, "logistic")
        return BINOMIAL


class Probit(GeneralisedLinear):
    """Probit regression: E[Y] = Phi(x'b), where Phi is the standard normal distribution."""

    gives_probabilities = True
    words = "probit regression"

    def family(self, target: Floats) -> Family:
        _require_shares(target, "probit")
        return PROBIT


def _require_shares(target: Floats, model: str) -> None:
    low, high = extremes(target)
    if low < 0 or high > 1:
        raise FitError(f"a {model} model needs values from 0 to 1, not {low:.3g} to {high:.3g}")


class Poisson(GeneralisedLinear):
    """Poisson regression: log E[Y] = x'b, for counts or any other Y of 0 or more.

    `se: classical` is the quasi-Poisson one, except for `method: coefficient`.
    """

    words = "Poisson regression"

    def family(self, target: Floats) -> Family:
        if target.min() < 0:
            raise FitError(f"a Poisson model needs values of 0 or more, not {target.min():.3g}")
        return POISSON


class Glm(GeneralisedLinear):
    """Logistic regression for a 0/1 target, and least squares for any other (R's SL.glm)."""

    gives_probabilities = True
    words = "{regression}"

    def family(self, target: Floats) -> Family:
        return BINOMIAL if is_binary(target) else GAUSSIAN


class GlmInteractions(Glm):
    """As `glm`, on the terms and all their pairwise products (R's SL.glm.interaction)."""

    pairwise = True
    words = "{regression} on the terms and all their pairwise products"


class Gamma(GeneralisedLinear):
    """Gamma regression: log E[Y] = x'b."""

    words = "gamma regression on the log scale"

    def family(self, target: Floats) -> Family:
        if target.min() <= 0:
            raise FitError("a gamma model needs values above 0; two_part allows for zeros")
        return GAMMA_LOG
