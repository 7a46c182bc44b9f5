"""Look at a study without running it: its design, one replicate's data, one replicate's results."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.analysis.analyse import Result
from simstudy.core.data import Table
from simstudy.core.threads import one_thread
from simstudy.study.plan import Cell, Plan
from simstudy.study.replicate import replicate
from simstudy.study.results import Line
from simstudy.study.tuning import tuned

MOST_CELLS_TIMED = 4
SECONDS_WORTH_REPEATING = 30


@dataclass(frozen=True)
class Forecast:
    cpu_seconds: float
    problems: tuple[str, ...]
    """The failures and flags of the trial replicates."""


def forecast(plan: Plan) -> Forecast:
    """Time a replicate in a few cells, spread over the range of n."""
    by_size = sorted(plan.cells, key=lambda cell: cell.process.generate.n)
    groups = np.array_split(np.arange(len(by_size)), min(len(by_size), MOST_CELLS_TIMED))
    total = 0.0
    problems: dict[str, None] = {}
    for group in groups:
        cell = by_size[group[len(group) // 2]]
        seconds, results = _time_a_replicate(cell)
        total += seconds * len(group) * plan.loaded.config.replications
        for line in plan.lines:
            if line.key in results and (result := results[line.key]).message:
                problems[f"{line.scenario}/{line.estimator}: {result.message}"] = None
    return Forecast(total, tuple(problems))


def _time_a_replicate(cell: Cell) -> tuple[float, dict[str, Result]]:
    keys = list(cell.requests)
    with one_thread():
        cell = tuned(cell, keys)
        for replication in (1, 2):  # the first also loads the kernels
            started = time.process_time()
            results = replicate(cell, replication, keys)
            if (seconds := time.process_time() - started) > SECONDS_WORTH_REPEATING:
                break
    return seconds, dict(zip(keys, results, strict=True))


def sample(cell: Cell, replication: int) -> pd.DataFrame:
    with one_thread():
        return frame_of(cell.table(replication))


def frame_of(table: Table) -> pd.DataFrame:
    def column(name: str) -> object:
        values = table[name]
        if name in table.levels:
            return pd.Series(values).map(dict(enumerate(table.levels[name])))
        return values

    return pd.DataFrame({name: column(name) for name in table.columns})


def replay(plan: Plan, replication: int) -> Iterator[tuple[Line, Result]]:
    """Compute one replicate again, in this process, so that a failure keeps its traceback."""
    for cell in plan.cells:
        keys = list(cell.requests)
        with one_thread():
            results = dict(zip(keys, replicate(tuned(cell, keys), replication, keys), strict=True))
        yield from ((line, results[line.key]) for line in plan.lines if line.key in results)
