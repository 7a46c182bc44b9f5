"""The tables of cost-effectiveness: the effects on QALYs and on cost, and their ratio."""

import numpy as np

from simstudy.report.digits import decimals_for, fixed, significant
from simstudy.report.estimation.findings import Findings
from simstudy.report.layout import blocks, headed_rows, lines_in
from simstudy.report.table import Cells, TableColumn, TextTable, columns_of

OUTCOMES = {"qaly": "QALYs", "cost": "Cost"}
PARTS = {"{}_treated": "Treated", "{}_control": "Control", "{}": "Effect", "{}_se": "SE"}


def increments_table(findings: Findings) -> TextTable:
    priced, frame = findings.priced, findings.increments
    decimals = {name: decimals_for(frame[f"{name}_se"].to_numpy(float)) for name in OUTCOMES}

    def cells(position: int) -> Cells:
        row = frame.iloc[position]
        spread = row.qaly_se * row.cost_se
        return (
            *(fixed(row[part.format(name)], decimals[name]) for name in OUTCOMES for part in PARTS),
            fixed(row.covariance / spread if spread else np.nan, 2),
        )

    columns = (
        TableColumn(part, group=name) for name in OUTCOMES.values() for part in PARTS.values()
    )
    return TextTable(
        "Incremental QALYs and cost",
        (TableColumn("Estimator", False), *columns, TableColumn("Correlation")),
        headed_rows(priced, blocks(priced, lines_in(priced)), cells),
    )


def icer_table(findings: Findings) -> TextTable:
    priced = findings.priced
    rows = headed_rows(
        priced, blocks(priced, lines_in(priced)), lambda at: icer_cells(findings, at)
    )
    note = (
        "The ICER is the cost of each QALY gained, and its interval is Fieller's. That is "
        "unbounded if the effect on QALYs may be 0; net benefit is then the better guide. Dominant "
        "means more QALYs at less cost, and dominated the reverse."
    )
    columns = columns_of("Estimator", "ICER", f"{priced.level_pct} CI")
    return TextTable("Incremental cost-effectiveness ratio", columns, rows, (note,))


def icer_cells(findings: Findings, position: int) -> tuple[str, str]:
    """The ratio and its interval, with words for a negative ratio, whose size means nothing."""
    row = findings.increments.iloc[position]
    dominance = "dominant" if row.qaly > 0 else "dominated"

    def text(ratio: float) -> str:
        return dominance if ratio < 0 else significant(ratio)

    icer = row.dominance or text(row.icer) + (" saved per QALY lost" if row.qaly < 0 else "")
    if not np.isfinite(row.icer_low):
        return icer, "" if np.isnan(row.icer_low) else "unbounded"
    return icer, " to ".join(dict.fromkeys(map(text, (row.icer_low, row.icer_high))))
