"""Formats whose cells have types: Excel, Stata, Parquet and DataFrames."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from simstudy.core.errors import InputError, SettingError, unknown
from simstudy.reading.margins import (
    FOOT_ROWS,
    SAMPLED_ROWS,
    check_footnotes,
    find_header,
    layout_notes,
    refuse_totals,
)
from simstudy.reading.numerals import Notation
from simstudy.reading.sheet import (
    Cells,
    Choose,
    Header,
    Layout,
    Row,
    Sheet,
    check_size,
    key,
    tidy,
)

Grid = list[list[Any]]  # a worksheet's cells, with their types


def read_excel(source: str, content: bytes, layout: Layout, choose: Choose) -> Sheet:
    with _damage(source, "a workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        name, rows, grid = _worksheet(book, layout)
    notes = []
    if len(book.sheet_names) > 1:
        source = f"{source}, sheet '{name}'"
        if not layout.sheet:
            notes.append(f"Read the sheet '{name}' of {', '.join(book.sheet_names)}.")
    header = find_header(
        source, "row", rows[: (layout.header_row or 0) + SAMPLED_ROWS], layout.header_row
    )
    notes += layout_notes(header, rows)
    rows = [row for row in rows if row[0] > (header.line or 0)]
    lines = np.array([line for line, _ in rows], np.intp)

    def column(position: int) -> Cells:
        return pa.chunked_array([[cells[position] or None for _, cells in rows]], pa.string())

    if chosen := choose(header):
        refuse_totals(header, lines, column(next(at for at, n in enumerate(header.names) if n)))
        notes += check_footnotes(header, rows[:SAMPLED_ROWS], rows[-FOOT_ROWS:])
        notes += _error_notes(header, grid, lines.tolist(), chosen)
    return Sheet(header, lines, ((at, column(at)) for at in chosen), _notation(layout), (*notes,))


def _error_notes(header: Header, grid: Grid, lines: list[int], chosen: Sequence[int]) -> list[str]:
    notes = []
    for at in chosen:
        if errors := [line for line in lines if isinstance(grid[line - 1][at], CellError)]:
            notes.append(
                f"Took {len(errors):,} error cell(s) in {header.names[at]} as gaps; the first is "
                f"{grid[errors[0] - 1][at].value} in row {errors[0]}."
            )
    return notes


def _worksheet(book: CalamineWorkbook, layout: Layout) -> tuple[str, list[Row], Grid]:
    """The sheet asked for, or else the first visible one that holds a table and not just notes."""
    names = [tab.name for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible]
    if layout.sheet:
        numbered = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
        known = numbered | {key(name): name for name in book.sheet_names}
        if key(layout.sheet) not in known:
            raise SettingError(unknown("sheet", layout.sheet, book.sheet_names), "sheet")
        names = [known[key(layout.sheet)]]
    found: list[tuple[str, list[Row], Grid]] = []
    for name in names:
        tab = book.get_sheet_by_name(name, load_merged_cells=False)
        grid: Grid = tab.to_python(skip_empty_area=False, preserve_errors=True)
        texts = ([_text(cell, layout) for cell in cells] for cells in grid)
        rows = [row for row in enumerate(texts, 1) if "".join(row[1]).strip()]
        if sum(sum(map(bool, cells)) > 1 for _, cells in rows) > 1:
            return name, rows, grid
        found.append((name, rows, grid))
    return max(found, key=lambda sheet: len(sheet[1]))


def read_parquet(source: str, content: bytes, layout: Layout, choose: Choose) -> Sheet:
    with _damage(source, "Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(content))
    names = file.schema_arrow.names

    def column(position: int) -> Cells:
        with _damage(source, "Parquet"):
            return file.read([names[position]]).column(0)

    shown = ["" if name.startswith("__index_level_") else name for name in names]
    return _sheet(source, shown, file.metadata.num_rows, column, layout, choose)


def read_stata(source: str, content: bytes, layout: Layout, choose: Choose) -> Sheet:
    with (
        _damage(source, "a Stata file"),
        pd.read_stata(io.BytesIO(content), convert_categoricals=False, iterator=True) as reader,
    ):
        frame = reader.read()  # type: ignore[attr-defined]  # the stubs lack it
        tables = reader.value_labels()
        # Only this tells which table a column uses: pandas' own conversion refuses repeated labels.
        used = dict(zip(frame, reader._lbllist, strict=True))  # type: ignore[attr-defined]
    notes = ["Read Stata's codes, not their value labels."] * bool(tables)

    def choose_and_type(header: Header) -> Sequence[int]:
        chosen = choose(header)
        for name in frame.columns[list(chosen)]:
            if used[name] in tables and _are_categories(frame[name], tables[used[name]]):
                frame[name] = frame[name].astype("category")
                notes.append(f"Took {name} as categories, since each of its codes has a label.")
        return chosen

    return replace(read_pandas(source, frame, layout, choose_and_type), notes=tuple(notes))


def _are_categories(codes: "pd.Series[Any]", labelled: Iterable[float]) -> bool:
    """Two codes fit the same as numbers, and a measurement has labels for few values, if any."""
    found = set(codes.dropna().unique())
    return len(found) > 2 and found <= set(labelled)


def read_pandas(source: str, frame: pd.DataFrame, layout: Layout, choose: Choose) -> Sheet:
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)

    def column(position: int) -> Cells:
        series = frame.iloc[:, position]
        try:
            return pa.table({"": pa.array(series)}).column(0)
        except (pa.ArrowException, OverflowError):  # such as numbers and words in one column
            texts = series.map(lambda cell: _text(cell, layout), na_action="ignore")
            return pa.chunked_array([pa.array(texts.astype(object), pa.string(), from_pandas=True)])

    return _sheet(source, list(map(str, frame.columns)), len(frame), column, layout, choose)


def _sheet(
    source: str,
    names: list[str],
    rows: int,
    column: Callable[[int], Cells],
    layout: Layout,
    choose: Choose,
) -> Sheet:
    header = Header(source, tuple(map(tidy, names)))
    chosen = choose(header)
    check_size(header, rows, max(len(chosen), 1))
    columns = ((position, column(position)) for position in chosen)
    return Sheet(header, np.arange(1, rows + 1), columns, _notation(layout))


def _notation(layout: Layout) -> Notation:
    return Notation(layout.decimal, doubtful="") if layout.decimal else Notation()


def _text(cell: Any, layout: Layout) -> str:
    """A cell as it would be typed, since numbers and text may share a column."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace(".", layout.decimal or ".")
    return "" if isinstance(cell, CellError) else str(cell)


@contextmanager
def _damage(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # these readers raise almost anything on a damaged file
        raise InputError(
            f"{source} cannot be read as {kind} ({str(error)[:200]}). Save it again, with no "
            "password, or export it as CSV."
        ) from None
