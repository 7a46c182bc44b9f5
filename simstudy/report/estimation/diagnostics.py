"""The tables that say how far to trust an analysis of real data: balance, weights and fits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.diagnostics.learners import fit_title
from simstudy.report.digits import decimals_for, fixed, significant
from simstudy.report.estimation.findings import UNADJUSTED, WHOLE_SAMPLE, Findings
from simstudy.report.table import Cells, Column, Table, columns_of, filled, sections
from simstudy.study.results import Manifest

DIFFERENCE = "standardised_difference_pct"


def diagnostic_tables(findings: Findings) -> list[Table]:
    makers = (balance_table, weights_table, overlap_table, super_learner_table, choices_table)
    return filled(*(make(findings) for make in makers), gaps_table(findings.manifest))


def differences(findings: Findings) -> pd.DataFrame:
    """Standardised differences in percent, by covariate (rows) and weighting (columns)."""
    balance = findings.balance
    labels = balance["covariate"]
    for key in ("comparison", "subgroup"):
        if key in balance and balance[key].nunique() > 1:
            labels = labels.where(balance[key] == WHOLE_SAMPLE, labels + " (" + balance[key] + ")")
    groups = (
        balance[DIFFERENCE].set_axis(labels).groupby(balance["weighting"].to_numpy(), sort=False)
    )
    return pd.DataFrame(dict(iter(groups)), index=labels[balance["weighting"] == UNADJUSTED])


def balance_table(findings: Findings) -> Table:
    gaps = differences(findings)
    before = findings.balance[findings.balance["weighting"] == UNADJUSTED]
    rows = []
    for row, (label, *its_gaps) in zip(before.to_dict("records"), gaps.itertuples(), strict=True):
        means = np.array([row["mean_treated"], row["mean_control"]])
        decimals = decimals_for(np.abs(means).max(keepdims=True))
        cells = (*(fixed(mean, decimals) for mean in means), *(fixed(gap, 1) for gap in its_gaps))
        rows.append((label, *cells))
    return Table(
        "Covariate balance",
        columns_of("Covariate", "Treated mean", "Control mean", *(f"{name} (%)" for name in gaps)),
        tuple(rows),
        (
            "The means are unadjusted. Each further column is the standardised difference: treated "
            "minus control, in percent of the pooled unadjusted SD.",
            *_sharing(findings.weights, "weighting"),
            *_averaged(findings.manifest),
        ),
    )


def weights_table(findings: Findings) -> Table:
    balance, weights = (
        pd.DataFrame({"subgroup": WHOLE_SAMPLE, **each}, index=each.index)
        for each in (findings.balance, findings.weights)
    )
    worst = balance[DIFFERENCE].abs().groupby([balance["subgroup"], balance["weighting"]]).max()
    before = worst.get((WHOLE_SAMPLE, UNADJUSTED), np.nan)

    def cells(arms: pd.DataFrame) -> Iterator[Cells]:
        for index, arm in enumerate(arms.to_dict("records")):
            yield (
                *(arm["arm"], f"{arm['rows']:,.0f}", f"{arm['effective_size']:,.0f}"),
                *(significant(arm["largest"]), fixed(arm["largest_share_pct"], 1)),
                str(arm["largest_line"]),
                "" if index else fixed(worst.get((arm["subgroup"], arm["weighting"]), np.nan), 1),
            )

    in_whole = weights["subgroup"] == WHOLE_SAMPLE
    titles = [
        users if whole else f"{subgroup}: {users}"
        for users, subgroup, whole in zip(
            weights["used_by"], weights["subgroup"], in_whole, strict=True
        )
    ]
    weightings = weights.groupby(np.array(titles, dtype=object), sort=False)
    return Table(
        "Weights and matches",
        columns_of(
            *("Arm", "Rows used", "Effective size", "Largest weight", "Its share (%)"),
            *("Line of largest weight", "Worst balance (%)"),
        ),
        sections((str(users), cells(arms)) for users, arms in weightings),
        (
            "Worst balance is the largest standardised difference between the arms in any "
            f"covariate; unadjusted it is {fixed(before, 1)}%.",
        ),
    )


def overlap_table(findings: Findings) -> Table:
    frame = findings.overlap.set_index("arm")
    rows = sections(
        (str(name), arms[["lowest", "median", "highest"]].map(significant).itertuples(name=None))
        for name, arms in frame.groupby("score", sort=False)
    )
    columns = columns_of("Arm", "Lowest", "Median", "Highest")
    return Table("Propensity scores", columns, rows, _sharing(frame, "score"))


def super_learner_table(findings: Findings) -> Table:
    members = findings.learners[findings.learners["learner"] != ""]

    def cells(fit: pd.DataFrame) -> Iterator[Cells]:
        for learner, found in fit.groupby("learner", sort=False):
            values = dict(zip(found["quantity"], found["value"], strict=True))
            weight, risk = (values.get(key, np.nan) for key in ("weights", "cv_risk"))
            yield str(learner), fixed(weight, 3), significant(risk, 4)

    fits = members.groupby(["model", "arm"], sort=False)
    return Table(
        "The super learner's weights",
        columns_of("Learner", "Weight", "Cross-validated MSE"),
        sections((fit_title(str(model), str(arm)), cells(fit)) for (model, arm), fit in fits),
        (*_sharing(members, "model"), *_averaged(findings.manifest)),
    )


def choices_table(findings: Findings) -> Table:
    choices = findings.learners[findings.learners["learner"] == ""]
    rows = (
        (fit_title(row["model"], row["arm"]), row["quantity"], significant(row["value"]))
        for row in choices.to_dict("records")
    )
    columns = (Column("Model", False), Column("Quantity", False), Column("Value"))
    return Table("What other learners chose", columns, tuple(rows), _averaged(findings.manifest))


def gaps_table(manifest: Manifest) -> Table:
    rows = (
        (name, f"{count:,}", fixed(100 * count / manifest.rows.filtered, 1))
        for name, count in manifest.rows.gaps.items()
    )
    return Table("Gaps", columns_of("Column", "Rows", "Share (%)"), tuple(rows))


def _sharing(frame: pd.DataFrame, column: str) -> tuple[str, ...]:
    """A note for each name in the column that does not itself name all its users."""
    users = dict(zip(frame[column], frame["used_by"], strict=True))
    return tuple(f"{name} stands for {all_}." for name, all_ in users.items() if all_ not in name)


def _averaged(manifest: Manifest) -> tuple[str, ...]:
    count = manifest.rows.imputations
    return (f"Averaged over the {count} imputations.",) if count else ()
