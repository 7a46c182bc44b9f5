"""The table of how many follow each regime in each period."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.diagnostics.followers import FollowersRow
from simstudy.report.digits import significant
from simstudy.report.layout import cell_title, joined
from simstudy.report.table import Cells, TextTable, columns_of, sections
from simstudy.study.results import Manifest

NOTE = (
    "Followers are still at risk and uncensored, and have kept to the regime so far. Their weights "
    "are shown before any cut, and are 1 for a method that uses none."
)


def followers_frame(manifest: Manifest, by_line: Sequence[Sequence[FollowersRow]]) -> pd.DataFrame:
    """A row for each regime and period, once for all the estimators that share their weights."""
    users: dict[tuple[Any, ...], list[int]] = {}
    for at, rows in enumerate(by_line):
        cell = manifest.lines[at].cell
        setting = tuple(
            item for item in cell.items() if item[0] not in ("at", "estimand", "comparison")
        )
        for row in rows:
            users.setdefault((setting, *row), []).append(at)
    found = [
        {**dict(setting), **FollowersRow(*row)._asdict(), "used_by": _names(manifest, lines)}
        for (setting, *row), lines in users.items()
    ]
    return pd.DataFrame(found)


def _names(manifest: Manifest, lines: list[int]) -> str:
    several = len({line.scenario for line in manifest.lines}) > 1
    users = (manifest.lines[at] for at in lines)
    names = (f"{each.label} ({each.scenario})" if several else each.label for each in users)
    return ", ".join(dict.fromkeys(names))


def followers_table(frame: pd.DataFrame) -> TextTable:
    def cells(rows: pd.DataFrame) -> Iterator[Cells]:
        for regime, own in rows.groupby("regime", sort=False):
            for row in own.sort_values("period").to_dict("records"):
                weights = (row[f"{which}_weight"] for which in ("smallest", "median", "largest"))
                counts = f"{row['followers']:,.0f}", f"{row['effective_size']:,.0f}"
                yield str(regime), str(row["period"]), *counts, *map(significant, weights)

    keys = [str(name) for name in frame if name not in (*FollowersRow._fields, "used_by")]
    titles = [
        joined(row["used_by"], cell_title((key, row[key]) for key in keys))
        for row in frame.to_dict("records")
    ]
    groups = frame.groupby(np.array(titles), sort=False) if titles else ()
    return TextTable(
        "Who follows each regime",
        columns_of(
            *("Regime", "Period", "Followers", "Effective size"),
            *("Smallest weight", "Median weight", "Largest weight"),
        ),
        sections((str(users), cells(rows)) for users, rows in groups),
        (NOTE,),
    )
