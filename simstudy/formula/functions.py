"""The functions and operators of expressions. All work on floats, and pass on missing values."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from simstudy.core.errors import InputError

ONLY_IN_PERIODS = "lag() and cumsum() are for the variables, models and regimes of `periods`."

Operation = Callable[..., Any]


class Function(NamedTuple):
    apply: Operation
    fewest: int = 1
    most: int = 1


def _zero_or_one(test: Operation) -> Operation:
    """Make a comparison give 0 or 1, so that `(a > 0) + (b > 0)` can be 2."""
    return lambda left, right: np.where(
        np.isnan(left) | np.isnan(right), np.nan, test(left, right).astype(float)
    )


def _and(left: Any, right: Any) -> Any:
    return np.where((left == 0) | (right == 0), 0.0, np.abs(np.sign(left) * np.sign(right)))


def _not(value: Any) -> Any:
    return 1 - np.abs(np.sign(value))


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))


def _needs_periods(value: Any) -> Any:
    """Refuse `lag` or `cumsum`. In a study with `periods`, they are replaced before this."""
    raise InputError(ONLY_IN_PERIODS)


def _power(base: Any, exponent: Any) -> Any:
    # The general power of a negative base costs as much as fifty products.
    if not exponent.ndim and float(exponent) in (2, 3, 4):
        return reduce(np.multiply, [base] * int(exponent))
    return np.power(base, exponent)


OPERATORS: dict[str, Operation] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "<": _zero_or_one(np.less),
    "<=": _zero_or_one(np.less_equal),
    ">": _zero_or_one(np.greater),
    ">=": _zero_or_one(np.greater_equal),
    "==": _zero_or_one(np.equal),
    "!=": _zero_or_one(np.not_equal),
    "&": _and,
    "|": lambda left, right: _not(_and(_not(left), _not(right))),
}
PREFIX_AND_POWER = {"-": Function(np.negative), "!": Function(_not), "^": Function(_power, 2, 2)}

_MAXIMUM = Function(lambda *values: reduce(np.maximum, values), 2, 100)
_MINIMUM = Function(lambda *values: reduce(np.minimum, values), 2, 100)
FUNCTIONS: dict[str, Function] = {
    "exp": Function(np.exp),
    "log": Function(np.log),
    "log2": Function(np.log2),
    "log10": Function(np.log10),
    "log1p": Function(np.log1p),
    "sqrt": Function(np.sqrt),
    "abs": Function(np.abs),
    "sign": Function(np.sign),
    "floor": Function(np.floor),
    "ceil": Function(np.ceil),
    "round": Function(lambda value, digits=0: np.rint(value * 10.0**digits) / 10.0**digits, 1, 2),
    "sin": Function(np.sin),
    "cos": Function(np.cos),
    "tanh": Function(np.tanh),
    "expit": Function(special.expit),
    "plogis": Function(special.expit),
    "logit": Function(special.logit),
    "qlogis": Function(special.logit),
    "pnorm": Function(special.ndtr),
    "qnorm": Function(special.ndtri),
    "max": _MAXIMUM,
    "pmax": _MAXIMUM,
    "min": _MINIMUM,
    "pmin": _MINIMUM,
    "clip": Function(np.clip, 3, 3),
    "ifelse": Function(_ifelse, 3, 3),
    "missing": Function(lambda value: np.isnan(value).astype(float)),
    "I": Function(lambda value: value),
    "lag": Function(_needs_periods),
    "cumsum": Function(_needs_periods),
}
CONSTANTS = {"pi": np.float64(np.pi), "NA": np.float64(np.nan)}
