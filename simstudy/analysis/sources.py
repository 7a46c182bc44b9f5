"""Derived columns under imputation: their sources are imputed, and they are computed afterwards.

With `change: follow - base`, a row that lacks `base` still has `follow`, which the imputation of
`change` itself would never see.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.data import Data, Floats, Table
from simstudy.formula.design import MOST_LEVELS
from simstudy.reading.origins import Origin, of_rows


@dataclass(frozen=True, eq=False)
class Recoding:
    """A map from one coding of a column to another, such as from numbers to level codes."""

    before: Floats
    after: Floats

    @classmethod
    def between(cls, before: Floats, after: Floats, categorical: bool) -> "Recoding | None":
        both = ~np.isnan(before) & ~np.isnan(after)
        if not categorical and np.array_equal(before[both], after[both]):
            return None
        values, firsts = np.unique(before[both], return_index=True)
        return cls(values, after[both][firsts])


def _recoded(values: Floats, recoding: Recoding | None) -> Floats:
    if recoding is None:
        return values
    places = recoding.before.searchsorted(values).clip(max=len(recoding.before) - 1)
    return np.where(recoding.before[places] == values, recoding.after[places], np.nan)


@dataclass(frozen=True, eq=False)
class DerivedColumn:
    """A derived column. `known` is by row id, and `sources` by their names in the data."""

    origin: Origin
    known: Floats
    recoding: Recoding | None
    sources: Mapping[str, tuple[Origin, Recoding | None]]
    lowest: float

    def values(self, table: Table) -> Floats:
        """Compute the column where it is not known. It stays missing if it is undefined."""
        given = {
            source: _recoded(table[name], recoding)
            for name, (source, recoding) in self.sources.items()
        }
        found = _recoded(self.origin.computed(given, table.n).values, self.recoding)
        found = np.where(np.isfinite(found) & (found >= self.lowest), found, np.nan)
        known = self.known[table.ids]
        return np.where(np.isnan(known), found, known)


def with_sources(
    data: Data, origins: Mapping[str, Origin]
) -> tuple[Data, dict[str, DerivedColumn]]:
    """The data with the sources that are to be imputed, and the columns to compute from them."""
    in_use = {name: origin for name, origin in origins.items() if name in data.columns}
    used = {origin: name for name, origin in of_rows(in_use, data.ids).items()}
    found = {
        origin: sources
        for origin in used
        if (sources := dict.fromkeys(_sources(origin, data))).keys() != {origin}
    }
    uses = Counter([*used, *(source for sources in found.values() for source in sources)])
    # A function of one column that nothing else uses is best imputed on its own scale.
    found = {origin: its for origin, its in found.items() if sum(uses[each] for each in its) > 1}

    columns, levels, names = dict(data.columns), dict(data.levels), dict(used)
    for origin, sources in found.items():
        # What made `derive` give NA, such as an impossible value, must not be learnt from.
        disowned = origin.missing & ~np.any([each.missing for each in sources], axis=0)
        for source in (each for each in sources if each not in used):
            if source not in names:
                name = source.name
                while name in columns:  # `derive` has replaced it
                    name += "'"
                names[source], columns[name] = name, source.column.values
                levels |= {name: source.column.levels} if source.column.levels else {}
            columns[names[source]] = np.where(disowned, np.nan, columns[names[source]])

    def computed(origin: Origin) -> DerivedColumn:
        known, sources = data[used[origin]], {}
        for source in found[origin]:
            name = names[source]
            to_file = Recoding.between(columns[name], source.column.values, name in data.levels)
            sources[name] = source, to_file
        lowest = 0.0 if used[origin] == data.time else -np.inf
        recoding = Recoding.between(origin.column.values, known, used[origin] in data.levels)
        return DerivedColumn(origin, known, recoding, sources, lowest)

    widened = replace(data, columns=columns, ids=np.arange(data.n), levels=levels)
    return widened, {used[origin]: computed(origin) for origin in found}


def _sources(origin: Origin, data: Data) -> Iterator[Origin]:
    """The columns to impute in its place: itself, where its inputs have nothing to add."""
    cleans_one_column = len(origin.inputs) == 1 and "NA" in getattr(origin.expression, "names", ())
    if (
        origin.lacks_an_input.any()
        and not cleans_one_column
        and all(_can_be_imputed(each, data) for each in origin.inputs)
    ):
        for each in origin.inputs:
            yield from _sources(each, data)
    else:
        yield origin


def _can_be_imputed(origin: Origin, data: Data) -> bool:
    missing = origin.missing
    unseen_in_an_arm = any(len(rows) and missing[rows].all() for rows in data.arms)
    return not unseen_in_an_arm and len(origin.column.levels) <= MOST_LEVELS
