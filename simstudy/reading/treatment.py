"""A treatment's two labels to 1 and 0."""

from dataclasses import replace

import numpy as np

from simstudy.core.data import TWO_ARMS, Table
from simstudy.core.errors import InputError
from simstudy.reading import labels
from simstudy.reading.arms import some_labels, values_of_treatment
from simstudy.reading.labels import TRUTH, label_key, number_label
from simstudy.reading.remedies import quoted


def labels_of_arms(table: Table, column: str, treated: str) -> dict[str, str]:
    """The label in `column` of the controls, and of the treated."""
    found, _ = values_of_treatment(table, column)
    coded = code_treatment(table, column, treated)[column]
    return {
        name: found.levels[int(found.values[np.argmax(coded == arm)])]
        for arm, name in enumerate(TWO_ARMS)
    }


def code_treatment(table: Table, column: str, treated: str | None) -> Table:
    """Recode `column` as 1 for the treated, named by label or by code, and 0 for the rest."""
    found, codes = values_of_treatment(table, column)
    shown = some_labels(found.levels)
    if len(codes) != 2:
        remedy = "Check the column, and that the filter keeps both groups."
        if len(codes) > 2:
            remedy = "Keep two with `filter` or `missing_codes`, or combine them with `derive`."
        raise InputError(
            f"the treatment {column} must have two values, and has {len(codes):,}: "
            f"{shown or 'it is empty'}. {remedy}"
        )
    truths = labels.truths(found.levels) or labels.truths(codes)
    named = labels.matching(number_label(treated or ""), found.levels)
    named = named or labels.matching(number_label(treated or ""), codes)
    truth = 1 if treated is None else TRUTH.get(label_key(treated))
    if not named and set(truths) == {0, 1} and truth is not None:
        named = [truths.index(truth)]
    if len(named) != 1 and treated is not None:
        raise InputError(f"{column} has no value '{treated}'. Its values are {shown}.")
    if len(named) != 1:
        raise InputError(
            f"{column} has the values {shown}. Say which is the treated one, as "
            f"in `treatment: {{column: {quoted(column)}, treated: {quoted(found.levels[1])}}}`."
        )
    arms = labels.look_up(found.values, [at in named for at in (0, 1)])
    levels = {name: levels for name, levels in table.levels.items() if name != column}
    return replace(table.assign(column, arms), levels=levels)
