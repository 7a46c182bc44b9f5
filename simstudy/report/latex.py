"""Tables as a LaTeX document, from which each can be copied into a manuscript."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from simstudy.report.latex_text import escape
from simstudy.report.mathematics import readable
from simstudy.report.table import Cells, Heading, TableColumn, TextTable, one_line, spans

PREAMBLE = r"""% Each table below needs the packages booktabs, longtable and array.
\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs,longtable}
\begin{document}
"""
SIZE = r"\small\setlength{\tabcolsep}{4pt}"
TIGHT_SIZE = r"\footnotesize\setlength{\tabcolsep}{2pt}"
CHARACTERS_ACROSS, TIGHT_CHARACTERS_ACROSS = 105, 135
ROWS_ON_A_PAGE = 48
COLUMN_SPACING = 2
HEADER_WIDTH, HEADER_WIDTH_IN_A_GROUP = 10, 7
NARROWEST_TEXT, WIDEST_NAMES = 15, 25
WITH_SE = re.compile(r"(-?[\d.e-]+) (\([\d.e-]+\))")
POWER_OF_TEN = re.compile(r"(\d)e(-?\d+)")


def latex(tables: Iterable[TextTable]) -> str:
    sources, taken = [], Counter[str]()
    for table in (part for whole in tables for part in _fitted(whole)):
        name = "-".join(re.findall("[a-z0-9]+", one_line(table.title).lower())[:6]) or "table"
        taken[name] += 1
        sources.append(latex_table(table, name if taken[name] == 1 else f"{name}:{taken[name]}"))
    return "\n".join([PREAMBLE, *sources, "\\end{document}\n"])


def _fitted(table: TextTable) -> list[TextTable]:
    """Fit a table to the page: put SEs below their values, and then split it by group."""
    if sum(_widths(table)) > CHARACTERS_ACROSS:
        table = replace(table, rows=tuple(line for row in table.rows for line in _stacked(row)))
    widths, start = _widths(table), 1
    room, parts = TIGHT_CHARACTERS_ACROSS - min(widths[0], WIDEST_NAMES), [list[int]()]
    for _, count in spans(table.columns[1:]) or [("", len(widths) - 1)]:
        group, start = range(start, start + count), start + count
        if parts[-1] and sum(widths[k] for k in (*parts[-1], *group)) > room:
            parts.append([])
        parts[-1] += group
    first, *others = (table.with_columns([0, *part]) for part in parts)
    return [first, *(replace(each, title=f"{table.title} (continued)") for each in others)]


def _stacked(row: Heading | Cells) -> list[Heading | Cells]:
    if isinstance(row, Heading) or not any(map(WITH_SE.fullmatch, row[1:])):
        return [row]
    pairs = [
        found.groups() if (found := WITH_SE.fullmatch(text)) else (text, "") for text in row[1:]
    ]
    values, ses = zip(*pairs, strict=True)
    return [(row[0], *values), ("", *ses)]


def latex_table(table: TextTable, name: str = "table") -> str:
    """A booktabs table across the text's width: a float, or if it is long, one over many pages."""
    caption = rf"\caption{{{escape(table.title)}}}\label{{tab:{name}}}"
    columns = rf"{{@{{\extracolsep{{\fill}}}}{_alignment(table)}@{{}}}}"
    size = SIZE if _room(table) == CHARACTERS_ACROSS else TIGHT_SIZE
    headers = " & ".join(map(_header, table.columns)) + r" \\"
    head = [r"\toprule", *_group_lines(table.columns), headers, r"\midrule"]
    body = [_row(row, table.columns) for row in table.rows]
    notes = [r"\footnotesize", *(rf"\noindent {escape(note)}\par" for note in table.notes)]
    if (
        len(body) + sum(len(note) // CHARACTERS_ACROSS + 1 for note in table.notes)
        <= ROWS_ON_A_PAGE
    ):
        lines = [
            *(r"\begin{table}[htbp]", caption, r"\smallskip" + size),
            *(rf"\begin{{tabular*}}{{\linewidth}}{columns}", *head, *body, r"\bottomrule"),
            *(r"\end{tabular*}\par\smallskip", *notes, r"\end{table}"),
        ]
    else:
        # An unprinted row of the longest cells aligns the header without a second run of LaTeX.
        longest = tuple(max(cells, key=len) for cells in zip(*table.body, strict=True))
        ruler = _row(longest, table.columns).removesuffix(r"\\") + r"\kill"
        lines = [
            r"\clearpage\begingroup" + size,
            r"\setlength{\LTleft}{0pt}\setlength{\LTright}{0pt}\setlength{\LTpost}{3pt}",
            *(rf"\begin{{longtable}}{columns}", ruler, rf"{caption} \\", *head, r"\endfirsthead"),
            *(*head, r"\endhead", r"\bottomrule", r"\endfoot", *body),
            *(r"\end{longtable}", *notes, r"\endgroup"),
        ]
    return "\n".join(lines) + "\n"


def _group_lines(columns: Sequence[TableColumn]) -> list[str]:
    titles, rules, first = [], "", 1
    for group, count in spans(columns):
        titles.append(rf"\multicolumn{{{count}}}{{c}}{{{escape(group)}}}")
        if group:
            rules += rf"\cmidrule(l{{4pt}}){{{first}-{first + count - 1}}}"
        first += count
    return [" & ".join(titles) + r" \\", rules] if titles else []


def _header_lines(column: TableColumn) -> list[str]:
    if readable(column.header) != column.header:  # a formula must stay on one line
        return [column.header]
    width = HEADER_WIDTH_IN_A_GROUP if column.group else HEADER_WIDTH
    return textwrap.wrap(column.header, width, break_long_words=False)


def _header(column: TableColumn) -> str:
    stack = r"\\".join(rf"\strut {escape(line)}" for line in _header_lines(column))
    return rf"\shortstack[{'r' if column.numeric else 'l'}]{{{stack}}}"


def _widths(table: TextTable) -> list[int]:
    """Each column's width in characters. A group's title is shared among its columns."""
    sizes = Counter(column.group for column in table.columns)
    return [
        COLUMN_SPACING
        + max(
            len(readable(column.group)) // sizes[column.group],
            *(len(readable(text)) for text in ["", *_header_lines(column), *cells]),
        )
        for column, *cells in zip(table.columns, *table.body, strict=True)
    ]


def _room(table: TextTable) -> int:
    """The characters across the page: more, in smaller type, if the numbers would not fit."""
    widths = zip(_widths(table), table.columns, strict=True)
    least = sum(width if each.numeric else min(width, NARROWEST_TEXT) for width, each in widths)
    return CHARACTERS_ACROSS if least <= CHARACTERS_ACROSS else TIGHT_CHARACTERS_ACROSS


def _alignment(table: TextTable) -> str:
    """LaTeX's column types. Text wraps only if the table would be wider than the page."""
    widths, room = _widths(table), _room(table)
    text = [w for w, column in zip(widths, table.columns, strict=True) if not column.numeric]
    aligned = "l"
    if text and sum(widths) > room:
        each = max((room - sum(widths) + sum(text)) / len(text), NARROWEST_TEXT)
        share = (each - COLUMN_SPACING) / room
        aligned = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    return "".join("r" if column.numeric else aligned for column in table.columns)


def _row(row: Heading | Cells, columns: tuple[TableColumn, ...]) -> str:
    if isinstance(row, Heading):
        text = escape(row.text)
        text = rf"{{\boldmath\textbf{{{text}}}}}" if row.major else rf"\textit{{{text}}}"
        # With no width of its own, a heading cannot stretch the last column.
        box = rf"\rlap{{\parbox[t]{{\linewidth}}{{\rule{{0pt}}{{3ex}}{text}\strut}}}}"
        return rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{{box}}} \\*"
    cells = zip(row, columns, strict=True)
    return r"\quad " + " & ".join(_number(t) if c.numeric else escape(t) for t, c in cells) + r" \\"


def _number(text: str) -> str:
    powers = POWER_OF_TEN.sub(r"\1$\\times10^{\2}$", escape(text))
    if text.startswith("("):  # an SE's digits stand under those of its value
        return powers.replace(")", r"\rlap{)}")
    return powers
