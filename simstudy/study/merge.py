"""Join the shards of one study."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from simstudy.core.errors import InputError
from simstudy.core.progress import Progress
from simstudy.study.changes import changed_keys, some_of
from simstudy.study.results import Manifest
from simstudy.study.store import Store, open_store
from simstudy.study.stored import manifest_in
from simstudy.study.versions import combined

MOST_RANGES = 20


def common_manifest(
    folders: Sequence[Path], progress: Progress
) -> tuple[Manifest, dict[str, object]]:
    """The study that all the folders are parts of, and the definitions of its keys."""
    manifests, definitions = [], []
    for folder in folders:
        with open_store(folder, progress=progress) as store:
            manifests.append(manifest_in(store, folder))
            definitions.append(
                {line.key: store.definition(line.key) for line in manifests[-1].lines}
            )
    for folder, its in zip(folders, definitions, strict=True):
        if its.keys() != definitions[0].keys():
            only_here = [its[key] for key in its if key not in definitions[0]]
            only_there = [each for key, each in definitions[0].items() if key not in its]
            causes = (
                list(changed_keys(only_there[0], only_here[0])) if only_here and only_there else []
            )
            raise InputError(
                f"{folder} and {folders[0]} hold different studies: they differ in "
                f"{some_of(causes) or 'their estimators or grid'}. Run every shard with the same "
                "config and options."
            )
    for folder, manifest in zip(folders, manifests, strict=True):
        if manifest.truths.keys() != manifests[0].truths.keys():
            raise InputError(
                f"{folder} and {folders[0]} differ in `truth`. Run them with the same."
            )
    longest = max(manifests, key=lambda manifest: manifest.replications)
    seen = combined(*(manifest.versions for manifest in manifests))
    whole = longest.model_copy(update={"shard": None, "timings": {}, "versions": seen})
    return whole, dict(definitions[0])


def copy_rows(folders: Sequence[Path], manifest: Manifest, into: Store, progress: Progress) -> None:
    for folder in folders:
        with open_store(folder, progress=progress) as store:
            for key in dict.fromkeys(line.key for line in manifest.lines):
                into.add(store.rows(key, manifest.replications))


def missing_replicates(manifest: Manifest, store: Store) -> list[int]:
    """The replicates that lack a row for any estimator."""
    wanted, missing = set(range(1, manifest.replications + 1)), set()
    for key in {line.key for line in manifest.lines}:
        missing |= wanted - {
            row[0] for row in store.rows(key, manifest.replications, ["replication"])
        }
    return sorted(missing)


def as_ranges(numbers: Iterable[int]) -> str:
    """Write sorted numbers as ranges, such as `1-3, 7, 9-10`."""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    return ", ".join(texts[:MOST_RANGES]) + (", ..." if len(texts) > MOST_RANGES else "")
