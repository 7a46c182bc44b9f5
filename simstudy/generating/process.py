"""A data-generating process: the rows that it starts from, and the variables drawn on them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core.data import Table
from simstudy.core.errors import located
from simstudy.core.seeds import Seed
from simstudy.generating.generate import Draw, Generate
from simstudy.generating.population import Population
from simstudy.generating.user import Levels, parameters_taken, rows_from

ROWS_FOR_LEVELS = 10_000


@dataclass(frozen=True, eq=False)
class Process:
    generate: Generate
    parameters: Mapping[str, float] = field(default_factory=dict)
    """Those that `generate.function` takes. Expressions already hold their own."""
    population: Population | None = None

    @classmethod
    def of(cls, generate: Generate, parameters: Mapping[str, float]) -> "Process":
        with located("generate", "function"):
            return cls(
                generate,
                parameters_taken(generate.function, parameters) if generate.function else {},
            )

    def start(self, seed: Seed, n: int) -> Table:
        """The rows before any variable is drawn."""
        if self.population:
            return self.population.resample(seed.child("cohort"), n)
        if self.generate.function is None:
            return Table({}, np.arange(n))
        return self._from_function(seed, n, self._usual_levels)

    def _from_function(self, seed: Seed, n: int, levels: Levels) -> Table:
        assert self.generate.function
        with located("generate", "function"):
            return rows_from(
                self.generate.function, self.parameters, seed.child("function"), n, levels
            )

    @cached_property
    def _usual_levels(self) -> Levels:
        """The labels in some thousands of rows, so that a rare one is known where it is absent."""
        n, levels = self.generate.n, dict[str, tuple[str, ...]]()
        for index in range(-(-ROWS_FOR_LEVELS // n)):
            levels = dict(self._from_function(Seed("levels").child(index), n, levels).levels)
            if not levels:
                break
        return levels

    @property
    def fixed_size(self) -> int | None:
        """The user's function is only asked for the study's n, since its design may need that."""
        return self.generate.n if self.generate.function else None

    def draw(self, seed: Seed, n: int) -> Draw:
        return self.generate.draw(seed, self.start(seed, n))

    def with_only(self, names: Iterable[str]) -> "Process":
        """It draws these columns as before, and copies no more of a cohort than it must."""
        if self.population is None:
            return self
        variables = self.generate.variables.values()
        inputs = (each.names for variable in variables for each in variable.expressions().values())
        return replace(self, population=self.population.with_only(set(names).union(*inputs)))

    @cached_property
    def given(self) -> tuple[str, ...]:
        """The columns of `start`."""
        return tuple(self.start(Seed("pilot"), self.fixed_size or 1).columns)

    @property
    def width(self) -> int:
        return len(self.given) + len(self.generate.variables)

    def content(self) -> dict[str, Any]:
        """All that decides its draws, but for their number."""
        content = {key: value for key, value in self.generate.content().items() if key != "n"}
        if self.population:
            content["cohort"] = self.population.digest
        return {**content, "parameters": dict(self.parameters)}

    def equations(self) -> list[str]:
        function = self.generate.function
        start = [f"{', '.join(self.given)} from {function.describe()}"] if function else []
        start += self.population.equations if self.population else ()
        return start + self.generate.equations()
