"""Formats whose columns have types: DataFrames, Parquet, and the files of Stata, SPSS and SAS."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from simstudy.reading.sheet import Body, Cells, DataSheet, Header, Layout

# For each package: its display formats of dates, the unit that they count, and the first moment.
_SAS_DAYS = (
    r"DATE|[DMY]{4,6}|[BE]8601DA|IS8601DA|WEEKDAT|WORDDAT|MONYY|YYMON|YYQ|YEAR|JULIAN|NLDATE"
)
_SAS_DATES = [(r"DATETIME|\w*8601D[TNXZ]|\w*AMPM|DT|NLDATM", "s", "1960"), (_SAS_DAYS, "D", "1960")]
_STATA_UNITS = {"t[cC]": "ms", "t?d": "D", "tw": "7D", "tm": "M", "tq": "3M", "th": "6M"}
_DATES = {
    "dta": [(f"%-?{code}", unit, "1960") for code, unit in _STATA_UNITS.items()],
    "sav": [(r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR", "s", "1582-10-14")],
    "sas7bdat": _SAS_DATES,
    "xport": _SAS_DATES,
}


def open_frame(source: str, frame: pd.DataFrame, layout: Layout) -> DataSheet:
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)

    def read(chosen: Sequence[int]) -> Body:
        columns = {at: cells_of(frame.iloc[:, at], layout) for at in chosen}
        return Body(np.arange(len(frame)) + 1, columns)

    return DataSheet(Header(source, list(map(str, frame.columns))), read)


def open_parquet(source: str, content: bytes, layout: Layout) -> DataSheet:
    file = parquet.ParquetFile(pa.BufferReader(content))
    names, metadata = file.schema_arrow.names, file.schema_arrow.pandas_metadata or {}
    pandas_types = {
        each.get("field_name"): f"{each['pandas_type']} {each['numpy_type']}"
        for each in metadata.get("columns", ())
    }
    header = Header(source, ["" if name.startswith("__index_level_") else name for name in names])

    def column(name: str) -> Cells:
        table, kind = file.read([name]), pandas_types.get(name, "")
        if not re.search("categorical|period|interval", kind):  # which Parquet may save as numbers
            return table.column(0)
        values = table.to_pandas(integer_object_nulls=True).reset_index()[name]
        return cells_of(values.astype("category") if "categorical" in kind else values, layout)

    def read(chosen: Sequence[int]) -> Body:
        header.check_size(rows := file.metadata.num_rows, len(chosen))
        return Body(np.arange(rows) + 1, {at: column(names[at]) for at in chosen})

    return DataSheet(header, read)


def open_package(path: Path, content: bytes, layout: Layout, kind: str) -> DataSheet:
    """A file that pyreadstat reads with `read_{kind}`. Declared missing values come as missing."""
    import pyreadstat

    def parse(**options: Any) -> Any:
        options |= {"encoding": layout.encoding, "disable_datetime_conversion": True}
        return getattr(pyreadstat, f"read_{kind}")(io.BytesIO(content), **options)

    about = parse(metadataonly=True)[1]
    header, tables = Header(str(path), about.column_names), about.value_labels
    catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    if kind == "sas7bdat" and (catalogue := next(filter(Path.is_file, catalogues), None)):
        tables = pyreadstat.read_sas7bcat(catalogue, encoding=layout.encoding)[1].value_labels

    def stored(names: dict[int, str]) -> dict[int, "pd.Series[Any]"]:
        numeric = [at for at in names if about.readstat_variable_types[names[at]] != "string"]
        found = _stata_numbers(content, numeric) if kind == "dta" and numeric else {}
        if rest := {at: name for at, name in names.items() if at not in found}:
            frame = parse(usecols=list(rest.values()))[0]
            found |= {at: frame[name] for at, name in rest.items()}
        return found

    def read(chosen: Sequence[int]) -> Body:
        header.check_size(about.number_rows or 0, len(chosen))
        names = {at: about.column_names[at] for at in chosen}
        found, columns, labels = stored(names), {}, {}
        for at, name in names.items():
            values = found[at]
            if about.readstat_variable_types[name] != "string":
                single = about.readstat_variable_types[name] == "float"
                values = values.astype(np.float32 if single else np.float64)
                values = _dated(values, about.original_variable_types[name] or "", kind)
                table = tables.get(about.variable_to_label.get(name), {}).items()
                labels[at] = {code: text for code, text in table if not isinstance(code, str)}
            columns[at] = cells_of(values, layout)
        return Body(np.arange(len(values)) + 1, columns, labels=labels)

    return DataSheet(header, read)


def _stata_numbers(content: bytes, chosen: Sequence[int]) -> dict[int, "pd.Series[Any]"]:
    """pandas reads numbers six times as fast as pyreadstat, but takes no encoding for text."""
    with pd.read_stata(
        io.BytesIO(content), iterator=True, convert_dates=False, convert_categoricals=False
    ) as file:
        names = list(file.variable_labels())
        frame = file.read(columns=[names[at] for at in chosen])  # type: ignore[attr-defined]
    return {at: frame[names[at]] for at in chosen}


def _dated(values: "pd.Series[Any]", display: str, kind: str) -> "pd.Series[Any]":
    """Convert numbers to times if their display format is a date's.

    A period becomes its first day, and a year stays a number.
    """
    for pattern, unit, origin in _DATES[kind]:
        if re.match(pattern, display):
            start, counts = np.datetime64(origin), np.floor(values.to_numpy(np.float64))
            if unit == "7D":  # Stata's years have 52 weeks each
                start = (start + (counts // 52).astype("m8[Y]")).astype("M8[D]")
                counts %= 52
            return pd.Series((start + counts.astype(f"m8[{unit}]")).astype("M8[ms]"))
    return values


def cells_of(series: "pd.Series[Any]", layout: Layout) -> Cells:
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if isinstance(series.dtype, pd.CategoricalDtype | pd.IntervalDtype):
        series = series.astype("category")
        texts = pa.array([as_typed(each, layout) for each in series.cat.categories], pa.string())
        codes = series.cat.codes.to_numpy()
        return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, texts, mask=codes < 0)])
    try:
        return pa.table({"": pa.array(series)}).column(0)
    except (pa.ArrowException, OverflowError):  # such as numbers and words in one column
        texts = series.map(lambda cell: as_typed(cell, layout), na_action="ignore")
        return pa.chunked_array([pa.array(texts.astype(object), pa.string(), from_pandas=True)])


def as_typed(cell: Any, layout: Layout) -> str:
    """A cell as it would be typed, since numbers and text may share a column."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace(".", layout.decimal or ".")
    return cell.value if type(cell).__name__ == "CellError" else str(cell)
