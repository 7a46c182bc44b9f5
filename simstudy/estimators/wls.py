"""Regression weighted by the inverse probability of treatment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from simstudy.core.data import Data
from simstudy.core.means import Means
from simstudy.core.settings import AnyCase
from simstudy.estimators.any_weights import AnyWeightsEstimator
from simstudy.estimators.fits import Fits
from simstudy.estimators.outcome_model import OutcomeModel, outcome_task
from simstudy.estimators.regression import standardised
from simstudy.estimators.weighted import with_weights
from simstudy.formula.terms import FormulaSetting
from simstudy.learners.fitted import FittedModel, Part
from simstudy.learners.glm import Logistic, Ols, Poisson
from simstudy.learners.solved_glm import SolvedGlm

MODELS = {
    "identity": Ols(learner="ols"),
    "logit": Logistic(learner="logistic"),
    "log": Poisson(learner="poisson"),
}


class Wls(AnyWeightsEstimator):
    """The treatment's effect in least squares of Y on A and W, weighted as for IPTW.

    It is doubly robust (Kang and Schafer 2007). The scenario's Q is not used. The `robust` SE is
    the HC0 sandwich.
    """

    terms: FormulaSetting | None = None
    """The regression's terms; by default the covariates. `A*.` fits each arm apart."""
    link: Annotated[Literal["identity", "logit", "log"], AnyCase] = "identity"
    """`logit` and `log` make it a weighted logistic or Poisson regression, averaged over the
    population, like Stata's `teffects ipwra`."""

    uses = ("g",)
    models_outcome_itself = True
    proper_name = "WLS"
    words = (
        "regression of the outcome on the treatment and covariates, weighted by the inverse "
        "probability of treatment"
    )
    option_words: ClassVar[Mapping[str, str]] = {
        "terms": "the terms {}",
        "link": "a {} link",
    }

    def estimate(self, data: Data, fits: Fits) -> Means:
        weighting = self.weights(fits)
        rows = data.arms[fits.arms[0]] if len(fits.arms) == 1 else None
        task = replace(outcome_task(data, fits.seed, rows is not None), weights=weighting.values)
        task = task if rows is None else task.take(rows)
        family = MODELS[self.link].family(task.target)
        fit = SolvedGlm.of(family, task, task.design(self.terms)).as_fit()
        q = OutcomeModel.of(FittedModel([Part(fit, rows)], data.n), data, fits.arms)
        means = standardised(q, fits, weighting.influence)
        leverage = q.fitted.leverage if fits.se == "corrected" else 0.0
        return with_weights(replace(means, leverage=leverage, flags=fit.flags), weighting)
