"""The tables that a time to an event adds: follow-up by arm, and each arm's risk."""

from simstudy.report.digits import fixed, significant
from simstudy.report.estimation.findings import Findings
from simstudy.report.layout import capitalised, grouped, joined
from simstudy.report.table import Cells, TextTable, columns_of, sections

RATE_PER = 1000


def follow_up_table(findings: Findings) -> TextTable:
    frame = findings.follow_up
    counts = {"rows": "Rows", "events": "Events", "censored": "Censored"}
    if frame["competing_events"].any():
        counts["competing_events"] = "Competing events"
    rows = tuple(
        (
            joined(row.get("subgroup", ""), row["arm"], by=": "),
            *(f"{row[name]:,.0f}" for name in counts),
            f"{row['person_time']:,.{0 if row['person_time'] >= RATE_PER else 1}f}",
            significant(RATE_PER * row["rate"], 3),
        )
        for row in frame.to_dict("records")
    )
    return TextTable(
        "Follow-up",
        columns_of("Arm", *counts.values(), "Person-time", f"Events per {RATE_PER:,}"),
        rows,
        ("These are unweighted, over all of follow-up, and in the time column's own unit.",),
    )


def risks_table(findings: Findings) -> TextTable:
    """At each time that some estimand is taken at, the points of the curves."""
    manifest = findings.manifest
    names = findings.risk_curves[0].data.arm_names if findings.risk_curves else ()
    by_line = grouped(findings.risk_curves, lambda curve: curve.line)
    asked = sorted({float(line.cell["at"]) for line in manifest.lines if "at" in line.cell})

    def rows(at: float) -> list[Cells]:
        found: list[Cells] = []
        for curves in by_line.values():
            cells = {
                curve.arm: f"{fixed(risk, 3)} ({fixed(low, 3)} to {fixed(high, 3)})"
                for curve in curves
                for time, risk, low, high in zip(
                    curve.time, curve.risk, curve.ci_low, curve.ci_high, strict=True
                )
                if time == at
            }
            if cells:
                by_arm = (cells.get(arm, "") for arm in range(len(names)))
                found.append((curves[0].title, *by_arm))
        return found

    return TextTable(
        f"Each arm's risk, with its {manifest.level_pct} CI",
        columns_of("Estimator", *map(capitalised, names)),
        sections((f"at time {at:g}", own) for at in asked if (own := rows(at))),
    )
