"""Tables as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from simstudy.report.table import Cells, Heading, TableColumn, TextTable, one_line

# An underscore inside a word is left alone: it cannot start emphasis.
MARKUP = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
STARTS_BLOCK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=]))")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def markdown(tables: Iterable[TextTable]) -> str:
    return "\n".join(_table(table) for table in tables)


def escape(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", one_line(text).strip()).translate(ENTITIES)


def _table(table: TextTable) -> str:
    lines = [
        f"## {escape(table.title)}",
        "",
        _row(tuple(map(_header, table.columns)), len(table.columns)),
        "|" + "|".join("--:" if column.numeric else ":--" for column in table.columns) + "|",
        *(_row(row, len(table.columns)) for row in table.rows),
    ]
    for note in table.notes:
        lines += ["", STARTS_BLOCK.sub(r"\1\\", escape(note))]
    return "\n".join(lines) + "\n"


def _header(column: TableColumn) -> str:
    return f"{column.group}: {column.header}" if column.group else column.header


def _row(row: Heading | Cells, width: int) -> str:
    if isinstance(row, Heading):
        mark = "**" if row.major else "*"
        return f"| {mark}{escape(row.text)}{mark} |" + " |" * (width - 1)
    return "| " + " | ".join(map(escape, row)) + " |"
