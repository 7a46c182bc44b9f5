"""Columns of numbers, and the roles they play in an analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simstudy.core.errors import FitError
from simstudy.core.records import cached_property
from simstudy.core.sampling import SIMPLE, Sampling
from simstudy.core.selection import Selection

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

TWO_ARMS = ("control", "treated")
OBSERVED = "(observed)"
"""The name of the column that is 1 where the outcome was observed, if it was not in every row."""
ONE_ARM = ("everyone",)
FITTED_SCORE = "fitted_score"
"""What the formula of a model whose coefficient is wanted calls g."""
TRUE_SCORE = " true score"
"""The column of a replicate that `g: oracle` reads. No variable can have this name."""


@dataclass(frozen=True, eq=False)
class Table:
    """Read-only float columns of one length.

    A categorical column holds positions in its entry of `levels`. `ids` numbers the original
    rows, so the copies that a resample makes of one row can be told from distinct rows.
    """

    columns: Mapping[str, Floats]
    ids: Ints
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    sampling: Sampling = field(default=SIMPLE, kw_only=True)

    def __post_init__(self) -> None:
        if type(self.columns) is not Selection:
            for column in self.columns.values():
                column.setflags(write=False)

    @property
    def n(self) -> int:
        return len(self.ids)

    @cached_property
    def sampling_weights(self) -> Floats:
        """Each row's sampling weight, which is 1 unless the design gives another."""
        return read_only(
            np.ones(self.n) if self.sampling.weights is None else self.sampling.weights
        )

    @property
    def observed(self) -> Bools | None:
        """Which rows have an observed outcome, or None if all do.

        The other rows hold a placeholder, which is given no weight.
        """
        return np.asarray(self.columns[OBSERVED] == 1) if OBSERVED in self.columns else None

    @property
    def selection(self) -> Selection:
        """These rows, as a selection from the whole data set."""
        columns = self.columns
        return columns if type(columns) is Selection else Selection(columns, self.n)

    def as_whole(self) -> Self:
        """The same table as a data set of its own, whose selections share model matrices."""
        return self._selecting(Selection(dict(self.columns), self.n))

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]

    def is_numeric(self, name: str) -> bool:
        """Whether it holds its own values: numbers, or categories named 0, 1, 2 and so on."""
        return all(level == str(code) for code, level in enumerate(self.levels.get(name, ())))

    def take(self, rows: Ints) -> Self:
        columns, sampling = self.selection.take(rows), self.sampling.take(rows)
        return self._selecting(columns, ids=self.ids[rows], sampling=sampling)

    def _selecting(self, columns: Selection, **changes: object) -> Self:
        """`replace` with a selection, without the cost of a frozen class's `__init__`."""
        table, values = object.__new__(type(self)), vars(self)
        kept = {name: values[name] for name in self.__dataclass_fields__}
        vars(table).update(kept, columns=columns, **changes)
        return table

    def assign(self, name: str, values: Floats) -> Self:
        return replace(self, columns={**self.columns, name: values})


@dataclass(frozen=True, eq=False)
class Episodes:
    """Spells of exposure: patient `ids[k]` is exposed in (begin[k], end[k]].

    They are sorted by patient and then by time.

    The `ids` are a table's, so one record serves every subset and resample of its rows.
    """

    ids: Ints
    begin: Floats
    end: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Data(Table):
    """A table with a treatment, an outcome and covariates.

    An arm is a rule that sets the treatment: arm k gives everyone treatment k. `under` applies the
    rule, and `arms` finds the rows that followed it. Arm 0 is the reference. Where there is no
    treatment its name is empty, and all the rows are in that one arm.
    """

    treatment: str
    outcome: str
    covariates: tuple[str, ...]
    time: str | None = None
    """The column of follow-up times, where the outcome says whether each ended in an event."""
    episodes: Episodes | None = None
    """Exposure that varies in time. A hazard ratio uses it in place of the treatment."""
    arm_names: tuple[str, ...] = TWO_ARMS

    @property
    def a(self) -> Floats:
        """The treatment."""
        return self.columns[self.treatment] if self.treatment else np.zeros(self.n)

    @property
    def y(self) -> Floats:
        """The outcome."""
        return self.columns[self.outcome]

    @property
    def times(self) -> Floats:
        """Each row's follow-up time. `y` is then 1 where it ended in the event."""
        if self.time is None:
            raise FitError("there are no event times: that needs `outcome: {time: T, event: D}`")
        return self.columns[self.time]

    @property
    def w(self) -> Floats:
        """The covariates as a new matrix; a categorical one as indicators of all levels but one."""
        columns = [
            self.columns[name] == code if name in self.levels else self.columns[name]
            for name in self.covariates
            for code in (range(1, len(self.levels[name])) if name in self.levels else [0])
        ]
        return np.array(columns, dtype=float).reshape(-1, self.n).T

    @cached_property
    def in_arm(self) -> Bools:
        """Whether each row is in each arm, with a row of the result for each arm."""
        a = self.a
        return np.array([a == arm for arm in range(len(self.arm_names))])

    @cached_property
    def arms(self) -> tuple[Ints, ...]:
        """The row numbers of each arm."""
        return tuple([members.nonzero()[0] for members in self.in_arm])

    def under(self, arm: int) -> Self:
        """The same rows with everyone given one arm's treatment."""
        return self._counterfactuals[arm]

    @cached_property
    def _counterfactuals(self) -> Sequence[Self]:
        fixing, arms = self.selection.fixing, range(len(self.arm_names))
        return [self._selecting(fixing(self.treatment, float(arm))) for arm in arms]


def names_of_arms(table: Table, treatment: str, labelled: bool) -> tuple[str, ...]:
    if not treatment:
        return ONE_ARM
    return table.levels[treatment] if labelled else TWO_ARMS


def read_only(values: Floats) -> Floats:
    """Mark an array read-only, so that no estimator can alter what others share."""
    values.setflags(write=False)
    return values


def is_binary(values: Floats) -> bool:
    return bool(np.count_nonzero(values) == np.count_nonzero(values == 1))


def is_finite(values: Floats) -> bool:
    finite = np.isfinite(values)
    return bool(np.count_nonzero(finite) == finite.size)


def weighted(values: Floats, weights: Floats | None) -> Floats:
    """The values times any weights."""
    return values if weights is None else weights * values


def extremes(values: Floats) -> tuple[float, float]:
    """The least and the greatest, or NaN if any is. On a short array, `min` and `max` cost more."""
    return values.item(values.argmin()), values.item(values.argmax())
