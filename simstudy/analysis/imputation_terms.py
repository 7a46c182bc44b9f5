"""The predictors of the chained equations, in blocks that each depend on a few columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from simstudy.analysis.imputation_model import ImputationModel, Product
from simstudy.core.data import Data, Floats, Table
from simstudy.core.errors import FitError
from simstudy.formula.design import Design
from simstudy.formula.expression import Expression
from simstudy.formula.syntax import Name
from simstudy.formula.terms import Factor, Terms
from simstudy.learners.gam import Gam

ROWS_PER_NAMED_COLUMN, ROWS_PER_ASSUMED_COLUMN = 3, 10
"""The observed rows that each predictor needs: where a formula names the term, and where not."""
MOST_ASSUMED_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class PredictorBlock:
    """Some predictors. `build` makes them, one to a row, from the columns called `names`."""

    names: frozenset[str]
    build: Callable[[Table], Floats]


def main_blocks(data: Data) -> list[PredictorBlock]:
    """A block for each column.

    A time to an event enters as its cumulative hazard (White and Royston 2009).
    """
    builders: dict[str, Callable[[Table], Floats]]
    builders = {name: partial(_coded, name) for name in data.columns}
    if data.time is not None:
        builders[data.outcome] = partial(_causes, data.outcome)
        builders[data.time] = partial(_hazards, data.time, data.outcome)
    return [PredictorBlock(frozenset([name]), build) for name, build in builders.items()]


def main_width(data: Data) -> int:
    return sum(max(len(data.levels.get(name, ())) - 1, 1) for name in data.columns)


def further_blocks(
    data: Data, model: ImputationModel, seen: int, by_arm: bool
) -> list[PredictorBlock]:
    """The analysis models' terms, as far as `seen` observed rows can support them.

    With `by_arm`, the covariates' products with the treatment are among them.
    """
    treatment = _plain(data.treatment)
    terms = model.terms
    if np.ptp(data.a) == 0:  # within an arm, A:W is W
        terms = tuple(tuple(each for each in term if each != treatment) for term in terms)
    blocks, width = {}, main_width(data)
    for term in dict.fromkeys(terms):
        if not _is_main(term):
            with suppress(FitError):  # the model that has this term fails, and says why
                block, its_width = _block(term, data)
                if (width + its_width) * ROWS_PER_NAMED_COLUMN <= seen:
                    blocks[term], width = block, width + its_width
    room = min(seen // ROWS_PER_ASSUMED_COLUMN - width, MOST_ASSUMED_COLUMNS)
    for group in _assumed_terms(data, model, by_arm):
        if len(group) <= room and (needed := _width(group, data)) <= room:
            blocks |= {term: _block(term, data)[0] for term in group}
            room -= needed
    return list(blocks.values())


def _assumed_terms(data: Data, model: ImputationModel, by_arm: bool) -> Iterator[list[Product]]:
    """Groups of terms that no formula names, each to be taken whole or not at all."""
    covariates = [_plain(name) for name in data.covariates]
    if by_arm and data.treatment:
        yield [(_plain(data.treatment), each) for each in covariates]
    if model.splines:
        gam = Gam(learner="gam")
        continuous = (each for each in covariates if gam.is_continuous(each, data))
        yield [(Factor(each.expression, "spline", gam.df),) for each in continuous]
    if model.products and len(covariates) <= MOST_ASSUMED_COLUMNS:
        yield list(combinations(covariates, 2))


def _plain(name: str) -> Factor:
    return Factor(Expression(Name(name)))


def _is_main(term: Product) -> bool:
    return not term or (term[0].column is not None and term == (_plain(term[0].column),))


def _design(term: Product, table: Table) -> Design:
    return Design.fit(Terms(term, (tuple(range(len(term))),)), table)


def _width(terms: Sequence[Product], table: Table) -> int:
    return sum(_design(term, table).width for term in terms)


def _block(term: Product, table: Table) -> tuple[PredictorBlock, int]:
    design = _design(term, table)

    def build(rows: Table) -> Floats:
        columns = [np.prod(parts, axis=0) for parts in design.columns(rows)]
        return np.array(columns).reshape(-1, rows.n)

    design.columns(table)  # raises FitError where the term is undefined
    return PredictorBlock(design.terms.names & table.columns.keys(), build), design.width


def _coded(name: str, table: Table) -> Floats:
    if name not in table.levels:
        return table[name][None]
    return np.equal.outer(np.arange(1, len(table.levels[name])), table[name]).astype(float)


def _causes(event: str, table: Table) -> Floats:
    """An indicator of the event, or of each of several that compete."""
    ended = table[event]
    return np.asarray(np.equal.outer(np.unique(ended[ended != 0]), ended), dtype=float)


def _hazards(time: str, event: str, table: Table) -> Floats:
    """Each cause's Nelson-Aalen estimate at each row's time."""
    causes = _causes(event, table)
    hazards = [cumulative_hazard(table[time], ended, np.ones(table.n)) for ended in causes]
    return np.reshape(hazards, causes.shape)


def cumulative_hazard(times: Floats, ended: Floats, risks: Floats) -> Floats:
    """Breslow's baseline at each row's time. With equal `risks` it is Nelson and Aalen's."""
    _, places = np.unique(times, return_inverse=True)
    at_risk = np.bincount(places, risks)[::-1].cumsum()[::-1]
    return np.asarray((np.bincount(places, ended) / at_risk).cumsum()[places])
