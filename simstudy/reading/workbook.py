"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from simstudy.core.errors import SettingError, unknown
from simstudy.reading.layout import SheetRow, checked_header, data_rows, header_row
from simstudy.reading.remedies import Answer, UnclearError, quoted
from simstudy.reading.sheet import Body, DataSheet, Layout, key
from simstudy.reading.typed import as_typed

MEDIA_TYPE_BYTES = 100
"""An OpenDocument file names its type within this many bytes of its start."""


def open_workbook(
    source: str, content: bytes, layout: Layout, wanted: Collection[str]
) -> DataSheet:
    """The sheet that has the wanted columns. With none wanted, it is the longest."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [tab.name for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible]
    if layout.sheet:
        known = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        known |= {key(name): name for name in book.sheet_names}
        if key(layout.sheet) not in known:
            raise SettingError(unknown("sheet", layout.sheet, book.sheet_names), "sheet")
        names = [known[key(layout.sheet)]]
    sheets = _rows_by_sheet(content, tuple(names), Layout(decimal=layout.decimal))
    found = {name: header_row(rows, layout, wanted) for name, rows in sheets.items()}
    name = max(names, key=lambda name: (found[name][1], len(sheets[name])))
    rivals = [each for each in names if found[each][1] == found[name][1] > len(wanted) - 1]
    if wanted and len(rivals) > 1:
        answers = (Answer(f"you mean '{each}'", "sheet", quoted(each)) for each in rivals)
        raise UnclearError(f"{source}: {len(rivals)} sheets have these columns.", *answers)
    several = len(book.sheet_names) > 1
    source = f"{source}, sheet '{name}'" if several else source
    header = checked_header(source, "row", found[name][0], layout)
    below = [row for row in sheets[name] if row[0] > header.line]

    def read(chosen: Sequence[int]) -> Body:
        _rows_by_sheet.cache_clear()
        texts = ([cells[at] or None for _, cells in below] for at in range(len(header.names)))
        table = pa.table({str(at): pa.array(each, pa.string()) for at, each in enumerate(texts)})
        lines = np.array([line for line, _ in below], np.intp)
        table, lines, notes = data_rows(header, table, lines, layout)
        if several and not layout.sheet:
            notes.append(f"Read the sheet '{name}' of {', '.join(book.sheet_names)}.")
        return Body(lines, {position: table.column(position) for position in chosen}, notes)

    return DataSheet(header, read)


@lru_cache(maxsize=1)  # a file is opened for its column names, and again for its cells
def _rows_by_sheet(
    content: bytes, names: tuple[str, ...], layout: Layout
) -> dict[str, list[SheetRow]]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    merges = b"opendocument" not in content[:MEDIA_TYPE_BYTES]  # calamine does not read theirs
    return {name: _rows(book, name, merges, layout) for name in names}


def _rows(book: CalamineWorkbook, name: str, merges: bool, layout: Layout) -> list[SheetRow]:
    """The rows that hold anything. A cell that is merged downward has its value in each row."""
    tab = book.get_sheet_by_name(name, load_merged_cells=merges)
    grid: list[list[Any]] = tab.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in tab.merged_cell_ranges if merges else ():
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]
    texts = ([as_typed(cell, layout) for cell in cells] for cells in grid)
    return [row for row in enumerate(texts, 1) if "".join(row[1]).strip()]
