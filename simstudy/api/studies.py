"""Run a study, or merge its shards, and write its results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from simstudy.api.folder import claim, replacing
from simstudy.api.options import Choices, Overrides, as_names, as_shard
from simstudy.config.load import ConfigSource
from simstudy.core.containment import contained
from simstudy.core.errors import InputError
from simstudy.core.files import write_text
from simstudy.core.progress import Progress
from simstudy.report.measures import assess, summarise
from simstudy.report.page import render
from simstudy.report.spreadsheet import write_csv
from simstudy.report.study_tables import paper_tables
from simstudy.report.write import REPORT_NAMES, write_report
from simstudy.study.merge import as_ranges, common_manifest, copy_rows, missing_replicates
from simstudy.study.plan import Plan, plan
from simstudy.study.results import Manifest, Results, Solution
from simstudy.study.runner import Execution, run_plan
from simstudy.study.store import FILE_NAME, Store, open_store
from simstudy.study.stored import read_results
from simstudy.study.versions import combined, note_on_mixed

OUTPUT_NAMES = ("replicates.csv", "manifest.json", *REPORT_NAMES)


@dataclass(frozen=True, eq=False, repr=False)
class Study(Results):
    """A finished study: `summary` and `replicates` as in its CSV files, and its `manifest`."""

    folder: Path

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self)

    def _repr_html_(self) -> str:
        tables = paper_tables([assess(self)])
        return render("notebook.html", title=self.manifest.title, results=tables, diagnostics=())

    def __repr__(self) -> str:
        return f"<Study {self.manifest.name!r} in {self.folder}>"


def run(
    config: ConfigSource,
    *,
    replications: int | None = None,
    seed: int | None = None,
    scenarios: str | Sequence[str] = (),
    estimators: str | Sequence[str] = (),
    overrides: Overrides = (),
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    shard: str | tuple[int, int] | None = None,
    scheduler: str | None = None,
    figures: bool = True,
    progress: Progress | None = None,
) -> Study:
    """Do what `simstudy run` does, and return the results.

    `config` is a path, the name of a shipped config, or the settings as a dict. `overrides` is
    `--set`, as in `{"generate.n": 500}`. Bad input raises `InputError`.
    """
    choices = Choices(
        config, replications, seed, as_names(scenarios), as_names(estimators), overrides
    )
    execution = Execution(jobs, scheduler, as_shard(shard))
    return prepare(choices, execution, out).run(figures, progress or Progress())


@dataclass(frozen=True, eq=False)
class Prepared:
    """A study whose settings have passed every check."""

    plan: Plan
    execution: Execution
    folder: Path

    def run(self, figures: bool, progress: Progress) -> Study:
        claim(self.folder, OUTPUT_NAMES, beside=FILE_NAME)
        with open_store(self.folder, create=True, progress=progress) as store:
            manifest = run_plan(self.plan, store, self.execution, progress)
            figures = figures and not self.execution.shard
            return _write(store, manifest, self.folder, figures, progress)


@contained()
def prepare(choices: Choices, execution: Execution, out: str | os.PathLike[str] | None) -> Prepared:
    loaded = choices.load()
    # Jobs on different machines must not share a SQLite file.
    part = "-shard-{}-of-{}".format(*execution.shard) if execution.shard else ""
    folder = Path("results", loaded.name + part) if out is None else Path(out)
    earlier = _solutions_in(folder) if any(cell.unknowns for cell in loaded.cells) else ()
    planned = plan(loaded, choices.scenarios, choices.estimators, earlier)
    return Prepared(planned, replace(execution, command=choices.command("run")), folder)


def _solutions_in(folder: Path) -> Sequence[Solution]:
    if not (folder / FILE_NAME).is_file():
        return ()
    with open_store(folder) as store:
        manifest = store.manifest()
    return manifest.solutions if manifest else ()


def merge(
    folders: Sequence[Path], out: Path, *, figures: bool, allow_missing: bool, progress: Progress
) -> Study:
    manifest, definitions = common_manifest(folders, progress)
    claim(out, OUTPUT_NAMES, beside=FILE_NAME)
    with open_store(out, create=True, progress=progress) as store:
        if earlier := store.manifest():
            seen = combined(earlier.versions, manifest.versions)
            manifest = manifest.model_copy(update={"versions": seen})
        if mixed := note_on_mixed(manifest.versions):
            progress.note(mixed)
        progress.stage("copying the shards' rows")
        store.describe(manifest, definitions)
        copy_rows(folders, manifest, store, progress)
        if missing := missing_replicates(manifest, store):
            lack = (
                f"{len(missing):,} of {manifest.replications:,} replicates are missing: "
                f"{as_ranges(missing)}."
            )
            if not allow_missing:
                raise InputError(
                    f"{lack} Run their shards again and merge again, or compute them here with "
                    f"`{manifest.command} --out {out}`. To do without them, add --allow-missing."
                )
            progress.note(lack)
            manifest = manifest.model_copy(update={"notes": (*manifest.notes, lack)})
        return _write(store, manifest, out, figures, progress)


def write_replicates(results: Results, folder: Path) -> None:
    """Write `replicates.csv` and `manifest.json`."""
    write_csv(results.replicates, folder / "replicates.csv")
    write_text(folder / "manifest.json", results.manifest.model_dump_json(indent=1) + "\n")


def _write(
    store: Store, manifest: Manifest, folder: Path, figures: bool, progress: Progress
) -> Study:
    progress.stage("writing the results")
    study = Study(**vars(read_results(store, manifest)), folder=folder)
    store.describe(manifest, {})
    with store.locked(), replacing(folder, OUTPUT_NAMES) as draft:  # one run at a time
        write_replicates(study, draft)
        write_report([study], draft, figures=figures)
    return study
