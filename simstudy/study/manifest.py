"""Describe a study or an analysis for those who read its results."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from simstudy.config.load import CellConfig
from simstudy.config.model import Config
from simstudy.core.errors import SettingError, located, unknown
from simstudy.study.plan import Plan
from simstudy.study.resemblance import outcome_summaries
from simstudy.study.results import Line, Manifest, Truth
from simstudy.study.versions import versions


def new_manifest(
    name: str, config: Config, lines: Sequence[Line], notes: Sequence[str], /, **own: Any
) -> Manifest:
    """A manifest of what `run` and `estimate` both record, and of the command's `own` fields."""
    scenarios = {line.scenario for line in lines}
    return Manifest(
        name=name,
        title=config.title or name,
        aim=config.aim,
        notes=(*config.notes, *notes),
        seed=config.seed,
        level=config.level,
        scenario_titles={
            key: scenario.title
            for key, scenario in config.scenarios.items()
            if scenario.title and key in scenarios
        },
        lines=tuple(lines),
        versions=versions(),
        **own,
    )


def manifest_of(
    plan: Plan, truths: dict[str, Truth], shard: tuple[int, int] | None, command: str
) -> Manifest:
    config = plan.loaded.config
    configs = [cell.config for cell in plan.loaded.cells]
    populations = filter(None, (cell.process.population for cell in plan.cells))
    cohort_notes = dict.fromkeys(note for population in populations for note in population.notes)
    return new_manifest(
        plan.loaded.name,
        config,
        plan.lines,
        (*plan.notes, *cohort_notes, *plan.loaded.notes),
        synthetic=any(each.data and each.data.synthetic for each in configs),
        diagnostics=any(each.diagnostics for each in configs),
        replications=config.replications,
        shard=shard,
        truths=truths,
        equations=tuple(_equations(plan)),
        solutions=plan.solutions,
        tables=config.tables,
        outcome_summaries=tuple(outcome_summaries(plan)),
        variance_decimals=config.variance_decimals,
        published=published_rows(plan.loaded.cells[0]),
        config=plan.loaded.document.plain(),
        command=command,
    )


def _equations(plan: Plan) -> Iterator[str]:
    """The first cell's equations, without the grid's keys, marked where other cells differ."""
    first, *others = (
        [
            f"n = {process.generate.n}",
            *(_parameter(source, name) for name in source.config.parameters),
            *process.equations(),
        ]
        for source, process in zip(plan.loaded.cells, plan.processes, strict=True)
    )
    shared = set(first).intersection(*others)
    for line in first:
        if line.partition(" = ")[0] not in plan.loaded.cells[0].values:
            yield line if line in shared else f"{line}  (in the first cell; others differ)"


def _parameter(source: CellConfig, name: str) -> str:
    line = f"{name} = {source.config.parameters[name]:.12g}"
    return f"{line}, so that {source.unknowns[name].solve}" if name in source.unknowns else line


def published_rows(source: CellConfig) -> tuple[dict[str, str], ...]:
    published = source.config.published
    if published is None:
        return ()
    from simstudy.reading.files import read_frame

    with source.placing_errors(), located("published"):
        frame = (
            read_frame(Path(published.file))
            .astype("string")
            .fillna("")
            .rename(columns=str.casefold)
        )
        for name in ("estimator", *published.where):
            if name.casefold() not in frame:
                raise SettingError(f"{published.file}: {unknown('column', name, frame.columns)}")
        for name, value in published.where.items():
            frame = frame[frame[name.casefold()] == value]
        if frame.empty:
            raise SettingError(f"no row of {published.file} has these values.", "where")
    return tuple(
        {str(key): str(cell) for key, cell in row.items()} for row in frame.to_dict("records")
    )
