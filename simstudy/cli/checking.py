"""Print what `check`, `sample` and `replay` find."""

import sys
import traceback

import pandas as pd

from simstudy.api import trials
from simstudy.api.options import Choices
from simstudy.cli.display import duration, say, showing
from simstudy.config.consistency import code_in
from simstudy.config.grid import CellValue
from simstudy.core.threads import worker_count
from simstudy.report.spreadsheet import send_csv
from simstudy.study.manifest import published_rows
from simstudy.study.plan import Plan, plan
from simstudy.study.results import Truth
from simstudy.study.runner import truths_of

OVERLAP_MARGIN = 0.05


def check_config(choices: Choices, jobs: int | None, run_code: bool) -> None:
    loaded, jobs = choices.load(), worker_count(jobs)
    if code := dict.fromkeys(each for cell in loaded.cells for each in code_in(cell.config)):
        print("Running this config runs this code:")
        for each in code:
            imported = "".join(f", which imports {path}" for path, _ in each.sources[1:])
            print(f"  {each.text}{imported}")
        if not run_code:
            print("None of it was run. The settings are valid; for the rest, add --run-code.")
            return
    config, planned = loaded.config, plan(loaded)
    published_rows(loaded.cells[0])
    with showing(loaded.name, quiet=not sys.stderr.isatty()) as progress:
        progress.stage("computing the true value")
        truths = truths_of(planned, jobs)
        progress.stage("timing a replicate; the first run also compiles its kernels")
        forecast = trials.forecast(planned)
    print(f"{config.title or loaded.name}: the config is valid.")
    print(f"{config.replications:,} replications of {len(planned.lines):,} estimates.")
    for solution in planned.solutions:
        values = ", ".join(f"{name} = {value:.7g}" for name, value in solution.values.items())
        print(f"{_cell_text(solution.cell)}Solved: {values}.")
    _print_truths(planned, truths)
    for problem in forecast.problems:
        print(f"In a trial replicate, {problem}")
    print(f"Run time: about {duration(forecast.cpu_seconds / jobs)} with --jobs {jobs}.")


def _print_truths(planned: Plan, truths: dict[str, Truth]) -> None:
    sizes = {key: cell.process.generate.n for cell in planned.cells for key in cell.requests}
    distinct = {(_cell_text(line.cell), line.truth_key): line for line in planned.lines}
    for (cell, key), line in distinct.items():
        truth, n = truths[key], sizes[line.key]
        precision = f"Monte Carlo SE {truth.mcse:.2g}" if truth.mcse else "exact"
        crude = "" if truth.crude is None else f"; the crude estimate tends to {truth.crude:.3g}"
        print(f"{cell}True {line.estimand}: {truth.value:.6g} ({precision}){crude}.")
        if (share := truth.treated_share) is not None:
            print(f"  Arms: about {share * n:,.0f} treated and {(1 - share) * n:,.0f} controls.")
        if truth.g_density and share is not None:
            edge = round(OVERLAP_MARGIN * len(truth.g_density[0]))
            outside = [
                1 - sum(density[edge:-edge]) / sum(density)
                for density in truth.g_density
                if any(density)
            ]
            print(
                f"  Overlap: the true g lies outside {OVERLAP_MARGIN} to {1 - OVERLAP_MARGIN} for "
                f"{outside[-1]:.1%} of the treated and {outside[0]:.1%} of controls."
            )


def _cell_text(cell: dict[str, CellValue]) -> str:
    values = ", ".join(f"{key} = {value}" for key, value in cell.items())
    return f"{values}: " if cell else ""


def print_sample(choices: Choices, replication: int) -> None:
    planned = plan(choices.load())
    source = planned.loaded.cells[0]
    if len(planned.loaded.cells) > 1:
        say(f"{_cell_text(source.values)}the grid's first cell. Choose another with --set.")
    with source.placing_errors():
        frame = trials.sample(planned.cells[0], replication)
    send_csv(frame, sys.stdout.buffer)


def print_replay(choices: Choices, replication: int) -> int:
    """Compute one replicate again and print its rows. Returns 1 if an estimator failed."""
    rows = []
    for line, result in trials.replay(
        plan(choices.load(), choices.scenarios, choices.estimators), replication
    ):
        names = {**line.cell, "scenario": line.scenario, "estimator": line.estimator}
        fields = ("estimate", "se", "ci_low", "ci_high", "status", "message")
        rows.append(
            {
                **names,
                "replication": replication,
                **{name: getattr(result, name) for name in fields},
            }
        )
        if result.failure and result.failure.error:
            say(f"{_cell_text(line.cell)}{line.scenario}/{line.estimator}:")
            traceback.print_exception(result.failure.error)
    send_csv(pd.DataFrame(rows), sys.stdout.buffer)
    return int(any(row["status"] == "failed" for row in rows))
