"""From an analysis's results to the DataFrames of its findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, ParamSpec

import numpy as np
import pandas as pd

from simstudy.analysis.analyse import Result
from simstudy.analysis.diagnostics import (
    Shared,
    arm_scores,
    arm_weights,
    mean_balance,
    mean_details,
    shared,
)
from simstudy.analysis.increments import Increments
from simstudy.config.requests import Listed
from simstudy.core.data import Data
from simstudy.core.estimate import Estimate
from simstudy.core.threads import one_thread
from simstudy.learners.per_arm import ARM_NAMES
from simstudy.reading.cohort import Cohort
from simstudy.report.estimation.manifest import Manifest

UNADJUSTED = "unadjusted"
FEWEST_BINS, MOST_BINS = 10, 400
Row = tuple[Any, ...]
P = ParamSpec("P")


@dataclass(frozen=True, eq=False)
class Analysed:
    """`results` and any `controls` go with `entries`, and `increments` with the first of them."""

    datasets: Sequence[Data]
    cohort: Cohort
    entries: Sequence[Listed]
    results: Sequence[Result]
    increments: Sequence[Increments]
    controls: Sequence[dict[str, Result]] = ()


def _frame(columns: str) -> Callable[[Callable[P, Iterable[Row]]], Callable[P, pd.DataFrame]]:
    """Gathers a generator's rows under the names in `columns`."""

    def decorate(rows: Callable[P, Iterable[Row]]) -> Callable[P, pd.DataFrame]:
        def frame(*args: P.args, **kwargs: P.kwargs) -> pd.DataFrame:
            with one_thread():
                return pd.DataFrame(list(rows(*args, **kwargs)), columns=columns.split())

        return frame

    return decorate


def estimates(analysed: Analysed) -> pd.DataFrame:
    pairs = zip(analysed.entries, analysed.results, strict=True)
    return pd.DataFrame(_estimate(entry, result, analysed.datasets[0].n) for entry, result in pairs)


@_frame(" ".join(["scenario", "estimator", *Increments._fields]))
def increments(analysed: Analysed) -> Iterator[Row]:
    for entry, each in zip(analysed.entries, analysed.increments, strict=False):
        yield entry.scenario, entry.name, *each


def _named(manifest: Manifest, group: Shared) -> tuple[str, str]:
    names = manifest.names(group.users)
    return names[0] + " (weighted)" * (names[0] == UNADJUSTED), ", ".join(names)


def _estimate(entry: Listed, result: Result, n: int) -> dict[str, Any]:
    estimand = entry.request.estimand
    values = np.array([result.estimate, result.ci_low, result.ci_high])
    with np.errstate(over="ignore"):
        value, low, high = np.exp(values) if estimand.is_ratio else values
    means = [part.means for part in result.parts if part.means]
    by_arm = dict(zip(estimand.arms, np.mean(means, axis=0), strict=True)) if means else {}
    return {
        **entry.keys,
        "scenario": entry.scenario,
        "estimator": entry.name,
        "estimate": value,
        "se": result.se,
        "ci_low": low,
        "ci_high": high,
        "n": n,
        "status": result.status,
        "message": result.message,
        "estimand": estimand.label,
        "se_scale": "log" if estimand.is_ratio else "identity",
        **{f"mean_{ARM_NAMES[arm]}": by_arm.get(arm, np.nan) for arm in (1, 0)},
    }


@_frame("weighting covariate mean_treated mean_control standardised_difference_pct used_by")
def balance(manifest: Manifest, analysed: Analysed) -> Iterator[Row]:
    weightings = shared(analysed.results, attrgetter("weights"))
    found = mean_balance(analysed.datasets, weightings)
    names = [(UNADJUSTED, ""), *(_named(manifest, weighting) for weighting in weightings)]
    for (name, users), means, gaps in zip(names, found.means, found.differences, strict=True):
        for covariate, control, treated, gap in zip(found.names, *means, gaps, strict=True):
            yield name, covariate, treated, control, 100 * gap, users


@_frame("weighting arm rows effective_size largest largest_share_pct largest_line used_by")
def weights(manifest: Manifest, analysed: Analysed) -> Iterator[Row]:
    for weighting in shared(analysed.results, attrgetter("weights")):
        name, users = _named(manifest, weighting)
        for arm in (1, 0):
            rows, size, largest, share, row = arm_weights(analysed.datasets, weighting, arm)
            line = analysed.cohort.lines[row]
            yield name, ARM_NAMES[arm], rows, size, largest, 100 * share, line, users


@_frame("score arm lowest median highest density used_by")
def overlap(manifest: Manifest, analysed: Analysed) -> Iterator[Row]:
    for score in shared(analysed.results, attrgetter("score")):
        models = analysed.entries[score.users[0]].request.models
        if "g" not in models:  # a disease risk score, which need not be a probability
            continue
        first, users = _named(manifest, score)
        name = f"{models['g'].learner} ({first})"
        by_arm = {arm: arm_scores(analysed.datasets, score, arm) for arm in (1, 0)}
        # About the root of the smaller arm's size, across the range where the scores lie.
        smaller = min(map(len, analysed.datasets[0].arms))
        reach = max(np.ptp(np.concatenate(list(by_arm.values()))), 0.01)
        bins = int(np.clip(1.5 * np.sqrt(smaller) / reach, FEWEST_BINS, MOST_BINS))
        for arm, scores in by_arm.items():
            density = np.histogram(scores, bins, (0, 1))[0] * bins / len(scores)
            yield name, ARM_NAMES[arm], *np.quantile(scores, [0, 0.5, 1]), density, users


def _details(role: str, estimate: Estimate) -> Any:
    return estimate.details.get(role)


@_frame("model arm learner quantity value used_by")
def learners(manifest: Manifest, analysed: Analysed) -> Iterator[Row]:
    for role in ("Q", "g"):
        for details in shared(analysed.results, partial(_details, role)):
            name, users = _named(manifest, details)
            for path, value in mean_details(details).items():
                arm, (quantity, *member) = (
                    (path[0], path[1:]) if path[0] in ARM_NAMES else ("both", path)
                )
                yield f"{role} ({name})", arm, " ".join(member), quantity, value, users
