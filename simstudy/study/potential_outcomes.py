"""Drawn rows as they would be under each treatment, which the truth is computed from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.config.model import TruthOptions
from simstudy.core.data import TWO_ARMS, Data, Floats, Ints, is_binary, is_finite
from simstudy.core.errors import SettingError
from simstudy.estimands.base import Estimand
from simstudy.estimands.outcome import Outcome
from simstudy.formula.expression import Expression
from simstudy.generating.draw import Draw
from simstudy.periods.timeline import Timeline
from simstudy.reading.arms import levels_of
from simstudy.weighting.populations import Population
from simstudy.weighting.score import LEAST_PROBABILITY
from simstudy.weighting.trimming import Trimmed

Columns = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class PotentialOutcomes:
    """The rows of several draws, under each treatment.

    Where only its mean is wanted, an outcome is held as its mean given its causes, which has
    less noise. Any other summary needs the outcome as it was drawn.

    g: each arm's true probability, by arm and row.
    units: a number for each independent group of rows, unless the rows are all independent.
    observed: the treatment, and the outcome's columns as they were drawn.
    by_arm: the outcome's columns under each treatment, on the same random numbers and uncensored.
    weights: any sampling weights.
    """

    treatment: str
    arm_names: tuple[str, ...]
    outcome: Outcome
    g: Floats
    units: Ints | None
    observed: Columns
    by_arm: Sequence[Columns]
    weights: Floats | float = 1.0

    def __post_init__(self) -> None:
        if not all(is_finite(values) for arm in self.by_arm for values in arm.values()):
            raise SettingError(
                "the outcome is missing or infinite in some rows, so has no true mean.", "outcome"
            )

    @classmethod
    def of(
        cls,
        draws: Sequence[Draw],
        treatment: str,
        estimand: Estimand,
        options: TruthOptions,
        whole: bool,
    ) -> "PotentialOutcomes":
        """Stack the draws.

        With `whole`, the rows of one draw may depend on each other in any way.
        """
        outcome, arm_names = estimand.outcome, estimand.arm_names

        def outcomes(each: Sequence[Draw]) -> Columns:
            return {
                name: np.concatenate([_outcome(draw, name, estimand) for draw in each])
                for name in outcome.columns
            }

        levels = TWO_ARMS if arm_names == TWO_ARMS else levels_of(draws[0].table, treatment)
        order = [levels.index(name) for name in arm_names]
        drawn = np.concatenate([draw.table[treatment] for draw in draws]).astype(np.intp)
        a = np.argsort(order).astype(float)[drawn]
        g = np.hstack([draw.probabilities(treatment) for draw in draws])[order]
        if options.potential_outcomes:  # the treatment may depend on them, so is left as it is
            by_arm = [
                {outcome.main: np.concatenate([draw.table[name] for draw in draws])}
                for name in options.potential_outcomes
            ]
            observed = {outcome.main: np.choose(a.astype(int), [y[outcome.main] for y in by_arm])}
        else:
            uncensored = dict.fromkeys(options.censoring or (), math.inf)
            by_arm = [
                outcomes([draw.under({treatment: arm, **uncensored}) for draw in draws])
                for arm in order
            ]
            observed = outcomes(draws)
        observed |= {treatment: a}
        return cls(treatment, arm_names, outcome, g, _units(draws, whole), observed, by_arm)

    @classmethod
    def of_regimes(
        cls, draws: Sequence[Draw], timeline: Timeline, estimand: Estimand, whole: bool
    ) -> "PotentialOutcomes":
        """Each rule sets every treatment, and no one is censored. Rows take the arms by turns."""
        outcome = estimand.outcome
        uncensored = dict.fromkeys(timeline.columns(timeline.censored), 0.0)

        def under(draw: Draw, name: str, rules: Mapping[str, Expression]) -> Floats:
            ruled = draw.under({**rules, **uncensored})
            if not all(is_binary(ruled.table[column]) for column in rules):
                raise SettingError("this gives values other than 0 and 1.", "regimes", name)
            return _outcome(ruled, outcome.main, estimand)

        names = tuple(timeline.regimes)
        by_arm = [
            {outcome.main: np.concatenate([under(draw, name, rules) for draw in draws])}
            for name, rules in zip(names, timeline.rules, strict=True)
        ]
        y = np.array([arm[outcome.main] for arm in by_arm])
        rows = np.arange(y.shape[1])
        a, g = rows % len(names), np.full(y.shape, 1 / len(names))
        observed = {timeline.treatment: a.astype(float), outcome.main: y[a, rows]}
        return cls(timeline.treatment, names, outcome, g, _units(draws, whole), observed, by_arm)

    @property
    def a(self) -> Floats:
        return self.observed[self.treatment]

    @cached_property
    def is_consistent(self) -> bool:
        """Whether each row's outcome is that under its own arm.

        It is not where rows are censored, or are affected by each other's treatment.
        """
        return all(
            ((values == self.observed[name]) | (self.a != arm)).all()
            for arm, columns in enumerate(self.by_arm)
            for name, values in columns.items()
        )

    def members(self, population: Population) -> Floats:
        """Each row's weight in that population."""
        if not population.needs_score:
            return population.members(self.a)
        if np.isin(self.g, (0, 1)).all():
            raise SettingError(
                f"the population `{population.name}` rests on the true propensity score, and "
                f"{self.treatment} has none. Draw it as `{{distribution: bernoulli, p: ...}}`, "
                "outside any `correlation`, or give `truth: {value: ...}`.",
                "treatment",
            )
        members = population.untrimmed.tilt(np.maximum(self.g, LEAST_PROBABILITY))
        if isinstance(population, Trimmed):
            members = members * population.kept(self.g, np.ones(len(members)) * self.weights)[0]
            if not members.any():
                raise SettingError(
                    f"no one is left in the population {population.words}.", "estimand"
                )
        return members

    @cached_property
    def as_observed(self) -> Data:
        return self._data(self.observed)

    @cached_property
    def in_every_arm(self) -> Data:
        """A copy of the rows for each arm, one after another."""
        columns = {
            name: np.concatenate([arm[name] for arm in self.by_arm]) for name in self.by_arm[0]
        }
        arms = np.arange(len(self.by_arm), dtype=float).repeat(len(self.a))
        return self._data(columns | {self.treatment: arms})

    def check_follow_up(self, end: float | None, options: TruthOptions) -> None:
        """Refuse a time to an event whose truth is undefined: still censored, or with no end."""
        data = self.in_every_arm
        censored, last = data.times[data.y == 0], data.times.max()
        has_fixed_end = np.count_nonzero(censored == last) > 1
        if options.censoring != () and (censored < min(end or last, last)).any():
            state = "are still" if options.censoring else "are"
            raise SettingError(
                f"some rows {state} censored before follow-up ends, and the truth is that without "
                "censoring. Name every variable that ends follow-up early, as in "
                "`truth: {censoring: C}`.",
                *("truth", "censoring"),
            )
        if end is None and not has_fixed_end:
            raise SettingError(
                "this depends on the length of follow-up, which has no fixed end in these draws. "
                "Give one, as in `at: 5`.",
                "estimand",
            )
        if end is not None and has_fixed_end and end > last:
            raise SettingError(f"follow-up ends at {last:g}. Choose a time no later.", "at")

    def _data(self, columns: Columns) -> Data:
        ids, outcome = np.arange(len(columns[self.treatment])), self.outcome
        return Data(
            columns,
            ids,
            treatment=self.treatment,
            outcome=outcome.main,
            covariates=(),
            time=outcome.time,
            arm_names=self.arm_names,
        )


def _outcome(draw: Draw, name: str, estimand: Estimand) -> Floats:
    is_averaged = estimand.summary.is_mean and not estimand.outcome.time
    return draw.mean_of(name) if is_averaged else draw.table[name]


def _units(draws: Sequence[Draw], whole: bool) -> Ints | None:
    found, start = [], 0
    for draw in draws:
        own = np.zeros(draw.table.n, np.intp) if whole else draw.independent_units()
        if own is None:
            return None
        found.append(start + own)
        start += int(own.max()) + 1
    return np.concatenate(found)
