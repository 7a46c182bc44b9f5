"""Opening a user's data file, whatever its format and packing."""

import gzip
import io
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy.core.data import Floats
from simstudy.core.errors import (
    LONGEST_REASON,
    MOST_NAMES_LISTED,
    InputError,
    SettingError,
    unknown,
)
from simstudy.reading.data_file import DataFile
from simstudy.reading.remedies import UnclearError
from simstudy.reading.sheet import Body, DataSheet, Header, Layout

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 4_000_000_000
"""A file is held whole in memory, and a small archive could unpack to any size."""
SIGNATURE_BYTES, UNPACKED_AT_ONCE = 100, 2**22
GZIP, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""The bytes that each kind of file starts with."""
PACKAGES = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
DATA_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods", ".parquet", *PACKAGES)
OTHER_SUFFIXES = (
    *(".por", ".rds", ".rda", ".rdata", ".feather", ".arrow", ".json", ".jsonl", ".pdf", ".docx"),
    *(".numbers", ".pkl", ".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz"),
)


def read_frame(
    path: Path | str, columns: Collection[str] | None = None, layout: Layout | None = None
) -> "pd.DataFrame":
    """The file's cells, indexed by line number. Those of a CSV file or a workbook stay text.

    An empty text is "". `numbers` converts a column, and `attrs["notes"]` says what was assumed.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    header, read = open_sheet(Path(path), layout or Layout(), columns or ())
    names = {header.position(name): name for name in columns or header.named}
    with _no_settings("Correct or delete the row."):
        body = read(list(names))
    cells = {
        names[at]: pc.utf8_trim_whitespace(each).fill_null("") if each.type == pa.string() else each
        for at, each in body.columns.items()
    }
    frame: pd.DataFrame = pa.table(cells).to_pandas().set_axis(body.lines)
    frame.attrs = {"source": header.source, "unit": header.unit, "notes": tuple(body.notes)}
    frame.attrs["marks"] = (layout and layout.decimal) or body.decimal, body.doubtful
    return frame


def numbers(frame: "pd.DataFrame", column: str) -> Floats:
    """A column from `read_frame` as floats with NaN where missing, or an error naming the cell."""
    from simstudy.reading.columns import convert
    from simstudy.reading.typed import cells_of

    about = frame.attrs
    header = Header(about.get("source", "the DataFrame"), [column], about.get("unit", "row"))
    cells = {0: cells_of(frame[column], Layout())}
    body = Body(frame.index.to_numpy(), cells, (), {}, *about.get("marks", ()))
    with _no_settings("Write a bare number, or empty the cell."):
        return convert(header, body, column, DataFile(), numeric=True).values


@contextmanager
def _no_settings(remedy: str) -> Iterator[None]:
    """Give `remedy` in place of settings to add, for a file that has no block of settings."""
    try:
        yield
    except UnclearError as error:
        raise InputError(f"{error.problem} {remedy}") from None


def open_sheet(path: Path, layout: Layout, wanted: Collection[str] = ()) -> DataSheet:
    """The table that has the `wanted` columns. The content tells the format, or else the suffix."""
    from simstudy.reading import delimited, typed, workbook

    def content(size: int = -1) -> bytes:
        return _unpacked(path, size)[1]

    _check_is_file(path)
    with _damage(path):
        name, start = _unpacked(path, SIGNATURE_BYTES)
        suffix = ".dta" if start.startswith(b"<stata_dta>") else Path(name).suffix.casefold()
        if suffix in OTHER_SUFFIXES:
            raise InputError(f"{path}: {suffix} files cannot be read. Export the data as CSV.")
        if suffix in PACKAGES:
            sheet = typed.open_package(path, content(), layout, PACKAGES[suffix])
        elif start.startswith(b"PAR1") and (b"\0" in start or suffix == ".parquet"):
            sheet = typed.open_parquet(str(path), content(), layout)
        elif start.startswith((ZIP, OLD_EXCEL)):
            sheet = workbook.open_workbook(str(path), content(), layout, wanted)
        else:
            sheet = delimited.open_text(str(path), content, layout, wanted)
    sheet.header.check_size(0, 0)
    return DataSheet(sheet.header, _damage(path)(sheet.read))


def _unpacked(path: Path, size: int) -> tuple[str, bytes]:
    """The name and first bytes (-1: all) of the file at `path`, or of the one packed in it."""
    _check_bytes(path, path.stat().st_size)
    with path.open("rb", buffering=0) as file:
        start = file.read(len(ZIP))
        file.seek(0)
        if start.startswith(GZIP):  # gzip alone does not declare its size
            stream, content = gzip.GzipFile(fileobj=file), io.BytesIO()
            at_once = size if size > 0 else UNPACKED_AT_ONCE
            while content.tell() != size and (block := stream.read(at_once)):
                content.write(block)
                _check_bytes(path, content.tell())
            return path.stem, content.getvalue()
        if start != ZIP:
            return path.name, file.read(size)
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(item.file_size for item in archive.infolist()))
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # a workbook
                return path.name, file.read(size)
            names = [each.filename for each in archive.infolist() if not each.is_dir()]
            names = [name for name in names if not Path(name).name.startswith((".", "~$"))]
            names = [name for name in names if name.casefold().endswith(DATA_SUFFIXES)] or names
            if len(names) != 1:
                some = ", ".join(names[:MOST_NAMES_LISTED])
                raise InputError(
                    f"{path} holds {len(names)} data files ({some}). Unzip it, and name the one to "
                    "read."
                )
            return names[0], archive.open(names[0]).read(size)


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # the libraries raise almost anything on a damaged file
        raise InputError(
            f"{path} cannot be read ({str(error)[:LONGEST_REASON]}). Check that it is complete, "
            "that you may read it and that it has no password, or export it as CSV."
        ) from error


def _check_is_file(path: Path) -> None:
    if not path.exists():
        nearby = sorted(item.name for item in path.parent.glob("*") if item.is_file())
        hint = unknown("file", path.name, nearby) if nearby else "check its folder."
        raise SettingError(f"{path} does not exist: {hint}", "file")
    if not path.is_file():
        raise SettingError(f"{path} is a folder or a stream. Name a file.", "file")


def _check_bytes(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path} holds more than the limit of {MOST_BYTES / 1e9:g} GB. Save the columns that "
            "you need, or save it as Parquet."
        )
