"""The chained equations of one arm, or of all rows: their current values, and one step."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from simstudy.analysis import outcome_likelihood
from simstudy.analysis.candidates import candidates_for
from simstudy.analysis.donors import match, matched_levels
from simstudy.analysis.imputation_terms import PredictorBlock, main_blocks
from simstudy.analysis.outcome_likelihood import Likelihood
from simstudy.analysis.sources import DerivedColumn
from simstudy.core.data import Bools, Data, Floats, Ints, Table
from simstudy.core.errors import FitError
from simstudy.learners.dense_matrix import BLOCK_CELLS

AnyTable = TypeVar("AnyTable", bound=Table)


class ChainedEquations:
    """One imputation in progress. It starts from observed values, drawn at random.

    `predictors` has each block of predictors, centred.
    """

    def __init__(
        self,
        data: Data,
        missing: Mapping[str, Bools],
        computed: Mapping[str, DerivedColumn],
        rng: Generator,
    ) -> None:
        self.missing, self.computed, self.rng = missing, computed, rng
        self.stand_ins = {
            name: np.nanquantile(each.known, 0.5, method="lower") for name, each in computed.items()
        }
        columns = dict(data.columns)
        for name, rows in missing.items():
            columns[name] = data[name].copy()
            columns[name][rows] = rng.choice(data[name][~rows], rows.sum())
        self.data = self._recomputed(replace(data, columns=columns), computed)
        self.predictors: dict[PredictorBlock, Floats] = {}
        self.add(main_blocks(self.data))

    def add(self, blocks: Sequence[PredictorBlock]) -> None:
        for block in blocks:
            built = block.build(self.data)
            self.predictors[block] = built - built.mean(axis=1, keepdims=True)

    def is_curved(self, name: str) -> bool:
        """Whether any predictor but its own main term depends on this column."""
        return len(self._blocks_of([name])) > 1

    def redraw(self, name: str, donors: int) -> None:
        """Predictive mean matching, on every predictor that does not depend on this column."""
        rows, x = self.missing[name], self._matrix(without=[name])
        y, seen, asking = self.data[name][~rows], x[:, ~rows], x[:, rows]
        if name in self.data.levels:
            self._fill(name, matched_levels(y, seen, asking, donors, self.rng))
        else:
            self._fill(name, y[match(y, seen, asking, donors, self.rng)])

    def redraw_compatibly(self, name: str, outcomes: Sequence[str], first: bool) -> None:
        """Draw x with chance f(x | others) f(y | x, others) (Bartlett and others 2015).

        Candidates come from the first factor, and the current value is one of them. The models
        are fitted to all rows; or at `first`, while the imputed values are still random, to the
        observed ones.
        """
        rows = np.flatnonzero(self.missing[name])
        fitted = ~self.missing[name] if first else np.ones(self.data.n, dtype=bool)
        x, categorical = self._matrix(without=[name, *outcomes]), name in self.data.levels
        candidates, scores = candidates_for(
            self.data[name], categorical, self.missing[name], x, fitted, self.rng
        )
        scores += self.rng.gumbel(size=scores.shape)  # the largest is then a weighted draw
        if not self._terms_are_defined(name, candidates):
            observed = self.data[name][~self.missing[name]]
            candidates = candidates.clip(observed.min(), observed.max())
        for likelihood, blocks in self._likelihoods(outcomes, fitted):
            eta = self._linear_predictors(name, candidates, likelihood.coefficients, blocks)
            scores -= likelihood.loss(rows[:, None], eta)
        self._fill(name, candidates[np.arange(len(rows)), scores.argmax(axis=1)])

    def _terms_are_defined(self, name: str, candidates: Floats) -> bool:
        """Whether the terms exist at all the candidates. log(100 - x), say, does not above 100."""
        extremes = np.column_stack([candidates.min(axis=1), candidates.max(axis=1)])
        table = self._trying(name, np.flatnonzero(self.missing[name]), extremes)
        try:
            for block in self._blocks_of([name]):
                if self.data.time not in block.names:
                    block.build(table)
        except FitError:
            return False
        return True

    def _likelihoods(
        self, outcomes: Sequence[str], fitted: Bools
    ) -> Iterator[tuple[Likelihood, list[PredictorBlock]]]:
        """A model of each outcome given those before it, or of each cause's hazard."""
        data, rng = self.data, self.rng
        if data.time is not None:
            blocks, x = self._blocks_without(outcomes), self._matrix(without=outcomes)
            for cause in np.unique(data.y[data.y != 0]):
                ended = (data.y == cause).astype(float)
                if found := outcome_likelihood.of_times(data.times, ended, x, fitted, rng):
                    yield found, blocks
            return
        for position, name in enumerate(outcomes):
            y, later = data[name], outcomes[position:]
            if name in data.levels:
                y = (y == np.bincount(y.astype(np.intp)).argmax()).astype(float)
            if found := outcome_likelihood.of_values(y, self._matrix(later), fitted, rng):
                yield found, self._blocks_without(later)

    def _linear_predictors(
        self, name: str, candidates: Floats, coefficients: Floats, blocks: Sequence[PredictorBlock]
    ) -> Floats:
        """The linear predictor at each candidate. A row's first is its current value."""
        rows, own = np.flatnonzero(self.missing[name]), self._blocks_of([name])
        ends = np.cumsum([1, *(len(self.predictors[block]) for block in blocks)])
        slopes = dict(zip(blocks, np.split(coefficients, ends)[1:], strict=False))
        current = coefficients[0] + sum(slopes[each] @ self.predictors[each] for each in blocks)
        moving = [block for block in blocks if block in own]
        width = candidates.shape[1] * max(len(slopes[block]) for block in moving)
        parts = []
        for some in np.array_split(np.arange(len(rows)), 1 + len(rows) * width // BLOCK_CELLS):
            if len(some):
                table = self._trying(name, rows[some], candidates[some])
                parts.append(sum(slopes[block] @ block.build(table) for block in moving))
        moved = np.concatenate(parts).reshape(candidates.shape)
        return np.asarray(current[rows, None] + moved - moved[:, :1])

    def _trying(self, name: str, rows: Ints, candidates: Floats) -> Table:
        """A row for each candidate, with the columns that the predictors of `name` read."""
        rows, changing = rows.repeat(candidates.shape[1]), self._dependants([name])
        read = set[str]().union(*(block.names for block in self._blocks_of([name])))
        read.update(*(self.computed[each].sources for each in changing - {name}))
        columns = {each: self.data[each][rows] for each in read} | {name: candidates.ravel()}
        table = Table(columns, self.data.ids[rows], self.data.levels)
        return self._recomputed(table, changing - {name})

    def _fill(self, name: str, imputed: Floats) -> None:
        values = self.data[name].copy()
        values[self.missing[name]] = imputed
        changing = self._dependants([name]) - {name}
        self.data = self._recomputed(self.data.assign(name, values), changing)
        self.add(self._blocks_of([name]))

    def _recomputed(self, table: AnyTable, names: Collection[str]) -> AnyTable:
        for name in names:
            values = self.computed[name].values(table)
            table = table.assign(name, np.nan_to_num(values, nan=self.stand_ins[name]))
        return table

    def _dependants(self, names: Collection[str]) -> set[str]:
        """These columns, and those that are computed from them."""
        found = (name for name, each in self.computed.items() if each.sources.keys() & names)
        return {*names, *found}

    def _blocks_of(self, names: Collection[str]) -> list[PredictorBlock]:
        changing = self._dependants(names)
        return [block for block in self.predictors if block.names & changing]

    def _blocks_without(self, names: Collection[str]) -> list[PredictorBlock]:
        changing = self._dependants(names)
        return [block for block in self.predictors if not block.names & changing]

    def _matrix(self, without: Collection[str]) -> Floats:
        blocks = self._blocks_without(without)
        return np.vstack([np.ones(self.data.n), *map(self.predictors.__getitem__, blocks)])
