"""A table as plain text, which each output format lays out and escapes in its own way."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from simstudy.report.mathematics import readable


@dataclass(frozen=True)
class TableColumn:
    """A column's header. Neighbours with the same `group` stand under one spanning heading."""

    header: str
    numeric: bool = True
    group: str = ""


@dataclass(frozen=True)
class Heading:
    """A row across all columns. A major heading spans the minor ones below it."""

    text: str
    major: bool = False


Cells = tuple[str, ...]
TableRows = tuple[Heading | Cells, ...]


@dataclass(frozen=True)
class TextTable:
    """A table for printing. Its first column names each row."""

    title: str
    columns: tuple[TableColumn, ...]
    rows: TableRows
    notes: tuple[str, ...] = ()

    @property
    def body(self) -> list[Cells]:
        return [row for row in self.rows if not isinstance(row, Heading)]

    def with_columns(self, kept: Sequence[int]) -> "TextTable":
        """The table with only the columns at these positions."""
        rows = (
            row if isinstance(row, Heading) else tuple(row[k] for k in kept) for row in self.rows
        )
        return replace(self, columns=tuple(self.columns[k] for k in kept), rows=tuple(rows))


def spans(columns: Iterable[TableColumn]) -> list[tuple[str, int]]:
    """Each group and its number of columns, from left to right; none if no column has a group."""
    runs = [(group, len(list(run))) for group, run in groupby(each.group for each in columns)]
    return runs if any(group for group, _ in runs) else []


def columns_of(first: str, *numeric: str) -> tuple[TableColumn, ...]:
    return TableColumn(first, numeric=False), *map(TableColumn, numeric)


def sections(parts: Iterable[tuple[str, Iterable[Cells]]], *, major: bool = False) -> TableRows:
    """Each part's rows, under its title if it has one."""
    rows: list[Heading | Cells] = []
    for title, cells in parts:
        rows += [Heading(title, major), *cells] if title else cells
    return tuple(rows)


def filled(*tables: TextTable) -> list[TextTable]:
    return [table for table in tables if table.body]


def one_line(text: str) -> str:
    """The text as any format but LaTeX shows it: on one line, with its mathematics in letters."""
    return readable(without_controls(text))


def without_controls(text: str) -> str:
    """The text without line breaks or control characters, which no format can show in a cell."""
    if text.isprintable():
        return text
    return " ".join("".join(" " if unicodedata.category(c) == "Cc" else c for c in text).split())


def shortened(text: str, length: int) -> str:
    """Cut text to `length` characters. The end is kept, as like names often differ only there."""
    if len(text) <= length:
        return text
    tail = length // 3
    return f"{text[: length - tail - 1]}…{text[-tail:]}"
