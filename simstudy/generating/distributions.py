"""The distributions that a generated variable can have, by name."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from simstudy.core.settings import choose
from simstudy.generating import continuous, discrete
from simstudy.generating.allocation import Allocation
from simstudy.generating.survival import Survival
from simstudy.generating.variable import Computed, Variable

DISTRIBUTIONS: dict[str, type[Variable]] = {
    "normal": continuous.Normal,
    "bernoulli": discrete.Bernoulli,
    "uniform": continuous.Uniform,
    "gamma": continuous.Gamma,
    "chi_square": continuous.ChiSquare,
    "beta": continuous.Beta,
    "lognormal": continuous.Lognormal,
    "binomial": discrete.Binomial,
    "poisson": discrete.Poisson,
    "negative_binomial": discrete.NegativeBinomial,
    "exponential": continuous.Exponential,
    "weibull": continuous.Weibull,
    "survival": Survival,
    "t": continuous.StudentT,
    "categorical": discrete.Categorical,
    "multinomial": discrete.Multinomial,
    "allocation": Allocation,
    "computed": Computed,
}


def _validate(given: Any, info: ValidationInfo) -> Variable:
    if isinstance(given, Mapping) and "value" in given:
        given = {"distribution": "computed", **given}
    return choose("distribution", given, DISTRIBUTIONS, info.context)


AnyVariable = Annotated[Variable, PlainValidator(_validate), PlainSerializer(Variable.content)]
