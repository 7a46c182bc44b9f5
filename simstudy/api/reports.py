"""Rebuild tables, figures and the page from stored results, or from other software's estimates."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from simstudy.api.folder import claim, replacing
from simstudy.api.options import as_names
from simstudy.api.studies import OUTPUT_NAMES, write_replicates
from simstudy.config.tables import Tables, column_name
from simstudy.core.errors import InputError
from simstudy.core.names import split_names
from simstudy.core.progress import Progress
from simstudy.report.select import select
from simstudy.report.write import REPORT_NAMES, write_report
from simstudy.study.results import Manifest, Results, replication_numbers
from simstudy.study.store import FILE_NAME, open_store
from simstudy.study.stored import manifest_in, read_results


def report(
    sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    title: str = "",
    renames: Mapping[str, str] | None = None,
    scenarios: str | Sequence[str] = (),
    estimators: str | Sequence[str] = (),
    where: Mapping[str, object] | None = None,
    columns: str | Sequence[str] = (),
    across: str | None = None,
    mcse: bool | None = None,
    figures: bool = True,
    progress: Progress | None = None,
) -> list[Results]:
    """Do what `simstudy report` does, and return each source's results.

    `renames` is `--column`. `where` gives each key a value, or a list of values.
    """
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    paths, out = [Path(source) for source in given], Path(out)
    progress = progress or Progress()
    whole = [_read(source, renames or {}, progress) for source in paths]
    values = {
        key: np.atleast_1d(np.array(each, object)).tolist() for key, each in (where or {}).items()
    }
    studies = [
        select(
            results, scenarios=as_names(scenarios), estimators=as_names(estimators), where=values
        )
        for results in whole
    ]
    studies = _told_apart(_laid_out(studies, columns, across, mcse), paths)
    # In a study's own folder, the other files may be those of a run before the store's latest.
    its_own = [source.resolve() for source in paths] == [out.resolve()]
    names = OUTPUT_NAMES if its_own else REPORT_NAMES
    claim(out, names, beside=FILE_NAME if its_own else None)
    progress.step("writing the report")
    with replacing(out, names) as draft:
        if its_own:
            write_replicates(whole[0], draft)
        write_report(studies, draft, figures=figures, title=title)
    return studies


def _laid_out(
    studies: list[Results], columns: str | Sequence[str], across: str | None, mcse: bool | None
) -> list[Results]:
    """The studies with these options in place of their configs' own `tables`."""
    changes: dict[str, object] = {} if mcse is None else {"mcse": mcse}
    if columns:
        names = [name for each in as_names(columns) for name in split_names(each)]
        try:
            changes["columns"] = tuple(map(column_name, names))
        except InputError as error:
            raise InputError(f"--columns: {error}") from None
    if across is not None:
        changes["across"] = None if across.casefold() in ("", "none") else across
        try:
            keys = (key for study in studies for key in study.manifest.grid_keys)
            Tables().model_copy(update=changes).check_across(keys)
        except InputError as error:
            raise InputError(f"--across: {error}") from None

    def changed(manifest: Manifest) -> Manifest:
        return manifest.model_copy(update={"tables": manifest.tables.model_copy(update=changes)})

    return [replace(study, manifest=changed(study.manifest)) for study in studies]


def _told_apart(studies: list[Results], paths: list[Path]) -> list[Results]:
    """Add its source to any name or title that two studies share, as runs of one config do."""
    sources = [path.resolve().name for path in paths]
    if len(set(sources)) < len(sources):
        sources = [path.as_posix() for path in paths]
    names = Counter(study.manifest.name for study in studies)
    titles = Counter(study.manifest.title for study in studies)

    def renamed(manifest: Manifest, source: str) -> Manifest:
        name = source if names[manifest.name] > 1 else manifest.name
        title = f"{manifest.title} ({source})" if titles[manifest.title] > 1 else manifest.title
        return manifest.model_copy(update={"name": name, "title": title})

    return [
        replace(study, manifest=renamed(study.manifest, source))
        for study, source in zip(studies, sources, strict=True)
    ]


def _read(source: Path, renames: Mapping[str, str], progress: Progress) -> Results:
    if not source.exists():
        raise InputError(f"{source}: there is no such folder or file.")
    if source.is_file():
        from simstudy.reading.files import read_frame
        from simstudy.report.external import results_from_frame

        return results_from_frame(read_frame(source), source.stem, dict(renames))
    with open_store(source, progress=progress) as store:
        results = read_results(store, manifest_in(store, source))
    manifest = results.manifest
    due = len(replication_numbers(manifest.replications, manifest.shard)) * len(manifest.lines)
    if len(results.replicates) < due:
        lack = f"This run is unfinished: it has {len(results.replicates):,} of {due:,} estimates."
        progress.note(f"{source}: {lack}")
        manifest = manifest.model_copy(update={"notes": (*manifest.notes, lack)})
    return replace(results, manifest=manifest)
