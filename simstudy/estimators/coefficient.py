"""A model's own coefficient."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from simstudy.core.data import FITTED_SCORE, Data, Floats
from simstudy.core.errors import FitError
from simstudy.core.means import Means
from simstudy.estimands.base import Estimand
from simstudy.estimands.coefficient import Coefficient
from simstudy.estimands.options import TermText
from simstudy.estimators.base import Estimator
from simstudy.estimators.fits import POOLED_DEFAULT, Fits
from simstudy.formula.expression import Expression
from simstudy.formula.syntax import Name
from simstudy.formula.terms import Formula, expand
from simstudy.learners import coefficients
from simstudy.learners.base import Learner
from simstudy.learners.coefficients import CoefficientTask, FittedCoefficient, Term
from simstudy.learners.glm import GeneralisedLinear
from simstudy.learners.hazard import HazardLearner
from simstudy.learners.mixed import Mixed

STEP = 1e-6
"""On the score's logit, for a numerical derivative."""


class ModelCoefficient(Estimator):
    """One coefficient of `q`: a linear, generalised linear, hazard or mixed model.

    The `classical` SE is the model's own, and the `robust` one is the HC0 sandwich. The formula may
    use `fitted_score`, which is g; in a GLM, `stacked` and `corrected` then allow for g's fit.
    """

    term: TermText | None = None
    """Whose coefficient, as in `X` or `A:X`; by default the estimand's `term`, or the treatment."""

    uses = ("q",)
    default_q = POOLED_DEFAULT
    gives_coefficient = True
    takes_row_weights = True
    has_classical_se = True
    proper_name = "Coefficient"
    words = "the coefficient in a regression model of the outcome"
    option_words: ClassVar[Mapping[str, str]] = {
        "term": "{} as the term of interest",
        "se=classical": "the model's own information matrix",
    }

    def predicts_curve_for(self, estimand: Estimand) -> bool:
        return estimand.outcome.time is not None

    def needs_of(self, estimand: Estimand) -> Hashable:
        return estimand

    def refusal(self, estimand: Estimand) -> str | None:
        if self.trim or self.cross_fit not in ("auto", "none"):
            return "a coefficient is of one fit to all the rows. Remove `trim` and `cross_fit`."
        return super().refusal(estimand)

    def remarks(self, models: Mapping[str, Learner]) -> Iterator[str]:
        if "g" in models and not self.bootstrap and not isinstance(models["q"], GeneralisedLinear):
            yield "the SE takes the fitted score as known"

    def estimate(self, data: Data, fits: Fits) -> Means:
        if "g" in fits.models:
            data = data.assign(FITTED_SCORE, fits.g()).as_whole()
        found = _fitted(data, fits)
        means = Means(np.array([found.value]), flags=tuple(f"Q: {each}" for each in found.flags))
        if fits.se is None:
            return means
        if fits.se == "classical":
            return replace(means, influence=np.sqrt([[found.variance]]), df=found.df)
        influence = found.influence
        if "g" in fits.models and fits.stacks:
            influence = influence + _through_score(found, data, fits)
        means = replace(means, influence=influence[None], clusters=found.groups)
        return _for_small_samples(means, found, data) if fits.se == "corrected" else means


def term_of(estimand: Estimand, treatment: str) -> Term:
    if estimand.term is None:
        return frozenset([Expression(Name(treatment))])
    return coefficients.terms_in(expand(Formula.parse(estimand.term), (), None))[0]


def _fitted(data: Data, fits: Fits) -> FittedCoefficient:
    learner, estimand, y = fits.models["q"], fits.estimand, data.y
    assert isinstance(estimand, Coefficient)
    if data.time:
        y = (y == (estimand.outcome.cause or 1)).astype(float)
        if not y.any():
            raise FitError("there are no events")
    treatment, term = data.treatment or None, term_of(estimand, data.treatment)
    task = CoefficientTask(data, y, data.covariates, fits.seed, treatment, data.sampling.weights)
    if isinstance(learner, HazardLearner):
        return coefficients.of_hazard(learner, task, term, data.times, estimand.ties)
    if isinstance(learner, Mixed):
        key = Mixed, learner.fingerprint, data.outcome, id(fits.models.get("g"))
        model = fits.shared_fits.once(key, lambda: learner.solve(task))  # it is slow
        return coefficients.of_mixed(model, term)
    assert isinstance(learner, GeneralisedLinear)
    return coefficients.of_glm(learner, task, term, fits.se or "stacked")


def _through_score(found: FittedCoefficient, data: Data, fits: Fits) -> Floats | float:
    """A row's influence depends on its own score alone, so all scores can be moved at once."""
    if found.influence_at is None:
        return 0.0
    g = data[FITTED_SCORE]
    step = STEP * g * (1 - g)
    above, below = (found.influence_at(data.assign(FITTED_SCORE, g + x)) for x in (step, -step))
    return fits.g_influence((above - below) / np.maximum(2 * step, 1e-300))


def _for_small_samples(means: Means, found: FittedCoefficient, data: Data) -> Means:
    """With the leverage and degrees of freedom (Bell and McCaffrey 2002) that the model implies.

    A cluster's leverage is its share of the variance, which its own fixed effect does not raise.
    """
    clusters = found.groups if data.sampling.clusters is None else data.sampling.clusters
    shares = found.parts if clusters is None else np.bincount(clusters, found.parts)
    shares = shares / shares.sum()
    df = min(1 / shares.dot(shares), found.spare_rows, data.sampling.df)
    return replace(means, leverage=found.leverage if clusters is None else shares[clusters], df=df)
