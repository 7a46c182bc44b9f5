"""Every method, by the name that configs use."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo

from simstudy.core.settings import choose
from simstudy.estimators.aipw import Aipw
from simstudy.estimators.base import Estimator
from simstudy.estimators.bcm import Bcm
from simstudy.estimators.coefficient import ModelCoefficient
from simstudy.estimators.crude import Crude
from simstudy.estimators.ctmle import Ctmle
from simstudy.estimators.greedy_matching import GreedyMatching
from simstudy.estimators.iptw import Iptw
from simstudy.estimators.matching import Matching
from simstudy.estimators.msm import Msm
from simstudy.estimators.regression import Regression
from simstudy.estimators.stratification import Stratification
from simstudy.estimators.tmle import Tmle
from simstudy.estimators.user import UserEstimator
from simstudy.estimators.wls import Wls

ESTIMATORS: dict[str, type[Estimator]] = {
    "regression": Regression,
    "crude": Crude,
    "iptw": Iptw,
    "wls": Wls,
    "stratification": Stratification,
    "matching": Matching,
    "bcm": Bcm,
    "greedy_matching": GreedyMatching,
    "tmle": Tmle,
    "aipw": Aipw,
    "ctmle": Ctmle,
    "coefficient": ModelCoefficient,
    "msm": Msm,
}


def _validate(given: Any, info: ValidationInfo) -> Estimator:
    """A method's name or options, on top of the config's `defaults` for that method."""
    options = {"method": given} if isinstance(given, str) else given
    if not (isinstance(options, Mapping) and isinstance(options.get("method"), str)):
        return choose("method", options, ESTIMATORS, info.context, UserEstimator)
    defaults = (info.context or {}).get("defaults", {}).get(options["method"].casefold(), {})
    estimator = choose("method", {**defaults, **options}, ESTIMATORS, info.context, UserEstimator)
    estimator._c_is_from_defaults = "c" not in options
    return estimator


AnyEstimator = Annotated[Estimator, PlainValidator(_validate)]
