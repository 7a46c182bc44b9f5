"""CSV and TSV. The start of the file gives the layout, and pyarrow parses the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from simstudy.core.errors import InputError
from simstudy.core.files import decode
from simstudy.reading.layout import SAMPLED_ROWS, SheetRow, checked_header, data_rows, header_row
from simstudy.reading.numerals import evident_mark, numeral
from simstudy.reading.sheet import Body, DataSheet, Header, Layout

HEAD_BYTES = 2**22
"""Also the size of pyarrow's blocks, and so the most that a row may take."""
SEPARATORS = "\t;,| "  # ties go to the earlier, since commas and spaces also occur inside cells
LEAST_SHARE_ALIKE = 0.5
"""A separator that splits fewer of the rows alike is not searched for the wanted names."""
COMMA_SHARE = 0.2
"""A comma is the separator unless another splits more of the rows alike than this, so that a file
of one column is not split at a stray mark."""
QUOTED_NAMES_BYTES = 1000
"""Spaces separate only where the file starts with quoted names, as R's write.table has it."""

_PREAMBLE = re.compile(r'"?sep=(?P<separator>[\t;,|])"?[\t;,]*(?=\n)|```\w*(?=\n)', re.IGNORECASE)


def open_text(
    source: str, content: Callable[[int], bytes], layout: Layout, wanted: Collection[str]
) -> DataSheet:
    """Open a text file. `content` gives so many bytes from its start, or for -1 all of them."""
    csv.field_size_limit(2**31 - 1)  # the most that every platform takes
    raw = content(HEAD_BYTES)
    if len(raw) == HEAD_BYTES:  # an even number of bytes, the last ASCII, splits no character
        ends = (end for end in range(len(raw), 0, -2) if raw[end - 1 : end].isascii())
        raw = raw[: next(ends, 0)]
    head, declared = _plain(decode(raw, source, layout.encoding))
    count = (layout.header_row or 0) + SAMPLED_ROWS
    samples = {
        mark: list(islice((row for row in _records(head, mark) if "".join(row[1]).strip()), count))
        for mark in layout.separator or declared or SEPARATORS
    }

    def merit(mark: str) -> tuple[bool, float]:
        """Whether it finds the wanted names, and the share of rows that it splits alike."""
        widths = Counter(len(cells) for _, cells in samples[mark] if len(cells) > 1)
        share = max(widths.values(), default=0) / max(len(samples[mark]), 1)
        is_searched = wanted and share >= LEAST_SHARE_ALIKE
        fit = header_row(samples[mark], layout, wanted)[1] if is_searched else -1
        if mark == " " and b'" "' not in head[:QUOTED_NAMES_BYTES]:
            share = 0
        return fit > len(wanted) - 1, max(share, COMMA_SHARE) if mark == "," else share

    separator = max(samples, key=merit)
    (line, names), _ = header_row(samples[separator], layout, wanted)
    below = [row for row in samples[separator] if row[0] > line]
    names = _over_their_cells(names, [cells for _, cells in below])
    header = checked_header(source, "line", (line, names), layout)

    def read(chosen: Sequence[int]) -> Body:
        raw, notes = content(-1), []
        text = decode(raw, source, layout.encoding)
        if len(text) == len(raw) and not text.isascii() and not layout.encoding:
            notes.append("Read the text as Windows-1252. If letters look wrong, set `encoding`.")
        del raw
        data = _plain(text)[0] if below else b"\n"
        del text  # so that the file is held at most twice over
        table, lines, ragged = _parse(header, data, below[0][0] if below else 1, separator)
        del data
        table, lines, skipped = data_rows(header, table, lines, layout, ragged)
        decimal = evident_mark(map(numeral, {cell for _, cells in below for cell in cells}))
        if decimal == "," and not layout.decimal:
            notes.append("Took the comma as the decimal mark.")
        doubtful = ".," if separator == ";" else ","  # where 1.234 may be over a thousand
        columns = {position: table.column(position) for position in chosen}
        return Body(lines, columns, notes + skipped, decimal=decimal, doubtful=doubtful)

    return DataSheet(header, read)


def _plain(text: str) -> tuple[bytes, str | None]:
    """UTF-8 with plain line ends and no code fence or `sep=` line; and that line's separator."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if preamble := _PREAMBLE.match(text):
        return text[preamble.end() :].rstrip().removesuffix("```").encode(), preamble["separator"]
    return text.removesuffix("\x1a").encode(), None


def _records(data: bytes, separator: str, strict: bool = False) -> Iterator[SheetRow]:
    """Each record with its first line. One that cannot be parsed has no cells, and is the last."""
    lines, line, spaces = io.TextIOWrapper(io.BytesIO(data), "utf-8"), 1, separator != " "
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaces, strict=strict)
    try:
        for cells in reader:
            yield line, cells or [""]
            line = reader.line_num + 1
    except csv.Error:
        yield line, []


def _over_their_cells(names: list[str], rows: list[list[str]]) -> list[str]:
    """One name for each cell, despite trailing separators or R's row names without a heading."""
    width = Counter(map(len, rows or [names])).most_common(1)[0][0]
    rows = [cells for cells in rows if len(cells) == width]
    shared = min(width, len(names))
    if not any(cell.strip() for cells in [names, *rows] for cell in cells[shared:]):
        return (names + [""] * width)[:width]
    row_names = width == len(names) + 1 and len({cells[0] for cells in rows}) == len(rows)
    return ["", *names] if row_names and all(cells[-1] for cells in rows) else names


def _parse(
    header: Header, data: bytes, first: int, separator: str
) -> tuple[Any, Any, list[SheetRow]]:
    """A table of texts, the line of each of its rows, and the rows that have another width."""
    quoted, ragged = b'"' in data, dict[int, bytes]()
    if quoted and f'{separator} "'.encode() in data:  # pyarrow sees no quote after a space
        data = re.sub(rf'(?<![^\n{separator}]) *+("[^"]*+(?:""[^"]*+)*+")'.encode(), rb"\1", data)

    def set_aside(row: Any) -> str:
        ragged[row.number - first] = row.text.encode()
        return "skip"

    names = list(map(str, range(len(header.names))))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            # With threads, a row that is set aside has no number.
            arrow_csv.ReadOptions(
                column_names=names, skip_rows=first - 1, block_size=HEAD_BYTES, use_threads=False
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        raise InputError(
            f"{header.source}: a row is over the limit of {HEAD_BYTES:,} bytes. Look for a "
            'quotation mark (") that opens a cell and does not close it.'
        ) from None
    lines = first + np.arange(table.num_rows + len(ragged))
    if quoted and lines[-1] != data.count(b"\n", 0, -1) + 1:  # some cells span lines
        body = data.split(b"\n", first - 1)[-1]
        for at, (line, cells) in enumerate(_records(body, separator, strict=True)):
            lines[at] = first + line - 1
            if not cells:
                raise InputError(
                    f'{header.place(lines[at])}: a quotation mark (") opens a cell and does not '
                    "close it. Remove it, or add the closing one."
                )
    rows = [(int(lines[at]), next(_records(row, separator))[1]) for at, row in ragged.items()]
    return table, np.delete(lines, list(ragged)), rows
