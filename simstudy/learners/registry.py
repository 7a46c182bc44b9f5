"""Every learner, by the name that configs use."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from simstudy.core.errors import SettingError, unknown
from simstudy.core.settings import choose
from simstudy.learners.base import Learner
from simstudy.learners.boosting import Boosting
from simstudy.learners.cox import Cox
from simstudy.learners.gam import Gam, GamInteractions
from simstudy.learners.glm import (
    Gamma,
    Glm,
    GlmInteractions,
    Logistic,
    Ols,
    OlsInteractions,
    Poisson,
    Probit,
)
from simstudy.learners.lasso import Lasso
from simstudy.learners.mean import Mean
from simstudy.learners.mixed import Mixed
from simstudy.learners.mlp import Mlp
from simstudy.learners.multinomial import Multinomial
from simstudy.learners.oracle import Oracle
from simstudy.learners.polymars import Polymars
from simstudy.learners.super_learner import SuperLearner
from simstudy.learners.two_part import TwoPart
from simstudy.learners.user import UserLearner
from simstudy.learners.weibull import Exponential, Weibull
from simstudy.learners.xgboost import Xgboost

LEARNERS: dict[str, type[Learner]] = {
    "ols": Ols,
    "logistic": Logistic,
    "probit": Probit,
    "poisson": Poisson,
    "multinomial": Multinomial,
    "glm": Glm,
    "gam": Gam,
    "gam_interactions": GamInteractions,
    "gamma": Gamma,
    "mixed": Mixed,
    "mean": Mean,
    "oracle": Oracle,
    "two_part": TwoPart,
    "ols_interactions": OlsInteractions,
    "glm_interactions": GlmInteractions,
    "polymars": Polymars,
    "boosting": Boosting,
    "lasso": Lasso,
    "mlp": Mlp,
    "xgboost": Xgboost,
    "super_learner": SuperLearner,
    "cox": Cox,
    "weibull": Weibull,
    "exponential": Exponential,
}


def validate_learner(given: Any, info: ValidationInfo) -> Learner:
    """A learner's name or options, or the name of a model that the config has defined."""
    context = {**(info.context or {}), "validate_learner": validate_learner}
    models: Mapping[str, Learner] = context.get("models", {})
    if isinstance(given, str) and given in models:
        return models[given]
    if isinstance(given, str) and given.casefold() not in LEARNERS and ":" not in given:
        raise SettingError(unknown("model", given, [*models, *LEARNERS]))
    return choose("learner", given, LEARNERS, context, UserLearner)


AnyLearner = Annotated[Learner, PlainValidator(validate_learner), PlainSerializer(Learner.content)]
