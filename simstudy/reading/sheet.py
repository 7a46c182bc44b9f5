"""What every file format is read into: a header, and columns of cells that know their lines."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator

from simstudy.core.data import Ints
from simstudy.core.errors import InputError, unknown
from simstudy.core.settings import Count, Settings
from simstudy.reading.numerals import Notation

MOST_COLUMNS = 20_000
MOST_CELLS = 1_000_000_000
MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " ", "point": "."}

Cells: TypeAlias = Any  # a pyarrow.ChunkedArray; pyarrow has no type annotations
Row = tuple[int, list[str]]  # a line number, and the cells that start on that line

_ByName = BeforeValidator(lambda given: {**MARKS, "\\t": "\t"}.get(str(given).casefold(), given))


class Layout(Settings):
    """Overrides for what is otherwise worked out from the file."""

    sheet: str | None = None
    separator: Annotated[Literal[",", ";", "\t", "|", " "] | None, _ByName] = None
    decimal: Annotated[Literal[".", ","] | None, _ByName] = None
    header_row: Count | None = None


@dataclass(frozen=True)
class Header:
    """Column names, and the line they were found on in formats where that is a guess."""

    source: str
    names: tuple[str, ...]
    unit: str = "row"
    line: int | None = None
    _positions: dict[str, list[int]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.names) > MOST_COLUMNS:
            raise InputError(
                f"{self.source} has {len(self.names):,} columns, and the limit is "
                f"{MOST_COLUMNS:,}. Save a copy with the columns that you need."
            )
        for position, name in enumerate(self.names):
            self._positions.setdefault(key(name), []).append(position)

    @property
    def named(self) -> tuple[str, ...]:
        return tuple(filter(None, self.names))

    def __contains__(self, name: object) -> bool:
        return key(str(name)) in self._positions

    def position(self, name: str) -> int:
        if name not in self:
            raise InputError(self.lacks(name))
        first, *others = self._positions[key(name)]
        if others:
            raise InputError(
                f"{self.place(self.line)}: columns {first + 1} and {others[0] + 1} are both "
                f"named '{name}'. Rename one."
            )
        return first

    def lacks(self, name: str, further: Sequence[str] = ()) -> str:
        message = f"{self.place(self.line)}: {unknown('column', name, [*self.named, *further])}"
        if self.line and "Did you mean" not in message:
            place, setting = (" or sheet", " or `sheet`") if self.unit == "row" else ("", "")
            message += (
                f" If the names are on another {self.unit}{place}, set `header_row`{setting}."
            )
        return message

    def place(self, line: int | None) -> str:
        return f"{self.source}, {self.unit} {line}" if line else self.source


Choose = Callable[[Header], Sequence[int]]


@dataclass(frozen=True)
class Sheet:
    """The chosen columns, handed over one at a time so that each can be freed once converted."""

    header: Header
    lines: Ints
    columns: Iterator[tuple[int, Cells]]
    notation: Notation
    notes: tuple[str, ...] = ()


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def key(text: str) -> str:
    """What names or labels share if they differ only in case, spacing or Unicode form."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def check_size(header: Header, rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{header.source}: {rows:,} rows by {columns:,} columns is over the limit of "
            f"{MOST_CELLS:,} cells. Use fewer columns or rows."
        )
