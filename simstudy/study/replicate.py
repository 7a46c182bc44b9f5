"""What a worker does: draw a replicate, analyse it, and hand back rows."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from simstudy.analysis.analyse import Result
from simstudy.analysis.failure import Failure
from simstudy.analysis.missing_values import complete
from simstudy.analysis.views import analyse_views, seed_of, within
from simstudy.config.requests import View
from simstudy.core.data import TRUE_SCORE, Data
from simstudy.core.threads import one_thread
from simstudy.study.plan import Cell

SECONDS_A_BLOCK = 0.5
"""Long enough that dispatch costs little, and short enough that an interruption loses little."""


class Row(NamedTuple):
    """One row of the store's `results` table."""

    key: str
    replication: int
    estimate: float
    se: float
    ci_low: float
    ci_high: float
    status: str
    message: str
    details: str | None
    transient: bool

    @classmethod
    def of(cls, key: str, replication: int, result: Result) -> "Row":
        details = result.parts[0].details if result.parts else None
        if result.interaction:
            details = {**(details or {}), "interaction": result.interaction}
        return cls(
            key,
            replication,
            *(result.estimate, result.se, result.ci_low, result.ci_high),
            *(result.status, result.message),
            json.dumps(details, default=str) if details else None,
            bool(result.failure and result.failure.transient),
        )


@dataclass(frozen=True)
class Block:
    """Some replicates of one cell, and the requests that they still lack."""

    cell: int
    keys: tuple[str, ...]
    replications: Sequence[int]


def complete_data(cell: Cell, replication: int, view: View, data: Data) -> list[Data]:
    """The view's complete data sets, from that replicate's `data`."""
    return complete(
        within(data, view.subgroup, {*cell.columns, TRUE_SCORE}),
        view.missing,
        seed_of(view, cell.seed.child(replication, "gaps")),  # another name would change results
        cell.treated_outcomes_only,
        model=cell.imputation[view.missing],
    )


def replicate(cell: Cell, replication: int, keys: Sequence[str]) -> list[Result]:
    """Simulate one data set, and compute the result for each key."""
    requests, drawn = [cell.requests[key] for key in keys], dict[bool, Data]()
    if cell.subgroups:  # a test of interaction needs all the levels
        wanted = {request.family_key for request in requests}
        siblings = (each for each in cell.requests.values() if each.family_key in wanted)
        requests = [each for each in siblings if each.estimand.subgroup or each in requests]

    def datasets_of(view: View) -> list[Data] | Failure:
        full = view.missing is not None and view.missing.way == "full"
        try:
            if full not in drawn:
                drawn[full] = cell.data(replication, full)
            return complete_data(cell, replication, view, drawn[full])
        except Exception as error:
            return Failure.of(error)

    seed = cell.seed.child(replication, "analysis")
    found = analyse_views(datasets_of, requests, seed, cell.conditions)
    results = dict(zip(requests, found, strict=True))
    return [results[cell.requests[key]] for key in keys]


def run_block(cells: Sequence[Cell], block: Block) -> list[tuple[object, ...]]:
    """Compute as many of the block's replicates as fit the time, and at least one."""
    rows: list[tuple[object, ...]] = []
    cell, deadline = cells[block.cell], time.monotonic() + SECONDS_A_BLOCK
    with one_thread():
        for replication in block.replications:
            keys = list(block.keys)
            if replication == 1:  # g first, so that two workers share out a first run's compiling
                keys.sort(key=lambda key: "q" in cell.requests[key].models)
            for key, result in zip(keys, replicate(cell, replication, keys), strict=True):
                rows.append(tuple(Row.of(key, replication, result)))  # plain tuples pickle fastest
            if time.monotonic() > deadline:
                break
    return rows
