"""Bring a store up to date with a plan."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from simstudy.config.consistency import code_in
from simstudy.config.grid_errors import in_each_cell
from simstudy.config.load import CellConfig
from simstudy.core.code import Code
from simstudy.core.containment import contained
from simstudy.core.memory import usable_memory
from simstudy.core.progress import Progress
from simstudy.core.threads import over_threads, worker_count
from simstudy.study import truth
from simstudy.study.changes import what_changed
from simstudy.study.manifest import manifest_of
from simstudy.study.plan import Cell, Plan
from simstudy.study.replicate import Block
from simstudy.study.results import Manifest, Truth, replication_numbers
from simstudy.study.schedule import Schedule, pending
from simstudy.study.store import Store
from simstudy.study.tuning import needs_tuning, tuned
from simstudy.study.versions import combined, libraries_providing, note_on_mixed, versions
from simstudy.study.workers import Workers, local_workers


@dataclass(frozen=True)
class Execution:
    """How to run. None of it changes a result."""

    jobs: int | None = None
    scheduler: str | None = None
    shard: tuple[int, int] | None = None
    command: str = ""
    isolate_code: bool = False
    """Whether the user's code gets a worker process even where there is only one job."""


@contained()
def run_plan(plan: Plan, store: Store, execution: Execution, progress: Progress) -> Manifest:
    """Compute and store the truths and replicates that the store lacks. Returns the manifest."""
    started = time.perf_counter()
    jobs = worker_count(execution.jobs)
    truths = truths_of(plan, jobs, store, progress)
    manifest = manifest_of(plan, truths, execution.shard, execution.command)
    timings = {"truth_seconds": time.perf_counter() - started}

    numbers = replication_numbers(manifest.replications, execution.shard)
    blocks = pending(plan.cells, numbers, store)
    for note in what_changed(plan, blocks, store):
        progress.note(note)
    wanted = len(numbers) * len(plan.definitions)
    lacking = sum(len(block.keys) * len(block.replications) for block in blocks)
    if lacking < wanted:
        progress.note(f"Reusing {wanted - lacking:,} stored estimates; computing {lacking:,}.")
    libraries = libraries_providing(name for code in _users_code(plan) for name in code.packages)
    earlier = store.manifest()
    seen = combined(earlier.versions if earlier else {}, versions(libraries))
    manifest = manifest.model_copy(update={"versions": seen})
    store.describe(manifest, plan.definitions)
    if blocks:
        cells = _tuned_cells(plan.cells, blocks, jobs, progress)
        progress.stage("starting workers; the first run also compiles its kernels")
        if execution.scheduler is None:
            replicates = sum(len(block.replications) for block in blocks)
            count = _local_count(cells, replicates, jobs, progress)
            isolated = bool(_users_code(plan)) and (execution.isolate_code or count > 1)
            pool = local_workers(cells, count, replicates, isolated=isolated)
        else:
            from simstudy.study.cluster import cluster_workers

            pool = cluster_workers(cells, execution.scheduler, libraries, progress)
        with pool as workers:
            manifest = _compute(blocks, lacking, workers, manifest, store, progress)
            timings["workers"] = workers.count
    if mixed := note_on_mixed(manifest.versions):
        progress.note(mixed)
    timings |= {"estimates_computed": lacking, "seconds": time.perf_counter() - started}
    return manifest.model_copy(
        update={"timings": {key: round(value, 3) for key, value in timings.items()}}
    )


@contained()
def truths_of(
    plan: Plan, jobs: int, store: Store | None = None, progress: Progress | None = None
) -> dict[str, Truth]:
    """Each target's truth: from the store, or else computed and stored at once.

    The estimands of one grid cell share a draw.
    """
    truths, progress = dict[str, Truth](), progress or Progress()
    progress.stage("computing the true value")
    lacking: dict[CellConfig, dict[Hashable, dict[str, truth.TruthTarget]]] = {}
    for key, (source, target) in plan.targets.items():
        by_draw = lacking.setdefault(source, {})
        if store and (stored := store.truth(key)):
            truths[key] = stored
        else:
            estimand = target.estimand
            shared = estimand.outcome, estimand.summary.is_mean, target.options.value is None
            by_draw.setdefault(shared, {})[key] = target

    def compute(source: CellConfig) -> None:
        for targets in lacking[source].values():
            progress.step(f"computing true value {len(truths) + 1:,} of {len(plan.targets):,}")
            with source.placing_errors():
                found = truth.compute(list(targets.values()), mapper)
            truths.update(zip(targets, found, strict=True))
            if store:
                for key in targets:
                    store.add_truth(key, truths[key])

    with over_threads(jobs) as mapper:
        in_each_cell(compute, list(lacking))
    return {key: truths[key] for key in plan.targets}


def _users_code(plan: Plan) -> set[Code]:
    return {code for cell in plan.loaded.cells for code in code_in(cell.config)}


def _tuned_cells(
    cells: Sequence[Cell], blocks: Sequence[Block], jobs: int, progress: Progress
) -> list[Cell]:
    lacking: list[dict[str, None]] = [{} for _ in cells]
    for block in blocks:
        lacking[block.cell] |= dict.fromkeys(block.keys)
    if any(map(needs_tuning, cells, lacking)):
        progress.stage("tuning the learners that are tuned once")
    with over_threads(jobs) as mapper:
        return [tuned(cell, keys, mapper) for cell, keys in zip(cells, lacking, strict=True)]


def _compute(
    blocks: Sequence[Block],
    estimates: int,
    workers: Workers,
    manifest: Manifest,
    store: Store,
    progress: Progress,
) -> Manifest:
    """Store the blocks' rows. Returns the manifest with the workers' library versions too."""
    replicates, done = sum(len(block.replications) for block in blocks), 0
    for rows in Schedule(blocks, workers):
        if (seen := combined(manifest.versions, workers.versions)) != manifest.versions:
            manifest = manifest.model_copy(update={"versions": seen})
            store.describe(manifest, {})  # ahead of the rows, in case the run is stopped
        if rows:
            store.add(rows)
            done += len(rows)
        progress.advance(done * replicates // estimates, replicates)
    return manifest


def _local_count(cells: Sequence[Cell], replicates: int, jobs: int, progress: Progress) -> int:
    """How many workers this machine has the memory and the work for."""
    affordable = max(usable_memory() // max(cell.bytes_needed for cell in cells), 1)
    if affordable < jobs:
        progress.note(f"Memory allows {affordable} replicates at a time, not {jobs}.")
    # Even one replicate may run in a worker if there may be several, so that a crash is survived.
    return min(jobs, affordable, max(replicates, 2))
