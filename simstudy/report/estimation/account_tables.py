"""The tables that say who was analysed: the flow of rows, Table 1 and the observed outcomes."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from simstudy.report.digits import fixed
from simstudy.report.estimation.account import Account
from simstudy.report.estimation.findings import UNADJUSTED, WHOLE_SAMPLE
from simstudy.report.layout import capitalised, grouped, joined, with_labels
from simstudy.report.table import Cells, TableColumn, TextTable, columns_of, filled

LEGEND = "Cells are n (%), mean (SD), or for a skewed variable also median [quartiles]."
ArmSummary = dict[Hashable, Any]


def account_tables(account: Account) -> list[TextTable]:
    if account.manifest.sample and not account.manifest.sample.treatment:
        return [flow_table(account)]
    return filled(flow_table(account), table_one(account), outcomes_table(account))


def flow_table(account: Account) -> TextTable:
    flow = account.flow
    arms = (capitalised(name.removeprefix("rows_")) for name in flow.columns[3:])
    rows = tuple(
        (step, *("" if pd.isna(count) else f"{count:,}" for count in counts))
        for step, *counts in flow.itertuples(index=False)
    )
    return TextTable("Rows at each step", columns_of("Rows", "Removed", "Left", *arms), rows)


def table_one(account: Account) -> TextTable:
    """Table 1, before and after the first weighting. Of several arms' SMDs, it has the largest."""
    frame, manifest = account.table1, account.manifest
    shown = list(dict.fromkeys(frame["weighting"]))[:2]
    balance = account.balance
    if "subgroup" in balance:
        balance = balance[balance["subgroup"] == WHOLE_SAMPLE]
    sizes = balance.groupby(["weighting", "covariate"])["standardised_difference_pct"]
    largest = sizes.max().where(sizes.max() >= -sizes.min(), sizes.min()).to_dict()
    columns, blocks = [TableColumn("Covariate", False)], []
    for weighting in shown:
        records = frame[frame["weighting"] == weighting].to_dict("records")
        after = weighting != UNADJUSTED
        group = f"After {with_labels(manifest, weighting)}" if after else "Before adjustment"
        headers = _arm_headers(records) if not after else map(capitalised, _arms(records))
        columns += [TableColumn(header, group=group) for header in (*headers, "SMD (%)")]
        blocks.append(
            [
                (label, *cells, fixed(largest[weighting, key], 1) if key else "")
                for label, key, cells in _rows(records, counted=not after)
            ]
        )
    rows = tuple(
        (before[0], *(cell for part in (before, *after) for cell in part[1:]))
        for before, *after in zip(*blocks, strict=True)
    )
    notes = [LEGEND, "SMD is the standardised mean difference."]
    if shown[1:]:
        notes.append("After adjustment, a category has its weighted percentage alone.")
    if frame["weighting"].nunique() > len(shown):
        notes.append("table1.csv has the other weightings.")
    if manifest.rows.imputations:
        notes.append("Imputed values count in the differences, but not in the other columns.")
    title = "Table 1. Characteristics of each arm"
    return TextTable(title, tuple(columns), rows, (" ".join(notes),))


def outcomes_table(account: Account) -> TextTable:
    records = account.outcomes.to_dict("records")
    rows = tuple((label, *cells) for label, _, cells in _rows(records, counted=True))
    return TextTable(
        "Observed outcomes", columns_of("Outcome", *_arm_headers(records)), rows, (LEGEND,)
    )


def _arms(records: list[ArmSummary]) -> dict[str, int]:
    return {row["arm"]: row["observed"] + row["missing"] for row in records}


def _arm_headers(records: list[ArmSummary]) -> list[str]:
    return [f"{capitalised(arm)} (n={size:,})" for arm, size in _arms(records).items()]


def _rows(records: list[ArmSummary], counted: bool) -> Iterator[tuple[str, str, Cells]]:
    """Each row's label, its name in the balance table if it has one, and a cell for each arm."""
    for variable, own in grouped(records, lambda row: row["variable"]).items():
        levels = list(grouped(own, lambda row: row["level"]).items())
        for level, arms in levels[1:] if len(levels) == 2 else levels:
            name, summary = joined(variable, level, by=" = "), arms[0]["summary"]
            yield name, name, _cells(arms, "mean" if summary == "median" else summary, counted)
            if summary == "median":
                yield f"{name}, median", "", _cells(arms, summary, counted)
        if any(arm["missing"] for arm in arms):
            cells = (
                _count(arm["missing"], 100 * arm["missing"] / size) if counted else ""
                for arm, size in zip(arms, _arms(arms).values(), strict=True)
            )
            yield f"{variable}, missing", "", tuple(cells)


def _cells(arms: list[ArmSummary], summary: str, counted: bool) -> Cells:
    spread = np.fmax.reduce([arm["sd"] for arm in arms])
    decimals = max(0, 2 - int(np.floor(np.log10(2 * spread)))) if spread > 0 else 1

    def cell(arm: ArmSummary) -> str:
        if np.isnan(arm["percent"]) and np.isnan(arm["mean"]):
            return ""
        if summary == "percent":
            percent = arm["percent"]
            return _count(arm["rows_at_level"], percent) if counted else f"{percent:.1f}%"
        if summary == "mean":
            return f"{fixed(arm['mean'], decimals)} ({fixed(arm['sd'], decimals)})"
        low, high = (fixed(arm[f"{side}_quartile"], decimals) for side in ("lower", "upper"))
        return f"{fixed(arm['median'], decimals)} [{low}, {high}]"

    return tuple(map(cell, arms))


def _count(count: float, percent: float) -> str:
    return f"{count:,.0f} ({percent:.1f}%)"
