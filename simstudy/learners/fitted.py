"""A model of one data set: one fit to its rows, or a fit for each fold of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.data import Floats, Ints, Table, read_only
from simstudy.core.means import SeForm
from simstudy.core.records import cached_property, record
from simstudy.learners.base import Fit, TargetInfluence, finite


class Part(NamedTuple):
    """A fit, the rows that it was fitted to, and those that it predicts. None is every row."""

    fit: Fit
    training: Ints | None = None
    predicted: Ints | None = None


@record
class FittedModel:
    """A model of a data set's `n` rows, which predicts them under any treatment."""

    parts: Sequence[Part]
    n: int

    @cached_property
    def flags(self) -> tuple[str, ...]:
        return tuple([flag for part in self.parts for flag in part.fit.flags])

    @property
    def details(self) -> Mapping[str, Any]:
        return self.parts[0].fit.details

    @cached_property
    def parametric(self) -> bool:
        return all(part.fit.influence for part in self.parts)

    def predict(self, table: Table) -> Floats:
        """Predict each row. A model of several arms gives a row of values for each arm."""
        return self.predict_each([table])[0]  # type: ignore[no-any-return]

    def predict_each(self, tables: Sequence[Table]) -> Floats:
        """The predictions for several versions of the rows, along a first axis."""
        predictions = None
        for index, table in enumerate(tables):
            for fit, _, rows in self.parts:
                found = np.asarray(fit.predict(_take(table, rows)))
                if predictions is None:
                    predictions = np.empty((len(tables), *found.shape[:-1], self.n))
                predictions[index][..., _index(rows)] = found
        assert predictions is not None
        return read_only(finite(predictions))

    def influence(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        """Each row's influence on estimates with these derivatives in `predict(table)`.

        It is 0 for a flexible model, whose predictions are taken as known.
        """
        total = np.zeros((*derivatives.shape[:-1][:1], self.n))  # a row for each estimate
        for fit, training, rows in self.parts:
            if fit.influence:
                its = fit.influence.on(_take(table, rows), derivatives[..., _index(rows)], se)
                total[..., _index(training)] += its
        return total

    def in_target(self, table: Table, derivatives: Floats) -> Floats:
        """From an estimate's derivatives in `predict(table)` to those in each row's target."""
        total = np.zeros(self.n)
        for fit, training, rows in self.parts:
            if isinstance(fit.influence, TargetInfluence):
                its = fit.influence.in_target(_take(table, rows), derivatives[_index(rows)])
                total[_index(training)] += its
        return total

    @cached_property
    def leverage(self) -> Floats:
        """Each row's share in its own prediction, which is 0 where that is cross-fitted."""
        leverage = np.zeros(self.n)
        fit, training, predicted = self.parts[0]
        if fit.influence and predicted is None:
            leverage[_index(training)] = fit.influence.leverage()
        return leverage


def _index(rows: Ints | None) -> Ints | slice:
    return slice(None) if rows is None else rows


def _take(table: Table, rows: Ints | None) -> Table:
    return table if rows is None else table.take(rows)
