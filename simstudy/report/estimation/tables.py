"""The tables of estimates from an analysis of real data."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from simstudy.core.settings import as_number
from simstudy.generating.synthetic import LABEL
from simstudy.report.digits import decimals_for, fixed
from simstudy.report.estimation.diagnostics import weights_table
from simstudy.report.estimation.findings import Findings
from simstudy.report.estimation.follow_up_tables import follow_up_table, risks_table
from simstudy.report.estimation.increment_tables import icer_table, increments_table
from simstudy.report.interactions import interaction_table, p_text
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
    with_labels,
)
from simstudy.report.table import Cells, TableColumn, TextTable, columns_of, filled
from simstudy.study.results import NUMBERS, Manifest

FLAGGED = "Flagged"
NOT_ON_SCREEN = ("E-value (limit)", "Correlation")
PH_NOTE = (
    "PH p tests for proportional hazards. If it is small, the ratio changes with time, and this "
    "average depends on the length of follow-up."
)


def headline_tables(findings: Findings) -> list[TextTable]:
    """The main tables, with only the columns that fit on a screen."""
    results = (_without_columns(table, NOT_ON_SCREEN) for table in result_tables(findings))
    return filled(*results, weights_table(findings))


def result_tables(findings: Findings) -> list[TextTable]:
    tests = interaction_table(findings.manifest, findings.tests)
    of_times = risks_table(findings), follow_up_table(findings)
    return filled(
        *estimate_tables(findings),
        tests,
        increments_table(findings),
        icer_table(findings),
        *of_times,
    )


def question(manifest: Manifest, estimand: str) -> str:
    """A table's title, such as `Risk ratio: smoker (yes vs no) on death`."""
    sample = manifest.sample
    assert sample is not None
    if any("term" in line.cell for line in manifest.lines if line.estimand == estimand):
        return f"{capitalised(estimand)} in the model of {sample.outcome_words}"
    return f"{capitalised(estimand)}: {sample.treatment_words} on {sample.outcome_words}"


def with_arm_label(manifest: Manifest, arm: str, word: str | None = None) -> str:
    """Such as `treated (Surgery)`, where the data have their own name for the arm."""
    sample = manifest.sample
    assert sample is not None
    label = sample.arm_labels.get(arm, arm)
    if (
        as_number(label) is not None and arm in sample.arm_labels
    ):  # alone it would look like a count
        label = f"{sample.treatment} = {label}"
    return (word or arm) if label.casefold() == arm.casefold() else f"{word or arm} ({label})"


def rows_used(manifest: Manifest) -> str:
    rows = manifest.rows
    arms = rows.arms or {
        with_arm_label(manifest, "treated"): rows.treated,
        with_arm_label(manifest, "control", "controls"): rows.used - rows.treated,
    }
    *others, last = (f"{count:,} {name}" for name, count in arms.items())
    text = f"{rows.used:,} rows: {', '.join(others)} and {last}."
    if rows.periods:
        text = f"{rows.used:,} people, followed for up to {rows.periods} periods."
    elif manifest.sample and not manifest.sample.treatment:
        text = f"{rows.used:,} rows."
    if rows.imputations:
        return (
            f"{text} {rows.incomplete:,} had a missing value; results are pooled over "
            f"{rows.imputations} imputations by Rubin's rules."
        )
    if rows.incomplete and rows.used == rows.filtered:
        return (
            f"{text} {rows.incomplete:,} have a missing outcome; those observed stand in for them."
        )
    dropped = f"{rows.incomplete:,} of {rows.filtered:,} rows had a missing value and were dropped."
    return f"{text} {dropped}" if rows.incomplete else text


def labels_of(manifest: Manifest, lines: Sequence[int], among: Sequence[int] | None = None) -> str:
    return with_labels(manifest, ", ".join(short_names(manifest, lines, among)))


def failure_sentences(findings: Findings) -> list[str]:
    """A sentence for each reason, with all the estimators that failed for it."""
    failed = findings.estimates.query("status == 'failed'")["message"]
    return [
        f"{labels_of(findings.manifest, lines)} failed: {reason.rstrip('.')}."
        for reason, lines in grouped(failed.index, lambda at: failed[at]).items()
    ]


def estimate_cells(findings: Findings, lines: Sequence[int]) -> Callable[[int], Cells]:
    """A line's estimate, SE, interval and note, to the decimals that these lines' SEs call for."""
    decimals = _decimals(findings, lines)
    rows = findings.estimates.iloc[list(lines)].to_dict("index")

    def cells(position: int) -> Cells:
        row = rows[position]
        if row["status"] == "failed":
            return "failed", "", "", row["message"]
        value, se, low, high = (fixed(row[name], decimals) for name in NUMBERS)
        note = joined(FLAGGED if row["status"] == "flagged" else "", row["message"], by=": ")
        return value, se, "" if np.isnan(row["se"]) else f"{low} to {high}", note

    return cells


def estimate_tables(findings: Findings) -> Iterator[TextTable]:
    """Each estimand's main table, and then its separate ones. The first has the notes."""
    manifest = findings.manifest
    notes: tuple[str, ...] = (rows_used(manifest), *manifest.notes)
    for estimand, own in by_estimand(manifest, lines_in(manifest)).items():
        se = "SE of log" if manifest.lines[own[0]].is_ratio else "SE"
        columns = columns_of(
            *("Estimator", "Estimate", se, f"{manifest.level_pct} CI", "p"),
            *("Treated", "Control", "E-value (limit)", "PH p"),
        )
        cells = _full_cells(findings, own)
        p_values = findings.estimates.get("proportional_hazards_p", pd.Series())
        checked = [PH_NOTE] if p_values.reindex(own).notna().any() else []
        for table, lines in grouped(own, lambda at: manifest.lines[at].table).items():
            rows = headed_rows(manifest, blocks(manifest, lines), cells, estimand_in_title=True)
            title = joined(question(manifest, estimand), separate_title(table))
            with_note = (*columns, TableColumn("Note", False))
            yield _without_empty_columns(TextTable(title, with_note, rows, (*notes, *checked)))
            notes = (LABEL,) if manifest.synthetic else ()


def _without_empty_columns(table: TextTable) -> TextTable:
    """The table without those columns after the interval in which no row has anything."""
    others = list(enumerate(table.columns))[4:]
    empty = [column.header for k, column in others if not any(row[k] for row in table.body)]
    return _without_columns(table, empty)


def _without_columns(table: TextTable, headers: Sequence[str]) -> TextTable:
    kept = [k for k, column in enumerate(table.columns) if column.header not in headers]
    return table.with_columns(kept)


def mean_cells(findings: Findings, lines: Sequence[int]) -> Callable[[int], Cells]:
    """A line's means under treatment and under the reference."""
    means = findings.estimates[["mean_treated", "mean_control"]].to_numpy(float)
    apart = means[list(lines), 0] - means[list(lines), 1]
    decimals = _decimals(findings, lines)
    if findings.manifest.lines[lines[0]].is_ratio:  # its SE is not on the scale of the means
        decimals = decimals_for(np.fmax(np.abs(apart), means[list(lines), 1] / 10))
    return lambda at: tuple(_unless_missing(mean, decimals) for mean in means[at])


def _decimals(findings: Findings, lines: Sequence[int]) -> int:
    estimates = findings.estimates.iloc[list(lines)]
    if estimates["se"].isna().all():
        return decimals_for(estimates["estimate"].to_numpy())
    return decimals_for(estimates["se"].to_numpy(), usual_from=0.1)


def _unless_missing(value: float, decimals: int) -> str:
    return "" if np.isnan(value) else fixed(value, decimals)


def _full_cells(findings: Findings, lines: Sequence[int]) -> Callable[[int], Cells]:
    numbers, means = estimate_cells(findings, lines), mean_cells(findings, lines)
    evidence = findings.estimates.reindex(
        columns=["p_value", "proportional_hazards_p", "e_value", "e_value_limit"]
    ).to_numpy(float)

    def cells(at: int) -> Cells:
        (*estimate, note), (*p_values, e_value, e_limit) = numbers(at), evidence[at]
        p, of_hazards = ("" if np.isnan(each) else p_text(each) for each in p_values)
        limit = "" if np.isnan(e_limit) else f" ({fixed(e_limit, 2)})"
        return *estimate, p, *means(at), _unless_missing(e_value, 2) + limit, of_hazards, note

    return cells
