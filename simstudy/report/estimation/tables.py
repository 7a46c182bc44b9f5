"""The tables of estimates from an analysis of real data."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from simstudy.generating.synthetic import LABEL
from simstudy.report.digits import decimals_for, fixed
from simstudy.report.estimation.control_tables import LEAST_P
from simstudy.report.estimation.diagnostics import weights_table
from simstudy.report.estimation.findings import Findings
from simstudy.report.estimation.follow_up_tables import follow_up_table, risks_table
from simstudy.report.interactions import interaction_table
from simstudy.report.layout import (
    blocks,
    by_estimand,
    capitalised,
    grouped,
    headed_rows,
    joined,
    lines_in,
    separate_title,
    short_names,
)
from simstudy.report.table import Cells, Column, Heading, Table, columns_of, filled
from simstudy.study.results import NUMBERS, Manifest

FLAGGED = "Flagged"
PH_NOTE = (
    "PH p tests for proportional hazards. If it is small, the ratio changes with time, and this "
    "average depends on the length of follow-up."
)


def headline_tables(findings: Findings) -> list[Table]:
    """What fits on a screen."""
    return filled(*result_tables(findings), weights_table(findings))


def result_tables(findings: Findings) -> list[Table]:
    tests = interaction_table(findings.manifest, findings.tests)
    of_times = risks_table(findings), follow_up_table(findings)
    return filled(*estimate_tables(findings), tests, increments_table(findings), *of_times)


def question(manifest: Manifest, estimand: str) -> str:
    """Such as `Risk ratio: smoker = yes on death`."""
    sample = manifest.sample
    assert sample is not None
    treatment = joined(sample.treatment, sample.treated or "", by=" = ")
    return f"{capitalised(estimand)}: {treatment} on {' and '.join(sample.outcomes)}"


def questions(manifest: Manifest) -> list[str]:
    return list(dict.fromkeys(question(manifest, line.estimand) for line in manifest.lines))


def rows_used(manifest: Manifest) -> str:
    rows = manifest.rows
    arms = rows.arms or {"treated": rows.treated, "controls": rows.used - rows.treated}
    *others, last = (f"{count:,} {name}" for name, count in arms.items())
    text = f"{rows.used:,} rows: {', '.join(others)} and {last}."
    if rows.imputations:
        return (
            f"{text} {rows.incomplete:,} had a gap; results are pooled over {rows.imputations} "
            "imputations by Rubin's rules."
        )
    if rows.incomplete and rows.used == rows.filtered:
        return (
            f"{text} {rows.incomplete:,} have a missing outcome; those observed stand in for them."
        )
    dropped = f"{rows.incomplete:,} of {rows.filtered:,} rows had a gap and were dropped."
    return f"{text} {dropped}" if rows.incomplete else text


def failure_sentences(findings: Findings) -> list[str]:
    """A sentence for each reason, with all the estimators that failed for it."""
    failed = findings.estimates.query("status == 'failed'")["message"]
    return [
        f"{', '.join(short_names(findings.manifest, lines))} failed: {reason.rstrip('.')}."
        for reason, lines in grouped(failed.index, lambda at: failed[at]).items()
    ]


def estimate_cells(findings: Findings, lines: Sequence[int]) -> Callable[[int], Cells]:
    """A line's estimate, SE, interval and note, to the decimals that these lines' SEs call for."""
    estimates = findings.estimates.iloc[list(lines)]
    decimals = decimals_for(estimates["se"].to_numpy(), usual_from=0.1)
    if estimates["se"].isna().all():
        decimals = decimals_for(estimates["estimate"].to_numpy())
    rows = estimates.to_dict("index")

    def cells(position: int) -> Cells:
        row = rows[position]
        if row["status"] == "failed":
            return "failed", "", "", row["message"]
        value, se, low, high = (fixed(row[name], decimals) for name in NUMBERS)
        note = joined(FLAGGED if row["status"] == "flagged" else "", row["message"], by=": ")
        return value, se, "" if np.isnan(row["se"]) else f"{low} to {high}", note

    return cells


def estimate_tables(findings: Findings) -> Iterator[Table]:
    """Each estimand's main table, and then its separate ones. The first has the notes."""
    manifest = findings.manifest
    notes: tuple[str, ...] = (rows_used(manifest), *manifest.notes)
    for estimand, own in by_estimand(manifest, lines_in(manifest)).items():
        se = "SE of log" if manifest.lines[own[0]].is_ratio else "SE"
        columns = columns_of("Estimator", "Estimate", se, f"{manifest.level_pct} CI")
        cells, checked = estimate_cells(findings, own), list[str]()
        p_values = findings.estimates.get("proportional_hazards_p", pd.Series())
        if p_values.reindex(own).notna().any():
            columns, checked = (*columns, Column("PH p")), [PH_NOTE]
            cells = partial(_with_p_value, cells, p_values)
        for table, lines in grouped(own, lambda at: manifest.lines[at].table).items():
            rows = headed_rows(manifest, blocks(manifest, lines), cells, estimand_in_title=True)
            title = joined(question(manifest, estimand), separate_title(table))
            with_note = (*columns, Column("Note", False))
            yield _without_empty_notes(Table(title, with_note, rows, (*notes, *checked)))
            notes = (LABEL,) if manifest.synthetic else ()


def _with_p_value(cells: Callable[[int], Cells], p_values: pd.Series, position: int) -> Cells:
    (*numbers, note), p = cells(position), p_values[position]
    return *numbers, f"<{LEAST_P}" if p < LEAST_P else fixed(p, 3), note


def _without_empty_notes(table: Table) -> Table:
    """The table without its last column, if no row has anything there."""
    if any(row[-1] for row in table.body):
        return table
    rows = tuple(row if isinstance(row, Heading) else row[:-1] for row in table.rows)
    return Table(table.title, table.columns[:-1], rows, table.notes)


def increments_table(findings: Findings) -> Table:
    priced, frame = findings.priced, findings.increments
    qaly, cost = (decimals_for(frame[name].to_numpy(float)) for name in ("qaly_se", "cost_se"))

    def cells(position: int) -> Cells:
        row = frame.iloc[position]
        spread = row.qaly_se * row.cost_se
        return (
            *(fixed(row.qaly, qaly), fixed(row.qaly_se, qaly)),
            *(fixed(row.cost, cost), fixed(row.cost_se, cost)),
            fixed(row.covariance / spread if spread else np.nan, 2),
        )

    return Table(
        "Incremental QALYs and cost",
        columns_of("Estimator", "QALYs", "SE", "Cost", "SE", "Correlation"),
        headed_rows(priced, blocks(priced, lines_in(priced)), cells),
    )
