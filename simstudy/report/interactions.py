"""The tests of interaction, as a frame and as tables.

`tests` has the fields of an `Interaction`, and in `line` the position of the line of its first
subgroup. In a study it has a row for each `replication`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from simstudy.report.digits import fixed
from simstudy.report.layout import blocks, headed_rows, lines_in
from simstudy.report.measures import Performance, beside_keys
from simstudy.report.table import Cells, TableRows, TextTable, columns_of
from simstudy.study.results import Manifest

TITLE = "Tests of interaction"
NOTE = "Each is the Wald test that the effect is the same in all of that column's subgroups."
SMALLEST_P = 0.001


def interaction_frame(manifest: Manifest, tests: pd.DataFrame) -> pd.DataFrame:
    """The content of `interactions.csv`."""
    frame = beside_keys(manifest.lines, tests.drop(columns="line"), tests["line"].to_numpy(np.intp))
    return frame.drop(columns="subgroup", errors="ignore")


def p_text(p: float) -> str:
    return f"< {SMALLEST_P}" if p < SMALLEST_P else fixed(p, 3)


def interaction_table(manifest: Manifest, tests: pd.DataFrame) -> TextTable:
    def cells(own: pd.DataFrame) -> Cells:
        test = own.iloc[0]
        return test.by, fixed(test.chi_square, 2), str(test.df), p_text(test.p_value)

    columns = columns_of("Estimator", "By", "Chi-square", "df", "p")
    return TextTable(TITLE, columns, _rows(manifest, tests, cells), (NOTE,))


def rejection_table(study: Performance) -> TextTable:
    manifest, size = study.manifest, 1 - study.manifest.level

    def cells(own: pd.DataFrame) -> Cells:
        p = own["p_value"].dropna()
        share = (p < size).mean() if len(p) else np.nan
        mcse = np.sqrt(share * (1 - share) / max(len(p), 1))
        return own["by"].iloc[0], f"{len(p):,}", fixed(100 * share, 1), fixed(100 * mcse, 1)

    columns = columns_of("Estimator", "By", "Replicates", f"p < {size:.6g} (%)", "Monte Carlo SE")
    assert study.results.interactions is not None
    return TextTable(TITLE, columns, _rows(manifest, study.results.interactions, cells), (NOTE,))


def _rows(
    manifest: Manifest, tests: pd.DataFrame, cells: Callable[[pd.DataFrame], Cells]
) -> TableRows:
    """A row for each test, under the headings that its line would have without the subgroup."""
    groups = [own for _, own in tests.groupby("line")]
    lines = [manifest.lines[own["line"].iloc[0]].without("subgroup") for own in groups]
    tested = manifest.model_copy(update={"lines": tuple(lines)})
    return headed_rows(tested, blocks(tested, lines_in(tested)), lambda at: cells(groups[at]))
