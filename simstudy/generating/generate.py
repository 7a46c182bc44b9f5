"""Data drawn from a data-generating process: the config's `generate` block."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from simstudy.core.code import CodeSetting
from simstudy.core.data import Floats, Table
from simstudy.core.errors import InputError, SettingError, located, unknown
from simstudy.core.seeds import Seed
from simstudy.core.settings import Count, Method, described
from simstudy.generating.copula import Correlation
from simstudy.generating.distributions import PROBABILITY, AnyVariable, Computed, Variable, checked

MOST_VARIABLES = 2000


class Generate(Method):
    n: Annotated[Count, Field(ge=2)]
    function: CodeSetting | None = None
    """The user's own `function(rng, n, **parameters)`, whose columns `variables` may use."""
    variables: dict[str, AnyVariable] = Field(default_factory=dict, max_length=MOST_VARIABLES)
    correlation: Correlation | None = None

    def check_names(self, given: Collection[str], parameters: Collection[str]) -> None:
        """Each expression may use the `given` columns and the variables above it."""
        known, read = dict.fromkeys(given), set[str]()
        for name, variable in self.variables.items():
            if name in parameters:
                raise SettingError("a parameter has this name too. Rename one.", "variables", name)
            for place, expression in variable.expressions().items():
                with located("variables", name, *place):
                    for later in expression.names:
                        if later in self.variables and later not in known:
                            raise InputError(f"{later} is not drawn yet. Define it above {name}.")
                    expression.check_names(known, parameters)
                read.update(expression.names)
            if name in read:  # the truth redraws variables, and needs what they were drawn from
                problem = f"this would replace the column {name}, which is in use. Rename it."
                raise SettingError(problem, "variables", name)
            known[name] = None
        self._check_extras(known, parameters)

    def _check_extras(self, known: Collection[str], parameters: Collection[str]) -> None:
        for name, variable in self.variables.items():
            if variable.missing is not None:
                with located("variables", name, "missing"):
                    variable.missing.check_names(known, parameters)
        for index, name in enumerate(self.correlation.variables if self.correlation else ()):
            if name not in self.variables:
                problem = unknown("variable", name, self.variables)
                raise SettingError(problem, "correlation", "variables", index)

    def equations(self) -> list[str]:
        lines = [
            f"{name} = {variable.value.text}"
            if isinstance(variable, Computed)
            else f"{name} ~ {described(variable.distribution, variable, skip={'distribution'})}"
            for name, variable in self.variables.items()
        ]
        return lines + (self.correlation.equations() if self.correlation else [])

    def draw(self, seed: Seed, start: Table) -> "Draw":
        """Draw every variable for the rows of `start`, whose columns the expressions may use."""
        normals = self.correlation.normals(seed, start.n) if self.correlation else {}
        return Draw(self.variables, seed, normals, start).redraw(self.variables)


@dataclass(frozen=True, eq=False)
class Draw:
    """One data set, with the random streams that made it, so it can be remade under a change."""

    variables: Mapping[str, Variable]
    seed: Seed
    normals: Mapping[str, Floats]
    table: Table

    def observed(self) -> Table:
        """The table with the gaps that variables ask for with `missing`."""
        table = self.table
        for name, variable in self.variables.items():
            if variable.missing is not None:
                with _variable(name):
                    chance = checked(variable.missing, PROBABILITY, self.table, "missing")
                hidden = self.seed.child(name, "missing").generator().random(table.n) < chance
                table = table.assign(name, np.where(hidden, np.nan, table[name]))
        return table

    def under(self, fixed: Mapping[str, float]) -> "Draw":
        """What the same random numbers give when some variables have one value in every row."""
        changed = dict.fromkeys(fixed)
        for name, variable in self.variables.items():
            uses = (used for each in variable.expressions().values() for used in each.names)
            if any(used in changed for used in uses):
                changed[name] = None
        table = self.table
        for name, value in fixed.items():
            table = table.assign(name, np.full(table.n, float(value)))
        affected = [name for name in changed if name not in fixed]
        return Draw(self.variables, self.seed, self.normals, table).redraw(affected)

    @np.errstate(all="ignore")
    def mean_of(self, name: str) -> Floats:
        """A variable's mean given those above it, or its value where that is all there is."""
        # In the copula its own noise is tied to the other variables, so is no mere noise.
        if name not in self.variables or name in self.normals:
            return self.table[name]
        variable = self.variables[name]
        with _variable(name):
            return np.broadcast_to(
                variable.expectation(*variable.arguments(self.table)), self.table.n
            )

    @np.errstate(all="ignore")  # each variable is checked instead
    def redraw(self, names: Collection[str]) -> "Draw":
        columns, levels = dict(self.table.columns), dict(self.table.levels)
        growing = Table(columns, self.table.ids, levels)
        for name in names:
            variable = self.variables[name]
            with _variable(name):
                columns[name] = self._values(name, variable, growing)
            levels.pop(name, None)
            if labels := variable.labels():
                levels[name] = labels
        return Draw(self.variables, self.seed, self.normals, Table(columns, growing.ids, levels))

    def _values(self, name: str, variable: Variable, table: Table) -> Floats:
        arguments = variable.arguments(table)
        if name in self.normals:
            values = variable.from_normal(self.normals[name], *arguments)
        else:
            values = variable.draw(self.seed.child(name).generator(), table.n, *arguments)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise InputError("some draws are too large to hold. Use smaller parameters.")
        return np.ascontiguousarray(values, dtype=float)


def _variable(name: str) -> located:
    return located("generate", "variables", name)
