"""Multiple imputation by chained equations, with predictive mean matching."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from simstudy.config.model import Missing
from simstudy.core.data import Bools, Data, Floats, Ints
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from simstudy.kernels.cholesky import factorise, solve
from simstudy.kernels.neighbours import nearest_windows

ROWS_PER_PREDICTOR = 10
"""Arms with this many observed rows for each predictor are imputed apart."""


def impute(data: Data, holes: Mapping[str, Bools], options: Missing, seed: Seed) -> Data:
    """One completed data set (van Buuren and Groothuis-Oudshoorn 2011).

    Each column with `holes` is predicted in turn from all the others. Where the arms are large
    enough each is imputed apart, which keeps any interaction with treatment and unequal spread.
    """
    _refuse_unseen(data, holes)
    rng, filled = seed.generator(), {name: data[name].copy() for name in holes}
    for rows in _strata(data, holes):
        its_holes = {name: gaps[rows] for name, gaps in holes.items() if gaps[rows].any()}
        chain = _Chain(data.take(rows), its_holes, rng)
        for _ in range(options.iterations):
            for name in its_holes:
                chain.redraw(name, options.donors)
        for name in its_holes:
            filled[name][rows] = chain.values[name]
    for name, values in filled.items():
        data = data.assign(name, values)
    return data


def _refuse_unseen(data: Data, holes: Mapping[str, Bools]) -> None:
    """Filling a whole arm from the other would assume that the arms do not differ."""
    for name, gaps in holes.items():
        if gaps.all():
            raise FitError(f"{name} has no observed value to impute from")
        for arm, rows in zip(data.arm_names, data.arms, strict=True):
            if len(rows) and gaps[rows].all():
                raise FitError(f"{name} has no observed value in the {arm} arm to impute from")


def _strata(data: Data, holes: Mapping[str, Bools]) -> tuple[Ints, ...]:
    if data.treatment not in holes:
        width = sum(max(len(data.levels.get(name, ())) - 1, 1) for name in data.columns)
        fewest = min(np.count_nonzero(~gaps[rows]) for gaps in holes.values() for rows in data.arms)
        outcome_hidden = np.isnan(data.y[data.arms[0]]).all()
        if outcome_hidden or fewest >= ROWS_PER_PREDICTOR * width:
            return data.arms
    return (np.arange(data.n),)


class _Chain:
    """The current values, and the same as centred predictors: an intercept, then each column."""

    def __init__(self, data: Data, holes: Mapping[str, Bools], rng: Generator) -> None:
        self.holes, self.rng, self.levels = holes, rng, data.levels
        self.values = {name: column.copy() for name, column in data.columns.items()}
        for name, gaps in holes.items():
            self.values[name][gaps] = rng.choice(data[name][~gaps], gaps.sum())
        usable = [name for name, values in self.values.items() if not np.isnan(values).any()]
        coded = [self._coded(name) for name in usable]
        ends = np.cumsum([1, *map(len, coded)])
        self.places = {name: slice(*ends[i : i + 2]) for i, name in enumerate(usable)}
        self.predictors = np.vstack([np.ones(data.n), *coded])
        self.centre = np.append(0, self.predictors[1:].mean(axis=1))[:, None]
        self.predictors -= self.centre

    def redraw(self, name: str, donors: int) -> None:
        values, gaps, place = self.values[name], self.holes[name], self.places[name]
        seen, unseen = np.flatnonzero(~gaps), np.flatnonzero(gaps)
        if name not in self.levels:
            values[unseen] = self._matched(values[seen], seen, unseen, place, donors)
        else:
            # Level by level: is it this one, or one of the rest? That needs no order among them.
            levels, counts = np.unique(values[seen], return_counts=True)
            for level in levels[np.argsort(-counts, kind="stable")]:
                is_level = (values[seen] == level).astype(float)
                chosen = self._matched(is_level, seen, unseen, place, donors) == 1
                values[unseen[chosen]] = level
                seen, unseen = seen[is_level == 0], unseen[~chosen]
                if not len(unseen):
                    break
        self.predictors[place] = self._coded(name) - self.centre[place]

    def _matched(self, y: Floats, seen: Ints, unseen: Ints, own: slice, donors: int) -> Floats:
        """For each unseen row, the y of a seen row with a near prediction (Little 1988).

        Its prediction uses coefficients drawn from their posterior, so that imputations differ by
        as much as the model is uncertain.
        """
        x = self.predictors[:, seen]
        allowed = np.ones(len(x), dtype=bool)
        allowed[own] = False
        lower = factorise(x @ x.T, allowed)
        coefficients = solve(lower, x @ (y - y.mean()))
        predicted = coefficients @ x
        spare_rows = max(len(y) - int(np.count_nonzero(lower.diagonal())), 1)
        sigma = np.sqrt(np.sum((y - y.mean() - predicted) ** 2) / self.rng.chisquare(spare_rows))
        drawn = coefficients + sigma * solve(lower, lower @ self.rng.standard_normal(len(x)))
        wanted = drawn @ self.predictors[:, unseen]

        pool, asking = np.argsort(predicted, kind="stable"), np.argsort(wanted, kind="stable")
        rounding = 1e-14 * y.var()  # tied rows all count as donors
        start, stop = nearest_windows(
            wanted[asking], predicted[pool], min(donors, len(y)), rounding
        )
        matched = np.empty(len(unseen))
        matched[asking] = y[pool[_donors(start, stop, donors, self.rng)]]
        return matched

    def _coded(self, name: str) -> Floats:
        if name not in self.levels:
            return self.values[name][None]
        return np.equal.outer(np.arange(1, len(self.levels[name])), self.values[name]).astype(float)


def _donors(start: Ints, stop: Ints, count: int, rng: Generator) -> Ints:
    """A position in each window of near rows.

    A wide window is a crowd of tied rows, which drawn coefficients hardly ever move a gap out of.
    Its uncertainty comes instead from the Bayesian bootstrap (Rubin and Schenker 1986): each row's
    chance is itself drawn, once for all gaps.
    """
    chosen = rng.integers(start, stop)
    if (tied := stop - start > 2 * count).any():
        edges = np.append(0, rng.standard_exponential(stop.max()).cumsum())
        points = rng.uniform(edges[start[tied]], edges[stop[tied]])
        chosen[tied] = (edges.searchsorted(points) - 1).clip(start[tied], stop[tied] - 1)
    return chosen
