"""A data-generating process: the rows that it starts from, and the variables drawn on them."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from simstudy.core.data import Floats, Table
from simstudy.core.errors import located
from simstudy.core.seeds import Seed
from simstudy.generating.copula import Copula
from simstudy.generating.draw import Draw
from simstudy.generating.generate import Generate
from simstudy.generating.population import SourceCohort
from simstudy.generating.sampling import MOST_CANDIDATES, Sample, SampledDraw
from simstudy.generating.user import Levels, parameters_taken, rows_from
from simstudy.generating.variable import Variable

ROWS_FOR_LEVELS = 10_000
ROWS_FOR_SHARES = 1_000_000


@dataclass(frozen=True, eq=False)
class Process:
    """Draws simulated data sets from the settings in `generate`."""

    generate: Generate
    parameters: Mapping[str, float] = field(default_factory=dict)
    """Those that `generate.function` takes. Expressions already hold their own."""
    population: SourceCohort | None = None
    wanted: frozenset[str] | None = None
    """The only names that it need draw, if not all."""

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
        for index in range(math.ceil(ROWS_FOR_LEVELS / n)):
            levels = dict(self._from_function(Seed("levels").child(index), n, levels).levels)
            if not levels:
                break
        return levels

    @property
    def fixed_size(self) -> int | None:
        """The one size that can be drawn, if any: the user's function is only asked for `n`."""
        return self.generate.n if self.generate.function else None

    def draw(self, seed: Seed, n: int) -> Draw:
        """Any number of rows, each distributed as a row of the study is."""
        if self.generate.sample:
            return self._sampled(self.generate.sample, seed, n)
        if self._is_grouped:
            return self._from_whole_studies(seed, n)
        return self._independent(self._variables, seed, n)

    def _independent(self, variables: Mapping[str, Variable], seed: Seed, n: int) -> Draw:
        normals = self._normals(variables, seed, n)
        return Draw(variables, seed, normals, self.start(seed, n), n).redraw(variables)

    def _from_whole_studies(self, seed: Seed, n: int) -> Draw:
        """Draw whole copies of the study, so that groups keep their sizes.

        A random choice of the last copy's rows makes up `n`.
        """
        size, clusters, variables = self.generate.n, self.generate.clusters, self._variables
        full, extra = divmod(n, size)
        table, kept = self.start(seed, math.ceil(n / size) * size), None
        if clusters:
            table = clusters.added_to(table, seed.child("clusters", "sizes"), size)
        if extra:
            picked = seed.child("rows", "kept").generator().choice(size, extra, replace=False)
            kept = np.concatenate([np.arange(full * size), full * size + np.sort(picked)])
        normals = self._normals(variables, seed, table.n)
        cluster = clusters.column if clusters else None
        return Draw(variables, seed, normals, table, size, kept, cluster).redraw(variables)

    def _sampled(self, sample: Sample, seed: Seed, n: int) -> Draw:
        """Choose the rows by `sample.by` and its causes, and draw the rest on those rows alone."""
        variables, first = self._variables, self._deciding_the_sample
        table, normals = sample.chosen(
            partial(self._independent, first), seed.child("sample", "candidates"), n
        )
        if self.population is None:
            table = replace(table, ids=np.arange(n))
        normals |= self._normals(variables.keys() - normals.keys(), seed, n)
        draw = SampledDraw(
            *(variables, seed, normals, table, n),
            by=sample.by,
            causes=frozenset(self.generate.behind([sample.by]) - {sample.by}),
            enrichment=lambda: sample.shares / self._shares_before_sampling,
        ).redraw(name for name in variables if name not in first)
        in_order = [name for name in table.columns if name not in variables] + list(variables)
        columns = {name: draw.whole[name] for name in in_order}
        return replace(draw, whole=replace(draw.whole, columns=columns))

    def _normals(self, names: Collection[str], seed: Seed, n: int) -> dict[str, Floats]:
        """The latent normals of each copula that holds any of these names."""
        normals: dict[str, Floats] = {}
        for copula in self._copulas:
            if any(name in names for name in copula.names):
                normals |= copula.normals(seed, n)
        return normals

    @cached_property
    def _variables(self) -> dict[str, Variable]:
        return self._behind(self.generate.variables if self.wanted is None else self.wanted)

    @cached_property
    def _deciding_the_sample(self) -> dict[str, Variable]:
        assert self.generate.sample
        return self._behind([self.generate.sample.by])

    def _behind(self, names: Iterable[str]) -> dict[str, Variable]:
        needed = self.generate.behind(names)
        return {name: each for name, each in self.generate.variables.items() if name in needed}

    @cached_property
    def _copulas(self) -> list[Copula]:
        return self.generate.copulas()

    @cached_property
    def _is_grouped(self) -> bool:
        return self.generate.is_grouped

    @cached_property
    def _shares_before_sampling(self) -> Floats:
        """The share of the population at each level of `sample.by`."""
        assert self.generate.sample
        draws = (
            self._independent(self._deciding_the_sample, Seed("shares").child(k), MOST_CANDIDATES)
            for k in range(ROWS_FOR_SHARES // MOST_CANDIDATES)
        )
        shares = [draw.probabilities(self.generate.sample.by).mean(axis=1) for draw in draws]
        return np.asarray(np.mean(shares, axis=0))

    def with_only(self, names: Iterable[str]) -> "Process":
        """A process that draws only these columns, as before, and what they depend on.

        Its draws serve the truth: `observed` may need a variable that they lack.
        """
        sample, population = self.generate.sample, self.population
        wanted = frozenset([*names, sample.by] if sample else names)
        if population:
            inputs = (variable.inputs() for variable in self.generate.variables.values())
            population = population.with_only(wanted.union(*inputs))
        return replace(self, population=population, wanted=wanted)

    @cached_property
    def given(self) -> tuple[str, ...]:
        """The columns that exist before any variable is drawn."""
        clusters = self.generate.clusters.columns if self.generate.clusters else ()
        return (*self._first_columns, *clusters)

    @cached_property
    def _first_columns(self) -> tuple[str, ...]:
        return tuple(self.start(Seed("pilot"), self.fixed_size or 1).columns)

    @property
    def width(self) -> int:
        return len(self.given) + len(self.generate.variables)

    def content(self) -> dict[str, Any]:
        """All that decides its draws, but for their number."""
        content = self.generate.content()
        if not self._is_grouped:  # otherwise n decides the groups' sizes
            del content["n"]
        if self.population:
            content["cohort"] = self.population.digest
        return {**content, "parameters": dict(self.parameters)}

    def equations(self) -> list[str]:
        function = self.generate.function
        start = [f"{', '.join(self._first_columns)} from {function.describe()}"] if function else []
        start += self.population.equations if self.population else ()
        return start + self.generate.equations()
