"""How a plasmode's simulated outcome compares with the real one."""

from collections.abc import Iterator

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.seeds import Seed
from simstudy.study.plan import Plan
from simstudy.study.results import OutcomeSummary

ROWS_DRAWN = 100_000
MOST_SUMMARIES = 12
PERCENTILES = (0, 5, 25, 50, 75, 95, 100)


def outcome_summaries(plan: Plan) -> Iterator[OutcomeSummary]:
    """The real outcome's, and then that of each distinct way in which the study draws it."""
    seen: set[str] = set()
    for cell, process in zip(plan.loaded.cells, plan.processes, strict=True):
        config, population, name = cell.config, process.population, cell.config.outcome.main
        if not (population and config.generate and config.generate.plasmode):
            continue
        if name not in population.table.columns or config.outcome.time or population.digest in seen:
            continue
        if not seen:
            yield _summary({}, population.table[name])
        seen.add(population.digest)
        drawn = process.with_only([name]).draw(Seed("resemblance"), ROWS_DRAWN).table[name]
        yield _summary(dict(cell.values), drawn)
        if len(seen) == MOST_SUMMARIES:
            return


def _summary(cell: dict[str, int | float | str], values: Floats) -> OutcomeSummary:
    percentiles = np.percentile(values, PERCENTILES, method="inverted_cdf")
    return OutcomeSummary(
        cell=cell,
        mean=float(values.mean()),
        sd=float(values.std(ddof=1)),
        zeros_pct=100 * float(np.mean(values == 0)),
        percentiles=dict(zip(PERCENTILES, percentiles.tolist(), strict=True)),
    )
