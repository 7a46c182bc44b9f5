"""From settings to the work that they stand for: cells, the requests in each, and their keys."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from simstudy.analysis.analyse import Conditions
from simstudy.analysis.imputation_model import ImputationModel
from simstudy.analysis.sampled import with_sampling
from simstudy.config.coefficients import check_terms
from simstudy.config.comparisons import for_each_comparison, for_each_subgroup, subgroups_in
from simstudy.config.consistency import check_available, check_generated_names, check_model_sizes
from simstudy.config.designs import SamplingColumns
from simstudy.config.estimands import truth_options
from simstudy.config.grid_errors import in_each_cell
from simstudy.config.load import CellConfig, Loaded
from simstudy.config.model import Config
from simstudy.config.names import with_patterns_expanded
from simstudy.config.oracle import oracle_place
from simstudy.config.outcome_models import check_outcome_models
from simstudy.config.requests import (
    Listed,
    Request,
    columns_modelled,
    listed,
    notes_on,
    select,
    treated_outcomes_only,
)
from simstudy.config.timeline import timeline_of
from simstudy.core.data import TRUE_SCORE, Data, Table, names_of_arms
from simstudy.core.errors import InputError, SettingError, located
from simstudy.core.memory import usable_memory
from simstudy.core.seeds import Seed, digest
from simstudy.estimators.missing import Missing
from simstudy.generating.draw import Draw
from simstudy.generating.process import Process
from simstudy.periods.histories import Histories
from simstudy.periods.timeline import Timeline
from simstudy.reading.arms import in_order, levels_of, reference_first
from simstudy.study.cohorts import Cohorts
from simstudy.study.results import Line, Solution
from simstudy.study.solving import Problem, solution_of, with_solution
from simstudy.study.true_score import check_true_score
from simstudy.study.truth import TruthTarget, check_roles

REVISION = 2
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
    sampling: SamplingColumns
    subgroups: tuple[str, ...]
    arm_order: tuple[int, ...] | None
    """For a treatment with a `reference`, the positions of its levels with that one first."""
    imputation: dict[Missing | None, ImputationModel]
    """For each way of handling missing values that the config has."""
    timeline: Timeline | None
    treated_outcomes_only: bool
    needs_true_score: bool
    conditions: Conditions
    requests: dict[str, Request]

    def draw(self, replication: int) -> Draw:
        return self.process.draw(self.seed.child(replication, "data"), self.process.generate.n)

    def table(self, replication: int) -> Table:
        """Every variable of one replicate."""
        table = self.draw(replication).observed()
        return replace(table, columns=self.timeline.as_seen(table)) if self.timeline else table

    def data(self, replication: int, full: bool = False) -> Data:
        """The data that a replicate's analysis sees; if `full`, before any value is hidden."""
        draw = self.draw(replication)
        table = draw.table if full else draw.observed()
        self.check_missing_values(table)
        if self.arm_order:
            table = in_order(table, self.treatment, self.arm_order)
        data = Data(
            {name: table[name] for name in (*self.columns, *self.subgroups)},
            table.ids,
            table.levels,
            treatment=self.treatment,
            outcome=self.outcome,
            covariates=self.covariates,
            arm_names=names_of_arms(table, self.treatment, bool(self.arm_order)),
        )
        if self.needs_true_score:
            treated = self.arm_order[1] if self.arm_order else 1
            data = data.assign(TRUE_SCORE, draw.probabilities(self.treatment)[treated])
        data = with_sampling(data, table, self.sampling)
        return Histories.of(data, self.timeline) if self.timeline else data

    def check_missing_values(self, table: Table) -> None:
        """Refuse missing values from the user's function, if the config has no `missing`."""
        if self.process.generate.function and None in self.imputation:
            treated_only = self.treated_outcomes_only
            for name in self.columns:
                seen = table[self.treatment] == 1 if treated_only and name == self.outcome else ...
                if np.isnan(table[name][seen]).any():
                    problem = f"{name} has missing values. Add `missing: drop`, or impute them."
                    raise SettingError(problem, "generate", "function")

    @property
    def identity(self) -> str:
        """A key shared by grid cells that can share each data set, and so every fit to it."""
        process, apart = (
            self.process,
            {"process", "requests", *(() if any(self.imputation) else ["columns"])},
        )
        settings = [getattr(self, each.name) for each in fields(self) if each.name not in apart]
        return digest([process.content(), process.generate.n, repr(settings)])

    def joined(self, other: "Cell") -> "Cell":
        """This cell, with the columns of another that has the same identity."""
        return replace(self, columns=tuple(dict.fromkeys((*self.columns, *other.columns))))

    @property
    def bytes_needed(self) -> int:
        """Roughly the memory for one replicate: its data, their copies and model matrices."""
        copies = 1 + max((each.imputations or 0) if each else 0 for each in self.imputation)
        return 8 * self.process.generate.n * ((2 + copies) * self.process.width + 60)


@dataclass(frozen=True, eq=False)
class Plan:
    """The work of a study.

    loaded: its settings, with any unknown parameters solved.
    processes: one for each grid cell.
    cells: one for all the grid cells whose analyses see the same data.
    definitions: for each key, the settings that it is the digest of.
    """

    loaded: Loaded
    processes: tuple[Process, ...]
    solutions: tuple[Solution, ...]
    cells: tuple[Cell, ...]
    lines: tuple[Line, ...]
    targets: dict[str, tuple[CellConfig, TruthTarget]]
    definitions: dict[str, dict[str, Any]]
    notes: tuple[str, ...]


def plan(
    loaded: Loaded,
    scenarios: Sequence[str] = (),
    estimators: Sequence[str] = (),
    solved_before: Iterable[Solution] = (),
) -> Plan:
    """Plan a study. A few rows are drawn in each cell, to find an impossible parameter at once."""
    cohorts = Cohorts()
    loaded, solutions = _solved(loaded, cohorts, solved_before)
    cells: dict[str, Cell] = {}
    processes, lines, notes = list[Process](), list[Line](), list[str]()
    targets: dict[str, tuple[CellConfig, TruthTarget]] = {}
    definitions: dict[str, dict[str, Any]] = {}

    def add(written: CellConfig) -> None:
        with written.placing_errors():
            source, process = _resolved(written, cohorts)
            pilot = _pilot(process)
            own = _cell(source, process, pilot.table)
            identity = own.identity
            cell = cells[identity] = cells.get(identity, own).joined(own)
            check_true_score(source.config, process, pilot)
            entries = select(listed(source.config), scenarios, estimators)
            notes.extend(notes_on(source.config, entries))
            entries = for_each_subgroup(entries, subgroups_in(pilot.table, source.config))
            entries = _compared(entries, cell, pilot.table)
            for entry, target, definition in _entries(source, own, entries):
                key, truth_key = digest(definition), target.key
                if truth_key not in targets:
                    check_roles(target, pilot)
                    targets[truth_key] = source, target
                if key not in definitions:
                    cell.requests[key], definitions[key] = entry.request, definition
                lines.append(Line.of(entry, source.values, key, truth_key))
            own.check_missing_values(pilot.observed())
            check_outcome_models(source.config, entries, pilot.table)
        processes.append(process)

    in_each_cell(add, loaded.cells)
    with loaded.cells[0].placing_errors(), located("tables", "across"):
        loaded.config.tables.check_across(key for line in lines for key in line.cell)
    return Plan(
        loaded=loaded,
        processes=tuple(processes),
        solutions=solutions,
        cells=tuple(cell for cell in cells.values() if cell.requests),
        lines=tuple(lines),
        targets=targets,
        definitions=definitions,
        notes=tuple(dict.fromkeys(notes)),
    )


def _pilot(process: Process) -> Draw:
    return process.draw(Seed("pilot"), process.fixed_size or PILOT_ROWS)


def _compared(entries: list[Listed], cell: Cell, pilot: Table) -> list[Listed]:
    if cell.arm_order is None:
        return entries
    levels = levels_of(pilot, cell.treatment)
    return for_each_comparison(entries, tuple(levels[at] for at in cell.arm_order))


def _solved(
    loaded: Loaded, cohorts: Cohorts, before: Iterable[Solution]
) -> tuple[Loaded, tuple[Solution, ...]]:
    known = {solution.key: solution.values for solution in before}
    solutions = {}

    def solved(cell: CellConfig) -> CellConfig:
        if not cell.unknowns:
            return cell
        with cell.placing_errors():
            problem = Problem(cell, partial(_process_and_target, cohorts))
            if (key := problem.key) not in known:
                known[key] = problem.solve()
            solutions[key, *cell.data_values.items()] = solution_of(cell, key, known[key])
            return with_solution(cell, known[key])

    cells = in_each_cell(solved, loaded.cells)
    return replace(loaded, cells=tuple(cells)), tuple(solutions.values())


def _process_and_target(cohorts: Cohorts, written: CellConfig) -> tuple[Process, TruthTarget]:
    """A cell's process, and the target that `truth` stands for in an equation.

    That is the config's first estimand and comparison, at its last time.
    """
    source, process = _resolved(written, cohorts)
    config, pilot = source.config, _pilot(process).table
    cell = _cell(source, process, pilot)
    entries = _compared(listed(config), cell, pilot)
    found = [target for _, target, _ in _entries(source, cell, entries)]
    found = [each for each in found if type(each.estimand) is config.estimand[0].kind] or found
    untimed = [replace(each.estimand, at=None, outcome=config.outcome) for each in found]
    times = (each for each, its in zip(found, untimed, strict=True) if its == untimed[0])
    return process, max(times, key=lambda each: each.estimand.at or 0)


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
    check_model_sizes(config)
    check_terms(config)
    return replace(source, config=config), process


def _cell(source: CellConfig, process: Process, pilot: Table) -> Cell:
    config, arm_order = source.config, None
    if (reference := config.treatment.reference) is not None:
        with located("treatment"):
            column = config.treatment.column
            arm_order = reference_first(column, levels_of(pilot, column), reference)
    ways = dict.fromkeys(entry.request.missing for entry in listed(config))
    cell = Cell(
        process=process,
        seed=Seed(digest([config.seed, source.data_values])),
        treatment=config.treatment.column,
        outcome=config.outcome.main,
        covariates=config.covariates,
        columns=tuple(columns_modelled(config)),
        sampling=SamplingColumns.of(config),
        subgroups=config.subgroups,
        arm_order=arm_order,
        imputation={missing: ImputationModel.of(config, missing) for missing in ways},
        timeline=timeline_of(config),
        treated_outcomes_only=treated_outcomes_only(entry.request for entry in listed(config)),
        needs_true_score=oracle_place(config) is not None,
        conditions=Conditions(
            config.level,
            config.time_limit,
            diagnostics=config.diagnostics,
            check_support=bool(config.diagnostics),
        ),
        requests={},
    )
    _check_memory(cell.bytes_needed)
    return cell


def _check_memory(needed: int) -> None:
    if needed > (memory := usable_memory()):
        raise SettingError(
            f"one replicate of this size needs about {needed / 1e9:,.1f} GB, and this process may "
            f"use {memory / 1e9:,.1f} GB. Use a smaller n.",
            *("generate", "n"),
        )


def _entries(
    source: CellConfig, cell: Cell, entries: Sequence[Listed]
) -> Iterator[tuple[Listed, TruthTarget, dict[str, Any]]]:
    """Each entry with its target, and the definition whose digest is its store key."""
    config = source.config
    shared: dict[str, Any] = {
        "revision": REVISION,
        "seed": config.seed,
        "grid": source.data_values,
        "n": cell.process.generate.n,
        "generate": digest(cell.process.content()),
        "treatment": cell.treatment,
        "covariates": digest(cell.covariates),
    }
    shared |= cell.sampling.named
    if config.diagnostics:
        shared["diagnostics"] = config.diagnostics.model_dump()
    if config.level != Config.model_fields["level"].default:
        shared["level"] = config.level
    named = (*(config.truth.potential_outcomes or ()), *(config.truth.censoring or ()))
    weights = config.sampling_weights
    named += (*config.subgroups, *filter(None, [weights]))
    if timeline := cell.timeline:
        shared["periods"] = timeline.content()
        rules = (rule for regime in timeline.rules for rule in regime.values())
        named += (
            *timeline.rules[0],
            *timeline.endings,
            *(name for rule in rules for name in rule.names),
        )
    process = cell.process.with_only([*config.treatment.columns, *config.outcome.columns, *named])
    for entry in entries:
        request = entry.request
        options = truth_options(config, request.estimand)
        target = TruthTarget(process, cell.treatment, request.estimand, options, weights, timeline)
        yield entry, target, {**shared, **_of_missing(request.missing, cell), **request.content()}


def _of_missing(missing: Missing | None, cell: Cell) -> dict[str, Any]:
    """The part of a store key that says how missing values are handled.

    Which rows are dropped, and what is imputed, depends on every column in use.
    """
    if missing is None:
        return {"missing": None}
    options = missing.model_dump(exclude={"terms"})
    found: dict[str, Any] = {"missing": [options, sorted(cell.columns), cell.treated_outcomes_only]}
    if missing.imputations:
        found["imputation"] = cell.imputation[missing].content()
    elif missing.way != "drop":
        found["way"] = missing.way
    return found
