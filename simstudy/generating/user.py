"""Rows from a function that the user wrote."""

import inspect
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from simstudy.core.code import Code
from simstudy.core.data import Floats, Table
from simstudy.core.errors import InputError, reason_for
from simstudy.core.seeds import Seed, seeding_globals

Levels = Mapping[str, tuple[str, ...]]


def parameters_taken(code: Code, parameters: Mapping[str, float]) -> dict[str, float]:
    """The config's parameters that the function names, with whole numbers as integers."""
    taken = inspect.signature(code.load()).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in taken.values())
    return {
        name: int(value) if value.is_integer() else value
        for name, value in parameters.items()
        if takes_all or name in taken
    }


def rows_from(
    code: Code, parameters: Mapping[str, float], seed: Seed, n: int, known: Levels
) -> Table:
    """Call `function(rng, n, **parameters)`, which returns a DataFrame or a dict of columns."""
    function = code.load()
    try:
        with seeding_globals(seed):
            made = function(seed.generator(), n, **parameters)
    except Exception as error:
        raise InputError(f"{code.name}(rng, n, ...) failed: {reason_for(error)}") from error
    if not hasattr(made, "items"):
        raise InputError(f"{code.name} must return a DataFrame or a dict of columns.")
    columns, levels = {}, {}
    for key, given in made.items():
        name, values = str(key), np.asarray(given)
        if values.shape != (n,):
            raise InputError(
                f"{code.name} was asked for {n} rows, and {name} has shape {values.shape}."
            )
        if values.dtype.kind in "biuf":
            columns[name] = values.astype(float)
        elif (numbers := _as_numbers(values)) is not None:
            columns[name] = numbers
        else:
            columns[name], levels[name] = _coded(values, known.get(name, ()))
    return Table(columns, np.arange(n), levels)


def _as_numbers(values: Any) -> Floats | None:
    """An array of objects as floats, if it holds only numbers and missing values."""
    import pandas as pd

    missing = pd.isna(values)
    if all(isinstance(value, Real | np.bool_) for value in values[~missing]) and not missing.all():
        return np.where(missing, np.nan, values).astype(float)
    return None


def _coded(labels: Any, known: tuple[str, ...]) -> tuple[Any, tuple[str, ...]]:
    import pandas as pd

    codes, found = pd.factorize(labels)
    levels = {level: code for code, level in enumerate(sorted({*known, *map(str, found)}))}
    return np.array([*(levels[str(each)] for each in found), np.nan])[codes], tuple(levels)
