"""Rebuild tables, figures and the page from stored results, or from other software's estimates."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from simstudy.api.folder import claim, replacing
from simstudy.api.options import as_names
from simstudy.api.studies import OUTPUT_NAMES, write_replicates
from simstudy.core.errors import InputError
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
    figures: bool = True,
    progress: Progress | None = None,
) -> list[Results]:
    """Do what `simstudy report` does, and return each source's results. `renames` is `--column`."""
    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    paths, out = [Path(source) for source in listed], Path(out)
    progress = progress or Progress()
    whole = [_read(source, renames or {}, progress) for source in paths]
    studies = [
        select(results, scenarios=as_names(scenarios), estimators=as_names(estimators))
        for results in whole
    ]
    studies = _told_apart(studies, paths)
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


def _told_apart(studies: list[Results], paths: list[Path]) -> list[Results]:
    """Where two share a name or a title, as runs of one config do, each gets its source's name."""
    sources = [path.resolve().name for path in paths]
    if len(set(sources)) < len(sources):
        sources = [path.as_posix() for path in paths]
    names = Counter(study.manifest.name for study in studies)
    titles = Counter(study.manifest.title for study in studies)

    def renamed(manifest: Manifest, source: str) -> Manifest:
        name = source if names[manifest.name] > 1 else manifest.name
        title = manifest.title + f" ({source})" * (titles[manifest.title] > 1)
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
