"""Checks on the estimators of a model's coefficient, and on configs without a treatment."""

from collections.abc import Sequence

from simstudy.config.model import Config
from simstudy.config.requests import Listed, listed, model_location
from simstudy.core.data import FITTED_SCORE
from simstudy.core.errors import SettingError
from simstudy.estimators.coefficient import ModelCoefficient, term_of
from simstudy.formula.terms import expand
from simstudy.learners.coefficients import has_coefficients, terms_in


def check_coefficients(config: Config, entries: Sequence[Listed]) -> None:
    needs_treatment = config.periods or (config.generate and config.generate.plasmode)
    for entry in entries:
        request = entry.request
        uses_treatment = needs_treatment or not request.estimand.term or "g" in request.models
        if uses_treatment and not config.treatment.column:
            raise SettingError(
                "name the treatment, as in `treatment: A`. Only `estimand: coefficient` with a "
                "`term` needs none.",
                "treatment",
            )
        is_of_q = isinstance(request.estimator, ModelCoefficient)
        if request.estimand.term and not is_of_q:
            problem = f"{request.estimator.method} estimates the first of its own `terms`."
            raise SettingError(f"{problem} Remove the estimand's `term`.", *entry.location)
        for role, model in request.models.items():
            place = model_location(config, entry, role)
            is_own = is_of_q and role == "q"
            if is_own and (model.per_arm or not has_coefficients(model)):
                raise SettingError(
                    f"{entry.name} needs one model with coefficients: ols, logistic, probit, "
                    "poisson, gamma, cox, weibull, exponential or mixed, without `per_arm`.",
                    *place,
                )
            names = (name for _, each in model.walk() for _, name in each.named_columns())
            if not is_own and FITTED_SCORE in names:
                raise SettingError(f"{FITTED_SCORE} is for the q of `method: coefficient`.", *place)


def check_terms(config: Config) -> None:
    """Each coefficient must be of a term that its model has, once the covariates are known."""
    treatment = config.treatment.column
    for entry in listed(config):
        request = entry.request
        if isinstance(request.estimator, ModelCoefficient):
            terms = expand(request.models["q"].formula, config.covariates, treatment or None)
            if term_of(request.estimand, treatment) not in terms_in(terms):
                raise SettingError(
                    f"the model has no term {request.estimand.term or treatment}. Add it to q's "
                    "formula, or name another `term`.",
                    *entry.location,
                )
