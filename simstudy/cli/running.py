"""Run studies, and say how they went."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from simstudy.api.options import Choices
from simstudy.api.studies import Prepared, Study, prepare
from simstudy.cli.display import say, showing
from simstudy.core.errors import InputError
from simstudy.report.terminal import print_tables
from simstudy.study.changes import some_of
from simstudy.study.runner import Execution


def console() -> Console:
    return Console(highlight=False)


def run_studies(
    studies: Sequence[Choices], execution: Execution, out: Path | None, figures: bool, quiet: bool
) -> int:
    """Check every config, and then run each. Returns the exit code."""
    prepared = [prepare(choices, execution, out) for choices in studies]
    if len(prepared) > 1:
        prepared = _in_own_folders(prepared, out)
    code = 0
    for each in prepared:
        with showing(each.plan.loaded.name, quiet) as progress:
            study = each.run(figures, progress)
        code = max(code, print_studies([study], quiet))
    return code


def _in_own_folders(prepared: list[Prepared], out: Path | None) -> list[Prepared]:
    if out is not None:
        prepared = [replace(each, folder=out / each.plan.loaded.name) for each in prepared]
    folders = [each.folder for each in prepared]
    for folder in folders:
        if folders.count(folder) > 1:
            raise InputError(
                f"two configs would both write to {folder}. Run them one at a time, with --out."
            )
    return prepared


def print_studies(studies: Sequence[Study], quiet: bool) -> int:
    """Print the tables and any failures. Returns 1 if an estimator failed in every replicate."""
    print_tables(studies, console())
    code = 0
    for study in studies:
        code = max(code, _explain_failures(study))
        if not quiet:
            say(f"The results are in {study.folder}.")
    return code


def _explain_failures(study: Study) -> int:
    rows, manifest = study.replicates, study.manifest
    failed = rows[rows["status"] == "failed"]
    if failed.empty:
        return 0
    first = failed.iloc[int(failed["replication"].argmin())]
    say(
        f"{len(failed):,} of {len(rows):,} estimates failed. The first was {first['scenario']}/"
        f"{first['estimator']} in replicate {first['replication']}: {first['message']}\n"
        f"To see its traceback: {_replay_command(study, dict(first))}"
    )
    summary = study.summary
    hopeless = summary[(summary["replications"] == 0) & (summary["failed"] > 0)]
    if hopeless.empty:
        return 0
    names = (hopeless["scenario"] + "/" + hopeless["estimator"]).tolist()
    say(f"Error: in {manifest.name}, {some_of(names)} failed in every replicate.")
    return 1


def _replay_command(study: Study, row: dict[str, object]) -> str:
    _, _, config, *options = shlex.split(study.manifest.command)
    kept = [
        word
        for flag, value in zip(options[::2], options[1::2], strict=True)
        if flag in ("--seed", "--set")
        for word in (flag, value)
    ]
    for key in study.manifest.config.get("grid") or ():
        kept += ["--set", f"{key}={row[key]}"]
    which = (
        word
        for key in ("replication", "scenario", "estimator")
        for word in (f"--{key}", str(row[key]))
    )
    return shlex.join(["simstudy", "replay", config, *which, *kept])
