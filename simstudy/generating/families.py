"""One entry under `variables` that stands for several, as `X1..X10` or `cost, qaly` does."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from simstudy.core.errors import InputError, SettingError, located
from simstudy.formula.syntax import Number, parse, written
from simstudy.formula.vectors import Parameters, elements, names_in
from simstudy.generating.copula import Copula, correlations, covariances
from simstudy.generating.distributions import DISTRIBUTIONS
from simstudy.generating.variable import Variable


def family_names(key: str, parameters: Parameters) -> list[str]:
    """The names that a key stands for."""
    parts = [part.strip() for part in key.split(",")] if "," in key else [key]
    if not all(parts):
        raise InputError("a name is missing here.")
    return [name for part in parts for name in names_in(part, parameters)]


def members(
    names: list[str],
    options: Mapping[str, Any],
    parameters: Parameters,
    validate: Callable[[Mapping[str, Any]], Variable],
) -> list[Variable]:
    """A variable for each name. An option with several values gives each member its own."""
    shared = {key: value for key, value in options.items() if value is not None}
    shared = _with_copula(names, shared, parameters)
    model = DISTRIBUTIONS.get(str(shared.get("distribution", "computed")).casefold())
    own = {}
    for key in model.expression_options() if model else ():
        with located(key):
            if values := _values(shared.get(key), len(names), parameters):
                own[key] = values
    if not own:
        return [validate(shared)] * len(names)
    return [
        validate(shared | {key: values[index] for key, values in own.items()})
        for index in range(len(names))
    ]


def _values(given: Any, count: int, parameters: Parameters) -> list[Any] | None:
    """An option's value for each member, unless they all take it as it is."""
    if isinstance(given, list | tuple):
        values = list(given)
    elif isinstance(given, str):
        trees = elements(tree := parse(given), parameters)
        if trees == [tree]:
            return None
        values = [written(each) for each in trees]
    else:
        return None
    if len(values) != count:
        raise InputError(f"this has {len(values)} values for {count} variables. Give one for each.")
    return values


def _with_copula(
    names: list[str], options: dict[str, Any], parameters: Parameters
) -> dict[str, Any]:
    """The options with their copula as `correlation`, and any covariances' `sd`."""
    if "covariance" in options:
        with located("covariance"):
            if str(options.get("distribution")).casefold() != "normal":
                raise SettingError("this is for normal variables. Give a `correlation`.")
            if "sd" in options or "correlation" in options:
                raise SettingError("this takes the place of `sd` and `correlation`. Remove those.")
            matrix = covariances(options["covariance"], len(names), parameters)
            sd = np.sqrt(matrix.diagonal())
            copula = Copula.of(names, matrix / np.outer(sd, sd))
        roots = [f"sqrt({written(Number(value))})" for value in matrix.diagonal().tolist()]
        return options | {"covariance": None, "correlation": copula, "sd": roots}
    if "correlation" in options:
        with located("correlation"):
            matrix = correlations(options["correlation"], len(names), parameters)
            return options | {"correlation": Copula.of(names, matrix)}
    return options
