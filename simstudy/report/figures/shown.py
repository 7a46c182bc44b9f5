"""What a figure has room for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from simstudy.core.data import Floats
from simstudy.report.layout import (
    LineBlock,
    blocks,
    grouped,
    joined,
    lines_in,
    lines_of,
    table_names,
)
from simstudy.study.results import Manifest

MOST_LINES = 60
MOST_BLOCKS = 12


def pages(manifest: Manifest, *, all_tables: bool = False) -> list[list[LineBlock]]:
    """The first table's lines, or all tables', as many to a page as fit. Cells stay whole."""
    tables = table_names([manifest])[: None if all_tables else 1]
    found: list[list[LineBlock]] = [[]]
    parts = blocks(manifest, lines_in(manifest, *tables))
    for members in grouped(parts, lambda block: block.place).values():
        for piece in [members] if _fits(members) else _pieces(members):
            if not _fits([*found[-1], *piece]):
                found.append([])
            found[-1] += piece
    return [sorted(page, key=lambda block: tables.index(block.table)) for page in found]


def shown_blocks(manifest: Manifest, *, all_tables: bool = False) -> list[LineBlock]:
    return pages(manifest, all_tables=all_tables)[0]


def _fits(parts: Sequence[LineBlock]) -> bool:
    return len(parts) <= MOST_BLOCKS and len(lines_of(parts)) <= MOST_LINES


def _pieces(parts: Sequence[LineBlock]) -> list[list[LineBlock]]:
    return [
        [replace(block, lines=block.lines[start : start + MOST_LINES])]
        for block in parts
        for start in range(0, len(block.lines), MOST_LINES)
    ]


def file_names(names: Collection[str]) -> list[str]:
    """Names that every file system accepts and tells apart."""
    plain = [re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40] for name in names]
    if all(plain) and len(set(plain)) == len(plain):
        return plain
    return [joined(str(number), name, by="_") for number, name in enumerate(plain, 1)]


def suffixes(names: Collection[str]) -> list[str]:
    """What to add to a figure's name for each of these: nothing, if there is only one."""
    return [""] if len(names) == 1 else [f"-{name}" for name in file_names(names)]


def cut_short(count: int, most: int, things: str) -> str:
    """A sentence to append to a caption, if there are more things than a figure has room for."""
    return f" Only {most} of the {count} {things} are drawn." if count > most else ""


def evenly(count: int, most: int) -> np.typing.NDArray[np.intp]:
    """At most `most` of the positions below `count`, evenly spaced, with the first and last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def limits(
    values: Floats, *, including: Sequence[float] = (), pad: float = 0.06
) -> tuple[float, float]:
    """An axis's range. A few wild values are left outside, so that the rest can be told apart."""
    anchors = [anchor for anchor in including if np.isfinite(anchor)]
    finite = values[np.isfinite(values)]
    if len(finite) > 2:
        inner = [*np.quantile(finite, [0.15, 0.85], method="nearest"), *anchors]
        if reach := 10 * (max(inner) - min(inner)):
            finite = finite[(finite >= min(inner) - reach) & (finite <= max(inner) + reach)]
    kept = [*finite.tolist(), *anchors] or [0.0]
    low, high = min(kept), max(kept)
    size = max(abs(low), abs(high))
    margin = pad * (high - low) if high - low > 1e-9 * size else 0.1 * size or 1.0
    return low - margin, high + margin
