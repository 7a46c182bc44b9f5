"""Which estimator to trust on data like the user's, and how like them the simulated data are."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simstudy.report.digits import decimals_for, fixed
from simstudy.report.glossary import glossary
from simstudy.report.layout import grouped, joined, lines_in, places, value_text
from simstudy.report.measures import Performance
from simstudy.report.segments import Z_95
from simstudy.report.table import Cells, TableColumn, TextTable, columns_of, sections
from simstudy.study.results import Manifest

MOST_BIAS_IN_SES = 0.5
"""A larger bias spoils tests and intervals (Collins, Schafer and Kam 2001)."""
MOST_MISSES = 1.5
"""As a multiple of the share of intervals that should miss the truth (Bradley 1978)."""
MOST_FAILED_SHARE = 0.05
PERCENTILE_WORDS = {0: "Least", 50: "Median", 100: "Most"}
FAULTS_NOTE = (
    "Estimators without a fault come first. One is biased if its bias is over half its empirical "
    "SE, and undercovers if its intervals miss over 1.5 times as often as they should, unless "
    "Monte Carlo error could explain that. It fails if over 5% of replicates have no estimate."
)


class Judged(NamedTuple):
    """A line among rivals. `near_best`: its MSE is within Monte Carlo error of the first's."""

    line: int
    faults: tuple[str, ...]
    rmse_ratio: float
    near_best: bool


def trust_tables(study: Performance, name: str = "") -> Iterator[TextTable]:
    manifest, place = study.manifest, places(study.manifest)
    rivals = grouped(lines_in(manifest), lambda at: (place[at], manifest.lines[at].truth_key))
    groups = [judged(study, lines) for lines in rivals.values()]
    if len({place[group[0].line].cell for group in groups}) > 1:
        yield _overall_table(study, groups, name)
    yield _ranking_table(study, groups, name)
    yield outcome_table(manifest, name)


def judged(study: Performance, lines: Sequence[int]) -> list[Judged]:
    """Rank lines that estimate one thing on the same data sets, from the best."""
    rmse = np.nan_to_num(study.column("rmse"), nan=np.inf)
    faults = {at: tuple(_faults(study, at)) for at in lines}
    order = sorted(lines, key=lambda at: (bool(faults[at]), rmse[at]))
    with np.errstate(all="ignore"):
        ratios = rmse / rmse[order[0]]
    return [Judged(at, faults[at], ratios[at], _is_near(study, at, order[0])) for at in order]


def _faults(study: Performance, at: int) -> Iterator[str]:
    row = study.measures.iloc[at]
    if row["failed"] > MOST_FAILED_SHARE * (row["failed"] + row["replications"]):
        yield "fails"
    if abs(row["bias"]) > max(MOST_BIAS_IN_SES * row["empirical_se"], Z_95 * row["bias_mcse"]):
        yield "biased"
    allowed = 100 * (1 - study.manifest.level)
    chance = allowed + Z_95 * row["coverage_pct_mcse"]
    if 100 - row["coverage_pct"] > max(MOST_MISSES * allowed, chance):
        yield "undercovers"


def _is_near(study: Performance, line: int, leader: int) -> bool:
    """Whether a line's MSE is within Monte Carlo error of the leader's, by paired differences."""
    rows = study.replicates
    own, best = (slice(*rows.lines.bounds[at : at + 2]) for at in (line, leader))
    _, ours, theirs = np.intersect1d(
        rows.replication[own], rows.replication[best], return_indices=True
    )
    excess = rows.error[own][ours] ** 2 - rows.error[best][theirs] ** 2
    excess = excess[np.isfinite(excess)]
    if len(excess) < 2:
        return False
    return bool(abs(excess.mean()) <= Z_95 * excess.std(ddof=1) / np.sqrt(len(excess)))


def _label(manifest: Manifest, at: int) -> str:
    line, several = manifest.lines[at], len({line.scenario for line in manifest.lines}) > 1
    return f"{line.label} ({line.scenario})" if several else line.label


def _ranking_table(study: Performance, groups: list[list[Judged]], name: str) -> TextTable:
    manifest, place, rows = (
        study.manifest,
        places(study.manifest),
        study.measures.to_dict("records"),
    )

    def cells(group: list[Judged]) -> Iterator[Cells]:
        decimals = decimals_for(study.column("rmse")[[each.line for each in group]], usual_from=0.1)
        for rank, each in enumerate(group, 1):
            measures = {"rmse": decimals, "bias": decimals, "coverage_pct": 1}
            row = rows[each.line]
            verdict = "near the first" if each.near_best else "larger error"
            yield (
                _label(manifest, each.line),
                str(rank),
                *(
                    f"{fixed(row[m], d)} ({fixed(row[f'{m}_mcse'], d)})"
                    for m, d in measures.items()
                ),
                ", ".join(each.faults) or ("first" if rank == 1 else verdict),
            )

    coverage = glossary(manifest)["coverage_pct"].title
    return TextTable(
        joined(name, "The estimators ranked", by=": "),
        (*columns_of("Estimator", "Rank", "RMSE", "Bias", coverage), TableColumn("Verdict", False)),
        sections(((place[group[0].line].heading, cells(group)) for group in groups), major=True),
        (
            FAULTS_NOTE,
            "The order is then by RMSE. Near the first means within Monte Carlo error of it, "
            "by paired differences. Monte Carlo SEs are in brackets.",
        ),
    )


def _overall_table(study: Performance, groups: list[list[Judged]], name: str) -> TextTable:
    manifest, place = study.manifest, places(study.manifest)
    with np.errstate(all="ignore"):
        bias = np.abs(study.column("bias")) / study.column("empirical_se")

    def cells(found: list[Judged]) -> Iterator[Cells]:
        by_estimator = grouped(
            found,
            lambda each: (manifest.lines[each.line].scenario, manifest.lines[each.line].estimator),
        )
        for own in sorted(by_estimator.values(), key=_overall_standing):
            lines, (faults, ratio) = [each.line for each in own], _overall_standing(own)
            near = sum(each.near_best and not each.faults for each in own)
            yield (
                _label(manifest, lines[0]),
                *(f"{faults} of {len(own)}", f"{near} of {len(own)}", fixed(ratio, 2)),
                fixed(bias[lines].max(), 2),
                fixed(study.column("coverage_pct")[lines].min(), 1),
            )

    targets = grouped((each for group in groups for each in group), lambda e: place[e.line].target)
    return TextTable(
        joined(name, "The estimators over all the settings", by=": "),
        columns_of(
            *("Estimator", "With a fault", "As good as the first", "Worst RMSE ratio"),
            *("Worst bias (SEs)", "Worst coverage (%)"),
        ),
        sections((target, cells(found)) for target, found in targets.items()),
        (
            "The order is by the number of settings with a fault, and then by the worst ratio of "
            "RMSE to that of a setting's first. As good as the first means no fault, and within "
            "Monte Carlo error of it.",
        ),
    )


def _overall_standing(own: list[Judged]) -> tuple[int, float]:
    return sum(bool(each.faults) for each in own), max(each.rmse_ratio for each in own)


def outcome_table(manifest: Manifest, name: str = "") -> TextTable:
    real, *drawn = manifest.outcome_summaries
    is_event = set(real.percentiles.values()) <= {0, 1}
    shown = {PERCENTILE_WORDS.get(at, f"{at}%"): at for at in real.percentiles if not is_event}
    decimals = decimals_for(np.array([real.sd]), usual_from=0.1)
    labels = [
        "Real",
        *(
            joined("Simulated", ", ".join(map(value_text, each.cell.values())), by=": ")
            for each in drawn
        ),
    ]
    rows = tuple(
        (
            label,
            *(fixed(each.mean, decimals), fixed(each.sd, decimals), fixed(each.zeros_pct, 1)),
            *(fixed(each.percentiles[at], decimals) for at in shown.values()),
        )
        for label, each in zip(labels, manifest.outcome_summaries, strict=True)
    )
    title = joined(name, "The simulated outcome beside the real one", by=": ")
    return TextTable(title, columns_of("Outcome", "Mean", "SD", "Zeros (%)", *shown), rows)
