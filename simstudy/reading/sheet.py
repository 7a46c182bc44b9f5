"""What every file format is read into: a header, and columns of cells that know their lines."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import AfterValidator, BeforeValidator

from simstudy.core.data import Ints
from simstudy.core.errors import InputError, unknown
from simstudy.core.files import known_encoding
from simstudy.core.settings import Count, Settings, Several

MOST_COLUMNS, MOST_CELLS = 20_000, 1_000_000_000
"""A table beyond these is refused before it is read: as floats, so many cells take 8 GB."""
MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " ", "point": "."}

Cells: TypeAlias = Any  # a pyarrow.ChunkedArray; pyarrow has no type annotations

_ByName = BeforeValidator(lambda given: {**MARKS, "\\t": "\t"}.get(str(given).casefold(), given))


class Layout(Settings):
    """Answers to what the file itself may leave open."""

    sheet: str | None = None
    """A worksheet's name, or its number from 1."""
    encoding: Annotated[str, AfterValidator(known_encoding)] | None = None
    """Such as `shift_jis` or `cp1251`, where the default is wrong."""
    separator: Annotated[Literal[",", ";", "\t", "|", " "] | None, _ByName] = None
    """`comma`, `semicolon`, `tab`, `pipe` or `space`; by default the one that fits."""
    header_row: Count | None = None
    """The line or row that holds the column names, from 1."""
    skip_rows: Several[Count] | None = None
    """Lines or rows that are not data. `[]` says that none is a total."""
    decimal: Annotated[Literal[".", ","] | None, _ByName] = None
    """`point` or `comma`; by default what the first 200 rows use."""
    thousands: Literal["space"] | None = None
    """Reads `120 100` as one number."""
    brackets: Literal["negative"] | None = None
    """Reads `(3.5)` as -3.5."""


class Header:
    """Column names, and the line they were found on in formats where it had to be found."""

    def __init__(self, source: str, names: Sequence[str], unit: str = "row", line: int = 0) -> None:
        self.source, self.names, self.unit, self.line = source, tuple(map(tidy, names)), unit, line
        self.named = tuple(filter(None, self.names))
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(key(name), []).append(position)

    def __contains__(self, name: object) -> bool:
        return key(str(name)) in self._positions

    def position(self, name: str) -> int:
        """Letter case is ignored, unless it is all that tells two columns apart."""
        if name not in self:
            problem = f"{self.place(self.line)}: {unknown('column', name, self.named)}"
            if self.line and "Did you mean" not in problem:
                problem += " If the names are elsewhere, set `header_row` or `sheet`."
            raise InputError(problem)
        alike = self._positions[key(name)]
        first, *others = [at for at in alike if self.names[at] == tidy(name)] or alike
        if others:
            raise InputError(
                f"{self.place(self.line)}: columns {first + 1} and {others[0] + 1} are both "
                f"named '{name}'. Rename one."
            )
        return first

    def spelt(self, name: str) -> str:
        return self.names[self.position(name)]

    def place(self, line: int) -> str:
        return f"{self.source}, {self.unit} {line}" if line else self.source

    def check_size(self, rows: int, columns: int) -> None:
        if len(self.names) > MOST_COLUMNS or rows * columns > MOST_CELLS:
            raise InputError(
                f"{self.source} is over the limit of {MOST_COLUMNS:,} columns, or of "
                f"{MOST_CELLS:,} cells in use. Save a copy with the columns and rows that you need."
            )


@dataclass(frozen=True)
class Body:
    """The chosen columns by position, with the value labels of those that have any.

    `decimal` is the mark that the file shows; `doubtful` has those that may separate thousands.
    """

    lines: Ints
    columns: dict[int, Cells]
    notes: Sequence[str] = ()
    labels: dict[int, dict[float, str]] = field(default_factory=dict)
    decimal: str | None = None
    doubtful: str = ","


class DataSheet(NamedTuple):
    header: Header
    read: Callable[[Sequence[int]], Body]


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def key(text: str) -> str:
    """What names or labels share if they differ only in case, spacing or Unicode form."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()
