"""From a model's terms and a table to the matrix that a learner sees."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import chain, combinations, product
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from simstudy.core.data import Floats, Ints, Table, is_finite, read_only
from simstudy.core.errors import FitError
from simstudy.core.records import cached_property, record
from simstudy.formula.splines import natural_spline, quantile_knots
from simstudy.formula.terms import Factor, Terms

MOST_LEVELS = 1000
MOST_COLUMNS = 10_000
SHARED_CELLS = 2**22
"""A larger matrix is not kept for other fits: building it costs little beside fitting it."""
MANY_LEVELS, MANY_CELLS = 16, 2**17
"""With as many levels, and as many rows times levels, a term's indicators are not written out."""


@record
class LevelCodes:
    """Each row's level, numbered from 0."""

    codes: Ints

    @cached_property
    def members(self) -> list[Ints]:
        """The rows of each level, up to the last that has any."""
        order = np.argsort(self.codes.astype(np.int16), kind="stable")  # a radix sort
        return np.split(order, np.bincount(self.codes).cumsum()[:-1])


@record
class Indicator:
    """1 in the rows of one level, and 0 in the others. numpy writes it out when it is used."""

    levels: LevelCodes
    code: int

    @property
    def rows(self) -> Ints:
        members = self.levels.members
        return members[self.code] if self.code < len(members) else members[0][:0]

    def __len__(self) -> int:
        return len(self.levels.codes)

    def __getitem__(self, rows: Ints | slice) -> Floats:
        return np.equal(self.levels.codes[rows], self.code).astype(float)

    def __array__(self, dtype: object = None, copy: object = None) -> Floats:
        return self[:]


Column = tuple[Floats | Indicator, ...]
"""A column of a model, as the arrays whose product it is."""


class HasRows(Protocol):
    def take(self, rows: Ints) -> Self: ...


Matrix = TypeVar("Matrix", bound=HasRows)
Piece = TypeVar("Piece")


@record
class Design:
    """A model's terms, with the levels of the whole data set and the knots of the fitted rows.

    The commonest level is the reference, and stands in for a level that the fitted rows lack.
    With `pairwise`, the product of each two terms follows the terms.
    """

    terms: Terms
    levels: dict[int, Floats]
    knots: dict[int, Floats]
    pairwise: bool
    whole: Mapping[str, Floats]
    whole_size: int
    _built: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def fit(cls, terms: Terms, table: Table, pairwise: bool = False) -> "Design":
        selection = table.selection
        known: Design | None = selection.designs.get((terms, pairwise))
        if known and (selection.rows is None or not known.knots):
            return known
        levels, knots = {}, {}
        for index, factor in enumerate(terms.factors):
            if factor.kind == "spline":
                knots[index] = quantile_knots(_values(factor, table), factor.df)
            elif factor.kind == "categorical" or factor.column in table.levels:
                levels[index] = _levels_by_frequency(factor, _whole(table, {}))
        design = cls(terms, levels, knots, pairwise, selection.whole, selection.whole_size)
        if selection.rows is None or not knots:
            selection.designs[terms, pairwise] = design
        return design

    def built(self, table: Table, kind: str, build: Callable[[Table], Matrix]) -> Matrix:
        """Return `build(table)`, taking its rows from a matrix that is built once a data set.

        `kind` names the matrix in the cache.
        """
        selection = table.selection
        if selection.whole is not self.whole or selection.whole_size * self.width > SHARED_CELLS:
            # A new selection, or the table would keep a copy of each column beside the matrix.
            same_rows = selection.of_whole(selection.rows, selection.fixed)
            return build(Table(same_rows, table.ids, table.levels))
        fixed = {} if self.terms.names.isdisjoint(selection.fixed) else selection.fixed
        whole: Matrix | None = self._built.get(key := (kind, *fixed.items()))
        if whole is None:
            whole = self._built[key] = build(_whole(table, fixed))
        return whole if selection.rows is None else whole.take(selection.rows)

    def matrix(self, table: Table) -> Floats:
        """The model matrix: read-only, in column-major order and without an intercept."""
        stacked = self.built(table, "plain", lambda rows: _Stacked.of(self.columns(rows), rows.n))
        return read_only(stacked.transposed).T

    @cached_property
    def width(self) -> int:
        """The number of columns, or a few more."""
        sizes = [1] * len(self.terms.factors)
        for index, values in (self.levels | self.knots).items():
            sizes[index] = len(values)
        width = sum([math.prod(map(sizes.__getitem__, term)) for term in self.terms.products])
        return width * (width + 1) // 2 if self.pairwise else width

    def columns(self, table: Table) -> list[Column]:
        return self._in_order(self._by_term(table))

    def term_columns(self, table: Table) -> list[list[Column]]:
        """The columns of each term."""
        return list(map(list, self._by_term(table)))

    def names_by_column(self, table: Table) -> list[tuple[str, ...]]:
        """For each of `columns`, the table's columns that it is made from."""
        factors = self.terms.factors
        terms = [
            [tuple(name for index in term for name in factors[index].expression.names)] * len(its)
            for term, its in zip(self.terms.products, self.term_columns(table), strict=True)
        ]
        return self._in_order(terms)

    def _in_order(self, terms: Sequence[Iterable[tuple[Piece, ...]]]) -> list[tuple[Piece, ...]]:
        """List each term's entries, and then, if `pairwise`, those of each product of two terms."""
        if not self.pairwise:
            return list(chain.from_iterable(terms))
        listed = list(map(list, terms))
        pairs = chain.from_iterable(product(*pair) for pair in combinations(listed, 2))
        return [*chain.from_iterable(listed), *(left + right for left, right in pairs)]

    def _by_term(self, table: Table) -> list[Iterator[Column]]:
        values = [_values(factor, table) for factor in self.terms.factors]
        full: list[Sequence[Floats | Indicator]] = [[each] for each in values]
        contrasts = list(full)
        for index, knots in self.knots.items():
            full[index] = contrasts[index] = natural_spline(values[index], knots)
        for index, levels in self.levels.items():
            full[index] = self._indicators(values[index], levels, table)
            contrasts[index] = full[index][1:]
        bases = full + contrasts
        return [product(*map(bases.__getitem__, term)) for term in self.terms.codings]

    def _indicators(
        self, values: Floats, levels: Floats, table: Table
    ) -> Sequence[Floats | Indicator]:
        if len(levels) < MANY_LEVELS or len(levels) * self.whole_size < MANY_CELLS:
            return [each[:] for each in _indicators_of(values, levels)]
        # A whole column comes back for each model and treatment, and its levels are slow to find.
        known, key = table.selection.designs, (id(values), levels.tobytes())
        if key in known:
            return known[key]  # type: ignore[no-any-return]
        indicators = _indicators_of(values, levels)
        if any(values is column for column in table.selection.whole.values()):
            known[key] = indicators
        return indicators


def _indicators_of(values: Floats, levels: Floats) -> list[Indicator]:
    order = np.argsort(levels)
    codes = order[np.searchsorted(levels[order], values).clip(max=len(levels) - 1)]
    each_row = LevelCodes(np.where(levels[codes] == values, codes, 0))
    return [Indicator(each_row, code) for code in range(len(levels))]


@record
class _Stacked:
    transposed: Floats

    @classmethod
    def of(cls, columns: list[Column], n: int) -> "_Stacked":
        transposed = np.empty((len(columns), n))
        write_columns(columns, transposed)
        return cls(transposed)

    def take(self, rows: Ints) -> "_Stacked":
        return _Stacked(self.transposed.take(rows, axis=1))


def _whole(table: Table, fixed: Mapping[str, float]) -> Table:
    """The data set that `table` is a selection of."""
    selection = table.selection
    if selection.rows is None and selection.fixed == fixed:
        return table
    return Table(selection.of_whole(None, fixed), np.arange(selection.whole_size), table.levels)


def check_width(columns: list[Column]) -> None:
    if len(columns) > MOST_COLUMNS:
        raise FitError(f"the model has {len(columns):,} columns; the limit is {MOST_COLUMNS:,}")


def write_columns(columns: list[Column], transposed: Floats) -> None:
    """Multiply out each column into a row of `transposed`."""
    check_width(columns)
    for index, (first, *others) in enumerate(columns):
        transposed[index] = first
        for part in others:
            transposed[index] *= part


def _values(factor: Factor, table: Table) -> Floats:
    if factor.column is not None and factor.column in table.columns and factor.kind != "spline":
        return table.columns[factor.column]
    values = factor.expression.column(table)
    if not is_finite(values):
        raise FitError(
            f"a formula term in {', '.join(factor.expression.names)} is not a finite number in "
            "every row; look for a log, root or division of a value that is 0 or negative"
        )
    return values


def _levels_by_frequency(factor: Factor, table: Table) -> Floats:
    levels, counts = np.unique(_values(factor, table), return_counts=True)
    if len(levels) > MOST_LEVELS:
        raise FitError(
            f"{', '.join(factor.expression.names)} has {len(levels):,} levels; "
            f"a categorical term may have {MOST_LEVELS:,}"
        )
    return levels[np.argsort(-counts, kind="stable")]
