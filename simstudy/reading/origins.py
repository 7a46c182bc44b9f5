"""How derived columns were made, so that they can be made again from imputed values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from simstudy.core.data import Bools, Floats, Ints
from simstudy.formula.expression import Expression
from simstudy.reading import derived
from simstudy.reading.labels import ParsedColumn


@dataclass(frozen=True, eq=False)
class Origin:
    """A column as it was read, or as one line of `derive` made it from its `inputs`."""

    name: str
    column: ParsedColumn
    expression: Expression | None = None
    inputs: "tuple[Origin, ...]" = ()

    @property
    def missing(self) -> Bools:
        return np.isnan(self.column.values)

    @property
    def lacks_an_input(self) -> Bools:
        """The missing rows that lack an input. In the others, the expression itself gave NA."""
        return np.asarray(self.missing & np.any([each.missing for each in self.inputs], axis=0))

    def computed(self, given: "Mapping[Origin, Floats]", rows: int) -> ParsedColumn:
        """The column, from new values of columns that it comes from."""
        if self in given:
            return replace(self.column, values=given[self])
        assert self.expression is not None
        columns = {each.name: each.computed(given, rows) for each in self.inputs}
        return derived.evaluate(self.expression, columns, rows)


def of_rows(origins: Mapping[str, Origin], rows: Ints) -> dict[str, Origin]:
    """The origins for some of the rows. An input that several columns share stays one object."""

    @cache
    def cut(origin: Origin) -> Origin:
        column = replace(origin.column, values=origin.column.values[rows])
        return replace(origin, column=column, inputs=tuple(map(cut, origin.inputs)))

    return {name: cut(origin) for name, origin in origins.items()}
