"""Work through a grid's cells, and say in an error which of the grid's values it depends on."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from simstudy.config.grid import CellValues
from simstudy.core.errors import InputError

TRIED_AT_EACH_END = 3
"""How many of a key's other values are tried, from each end of its list."""


class _HasValues(Protocol):
    @property
    def values(self) -> CellValues: ...


GridPoint = TypeVar("GridPoint", bound=_HasValues)
Done = TypeVar("Done")


def in_each_cell(work: Callable[[GridPoint], Done], cells: Sequence[GridPoint]) -> list[Done]:
    """Do the work in each cell.

    An error names a key's value only if another value of that key would not give the same error.
    """

    def error_in(cell: GridPoint) -> str | None:
        try:
            work(cell)
        except InputError as error:
            return str(error)
        return None

    done = []
    for cell in cells:
        try:
            done.append(work(cell))
        except InputError as error:
            causes = ", ".join(
                f"{key} = {value}"
                for key, value in cell.values.items()
                if any(error_in(other) != str(error) for other in _along(key, cell, cells))
            )
            if not causes:
                raise
            raise InputError(f"{error} (With {causes}.)") from None
    return done


def _along(key: str, cell: GridPoint, cells: Sequence[GridPoint]) -> list[GridPoint]:
    """Some of the cells that differ from this one in `key` alone."""
    others = [
        other
        for other in cells
        if [name for name, value in other.values.items() if value != cell.values[name]] == [key]
    ]
    return others[:TRIED_AT_EACH_END] + others[TRIED_AT_EACH_END:][-TRIED_AT_EACH_END:]
