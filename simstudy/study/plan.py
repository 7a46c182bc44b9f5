"""From settings to the work that they stand for: cells, the requests in each, and their keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import psutil

from simstudy.analysis.fits import FitKey
from simstudy.config.consistency import check_available, check_generated_names
from simstudy.config.load import CellConfig, Loaded
from simstudy.config.model import Diagnostics, Missing
from simstudy.config.names import with_patterns_expanded
from simstudy.config.requests import Listed, Request, columns_used, listed, select
from simstudy.core.data import Data, Table
from simstudy.core.errors import InputError, SettingError
from simstudy.core.seeds import Seed, digest
from simstudy.generating.process import Process
from simstudy.learners.base import Fitter
from simstudy.study.cohorts import Cohorts
from simstudy.study.results import Line
from simstudy.study.truth import Target, check_roles

REVISION = 1
"""Raise this when a change outside any one method alters results."""
PILOT_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Cell:
    """All that a worker needs to compute any replicate of one grid cell."""

    process: Process
    seed: Seed
    treatment: str
    outcome: str
    covariates: tuple[str, ...]
    columns: tuple[str, ...]
    missing: Missing | None
    time_limit: float | None
    requests: dict[str, Request]
    tuned: Mapping[FitKey, Fitter] = field(default_factory=dict)
    diagnostics: Diagnostics | None = None

    def table(self, replication: int) -> Table:
        """Every variable of one replicate."""
        return self.process.draw(
            self.seed.child(replication, "data"), self.process.generate.n
        ).observed()

    def data(self, replication: int) -> Data:
        """What its analysis sees."""
        table = self.table(replication)
        self.check_gaps(table)
        return Data(
            {name: table[name] for name in self.columns},
            table.ids,
            table.levels,
            treatment=self.treatment,
            outcome=self.outcome,
            covariates=self.covariates,
        )

    def check_gaps(self, table: Table) -> None:
        """Only the user's function can make gaps that the config does not declare."""
        if self.process.generate.function and not self.missing:
            treated_only = self.treated_outcomes_only
            for name in self.columns:
                seen = table[self.treatment] == 1 if treated_only and name == self.outcome else ...
                if np.isnan(table[name][seen]).any():
                    problem = f"{name} has gaps. Add `missing: drop`, or ask for imputations."
                    raise SettingError(problem, "generate", "function")

    @property
    def treated_outcomes_only(self) -> bool:
        return next(iter(self.requests.values())).estimand.arms == (1,)

    @property
    def bytes_needed(self) -> int:
        """Roughly, for one replicate: the data, their copies and the models' matrices."""
        copies = 1 + (self.missing.imputations or 0 if self.missing else 0)
        return 8 * self.process.generate.n * ((2 + copies) * self.process.width + 60)


@dataclass(frozen=True, eq=False)
class Plan:
    """`definitions` holds, for each key, the settings that it is the digest of."""

    loaded: Loaded
    cells: tuple[Cell, ...]
    lines: tuple[Line, ...]
    targets: dict[str, tuple[CellConfig, Target]]
    definitions: dict[str, dict[str, Any]]


def plan(loaded: Loaded, scenarios: Sequence[str] = (), estimators: Sequence[str] = ()) -> Plan:
    """Also draws a few rows in each cell, so that an impossible parameter is found at once."""
    cells, lines, targets, definitions = [], [], {}, {}
    cohorts = Cohorts()
    for written in loaded.cells:
        with written.placing_errors():
            source, process = _resolved(written, cohorts)
            cell = _cell(source, process)
            pilot = cell.process.draw(Seed("pilot"), process.fixed_size or PILOT_ROWS)
            for entry, target, definition in _entries(source, cell, scenarios, estimators):
                key, truth_key = digest(definition), target.key
                if truth_key not in targets:
                    check_roles(target, pilot)
                    targets[truth_key] = source, target
                cell.requests.setdefault(key, entry.request)
                definitions[key] = definition
                lines.append(_line(source, entry, key, truth_key))
            cell.check_gaps(pilot.observed())
        cells.append(cell)
    return Plan(loaded, tuple(cells), tuple(lines), targets, definitions)


def _resolved(source: CellConfig, cohorts: Cohorts) -> tuple[CellConfig, Process]:
    """The settings with every column named in full, and the process that they describe."""
    config, generate = source.config, source.config.generate
    if generate is None:
        raise InputError(
            f"{source.document.place}: this analyses a data file and has no `generate`. "
            "Use `simstudy estimate` for it."
        )
    check_available(config)
    if config.data:
        config, process = cohorts.resampling(config)
    else:
        _check_memory(8 * 60 * generate.n)  # before a function is asked for that many rows
        process = Process.of(generate, config.parameters)
        config = with_patterns_expanded(config, [*process.given, *generate.variables])
    check_generated_names(config, process)
    return replace(source, config=config), process


def _cell(source: CellConfig, process: Process) -> Cell:
    config = source.config
    cell = Cell(
        process=process,
        seed=Seed(digest([config.seed, source.values])),
        treatment=config.treatment.column,
        outcome=config.outcome.main,
        covariates=config.covariates,
        columns=tuple(columns_used(config)),
        missing=config.missing,
        time_limit=config.time_limit,
        requests={},
        diagnostics=config.diagnostics,
    )
    _check_memory(cell.bytes_needed)
    return cell


def _check_memory(needed: int) -> None:
    if needed > (memory := psutil.virtual_memory().total):
        raise SettingError(
            f"one replicate of this size needs about {needed / 1e9:,.0f} GB, and this machine has "
            f"{memory / 1e9:,.0f} GB. Use a smaller n.",
            *("generate", "n"),
        )


def _entries(
    source: CellConfig, cell: Cell, scenarios: Sequence[str], estimators: Sequence[str]
) -> Iterator[tuple[Listed, Target, dict[str, Any]]]:
    config = source.config
    shared: dict[str, Any] = {
        "revision": REVISION,
        "seed": config.seed,
        "grid": source.values,
        "n": cell.process.generate.n,
        "generate": digest(cell.process.content()),
        "treatment": cell.treatment,
        "covariates": digest(cell.covariates),
        # Which rows are dropped, and what is imputed, depends on every column in use.
        "missing": config.missing and [config.missing.model_dump(), sorted(cell.columns)],
    }
    if config.diagnostics:
        shared["diagnostics"] = config.diagnostics.model_dump()
    process = cell.process.with_only(
        [cell.treatment, *config.outcome.columns, *(config.truth.potential_outcomes or ())]
    )
    for entry in select(list(listed(config)), scenarios, estimators):
        request = entry.request
        target = Target(process, cell.treatment, request.outcome, request.estimand, config.truth)
        yield entry, target, {**shared, **request.content()}


def _line(source: CellConfig, entry: Listed, key: str, truth_key: str) -> Line:
    estimator, estimand = entry.request.estimator, entry.request.estimand
    return Line(
        cell={**source.values, **entry.keys},
        scenario=entry.scenario,
        estimator=entry.name,
        label=estimator.label or entry.name,
        table=estimator.table,
        description=entry.request.describe(),
        estimand="log " * estimand.is_ratio + estimand.label,
        key=key,
        truth_key=truth_key,
    )
