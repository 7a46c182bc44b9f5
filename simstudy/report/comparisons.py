"""Pairs of estimators compared on the same replicates, which cancels the noise that they share."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from simstudy.core.data import Floats
from simstudy.report.layout import grouped, places
from simstudy.report.measures import Performance, beside_keys
from simstudy.report.segments import Indices, Measured, Segments, ratio
from simstudy.study.results import Manifest

MOST_FOR_ALL_PAIRS = 12
ROWS_AT_ONCE = 250_000


def compare(study: Performance) -> pd.DataFrame:
    """The content of `comparisons.csv`: each estimator minus an earlier one, its `reference`."""
    lines, rows = study.manifest.lines, study.replicates
    pairs = np.array(list(_pairs(study.manifest)), dtype=np.intp).reshape(-1, 2)
    numbers, distinct = pd.factorize(rows.replication, sort=True)
    # One sortable number for a line and a replication, so that a row's partner can be searched for.
    keys = rows.lines.spread(np.arange(len(lines))) * len(distinct) + numbers
    order = np.argsort(keys, kind="stable")
    keys = keys[order]

    def paired(batch: Indices) -> pd.DataFrame:
        reference, line = batch.T
        groups = Segments.of_sizes(rows.lines.sizes[line])
        offsets = groups.spread(rows.lines.bounds[line] - groups.bounds[:-1])
        own = np.arange(len(offsets)) + offsets
        wanted = keys[own] + groups.spread(reference - line) * len(distinct)
        other = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found = keys[other] == wanted
        with np.errstate(over="ignore", invalid="ignore"):
            return _measures(study, batch, groups, order[own], order[other], found)

    batch_of_pair = np.cumsum(rows.lines.sizes[pairs[:, 1]]) // ROWS_AT_ONCE
    batches = np.split(pairs, np.flatnonzero(np.diff(batch_of_pair)) + 1)
    values = pd.concat(map(paired, batches), ignore_index=True)
    values.insert(0, "reference", [lines[index].estimator for index in pairs[:, 0]])
    return beside_keys(lines, values, pairs[:, 1])


def _pairs(manifest: Manifest) -> Iterator[tuple[int, int]]:
    """The pairs to compare, in each cell, scenario and estimand. Of many, each with the first."""
    lines, place = manifest.lines, places(manifest)
    for group in grouped(range(len(lines)), lambda at: (place[at], lines[at].scenario)).values():
        if len(group) <= MOST_FOR_ALL_PAIRS:
            yield from combinations(group, 2)
        else:
            yield from ((group[0], index) for index in group[1:])


def _measures(
    study: Performance,
    pairs: Indices,
    groups: Segments,
    own: Indices,
    other: Indices,
    found: np.typing.NDArray[np.bool_],
) -> pd.DataFrame:
    rows = study.replicates
    both = found & ~np.isnan(rows.error[own] + rows.error[other])
    ours, theirs = (np.where(both, rows.error[side], np.nan) for side in (own, other))
    covers = rows.covers_truth
    x, y = groups.centred(ours), groups.centred(theirs)
    correlation = ratio(groups.sum(x * y), np.sqrt(groups.sum(x * x) * groups.sum(y * y)))
    measures = {
        "bias_difference": groups.mean(ours - theirs),
        "mse_difference": groups.mean(ours**2 - theirs**2),
        "coverage_difference_pct": groups.mean(
            np.where(both, covers[own] - covers[other], np.nan)
        ).in_percent(),
        "relative_precision_pct": _relative_precision(study, pairs, correlation.clip(-1, 1)),
    }
    columns = {"pairs": groups.count(both), "correlation": correlation.clip(-1, 1)}
    for name, measure in measures.items():
        columns |= {name: measure.value, f"{name}_mcse": measure.mcse}
    return pd.DataFrame(columns | {"coverage_pairs": measures["coverage_difference_pct"].n})


def _relative_precision(study: Performance, pairs: Indices, correlation: Floats) -> Measured:
    """100(R - 1) with R = V_reference/V, and SE 200R√((1 - r²)/(n - 1)), as in rsimsum.

    Each variance V uses all of its own estimator's replicates; the correlation r uses the pairs.
    """
    quotient = ratio(*study.column("variance")[pairs.T])
    n = study.measures["replications"].to_numpy()[pairs[:, 1]]
    mcse = 2 * quotient * np.sqrt(ratio(1 - correlation**2, n - 1))
    return Measured(quotient - 1, mcse, n).in_percent()
