"""Telling a table from what surrounds it: titles above, and totals and footnotes below."""

import re
from collections.abc import Sequence
from itertools import takewhile
from statistics import median_low

from simstudy.core.data import Ints
from simstudy.core.errors import InputError, SettingError
from simstudy.reading.numerals import numeral
from simstudy.reading.sheet import Cells, Header, Row, key, tidy

SAMPLED_ROWS = 200
FOOT_ROWS = 50

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?")


def find_header(source: str, unit: str, rows: Sequence[Row], header_row: int | None) -> Header:
    """The header among the first non-blank rows, below any titles or names of column groups."""
    if header_row:
        cells = dict(rows).get(header_row)
        if not cells:
            raise SettingError(f"{unit} {header_row} of {source} is empty.", "header_row")
        return Header(source, tuple(map(tidy, cells)), unit, header_row)
    if not any(cells for _, cells in rows):
        raise InputError(f"{source} is empty. Export it again.")
    width = median_low(len(cells) for _, cells in rows[len(rows) // 2 :])
    enough = 0.7 * min(max(map(_filled, rows)), width)
    wide = [row for row in rows if _filled(row) >= enough][:3]
    has_numbers = [any(map(numeral, cells)) for _, cells in wide]
    grouped = has_numbers == [False, False, True] and _filled(wide[0]) < min(
        _filled(wide[1]), width
    )
    line, cells = wide[grouped]
    if cells and all(map(numeral, cells)):
        raise InputError(
            f"{source}, {unit} {line}: expected a name for each column, and found numbers. Add a "
            "row of names, or set `header_row` or `separator`."
        )
    return Header(source, tuple(map(tidy, cells)), unit, line)


def _filled(row: Row) -> int:
    # The first cell always counts, because R and pandas leave their row labels unnamed.
    return 1 + sum(bool(cell.strip()) for cell in row[1][1:])


def layout_notes(header: Header, rows: Sequence[Row]) -> list[str]:
    if header.line == rows[0][0]:
        return []
    return [f"Took the column names from {header.unit} {header.line}, and skipped what is above."]


def refuse_totals(header: Header, lines: Ints, first_column: Cells) -> None:
    """A spreadsheet's row of totals would pass for one more, very unusual, person."""
    last = first_column[-1].as_py() if len(lines) > 1 else None
    if last and _TOTAL.fullmatch(key(last)) and first_column.index(last).as_py() == len(lines) - 1:
        raise InputError(
            f"{header.place(lines[-1])}: '{last}' looks like a row of totals. Delete that row."
        )


def check_footnotes(header: Header, first: Sequence[Row], last: Sequence[Row]) -> list[str]:
    """A footnote padded with empty cells would pass for a person with many gaps.

    The suspects are the nearly empty rows that end the table. One is refused if a cell has more
    words than any in its column of the `first` rows. Other text may be an identifier, and is noted.
    """
    most_filled = 1 if len(header.named) < 4 else 2

    def is_sparse(row: Row) -> bool:
        return sum(bool(cell.strip()) for cell in row[1]) <= most_filled

    full = [row[1] for row in first if not is_sparse(row)]
    suspects = list(takewhile(is_sparse, reversed(last)))[::-1] if full else []
    texts = [
        (line, position, tidy(cell))
        for line, cells in suspects
        for position, cell in enumerate(cells)
        if cell.strip() and not numeral(cell)
    ]
    for line, position, text in texts:
        usual = (len(cells[position].split()) for cells in full if position < len(cells))
        if len(text.split()) > max([1, *usual]):
            raise InputError(
                f"{header.place(line)}: '{text[:60]}' looks like a footnote. Delete that "
                f"{header.unit}, or if it is data, write NA in its empty cells."
            )
    return [
        f"Took {header.unit} {line} ('{text[:60]}') as data, though it is nearly empty and among "
        "the last. If it is a footnote, delete it."
        for line, _, text in texts[:1]
    ]
