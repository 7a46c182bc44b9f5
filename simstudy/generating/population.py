"""A cohort as the population that a study's data sets are drawn from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from simstudy.core.data import Floats, Ints, Table
from simstudy.core.seeds import Seed


@dataclass(frozen=True, eq=False)
class SourceCohort:
    """The cohort whose rows a study resamples.

    The cells of a grid share `table`, so that workers map one copy of it.

    digest: stands for all that decides the columns.
    predicted: further columns, which go with their rows.
    noise: columns that are resampled apart from the rows, such as residuals.
    """

    table: Table
    digest: str
    predicted: Mapping[str, Floats] = field(default_factory=dict)
    noise: Mapping[str, Floats] = field(default_factory=dict)
    equations: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def resample(self, seed: Seed, n: int) -> Table:
        """Rows drawn with replacement. The copies of one row keep its id."""

        def rows(name: str) -> Ints:
            return seed.child(name).generator().integers(self.table.n, size=n)

        whole = replace(self.table, columns={**self.table.columns, **self.predicted})
        table = whole.take(rows("rows"))
        for name, values in self.noise.items():
            table = table.assign(name, values[rows(name)])
        return table

    def with_only(self, names: Collection[str]) -> "SourceCohort":
        """The same cohort with only these columns. It draws the same rows."""
        columns = {name: values for name, values in self.table.columns.items() if name in names}
        levels = {name: labels for name, labels in self.table.levels.items() if name in names}
        return replace(self, table=replace(self.table, columns=columns, levels=levels))
