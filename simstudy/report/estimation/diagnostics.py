"""The tables that say how far to trust an analysis of real data: balance, weights and fits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.diagnostics.balance import SD_WORDS
from simstudy.diagnostics.learners import fit_title
from simstudy.report.digits import decimals_for, fixed, significant
from simstudy.report.estimation.findings import UNADJUSTED, WHOLE_SAMPLE, Findings
from simstudy.report.followers import followers_table
from simstudy.report.layout import capitalised, with_labels
from simstudy.report.table import Cells, TableColumn, TextTable, columns_of, filled, sections
from simstudy.study.results import Manifest

DIFFERENCE = "standardised_difference_pct"


def diagnostic_tables(findings: Findings) -> list[TextTable]:
    makers = (
        balance_table,
        distributions_table,
        weights_table,
        overlap_table,
        super_learner_table,
        choices_table,
    )
    return filled(
        followers_table(findings.followers),
        *(make(findings) for make in makers),
        missing_values_table(findings.manifest),
    )


def differences(findings: Findings, whole_sample: bool = False) -> pd.DataFrame:
    """Standardised mean differences in percent, by covariate (rows) and weighting (columns)."""
    balance = _shown_balance(findings)
    if whole_sample and "subgroup" in balance:
        balance = balance[balance["subgroup"] == WHOLE_SAMPLE]
    labels = balance["covariate"]
    for key in ("comparison", "subgroup"):
        if key in balance and balance[key].nunique() > 1:
            labels = labels.where(balance[key] == WHOLE_SAMPLE, labels + " (" + balance[key] + ")")
    groups = (
        balance[DIFFERENCE].set_axis(labels).groupby(balance["weighting"].to_numpy(), sort=False)
    )
    sizes = pd.DataFrame(dict(iter(groups)), index=labels[balance["weighting"] == UNADJUSTED])
    return sizes.rename(columns=lambda name: weighting_label(findings.manifest, name))


def weighting_label(manifest: Manifest, name: str) -> str:
    return capitalised(name) if name == UNADJUSTED else with_labels(manifest, name)


def _shown_balance(findings: Findings) -> pd.DataFrame:
    """The rows of `balance` to print: a covariate of two levels is shown once."""
    return findings.balance[~findings.balance["covariate"].isin(findings.first_of_two_levels)]


def balance_table(findings: Findings) -> TextTable:
    sizes = differences(findings)
    before = _shown_balance(findings).loc[lambda rows: rows["weighting"] == UNADJUSTED]
    rows = []
    for row, (label, *its_sizes) in zip(before.to_dict("records"), sizes.itertuples(), strict=True):
        means = np.array([row["mean_treated"], row["mean_control"]])
        decimals = decimals_for(np.abs(means).max(keepdims=True))
        cells = (
            *(fixed(mean, decimals) for mean in means),
            *(fixed(size, 1) for size in its_sizes),
        )
        rows.append((label, *cells))
    return TextTable(
        "Covariate balance",
        columns_of("Covariate", "Treated mean", "Control mean", *(f"{name} (%)" for name in sizes)),
        tuple(rows),
        (
            "The means are unadjusted. Each further column is the standardised mean difference: "
            f"treated minus control, in percent of {SD_WORDS[findings.balance_sd]}.",
            *_sharing(findings.manifest, findings.weights, "weighting"),
            *_averaged(findings.manifest),
        ),
    )


def distributions_table(findings: Findings) -> TextTable:
    """The worst variance ratios and KS distances, since equal means may hide those."""
    balance = findings.balance.dropna(subset="variance_ratio")
    if "subgroup" in balance:
        balance = balance[balance["subgroup"] == WHOLE_SAMPLE]

    def extreme(rows: pd.DataFrame, column: str, sign: int, decimals: int) -> str:
        row = rows.iloc[np.argmax(sign * rows[column].to_numpy())]
        return f"{fixed(row[column], decimals)} ({row['covariate']})"

    rows = tuple(
        (
            weighting_label(findings.manifest, str(name)),
            *(extreme(own, "variance_ratio", sign, 2) for sign in (-1, 1)),
            extreme(own, "ks", 1, 3),
        )
        for name, own in balance.groupby("weighting", sort=False)
    )
    return TextTable(
        "Balance in spread and shape",
        columns_of(
            "Weighting", "Least variance ratio", "Greatest variance ratio", "Greatest KS distance"
        ),
        rows,
        (
            "Among covariates that are not 0/1. A variance ratio is treated over control, and KS "
            "is Kolmogorov-Smirnov. balance.csv has both for every covariate.",
        ),
    )


def weights_table(findings: Findings) -> TextTable:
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
            (with_labels(findings.manifest, each) for each in weights["used_by"]),
            weights["subgroup"],
            in_whole,
            strict=True,
        )
    ]
    weightings = weights.groupby(np.array(titles, dtype=object), sort=False)
    return TextTable(
        "Weights and matches",
        columns_of(
            *("Arm", "Rows used", "Effective size", "Largest weight", "Its share (%)"),
            *("Line of largest weight", "Worst balance (%)"),
        ),
        sections((str(users), cells(arms)) for users, arms in weightings),
        (
            "Worst balance is the largest standardised mean difference between the arms in any "
            f"covariate; unadjusted it is {fixed(before, 1)}%.",
        ),
    )


def overlap_table(findings: Findings) -> TextTable:
    frame = findings.overlap.set_index("arm")
    rows = sections(
        (
            with_labels(findings.manifest, str(name)),
            arms[["lowest", "median", "highest"]].map(significant).itertuples(name=None),
        )
        for name, arms in frame.groupby("score", sort=False)
    )
    columns = columns_of("Arm", "Lowest", "Median", "Highest")
    return TextTable(
        "Propensity scores", columns, rows, _sharing(findings.manifest, frame, "score")
    )


def super_learner_table(findings: Findings) -> TextTable:
    members = findings.learners[findings.learners["learner"] != ""]

    def cells(fit: pd.DataFrame) -> Iterator[Cells]:
        for learner, found in fit.groupby("learner", sort=False):
            values = dict(zip(found["quantity"], found["value"], strict=True))
            weight, risk = (values.get(key, np.nan) for key in ("weights", "cv_risk"))
            yield str(learner), fixed(weight, 3), significant(risk, 4)

    fits = members.groupby(["model", "arm"], sort=False)
    return TextTable(
        "The super learner's weights",
        columns_of("Learner", "Weight", "Cross-validated MSE"),
        sections(
            (fit_title(with_labels(findings.manifest, str(model)), str(arm)), cells(fit))
            for (model, arm), fit in fits
        ),
        (*_sharing(findings.manifest, members, "model"), *_averaged(findings.manifest)),
    )


def choices_table(findings: Findings) -> TextTable:
    choices = findings.learners[findings.learners["learner"] == ""]
    rows = (
        (
            fit_title(with_labels(findings.manifest, row["model"]), row["arm"]),
            row["quantity"],
            significant(row["value"]),
        )
        for row in choices.to_dict("records")
    )
    columns = (TableColumn("Model", False), TableColumn("Quantity", False), TableColumn("Value"))
    return TextTable(
        "What other learners chose", columns, tuple(rows), _averaged(findings.manifest)
    )


def missing_values_table(manifest: Manifest) -> TextTable:
    rows = (
        (name, f"{count:,}", fixed(100 * count / manifest.rows.filtered, 1))
        for name, count in manifest.rows.gaps.items()
    )
    return TextTable("Missing values", columns_of("Column", "Rows", "Share (%)"), tuple(rows))


def _sharing(manifest: Manifest, frame: pd.DataFrame, column: str) -> tuple[str, ...]:
    """A note for each name in the column that does not itself name all its users."""
    users = dict(zip(frame[column], frame["used_by"], strict=True))
    return tuple(
        f"{with_labels(manifest, name)} stands for {with_labels(manifest, names)}."
        for name, names in users.items()
        if names not in name
    )


def _averaged(manifest: Manifest) -> tuple[str, ...]:
    count = manifest.rows.imputations
    return (f"Averaged over the {count} imputations.",) if count else ()
