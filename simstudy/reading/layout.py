"""Telling a table from what surrounds it: titles above, and summaries and notes below."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow.compute as pc

from simstudy.core.data import Bools, Ints
from simstudy.core.errors import InputError, SettingError
from simstudy.reading.labels import MISSING, ParsedColumn
from simstudy.reading.numerals import numeral
from simstudy.reading.remedies import Answer, UnclearError, excerpt
from simstudy.reading.sheet import Header, Layout, key

SAMPLED_ROWS, MARGIN_ROWS = 200, 50
"""The rows at the top that are searched for the names, and at the bottom for footnotes."""
MOST_CELLS_OF_NOTE = 2
"""A footnote fills a cell, or a mark and a cell."""
FEWEST_SUMMED = 10
"""In a shorter column, the last value may well equal the sum of the others by chance."""
MOST_CLOSING_SUMMARIES = 10
SUMMARY_SHARE_AT_AN_END, SUMMARY_SHARE_WITHIN, FEW_SUMMARIES = 0.05, 0.01, 3
"""A label such as Total in more than this share of the rows is a category. In a short table there
may be `FEW_SUMMARIES`, if they are no more than a quarter of it."""
SheetRow = tuple[int, list[str]]  # a line number, and the cells that start on that line

_TOTAL = r"(?:grand |sub-?)?totals?(?:\W.*)?|.* totals?|sum"
_STATISTIC = r"mean|average|avg|median|min(?:imum)?|max(?:imum)?|sd|std\.? ?(?:dev)?|count|overall"
_SUMMARY = rf"(?i)^\s*(?:{_TOTAL}|(?:{_STATISTIC})(?: \(.*\))?)[:.]?\s*$"


def header_row(
    rows: Sequence[SheetRow], layout: Layout, wanted: Collection[str]
) -> tuple[SheetRow, float]:
    """The row of names, and how many of `wanted` it has: less a half if it is not the likeliest.

    The likeliest is the first row with the most different words. Another must have as many words,
    or else two of the wanted names, since one alone may be a label in the data.
    """
    rows = [row for row in rows if row[0] == layout.header_row] if layout.header_row else rows
    rows, keys = rows[:SAMPLED_ROWS] or [(0, [])], set(map(key, wanted))
    # The first cell always counts, because R and pandas leave their row names without a heading.
    words = [sum(map(_is_word, set(cells[1:]))) for _, cells in rows]
    likeliest = words.index(max(words))
    fits: list[float] = []
    for at, (_, cells) in enumerate(rows):
        held = len(keys.intersection(map(key, set(cells))))
        plausible = held > 1 or words[at] == words[likeliest]
        fits.append(held if at == likeliest else held - 0.5 if plausible else -1)
    return rows[fits.index(max(fits))], max(fits)


def checked_header(source: str, unit: str, row: SheetRow, layout: Layout) -> Header:
    header = Header(source, row[1], unit, row[0])
    if not header.named and layout.header_row:
        raise SettingError(f"{unit} {layout.header_row} of {source} is empty.", "header_row")
    if not header.named:
        raise InputError(f"{source} is empty. Export it again.")
    if all(map(numeral, header.names)):
        raise InputError(
            f"{header.place(header.line)}: expected a name for each column, and found numbers. "
            "Add a row of names, or set `header_row` or `separator`."
        )
    return header


def data_rows(
    header: Header, table: Any, lines: Ints, layout: Layout, ragged: Sequence[SheetRow] = ()
) -> tuple[Any, Ints, list[str]]:
    """The rows of a pyarrow table of texts that are data, their lines, and notes on the others.

    `ragged` has the rows that are not in `table`, as they have too few or too many cells.
    """
    skipped = layout.skip_rows or ()
    kept = ~np.isin(lines, skipped) & ~_blank_rows(table)
    blank = {*lines[~kept].tolist(), *(line for line, cells in ragged if not _filled(cells))}
    ragged = [row for row in ragged if row[0] not in blank and row[0] not in skipped]
    if not kept.all():
        table, lines = table.filter(kept), lines[kept]
    notes = [f"Skipped {header.unit}s {list(skipped)}, as `skip_rows` says."] if skipped else []
    if header.line > 1:
        notes.append(f"Took the column names from {header.unit} {header.line}.")
    first = _rows(table.slice(0, SAMPLED_ROWS), lines[:SAMPLED_ROWS])
    last = _rows(table.slice(max(len(lines) - MARGIN_ROWS, 0)), lines[-MARGIN_ROWS:])
    footnotes = _footnotes(header, first, sorted([*last, *ragged]), blank)
    if footnotes and any(map(numeral, footnotes[0][1])):  # a count of rows, or a person
        _refuse_summaries(header, [line for line, _ in footnotes], layout)
    elif footnotes:
        line, cells = footnotes[0]
        start = excerpt(_filled(cells)[0])
        notes.append(f"Skipped the note from {header.unit} {line} on: {start}.")
        lines, ragged = lines[lines < line], [row for row in ragged if row[0] < line]
        table = table.slice(0, len(lines))
    for line, cells in ragged:
        raise UnclearError(
            f"{header.place(line)}: this row has {len(cells)} cell(s), and the table has "
            f"{table.num_columns} column(s). Give it one cell for each, with quotes around any "
            "that holds the separator, or set `separator` or `header_row`.",
            Answer("it is not data", "skip_rows", str([*skipped, line])),
        )
    if len(lines) > 1:
        _refuse_summaries(header, lines[_summary_rows(table)].tolist(), layout)
    return table, lines, notes


def refuse_sum(header: Header, lines: Ints, column: ParsedColumn, layout: Layout) -> None:
    """Ask about a last row that is the sum of the others, whatever its label."""
    values = column.values
    is_largest = header.line and not column.levels and values[-1] == np.fmax.reduce(values) > 0
    is_sum = is_largest and np.isclose(values[-1], np.nansum(values[:-1]))
    if is_sum and (values[:-1] > 0).sum() >= FEWEST_SUMMED:
        _refuse_summaries(header, lines[-1:].tolist(), layout)


def _refuse_summaries(header: Header, lines: list[int], layout: Layout) -> None:
    if lines and layout.skip_rows != ():
        raise UnclearError(
            f"{header.place(lines[0])}: this looks like a row of totals or other summaries.",
            Answer("it is", "skip_rows", str([*(layout.skip_rows or ()), *lines])),
            Answer("every row is data", "skip_rows", "[]"),
        )


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and cell.strip() not in MISSING and not numeral(cell)


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _rows(table: Any, lines: Ints) -> list[SheetRow]:
    columns = (column.fill_null("").to_pylist() for column in table.columns)
    return list(zip(lines.tolist(), map(list, zip(*columns, strict=True)), strict=True))


def _blank_rows(table: Any) -> Bools:
    blank = np.ones(table.num_rows, bool)
    for column in takewhile(lambda _: blank.any(), table.columns):
        np.logical_and(blank, pc.utf8_is_space(column).fill_null(True).to_numpy(), out=blank)
    return blank


def _footnotes(
    header: Header, first: list[SheetRow], last: list[SheetRow], blank: set[int]
) -> list[SheetRow]:
    """The nearly empty rows that end the table, from the first of them that cannot be a person.

    That one has words, and follows a blank row or has only cells that are unlike their columns.
    """
    width = len(first[0][1]) if first else 0

    def is_sparse(row: SheetRow) -> bool:
        prose = len(row[1]) != width and not any(map(numeral, row[1]))
        return prose or len(_filled(row[1])) <= min(MOST_CELLS_OF_NOTE, len(header.named) // 2)

    rows = list(takewhile(is_sparse, reversed(last)))[::-1]
    full = [row[1] for row in first if rows and not is_sparse(row)]

    def is_unlike(position: int, cell: str) -> bool:
        usual = [row[position] for row in full if position < width and _is_word(row[position])]
        return _is_word(cell) and all(len(cell.split()) > len(each.split()) for each in usual)

    for at, (line, cells) in enumerate(rows if full else ()):
        alone = line - 1 in blank or (len(cells) == 1 and " " in cells[0].strip())
        unlike = all(is_unlike(*each) for each in enumerate(cells) if each[1].strip())
        if unlike or (alone and any(map(_is_word, cells))):
            return rows[at:]
    return []


def _summary_rows(table: Any) -> Ints:
    """Rows with a label such as Total or Mean, unless it is as common as a category would be.

    Away from the ends of the table, Max may be a name: only a rare total or a word among
    numbers counts there.
    """
    for position, column in enumerate(table.columns):
        at_an_end = any(re.match(_SUMMARY, column[at].as_py() or "") for at in (0, -1))
        if position and not at_an_end:
            continue
        pattern = _SUMMARY
        if not at_an_end and not numeral(column[0].as_py() or ""):
            pattern = rf"(?i)^\s*(?:{_TOTAL}):?\s*$"
        rows = pc.indices_nonzero(pc.match_substring_regex(column, pattern)).to_numpy()
        closing = 0 < len(rows) <= MOST_CLOSING_SUMMARIES and rows[0] == len(column) - len(rows) > 0
        share = SUMMARY_SHARE_AT_AN_END if at_an_end else SUMMARY_SHARE_WITHIN
        few = max(len(column) * share, min(len(column) / 4, FEW_SUMMARIES))
        if closing or 0 < len(rows) <= few:
            return np.asarray(rows, np.intp)
    return np.arange(0)
