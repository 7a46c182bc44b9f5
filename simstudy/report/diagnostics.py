"""The tables of a study with `diagnostics`, after those of Guo and colleagues."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from simstudy.core.data import Floats
from simstudy.diagnostics.balance import ACCEPTED_DIFFERENCE
from simstudy.diagnostics.replicates import Diagnosed
from simstudy.generating.synthetic import LABEL
from simstudy.report.digits import MOST_DECIMALS, decimals_for, fixed, never_zero, significant
from simstudy.report.followers import followers_frame, followers_table
from simstudy.report.glossary import glossary
from simstudy.report.layout import (
    blocks,
    grouped,
    headed_rows,
    joined,
    lines_in,
    places,
    separate_title,
)
from simstudy.report.measures import Performance, beside_keys
from simstudy.report.segments import Z_95
from simstudy.report.study_tables import StudyPart, printer
from simstudy.report.table import Cells, TableColumn, TextTable, columns_of, filled, sections
from simstudy.report.trust import trust_tables

MOST_CHOICES = 3
ROLES = {"g": "g", "q": "Q"}


def diagnosed_lines(study: Performance) -> dict[int, Diagnosed]:
    """The diagnostics of each printed line, by its position in the manifest."""
    manifest, found = study.manifest, study.results.diagnostics
    shown = lines_in(manifest)
    return {at: found[manifest.lines[at].key] for at in shown if manifest.lines[at].key in found}


def diagnostic_tables(studies: Sequence[Performance]) -> list[TextTable]:
    tables: list[TextTable] = []
    for study in filter(diagnosed_lines, studies):
        name = study.manifest.name if len(studies) > 1 else ""
        of_real_outcome = bool(study.manifest.outcome_summaries)
        tables += trust_tables(study, name) if of_real_outcome else [ranking_table(study, name)]
        tables += (make(study, name) for make in (_balance_table, _models_table, _followers_table))
    return filled(*tables)


def _followers_table(study: Performance, name: str) -> TextTable:
    found = diagnosed_lines(study)
    rows = [found[at].followers if at in found else () for at in range(len(study.manifest.lines))]
    table = followers_table(followers_frame(study.manifest, rows))
    return replace(table, title=joined(name, f"{table.title}, on average"))


def ranking_table(study: Performance, name: str = "") -> TextTable:
    manifest, lines = study.manifest, list(diagnosed_lines(study))
    part, groups = StudyPart(study, blocks(manifest, lines)), _rivals(study, lines)
    rmse = study.column("rmse")
    decimals = _telling_decimals([rmse[group] for group in groups], decimals_for(rmse[lines]))
    relative = not np.isnan(part.values("relative_bias_pct")).any()
    measure = "relative_bias_pct" if relative else "bias"
    show = {each: printer(part, each) for each in (measure, "coverage_pct")}
    row = study.measures.to_dict("records")

    def cells(at: int) -> Cells:
        bias, margin = row[at][measure], Z_95 * row[at][f"{measure}_mcse"]
        return (
            f"{never_zero(rmse[at], decimals)} ({significant(row[at]['rmse_mcse'], 2)})",
            show[measure](bias),
            " to ".join(dict.fromkeys(show[measure](bias + side * margin) for side in (-1, 1))),
            show["coverage_pct"](row[at]["coverage_pct"]),
        )

    several = len({manifest.lines[at].scenario for at in lines}) > 1

    def ranked(group: list[int]) -> Iterator[Cells]:
        printed = [never_zero(rmse[at], decimals) for at in group]
        for at, text in zip(group, printed, strict=True):
            line, rank = manifest.lines[at], printed.index(text) + 1
            named = f"{line.label} ({line.scenario})" if several else line.label
            label = joined(named, separate_title(line.table))
            yield label, str(rank), *cells(at)

    place = places(manifest)
    rows = sections(((place[group[0]].heading, ranked(group)) for group in groups), major=True)
    bias = "Relative bias (%)" if relative else "Bias"
    coverage = glossary(manifest)["coverage_pct"].title
    columns = columns_of("Estimator", "Rank", "RMSE", bias, "Its 95% interval", coverage)
    note = (
        "The rank is by RMSE, whose Monte Carlo SE is in brackets: close ranks may be chance. The "
        "interval is the Monte Carlo uncertainty of the bias."
    )
    title = joined(name, "The estimators ranked", by=": ")
    return TextTable(title, columns, rows, (note, LABEL) if manifest.synthetic else (note,))


def _rivals(study: Performance, lines: Sequence[int]) -> list[list[int]]:
    """Group the lines that estimate the same thing in one cell, from the smallest RMSE."""
    place = places(study.manifest)
    groups = grouped(lines, lambda at: (place[at], study.manifest.lines[at].truth_key))
    rmse = study.column("rmse")
    return [[group[k] for k in np.argsort(rmse[group], kind="stable")] for group in groups.values()]


def _telling_decimals(groups: Sequence[Floats], usual: int) -> int:
    """The fewest decimals that tell apart as many of each group's values as can be."""
    return max(
        range(usual, max(usual, MOST_DECIMALS) + 1),
        key=lambda places: sum(len({fixed(size, places) for size in each}) for each in groups),
    )


def _balance_table(study: Performance, name: str) -> TextTable:
    found = diagnosed_lines(study)

    def cells(at: int) -> Cells:
        before, after = np.array(found[at].before), np.array(found[at].after)
        return (
            *(fixed(size, 3) for size in (before.mean(), after.mean(), after.max())),
            *(str(np.count_nonzero(sizes > ACCEPTED_DIFFERENCE)) for sizes in (before, after)),
        )

    headers = ("Mean ASMD before", "Mean ASMD after", "Largest after")
    counts = (f"Over {ACCEPTED_DIFFERENCE} before", f"Over {ACCEPTED_DIFFERENCE} after")
    return _table(
        study,
        joined(name, "Covariate balance", by=": "),
        [*map(TableColumn, headers + counts)],
        [at for at, each in found.items() if each.after],
        cells,
        "ASMD is a covariate's absolute standardised mean difference, before or after matching or "
        "weighting, averaged over replicates. The last two columns count covariates.",
    )


def _models_table(study: Performance, name: str) -> TextTable:
    found = diagnosed_lines(study)
    roles = [role for role in ROLES if any(role in each.briers for each in found.values())]
    tuned = any(each.settings for each in found.values())

    def cells(at: int) -> Cells:
        briers = (found[at].briers.get(role) for role in roles)
        scores = ("" if brier is None else f"{brier:#.4g}" for brier in briers)
        return (*scores, "; ".join(_choices(found[at]))) if tuned else tuple(scores)

    return _table(
        study,
        joined(name, "Cross-validated fit", by=": "),
        [TableColumn(f"Brier score of {ROLES[role]}") for role in roles]
        + ([TableColumn("Chosen settings", numeric=False)] if tuned else []),
        [at for at, each in found.items() if each.briers or each.settings],
        cells,
        "The Brier score is the mean squared error in held-out folds, at the chosen settings, "
        "averaged over replicates. A model fitted to one arm is scored in that arm.",
    )


def _choices(found: Diagnosed) -> Iterator[str]:
    for model, counts in found.settings.items():
        total, common = sum(counts.values()), list(counts.items())[:MOST_CHOICES]
        texts = (f"{text} in {n} of {total}" if n < total else text for text, n in common)
        yield f"{model}: {', '.join(texts)}"


def _table(
    study: Performance,
    title: str,
    columns: Sequence[TableColumn],
    lines: Sequence[int],
    cells: Callable[[int], Cells],
    note: str,
) -> TextTable:
    manifest = study.manifest
    rows = headed_rows(manifest, blocks(manifest, lines), cells)
    notes = (note, LABEL) if manifest.synthetic else (note,)
    return TextTable(title, (TableColumn("Estimator", numeric=False), *columns), rows, notes)


def balance_frame(study: Performance) -> pd.DataFrame:
    """The content of `asmd.csv`: a row for each line and covariate."""
    found = diagnosed_lines(study)
    rows = [
        (name, each.before[index], each.after[index] if each.after else np.nan)
        for each in found.values()
        for index, name in enumerate(each.covariates)
    ]
    frame = pd.DataFrame(rows, columns=["covariate", "asmd_before", "asmd_after"])
    if study.manifest.synthetic:
        frame["cohort"] = "synthetic"
    owners = np.repeat(list(found), [len(each.covariates) for each in found.values()])
    return beside_keys(study.manifest.lines, frame, owners.astype(np.intp))
