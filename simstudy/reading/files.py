"""Opening a user's data file, whatever its format and packing."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from simstudy.core.data import Floats
from simstudy.core.errors import InputError, SettingError, unknown
from simstudy.reading.numerals import Notation
from simstudy.reading.sheet import Choose, Header, Layout, Sheet

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 4_000_000_000
HEAD_BYTES = 2**22
DATA_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods", ".dta", ".parquet")
OTHER_SUFFIXES = (
    *(".sav", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata", ".feather", ".arrow", ".json"),
    *(".jsonl", ".pdf", ".docx", ".numbers", ".pkl", ".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz"),
)


def read_frame(
    path: Path | str, columns: Collection[str] | None = None, layout: Layout | None = None
) -> "pd.DataFrame":
    """The file's cells, indexed by line number. Those of a CSV file or a workbook stay text.

    An empty cell is missing. `numbers` converts a column, and `attrs["notes"]` says what was
    assumed about the layout.
    """
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    names: dict[int, str] = {}

    def choose(header: Header) -> list[int]:
        wanted = header.named if columns is None else columns
        names.update((header.position(name), name) for name in wanted)
        return list(names)

    sheet = read_sheet(Path(path), layout or Layout(), choose)
    cells = {
        names[at]: pc.utf8_trim_whitespace(column) if column.type == pa.string() else column
        for at, column in sheet.columns
    }
    frame: pd.DataFrame = pa.table(cells).to_pandas()
    frame.index = pd.Index(sheet.lines)
    frame.attrs = {
        "source": sheet.header.source,
        "unit": sheet.header.unit,
        "notation": sheet.notation,
        "notes": sheet.notes,
    }
    return frame


def numbers(frame: "pd.DataFrame", column: str, *, infinite: bool = False) -> Floats:
    """A column from `read_frame` as floats with NaN for gaps, or an error that names the cell."""
    from simstudy.reading import columns, typed

    source = frame.attrs.get("source", "the DataFrame")
    sheet = typed.read_pandas(source, frame, Layout(), lambda header: [header.position(column)])
    request = columns.Request(
        column,
        Header(source, (), frame.attrs.get("unit", "row")),
        frame.index.to_numpy(),
        frame.attrs.get("notation", Notation()),
        numeric=True,
        infinite=infinite,
        remedies=None,
    )
    return columns.convert(next(sheet.columns)[1], request).values


def read_sheet(path: Path, layout: Layout, choose: Choose, *, head_only: bool = False) -> Sheet:
    """The columns that `choose` picks from the header. The content tells the format."""
    from simstudy.reading import delimited, typed

    source = str(path)
    with _unpacked(path) as (name, stream):
        head = stream.read(HEAD_BYTES)
    suffix = PurePosixPath(name).suffix.casefold()
    if suffix in OTHER_SUFFIXES:
        raise InputError(
            f"{source}: {suffix} files cannot be read. Export the data as CSV, Excel, Stata or "
            "Parquet."
        )
    if head.startswith(b"PAR1") and b"\0" in head:
        return typed.read_parquet(source, _content(path), layout, choose)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return typed.read_excel(source, _content(path), layout, choose)
    if head.startswith(b"<stata_dta>") or suffix == ".dta":
        return typed.read_stata(source, _content(path), layout, choose)
    if head_only and len(head) == HEAD_BYTES:
        return delimited.read(source, lambda: _whole_characters(head), layout, choose)
    return delimited.read(source, lambda: _content(path), layout, choose)


def _whole_characters(head: bytes) -> bytes:
    """Cut after an even number of bytes, the last of them ASCII, which splits no character."""
    return head[: next((end for end in range(len(head), 0, -2) if head[end - 1] < 128), 0)]


def _content(path: Path) -> bytes:
    with _unpacked(path) as (_, stream):
        if not isinstance(stream, gzip.GzipFile):
            return stream.read()
        content = io.BytesIO()  # gzip alone does not declare its size
        while block := stream.read(HEAD_BYTES):
            content.write(block)
            _check_bytes(path, content.tell())
        return content.getvalue()


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[str, IO[bytes] | gzip.GzipFile]]:
    """The name and content of the data file at `path`, or of the one packed in it."""
    try:
        _check_is_file(path)
        _check_bytes(path, path.stat().st_size)
        with path.open("rb", buffering=0) as file:
            start = file.read(4)
            file.seek(0)
            if start.startswith(b"\x1f\x8b"):
                with gzip.GzipFile(fileobj=file) as stream:
                    yield path.stem, stream
            elif start == b"PK\x03\x04" and (member := _member(path, zipfile.ZipFile(file))):
                with zipfile.ZipFile(file).open(member) as packed:
                    yield member, packed
            else:
                file.seek(0)
                yield path.name, file
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Check that it is complete, that you may read it, "
            "and that it has no password."
        ) from None


def _member(path: Path, archive: zipfile.ZipFile) -> str | None:
    """The one data file in a zip, or None if the zip is itself a workbook."""
    _check_bytes(path, sum(item.file_size for item in archive.infolist()))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return None
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith((".", "~$"))
    ]
    names = [name for name in names if name.casefold().endswith(DATA_SUFFIXES)] or names
    if len(names) != 1:
        raise InputError(
            f"{path} holds {len(names)} data files ({', '.join(names[:10])}). Unzip it, and name "
            "the one to read."
        )
    return names[0]


def _check_is_file(path: Path) -> None:
    if path.is_file():
        return
    if path.exists():
        raise SettingError(f"{path} is a folder or a stream. Name a file.", "file")
    if not path.parent.is_dir():
        raise SettingError(f"{path} does not exist, nor does its folder. Check the path.", "file")
    nearby = sorted(item.name for item in path.parent.iterdir() if item.is_file())
    raise SettingError(f"{path} does not exist: {unknown('file', path.name, nearby)}", "file")


def _check_bytes(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path} holds more than the limit of {MOST_BYTES / 1e9:g} GB. Save the columns that "
            "you need, or save it as Parquet."
        )
