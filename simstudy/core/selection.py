"""Rows of a table's columns, which remember the table that they came from."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(eq=False, slots=True)
class Selection(Mapping[str, NDArray[np.float64]]):
    """Some `rows` of the columns in `whole` (None for all), with some columns `fixed` at a value.

    An arm, a fold, a resample and "everyone treated" are all selections of one data set. They share
    its `designs`, and so build each model matrix once. A column is copied only when it is read.
    """

    whole: Mapping[str, NDArray[np.float64]]
    whole_size: int
    rows: NDArray[np.intp] | None = None
    fixed: Mapping[str, float] = field(default_factory=dict)
    designs: dict[Hashable, Any] = field(default_factory=dict)
    _read: dict[str, NDArray[np.float64]] = field(default_factory=dict)

    def take(self, rows: NDArray[np.intp]) -> "Selection":
        return self.of_whole(rows if self.rows is None else self.rows[rows], self.fixed)

    def fixing(self, name: str, value: float) -> "Selection":
        return self.of_whole(self.rows, {**self.fixed, name: value})

    def of_whole(self, rows: NDArray[np.intp] | None, fixed: Mapping[str, float]) -> "Selection":
        return Selection(self.whole, self.whole_size, rows, fixed, self.designs)

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        if self.rows is None and name not in self.fixed:
            return self.whole[name]
        if (values := self._read.get(name)) is None:
            if name in self.fixed:
                size = self.whole_size if self.rows is None else len(self.rows)
                values = np.full(size, self.fixed[name])
            else:
                values = self.whole[name][self.rows]
            values.setflags(write=False)
            self._read[name] = values
        return values

    def __contains__(self, name: object) -> bool:
        return name in self.whole

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole)

    def __len__(self) -> int:
        return len(self.whole)
