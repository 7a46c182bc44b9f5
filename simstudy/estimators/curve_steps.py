"""Take the rows through one arm's hazards, step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Data, Floats, Ints
from simstudy.estimands.curves import Curves
from simstudy.estimators.hazards import dropped_out
from simstudy.kernels.curves import backward, forward
from simstudy.learners.hazard_steps import HazardSteps

BLOCK = 128
"""Rows go through the steps this many at a time, which bounds the memory."""
_Axis = tuple[Floats, Floats, Floats, int, Ints]


@dataclass(frozen=True, eq=False)
class CurveSteps:
    """One arm's hazards on one axis of time, as `kernels/curves.py` takes them."""

    data: Data
    curves: Curves
    models: Sequence[HazardSteps | None]
    causes: int

    def predictions(self) -> Floats:
        rows = np.arange(self.data.n)
        totals = self._totals(rows, np.ones(len(rows)), np.zeros(len(rows)))[0]
        return self.curves.origins[:, None] + totals

    def residuals(self, rows: Ints) -> Floats:
        totals, inverses = self._totals(rows, -np.ones(self.data.n), np.ones(self.data.n))
        return totals + self._own_gains(rows) * inverses

    def influence(self, mass: Floats, weights: Floats) -> Floats:
        """Each row's influence, through the models, on the sum of rows' totals and own gains."""
        shape = len(self.models), len(self.gains)
        by_row, by_step = np.zeros((*shape, self.data.n)), np.zeros((*shape, len(self.times)))
        lengths = np.array([np.flatnonzero(each).max(initial=-1) + 1 for each in self.gains])
        for rows, axis, (masses, _, inverses) in self._blocks(
            np.arange(self.data.n), mass, weights
        ):
            later = self._own_gains(rows) * (weights[rows] * inverses[-1])
            found = np.zeros((*shape, len(rows)))
            backward(
                *axis, weights[rows], masses, inverses, self.gains, lengths, later, found, by_step
            )
            by_row[..., rows] = found
        influence = np.zeros(by_row.shape[1:])
        for model, places, of_rows, of_steps in zip(
            self.models, self._places, by_row, by_step, strict=True
        ):
            if model:
                derivatives = np.zeros((len(self.gains), len(model.times)))
                derivatives[:, : len(places)] = of_steps[:, places]
                influence += model.influence(of_rows, derivatives)
        return influence

    def _totals(self, rows: Ints, mass: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's total by summary, and its 1 / G just before its own time."""
        found = [
            (self.gains.dot(events), inverses[-1].copy())
            for _, _, (_, events, inverses) in self._blocks(rows, mass, weights)
        ]
        return np.hstack([each[0] for each in found]), np.hstack([each[1] for each in found])

    def _blocks(
        self, rows: Ints, mass: Floats, weights: Floats
    ) -> Iterator[tuple[Ints, _Axis, tuple[Floats, Floats, Floats]]]:
        """Each block's rows, the kernels' first arguments, and what the forward pass leaves."""
        steps, censored = len(self.times), len(self.models) > self.causes
        heights = steps + 1, steps, steps + 1 if censored else 1
        space = [np.empty(height * BLOCK) for height in heights]
        for start in range(0, len(rows), BLOCK):
            own = rows[start : start + BLOCK]
            masses, events, inverses = (
                each[: height * len(own)].reshape(height, len(own))
                for each, height in zip(space, heights, strict=True)
            )
            ratios, reach = self._ratios.take(own, axis=1), self._reach.take(own, axis=1)
            axis = ratios, self._sizes[0], self._sizes[1], self.causes, reach
            forward(*axis, mass[own], weights[own], masses, events, inverses)
            yield own, axis, (masses, events, inverses)

    @cached_property
    def times(self) -> Floats:
        """The times of all the models' steps that matter, after an empty step before time 0."""
        return np.unique(np.concatenate([[-1.0], *self._own_times]))

    @cached_property
    def gains(self) -> Floats:
        gains = np.zeros((len(self.curves.summaries), len(self.times)))
        gains[:, self._places[0]] = self._event_gains[:, : len(self._places[0])]
        return gains

    @cached_property
    def _event_gains(self) -> Floats:
        if (event := self.models[0]) is None:
            return np.zeros((len(self.curves.summaries), 0))
        return event.averaged(self.curves.gains(event.model.times))

    @cached_property
    def _own_times(self) -> list[Floats]:
        """Each model's step times, up to the last that bears on a summary.

        A merged step may lie after the last summary's time, and still hold some gain.
        """
        end = self.curves.end
        if event := self.models[0]:
            end = event.times[self._event_gains.any(axis=0)].max(initial=end)
        return [each.times[each.times <= end] if each else np.empty(0) for each in self.models]

    @cached_property
    def _places(self) -> list[Ints]:
        return [self.times.searchsorted(each) for each in self._own_times]

    @cached_property
    def _sizes(self) -> Floats:
        """The sizes and then the bends, by model and step."""
        found = np.zeros((2, len(self.models), len(self.times)))
        for index, (model, places) in enumerate(zip(self.models, self._places, strict=True)):
            if model:
                found[:, index, places] = model.sizes[: len(places)], model.bends[: len(places)]
        return found

    @cached_property
    def _ratios(self) -> Floats:
        return np.array([each.ratios if each else np.zeros(self.data.n) for each in self.models])

    @cached_property
    def _reach(self) -> Ints:
        if len(self.models) == self.causes:
            return np.zeros((3, self.data.n), np.intp)
        dropped, time = dropped_out(self.data), self.data.times
        before, through = self.times.searchsorted(time), self.times.searchsorted(time, "right")
        return np.array([before, np.where(dropped, through, before), dropped * through - 1])

    def _own_gains(self, rows: Ints) -> Floats:
        gains = self.curves.gains(self.data.times[rows])
        return np.where(self.data.y[rows] == self.curves.cause, gains, 0.0)
