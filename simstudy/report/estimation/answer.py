"""What the page opens with: the answer in sentences, and anything that makes it doubtful."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simstudy.diagnostics.balance import ACCEPTED_DIFFERENCE
from simstudy.report.digits import counted, fixed, significant
from simstudy.report.estimation.diagnostics import differences
from simstudy.report.estimation.findings import Findings
from simstudy.report.estimation.increment_tables import icer_cells
from simstudy.report.estimation.subgroups import in_whole_sample
from simstudy.report.estimation.tables import (
    estimate_cells,
    failure_sentences,
    labels_of,
    mean_cells,
)
from simstudy.report.interactions import p_text
from simstudy.report.layout import (
    capitalised,
    grouped,
    joined,
    lines_in,
    places,
    table_names,
)

MOST_ANSWERS = 12


class Headline(NamedTuple):
    """What is estimated, the leading estimate, and what else bears on it."""

    target: str
    estimate: str
    context: str


def answers(findings: Findings) -> list[Headline]:
    """An answer for each estimand.

    It leads with the first adjusted estimator that is listed, so the results do not choose it.
    """
    targets = list(_lines_by_target(findings).items())
    found = [_answer(findings, *target) for target in targets[:MOST_ANSWERS]]
    return [*found, *list(_icers(findings))[:MOST_ANSWERS]]


def doubts(findings: Findings) -> list[str]:
    manifest, estimates = findings.manifest, findings.estimates
    found = failure_sentences(findings)
    flagged = estimates.query("status == 'flagged'")["message"]
    for reason, lines in grouped(flagged.index, lambda at: flagged[at]).items():
        found.append(f"{labels_of(manifest, lines)}: {reason.rstrip('.')}.")
    checks = _imbalances, _disagreements, _interactions, _missing
    return [*found, *(doubt for check in checks for doubt in check(findings))]


def _lines_by_target(findings: Findings) -> dict[str, list[int]]:
    """The whole sample's estimates in the first table: the adjusted ones, then the others."""
    manifest, place = findings.manifest, places(findings.manifest)
    lines = lines_in(manifest, table_names([manifest])[0])
    lines = [at for at in lines if findings.estimates["status"][at] != "failed"]
    lines = [at for at in lines if in_whole_sample(manifest.lines[at])]
    return {
        target: sorted(own, key=lambda at: not findings.adjusts(at))
        for target, own in grouped(lines, lambda at: place[at].target).items()
    }


def _answer(findings: Findings, target: str, lines: list[int]) -> Headline:
    first, *others = lines
    row, cells = findings.estimates.iloc[first], estimate_cells(findings, lines)
    value, _, interval, _ = cells(first)
    p = "" if np.isnan(row["p_value"]) else f"p = {p_text(row['p_value'])}".replace("= <", "<")
    within = joined(f"{findings.manifest.level_pct} CI {interval}" if interval else "", p)
    estimate = f"{value} ({within})" if within else value
    flagged = ", which is flagged" if row["status"] == "flagged" else ""
    context = [f"By {labels_of(findings.manifest, [first], lines)}{flagged}."]
    if all(means := mean_cells(findings, lines)(first)):
        kind = "risks" if findings.compares_risks(first) else "means"
        compared, _, reference = row.get("comparison", "treated vs control").partition(" vs ")
        context.append(f"The {kind} are {means[0]} ({compared}) and {means[1]} ({reference}).")
    adjusted = sorted(
        filter(findings.adjusts, others), key=findings.estimates["estimate"].__getitem__
    )
    if adjusted:
        span = " to ".join(dict.fromkeys(cells(at)[0] for at in (adjusted[0], adjusted[-1])))
        context.append(f"By {counted(len(adjusted), 'other adjusted method')}: {span}.")
    if crude := [at for at in others if not findings.adjusts(at)]:
        context.append(f"Unadjusted: {cells(crude[0])[0]}.")
    if row["e_value_limit"] > 1:
        context.append(
            f"An unmeasured confounder with risk ratios of {fixed(row['e_value'], 2)} for both "
            f"treatment and outcome could explain it away, and {fixed(row['e_value_limit'], 2)} "
            "would take the interval to no effect."
        )
    elif row["p_value"] > 1 - findings.manifest.level:
        context.append("The interval is compatible with no effect.")
    return Headline(capitalised(target), estimate, " ".join(context))


def _icers(findings: Findings) -> Iterator[Headline]:
    priced, place = findings.priced, places(findings.priced)
    lines = [at for at in lines_in(priced) if np.isfinite(findings.increments["qaly"][at])]
    lines = [at for at in lines if in_whole_sample(priced.lines[at])]
    for own in grouped(lines, lambda at: place[at].target).values():
        first = min(own, key=lambda at: not findings.adjusts(findings.priced_lines[at]))
        icer, interval = icer_cells(findings, first)
        name = labels_of(priced, [first], own)
        whom = place[first].target if len(own) < len(lines) else ""
        estimate = f"{icer} ({priced.level_pct} CI {interval})" if interval else icer
        qaly, cost = (significant(findings.increments[each][first]) for each in ("qaly", "cost"))
        context = f"By {name}. The effects are {qaly} on QALYs and {cost} on cost."
        yield Headline(joined("ICER", whom, by=", for "), estimate, context)


def _imbalances(findings: Findings) -> Iterator[str]:
    limit = 100 * ACCEPTED_DIFFERENCE
    for name, sizes in differences(findings, whole_sample=True).abs().iloc[:, 1:].items():
        if count := int((sizes > limit).sum()):
            yield (
                f"After {name}, the arms still differ by over "
                f"{limit:g}% of an SD in {counted(count, 'covariate')}; most in {sizes.idxmax()} "
                f"({sizes.max():.1f}%)."
            )


def _disagreements(findings: Findings) -> Iterator[str]:
    estimates = findings.estimates
    for target, lines in list(_lines_by_target(findings).items())[:MOST_ANSWERS]:
        adjusted = estimates.iloc[list(filter(findings.adjusts, lines))].dropna(subset="p_value")
        if len(adjusted) < 2:
            continue
        first, clear = adjusted.iloc[0], (adjusted["p_value"] < 1 - findings.manifest.level).sum()
        outside = adjusted.index[~adjusted["estimate"].between(first["ci_low"], first["ci_high"])]
        if len(outside):
            names = labels_of(findings.manifest, list(outside), lines)
            leading = labels_of(findings.manifest, [adjusted.index[0]], lines)
            yield f"{capitalised(target)}: {leading}'s interval misses the estimate by {names}."
        elif 0 < clear < len(adjusted):
            yield (
                f"{capitalised(target)}: p < {1 - findings.manifest.level:.6g} by only {clear} of "
                f"{len(adjusted)} adjusted methods."
            )


def _interactions(findings: Findings) -> Iterator[str]:
    tests = findings.tests[findings.tests["p_value"] < 1 - findings.manifest.level]
    adjusted = (
        by for by, line in zip(tests["by"], tests["line"], strict=True) if findings.adjusts(line)
    )
    for by in dict.fromkeys(adjusted):
        yield f"The effect may differ by {by}: see the tests of interaction."


def _missing(findings: Findings) -> Iterator[str]:
    rows = findings.manifest.rows
    share = f"{rows.incomplete:,} of {rows.filtered:,} rows ({rows.incomplete / rows.filtered:.1%})"
    if rows.used < rows.filtered:
        yield f"{share} had a missing value and were left out. They may differ from the rest."
    elif rows.incomplete:
        yield f"{share} had a missing value. The analysis assumes that these are missing at random."
