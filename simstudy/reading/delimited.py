"""CSV and TSV. A sample of lines gives the layout, and pyarrow parses the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from simstudy.core.data import Ints
from simstudy.core.errors import InputError
from simstudy.core.files import decode
from simstudy.reading.margins import (
    FOOT_ROWS,
    SAMPLED_ROWS,
    check_footnotes,
    find_header,
    layout_notes,
    refuse_totals,
)
from simstudy.reading.numerals import Notation, evident_mark, numeral
from simstudy.reading.sheet import (
    MARKS,
    Cells,
    Choose,
    Header,
    Layout,
    Row,
    Sheet,
    check_size,
)

SAMPLED_CHARACTERS = 2**20
BLOCK_BYTES_PER_COLUMN, SMALLEST_BLOCK, LARGEST_BLOCK = 2**16, 2**20, 2**23
"""pyarrow parses small blocks faster, but makes an array for every block and column."""
SEPARATORS = "\t;,|"  # ties go to the earlier, since commas also occur inside cells

_NAME_OF = {mark: name for name, mark in MARKS.items()}
_PREAMBLE = re.compile(r'"?sep=(?P<separator>[\t;,|])"?[\t;,]*(?=\n)|```\w*(?=\n)', re.IGNORECASE)


def read(source: str, content: Callable[[], bytes], layout: Layout, choose: Choose) -> Sheet:
    text = decode(content(), source)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    separator: str | None = layout.separator
    if preamble := _PREAMBLE.match(text):
        separator = separator or preamble["separator"]
        text = text[preamble.end() :].rstrip().removesuffix("```")
    head = text[:SAMPLED_CHARACTERS]
    if len(head) < len(text):
        head = head[: head.rfind("\n") + 1] or head
    separator = separator or max(SEPARATORS, key=lambda mark: _steadiness(head, mark))
    sample = _sample(head, separator, layout.header_row or 0)
    header = find_header(source, "line", sample, layout.header_row)
    below = [row for row in sample if row[0] > (header.line or 0)]
    notation = _notation(below, separator, layout.decimal)
    notes = layout_notes(header, sample)
    if separator != "," and not layout.separator and len(header.names) > 1:
        notes.append(f"Took the {_NAME_OF[separator]} as the separator.")
    if notation.decimal == "," and not layout.decimal:
        notes.append("Took the comma as the decimal mark.")
    chosen = choose(header)
    if not chosen or not below:
        nothing = ((position, pa.chunked_array([], pa.string())) for position in chosen)
        return Sheet(header, np.arange(0), nothing, notation, tuple(notes))

    if f'{separator} "' in head and separator != " ":  # pyarrow sees no quote after a space
        text = re.sub(rf'(?<![^\n{separator}]) *+("[^"]*+(?:""[^"]*+)*+")', r"\1", text)
    data, quoted = text.encode(), '"' in text
    del text  # the file is held at most twice over
    body, lines = _filled_lines(data, separator, below[0][0])
    del data
    check_size(header, len(lines), len(chosen))
    width = _width(header, below)
    starts, columns = _parse(header, body, lines, separator, width, chosen, quoted=quoted)
    notes += check_footnotes(header, below, _last_rows(body, lines, starts, separator))
    return Sheet(header, starts, _hand_over(columns, chosen), notation, tuple(notes))


def _hand_over(columns: dict[int, Cells], chosen: Sequence[int]) -> Iterator[tuple[int, Cells]]:
    for position in chosen:
        yield position, columns.pop(position)
        pa.default_memory_pool().release_unused()  # or the text would stay beside the floats


def _records(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    """Each record with its first line. One that cannot be parsed has no cells, and is the last."""
    spaces = separator != " "
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaces, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells or [""]
            line = reader.line_num + 1
    except csv.Error:
        yield line, []


def _sample(head: str, separator: str, skipped: int = 0) -> list[Row]:
    rows = (
        row
        for row in _records(io.StringIO(head), separator)
        if not row[1] or "".join(row[1]).strip()
    )
    return list(islice(rows, skipped + SAMPLED_ROWS))


def _steadiness(head: str, separator: str) -> float:
    """The share of rows that `separator` splits into one same number of cells."""
    widths = [len(cells) for _, cells in _sample(head, separator)]
    agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
    share = agreeing / max(len(widths), 1)
    return max(share, 0.2) if separator == "," else share  # a lone column is comma-separated


def _notation(rows: Sequence[Row], separator: str, decimal: str | None) -> Notation:
    cells = {cell for _, row in rows for cell in row}
    if mark := decimal or evident_mark(map(numeral, cells)):
        return Notation(mark, doubtful="")
    # Semicolons come from countries where 1.234 may be over a thousand.
    return Notation(doubtful=".," if separator == ";" else ",")


def _width(header: Header, rows: Sequence[Row]) -> int:
    """The header's width, unless it differs from the rows' only by trailing separators."""
    usual = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    return len(header.names) if any(header.names[usual:]) or not usual else usual


def _filled_lines(data: bytes, separator: str, first: int) -> tuple[memoryview, Ints]:
    """The text from line `first` on without its blank rows, and the numbers of those lines."""
    codes = np.frombuffer(data, np.uint8)
    blocks = range(0, len(data), SMALLEST_BLOCK)
    breaks = [at + 1 + np.flatnonzero(codes[at : at + SMALLEST_BLOCK] == 10) for at in blocks]
    edges = np.concatenate([[0], *breaks, [len(data)][data.endswith(b"\n") :]]).astype(np.intp)
    edges = edges[first - 1 :]
    blank = re.compile(rf'(?:[\s\x1a{separator}]|"")*+'.encode()).fullmatch
    suspects = np.flatnonzero(np.isin(codes[edges[:-1]], list(f'\n\t\x1a "{separator}'.encode())))
    blanks = np.array([at for at in suspects if blank(data, edges[at], edges[at + 1])], np.intp)
    runs = zip(edges[np.r_[0, blanks + 1]], edges[np.r_[blanks, -1]], strict=True)
    pieces = [memoryview(data)[start:end] for start, end in runs if end > start]
    body = pieces[0] if len(pieces) == 1 else memoryview(b"".join(pieces))
    return body, first + np.delete(np.arange(len(edges) - 1), blanks)


def _parse(
    header: Header,
    body: memoryview,
    lines: Ints,
    separator: str,
    width: int,
    chosen: Sequence[int],
    *,
    quoted: bool,
) -> tuple[Ints, dict[int, Cells]]:
    names = [str(position) for position in range(width)]
    unnamed = range(len(header.names), width)
    positions = sorted({0, *chosen, *unnamed})
    block = min(max(BLOCK_BYTES_PER_COLUMN * width, SMALLEST_BLOCK), LARGEST_BLOCK)
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=names, block_size=block),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[position] for position in positions],
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        _record_lines(header, body, lines, separator, width)
        raise InputError(f"{header.source}: {str(error)[:200]}. Save it again as CSV.") from None
    if table.num_rows != len(lines):
        lines = _record_lines(header, body, lines, separator, width)
    columns = dict(zip(positions, table.columns, strict=True))
    for position in unnamed:
        for line, cell in zip(lines, columns[position].to_pylist(), strict=True):
            if cell and cell.strip():
                raise _ragged(header, line, width, len(header.names))
    refuse_totals(header, lines, columns[0])
    return lines, columns


def _last_rows(body: memoryview, lines: Ints, starts: Ints, separator: str) -> list[Row]:
    """With all their cells, chosen or not. `starts` has those of `lines` that begin a record."""
    tail = str(body[-SAMPLED_CHARACTERS:], "utf-8", "ignore").removesuffix("\n").split("\n")
    starts = starts[-FOOT_ROWS:]
    lengths = len(lines) - np.searchsorted(lines, starts)  # in lines, from each start to the end
    whole = lengths <= len(tail) - (len(body) > SAMPLED_CHARACTERS)
    text = "\n".join(tail[len(tail) - lengths[whole].max(initial=0) :])
    records = (cells for _, cells in _records(io.StringIO(text), separator))
    return list(zip(starts[whole].tolist(), records, strict=False))


def _record_lines(
    header: Header, body: memoryview, lines: Ints, separator: str, width: int
) -> Ints:
    """The line that each record starts on, which pyarrow does not tell; or the first faulty one."""
    starts = []
    text = io.TextIOWrapper(pa.BufferReader(body), "utf-8")
    for number, cells in _records(text, separator, strict=True):
        starts.append(lines[number - 1])
        if not cells:
            raise InputError(
                f'{header.place(starts[-1])}: a quotation mark (") opens a cell and does not '
                "close it. Remove it, or add the closing one."
            )
        if len(cells) != width:
            raise _ragged(header, starts[-1], len(cells), width)
    return np.array(starts, np.intp)


def _ragged(header: Header, line: int, found: int, expected: int) -> InputError:
    return InputError(
        f"{header.place(line)}: this row has {found} cell(s), and the table has {expected} "
        "column(s). Give it one cell for each column, with quotes around any that holds the "
        "separator, or delete it if it is not data. If the layout was misjudged, set `separator` "
        "or `header_row`."
    )
