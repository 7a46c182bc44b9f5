"""A treatment's two labels to 1 and 0."""

from dataclasses import replace

from simstudy.core.data import Table
from simstudy.core.errors import MOST_NAMES_LISTED, InputError
from simstudy.reading import labels
from simstudy.reading.labels import TRUTH, Column, label_key, number_label
from simstudy.reading.remedies import quoted


def code_treatment(table: Table, column: str, treated: str | None) -> Table:
    """`table` with 1 in `column` for the treated, and 0 for the others."""
    found = Column(table[column], table.levels.get(column, ()))
    found = (
        labels.without_unused_levels(found) if found.levels else labels.as_categories(found.values)
    )
    words = [label_key(level) for level in found.levels]
    listed = ", ".join(f"'{level}'" for level in found.levels[:MOST_NAMES_LISTED])
    if len(words) != 2:
        raise InputError(
            f"the treatment {column} must have two values, and has {len(words):,}"
            f"{': ' * bool(words)}{listed}{', ...' * (len(words) > MOST_NAMES_LISTED)}. "
            + (
                "Keep two with `filter`, list any gaps under `missing_codes`, or combine them "
                "with `derive`."
                if len(words) > 2
                else "Check the column, and that the filter keeps both groups."
            )
        )
    truths = [TRUTH.get(word) for word in words]
    understood = set(truths) == {0, 1}
    if treated is not None:
        word = label_key(number_label(treated))
        by_truth = understood and word in TRUTH
        arms = [each == TRUTH[word] for each in truths] if by_truth else [w == word for w in words]
        if not any(arms):
            raise InputError(f"{column} has no value '{treated}'. Its values are {listed}.")
    elif understood:
        arms = [truth == 1 for truth in truths]
    else:
        raise InputError(
            f"the treatment {column} has the values {listed}. Say which is the treated one, as "
            f"in `treatment: {{column: {quoted(column)}, treated: {quoted(found.levels[1])}}}`."
        )
    levels = {name: levels for name, levels in table.levels.items() if name != column}
    return replace(table.assign(column, labels.look_up(found.values, arms)), levels=levels)
