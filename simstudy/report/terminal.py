"""Tables for the terminal, where no number is ever cut."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from simstudy.report.diagnostics import diagnostic_tables
from simstudy.report.measures import assess
from simstudy.report.problems import flag_sentences
from simstudy.report.published import agreement
from simstudy.report.solutions import solution_tables
from simstudy.report.study_tables import paper_tables
from simstudy.report.table import Heading, TextTable, one_line, spans, without_controls
from simstudy.study.results import Results

SPACING = "  "
NARROWEST_TEXT = 16
BOLD, ITALIC, PLAIN = Style(bold=True), Style(italic=True), Style()
StyledLine = tuple[str, Style]


def print_tables(studies: Sequence[Results], console: Console, title: str = "") -> None:
    assessed = [assess(results) for results in studies]
    solved = solution_tables([study.manifest for study in assessed])
    for table in (*paper_tables(assessed, title), *solved, *diagnostic_tables(assessed)):
        print_table(table, console)
    flags = (sentence for study in assessed for sentence in flag_sentences(study))
    for sentence in filter(None, [agreement(assessed), *flags]):
        console.print(without_controls(sentence), markup=False, emoji=False)


def print_table(table: TextTable, console: Console) -> None:
    """Print a table, wrapping its text. Columns that still do not fit follow in a second part."""
    # rich's own Table shortens cells to fit, and takes a millisecond a row.
    lines = _lines(table, console.width, "-" if console.options.ascii_only else "─")
    encoding = console.encoding
    segments = (
        segment
        for text, style in lines
        for segment in (
            Segment(text.encode(encoding, "backslashreplace").decode(encoding), style),
            Segment.line(),
        )
    )
    console.print(Segments(segments), crop=False)


def _lines(table: TextTable, room: int, rule: str) -> Iterator[StyledLine]:
    yield from ((line, BOLD) for line in _wrapped(table.title, room))
    body = table.body
    widths = [
        max(cell_len(one_line(text)) for text in [*one_line(column.header).split(), "", *cells])
        for column, *cells in zip(table.columns, *body, strict=True)
    ]
    for part in _parts(table, widths, room):
        yield from _part_lines(table, part, room, rule)
    for note in table.notes:
        yield from ((line, PLAIN) for line in _wrapped(note, room))
    yield "", PLAIN


def _parts(table: TextTable, widths: list[int], room: int) -> list[dict[int, int]]:
    """For each part, the width of each of its columns. All repeat the first column."""
    widths = [widths[0] + len(SPACING), *widths[1:]]  # Rows are indented below their headings.
    least = [
        width if column.numeric else min(width, NARROWEST_TEXT)
        for column, width in zip(table.columns, widths, strict=True)
    ]
    parts = [{0: least[0]}]
    for index in range(1, len(widths)):
        needed, group = len(SPACING) + least[index], table.columns[index].group
        if group and group != table.columns[index - 1].group:  # keep a group together
            members = (k for k, column in enumerate(table.columns) if column.group == group)
            needed = sum(len(SPACING) + least[k] for k in members)
        if len(parts[-1]) > 1 and _extent(parts[-1]) + needed > room:
            parts.append({0: least[0]})
        parts[-1][index] = least[index]
    for part in parts:
        for index in part:
            part[index] = min(widths[index], part[index] + max(0, room - _extent(part)))
    return parts


def _extent(part: dict[int, int]) -> int:
    return sum(part.values()) + len(SPACING) * (len(part) - 1)


def _part_lines(
    table: TextTable, part: dict[int, int], room: int, rule: str
) -> Iterator[StyledLine]:
    def across(cells: Sequence[str]) -> str:
        padded = []
        for (index, width), text in zip(part.items(), cells, strict=True):
            space = " " * (width - cell_len(text))
            padded.append(space + text if table.columns[index].numeric else text + space)
        return SPACING.join(padded).rstrip()

    border = (rule * _extent(part), PLAIN)
    yield border
    yield from ((line, BOLD) for line in _group_lines(table, part))
    headers = [_wrapped(table.columns[index].header, width)[::-1] for index, width in part.items()]
    for cells in reversed(list(zip_longest(*headers, fillvalue=""))):
        yield across(cells), BOLD
    yield border
    for row in table.rows:
        if isinstance(row, Heading):
            yield from ((line, BOLD if row.major else ITALIC) for line in _wrapped(row.text, room))
            continue
        label = [SPACING + line for line in _wrapped(row[0], part[0] - len(SPACING))]
        others = [_wrapped(row[index], width) for index, width in part.items() if index]
        yield from ((across(cells), PLAIN) for cells in zip_longest(label, *others, fillvalue=""))
    yield border


def _group_lines(table: TextTable, part: dict[int, int]) -> Iterator[str]:
    widths, titles = iter(part.values()), []
    for group, count in spans(table.columns[index] for index in part):
        width = sum(islice(widths, count)) + len(SPACING) * (count - 1)
        titles.append((_wrapped(group, width)[::-1], width))
    for texts in reversed(list(zip_longest(*(lines for lines, _ in titles), fillvalue=""))):
        centred = (text.center(width) for text, (_, width) in zip(texts, titles, strict=True))
        yield SPACING.join(centred).rstrip()


def _wrapped(text: str, width: int) -> list[str]:
    text = one_line(text)
    if cell_len(text) <= width:
        return [text]
    lines = textwrap.wrap(text, max(width, 1), break_on_hyphens=False)
    return [piece for line in lines for piece in chop_cells(line, max(width, 2))]
