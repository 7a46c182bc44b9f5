"""One simulated data set, and what the same random numbers give when a variable is set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from simstudy.core.data import Floats, Ints, Table, is_binary, is_finite
from simstudy.core.errors import InputError, located, unknown
from simstudy.core.seeds import Seed
from simstudy.formula.expression import Expression
from simstudy.generating.discrete import Levelled
from simstudy.generating.groups import RowGroups
from simstudy.generating.variable import PROBABILITY, Computed, Variable, checked

NEVER = 1e150
"""Stands for an infinite time, so that `D*T + (1 - D)*C` and `C + entry` stay finite."""


@dataclass(frozen=True, eq=False)
class Draw:
    """One simulated data set, with the random streams that let it be remade under a change.

    whole: the rows drawn. Where variables are shared in groups, whole studies of `study_rows`.
    kept: the rows of `whole` that were asked for, if not all.
    cluster: the column that numbers the clusters, if there are any.
    fixed: the variables that `under` has set.
    """

    variables: Mapping[str, Variable]
    seed: Seed
    normals: Mapping[str, Floats]
    whole: Table
    study_rows: int
    kept: Ints | None = None
    cluster: str | None = None
    fixed: frozenset[str] = frozenset()
    known_groups: dict[str, RowGroups] = field(default_factory=dict)

    @cached_property
    def table(self) -> Table:
        return self._kept_rows(self.whole)

    def observed(self) -> Table:
        """The table without the values that variables hide with `missing`."""
        table = self.whole
        for name, variable in self.variables.items():
            if variable.missing is not None:
                with _variable(name):
                    chance = checked(variable.missing, PROBABILITY, self.whole, "missing")
                u = self.seed.child(name, "missing").generator().random(table.n)
                if variable.per:
                    u = u[self._groups(variable.per, self.whole).numbers]
                table = table.assign(name, np.where(u < chance, np.nan, table[name]))
        return self._kept_rows(table)

    def under(self, fixed: Mapping[str, float | str | Expression]) -> Self:
        """What the same random numbers give when some variables have one value in every row.

        A value is a number, a level's position or its label. Infinity is held as `NEVER`. It may
        also be a rule: an expression of the variables above, as they are under the change.
        """
        changed, table, rules = set(fixed), self.whole, {}
        for name, value in fixed.items():
            if isinstance(value, Expression):
                rules[name] = Computed.model_construct(distribution="computed", value=value)
            else:
                table = table.assign(name, np.full(table.n, self._number(name, value)))
        variables, all_fixed = (
            {**self.variables, **rules},
            self.fixed.union(fixed).difference(rules),
        )
        affected = []
        for name, variable in variables.items():
            if name in rules or not (name in all_fixed or changed.isdisjoint(variable.inputs())):
                changed.add(name)
                affected.append(name)
        normals = {name: each for name, each in self.normals.items() if name not in rules}
        changes = replace(self, variables=variables, normals=normals, whole=table, fixed=all_fixed)
        return changes.redraw(affected)

    @np.errstate(all="ignore")
    def mean_of(self, name: str) -> Floats:
        """A variable's mean given those above it, or its value where that is all there is."""
        if not self._has_free_noise(name):
            return self.table[name]
        variable = self.variables[name]
        with _variable(name):
            mean = variable.expectation(*variable.arguments(self.table))
        return np.broadcast_to(mean, self.table.n)

    @np.errstate(all="ignore")
    def probabilities(self, name: str) -> Floats:
        """Each level's probability given the variables above: levels down, and data rows across.

        A 0/1 variable has two levels. Where `mean_of` gives the value, these are 0 or 1.
        """
        table = self.table
        if name not in table.levels and not is_binary(table[name]):
            raise InputError(f"{name} has no levels, and takes values other than 0 and 1.")
        if not self._has_free_noise(name):
            levels = np.arange(len(table.levels.get(name, (0, 1))))
            return np.equal.outer(levels, table[name]).astype(float)
        variable = self.variables[name]
        with _variable(name):
            arguments = variable.arguments(table)
            if isinstance(variable, Levelled):
                shares = variable.shares(*arguments)
            else:
                mean = variable.expectation(*arguments)
                shares = 1 - mean, mean
        return np.array([np.broadcast_to(share, table.n) for share in shares])

    def independent_units(self) -> Ints | None:
        """Number the independent groups of rows. None if all rows are independent."""
        pers = (variable.per for variable in self.variables.values())
        columns = set(filter(None, (self.cluster, *pers)))
        if not columns:
            return None
        units = np.arange(self.whole.n) // self.study_rows
        if len(columns) == 1:
            units = self._groups(columns.pop(), self.whole).numbers
        return units if self.kept is None else units[self.kept]

    @np.errstate(all="ignore")  # each variable is checked instead
    def redraw(self, names: Iterable[str]) -> Self:
        """Draw these variables in order, each from its own random stream."""
        columns, levels = dict(self.whole.columns), dict(self.whole.levels)
        growing = Table(columns, self.whole.ids, levels)
        for name in names:
            variable = self.variables[name]
            with _variable(name):
                columns[name] = self._column(name, variable, growing)
            levels.pop(name, None)
            if labels := variable.labels():
                levels[name] = labels
        return replace(self, whole=Table(columns, growing.ids, levels))

    def _has_free_noise(self, name: str) -> bool:
        """Whether it has noise of its own, which no copula ties to the other variables."""
        drawn = name in self.variables and not isinstance(self.variables[name], Computed)
        return drawn and name not in self.normals and name not in self.fixed

    def _column(self, name: str, variable: Variable, table: Table) -> Floats:
        normal = self.normals.get(name)
        if variable.per is None:
            return self._values(name, variable, table, normal)
        groups = self._groups(variable.per, table)
        if isinstance(variable, Computed):
            return groups.means(self._values(name, variable, table, normal))[groups.numbers]
        shared = groups.shared(table, variable.inputs(), variable.per)
        normal = None if normal is None else normal[groups.leaders]
        return self._values(name, variable, shared, normal)[groups.numbers]

    def _values(self, name: str, variable: Variable, table: Table, normal: Floats | None) -> Floats:
        arguments = variable.arguments(table)
        if normal is None:
            values = variable.draw(self.seed.child(name).generator(), table.n, *arguments)
        else:
            values = variable.from_normal(normal, *arguments)
        if values.dtype.kind == "f" and not variable.unbounded and not is_finite(values):
            raise InputError("some draws are too large to hold. Use smaller parameters.")
        return np.ascontiguousarray(values, dtype=float)

    def _groups(self, name: str, table: Table) -> RowGroups:
        if name not in self.known_groups or self.known_groups[name].column is not table[name]:
            self.known_groups[name] = RowGroups.of(table[name], self.study_rows)
        return self.known_groups[name]

    def _number(self, name: str, value: float | str) -> float:
        if not isinstance(value, str):
            return min(float(value), NEVER)
        if value not in (levels := self.whole.levels.get(name, ())):
            raise InputError(unknown(f"level of {name}", value, levels))
        return float(levels.index(value))

    def _kept_rows(self, table: Table) -> Table:
        return table if self.kept is None else table.take(self.kept)


def _variable(name: str) -> located:
    return located("generate", "variables", name)
