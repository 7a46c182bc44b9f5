"""Why replicates failed or were flagged."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from simstudy.report.digits import counted
from simstudy.report.layout import joined, line_name
from simstudy.report.measures import Performance
from simstudy.report.table import Cells, TableColumn, TextTable, shortened

MOST_REASONS, MOST_REASONS_ON_SCREEN = 50, 3
LONGEST_MESSAGE = 300
COLUMNS = (
    TableColumn("Estimator", numeric=False),
    TableColumn("Status", numeric=False),
    TableColumn("Reason", numeric=False),
    TableColumn("Replicates"),
    TableColumn("First replication"),
)


def problem_tables(studies: Sequence[Performance]) -> list[TextTable]:
    """A table of the commonest reasons, or none if every replicate was clean."""
    rows = tuple(row for study in studies for row in _rows(study, name_study=len(studies) > 1))
    failed, flagged = (
        sum(int(study.column(status).sum()) for study in studies)
        for status in ("failed", "flagged")
    )
    shown = sum(int(row[3]) for row in rows)
    rest = f"The table has the commonest reasons, which account for {shown}."
    note = joined(
        f"{failed} failed and {flagged} flagged.", rest if shown < failed + flagged else "", by=" "
    )
    return [TextTable("Failed and flagged replicates", COLUMNS, rows, (note,))] if rows else []


def flag_sentences(study: Performance) -> list[str]:
    """The commonest reasons for which replicates were flagged, each with an example."""
    if not study.replicates.flagged.any():
        return []
    flagged = _problems(study).query("status == 'flagged'")
    by_reason = sorted((own for _, own in flagged.groupby("reason")), key=len, reverse=True)
    sentences = [
        f"{counted(len(own), 'estimate')} flagged, first "
        f"{line_name(study.manifest.lines[own['line'].iloc[0]])} in replicate "
        f"{own['replication'].iloc[0]}: {_shown(own['message'].iloc[0])}"
        for own in by_reason[:MOST_REASONS_ON_SCREEN]
    ]
    if len(by_reason) > MOST_REASONS_ON_SCREEN:
        sentences.append("report.html has the other reasons for flags.")
    return sentences


def _shown(message: str) -> str:
    return shortened(message, LONGEST_MESSAGE) or "no reason was recorded"


def _problems(study: Performance) -> pd.DataFrame:
    """A row for each replicate that failed or was flagged."""
    rows = study.replicates
    chosen = np.flatnonzero(np.isnan(rows.estimate) | rows.flagged)
    messages = study.results.replicates["message"].iloc[rows.source_row[chosen]]
    problems = pd.DataFrame(
        {
            "line": np.searchsorted(rows.lines.bounds, chosen, side="right") - 1,
            "status": np.where(rows.flagged[chosen], "flagged", "failed"),
            "message": messages.fillna("").astype(str).array,
            "replication": rows.replication[chosen],
        }
    )
    # Messages that differ only in the numbers that they quote have one reason.
    problems["reason"] = problems["message"].str.replace(r"\b\d[\d.e+-]*", "#", regex=True)
    return problems


def _rows(study: Performance, *, name_study: bool) -> Iterator[Cells]:
    manifest, problems = study.manifest, _problems(study)
    reasons = problems.groupby(["line", "status", "reason"], as_index=False).agg(
        message=("message", "first"), count=("line", "size"), first=("replication", "first")
    )
    for reason in reasons.nlargest(MOST_REASONS, "count").sort_index().to_dict("records"):
        yield (
            joined(manifest.name if name_study else "", line_name(manifest.lines[reason["line"]])),
            reason["status"],
            _shown(reason["message"]),
            str(reason["count"]),
            str(reason["first"]),
        )
