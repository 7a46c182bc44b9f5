"""Let a plasmode's effect differ between rows."""

from dataclasses import replace

import numpy as np

from simstudy.core.data import Floats, Table, is_finite
from simstudy.core.errors import SettingError, located
from simstudy.formula.expression import Expression


def effect_variation(expression: Expression, table: Table, baseline: Floats, g: Floats) -> Floats:
    """What each row adds to the effect. Its mean is 0, so the stated effect is the average."""
    ranks = {"prognosis": _centred_ranks(baseline), "propensity": _centred_ranks(g)}
    table = replace(table, columns={**ranks, **table.columns})
    with located("variation"):
        expression.check_names(table.columns)
        values = np.broadcast_to(expression.evaluate(table), table.n)
        if not is_finite(values):
            raise SettingError("this is infinite or undefined in some rows of the cohort.")
    return np.asarray(values - values.mean())


def _centred_ranks(values: Floats) -> Floats:
    """Ranks, from -1 for the least to 1 for the greatest. Ties share their mean rank."""
    ordered = np.sort(values)
    below, up_to = (ordered.searchsorted(values, side) for side in ("left", "right"))
    return np.asarray((below + up_to) / len(values) - 1)
