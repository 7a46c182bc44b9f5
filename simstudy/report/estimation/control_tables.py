"""The tables of an analysis with negative controls."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from simstudy.generating.synthetic import LABEL
from simstudy.report.digits import UNDEFINED, fixed
from simstudy.report.estimation.findings import Findings
from simstudy.report.interactions import p_text
from simstudy.report.layout import blocks, by_estimand, headed_rows, lines_in, short_names
from simstudy.report.table import Cells, TextTable, columns_of


def control_tables(findings: Findings) -> list[TextTable]:
    if findings.calibration.empty:
        return []
    estimands = by_estimand(findings.manifest, lines_in(findings.manifest))
    calibrated = (_calibrated_table(findings, *each) for each in estimands.items())
    return [_controls_table(findings), *calibrated]


def _controls_table(findings: Findings) -> TextTable:
    manifest, rows = findings.manifest, findings.calibration.to_dict("records")

    def cells(position: int) -> Cells:
        row = rows[position]
        return (
            str(row["controls_used"]),
            fixed(row["coverage_pct"], 0),
            *(fixed(row[name], 3) for name in ("rmse", "null_mean", "null_sd")),
            fixed(row["calibrated_coverage_pct"], 0),
        )

    headers = ("Controls used", "Cover 1 (%)", "RMSE", "Null mean", "Null SD", "Calibrated (%)")
    return TextTable(
        "Negative controls",
        columns_of("Estimator", *headers),
        headed_rows(manifest, blocks(manifest, lines_in(manifest)), cells),
        (
            f"Cover 1 is the share of {manifest.level_pct} intervals that hold a ratio of 1. "
            "The last column is the same after calibration, and is optimistic, as the null is "
            "fitted to these controls. The RMSE and the empirical null are those of the log "
            "ratios.",
            *_left_out(findings),
            *([LABEL] if manifest.synthetic else []),
        ),
    )


def _left_out(findings: Findings) -> Iterator[str]:
    """A sentence for each reason, with all the estimators that leave out the same controls."""
    users: dict[str, list[int]] = {}
    for at, note in enumerate(findings.calibration["message"]):
        controls = findings.controls_of(at)
        for reason, rows in controls[~controls["used"]].groupby("message", sort=False):
            text = f"Left out {', '.join(rows['control'])}, because {reason}."
            users.setdefault(text, []).append(at)
        if note:
            users.setdefault(note, []).append(at)
    for text, positions in users.items():
        yield f"{', '.join(short_names(findings.manifest, positions))}: {text}"


def _calibrated_table(findings: Findings, estimand: str, lines: list[int]) -> TextTable:
    manifest, rows = findings.manifest, findings.calibration.to_dict("records")

    def cells(position: int) -> Cells:
        return *_inference(rows[position], ""), *_inference(rows[position], "calibrated_")

    interval = f"({manifest.level_pct} CI)"
    headers = (f"Estimate {interval}", "p", f"Calibrated {interval}", "p")
    return TextTable(
        f"The {estimand}, calibrated by the negative controls",
        columns_of("Estimator", *headers),
        headed_rows(manifest, blocks(manifest, lines), cells, estimand_in_title=True),
        (
            "Calibration takes the outcome's bias to be like the controls', whatever its effect.",
            *([LABEL] if manifest.synthetic else []),
        ),
    )


def _inference(row: Mapping[Any, Any], prefix: str) -> tuple[str, str]:
    value, low, high, p = (row[prefix + name] for name in ("estimate", "ci_low", "ci_high", "p"))
    if np.isnan(value):
        return UNDEFINED, ""
    interval = f"{fixed(value, 2)} ({fixed(low, 2)} to {fixed(high, 2)})"
    return interval, p_text(p)
