"""Bring a store up to date with a plan."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import psutil

from simstudy.core.progress import Progress
from simstudy.core.threads import over_threads, worker_count
from simstudy.study import truth
from simstudy.study.changes import what_changed
from simstudy.study.manifest import manifest_of, with_earlier_versions
from simstudy.study.plan import Cell, Plan
from simstudy.study.replicate import Block
from simstudy.study.results import Manifest, Truth, replication_numbers
from simstudy.study.schedule import Schedule, pending
from simstudy.study.store import Store
from simstudy.study.tuning import needs_tuning, tuned
from simstudy.study.workers import Workers, local_workers


@dataclass(frozen=True)
class Execution:
    """How to run. None of it changes a result."""

    jobs: int | None = None
    scheduler: str | None = None
    shard: tuple[int, int] | None = None
    command: str = ""


def run_plan(plan: Plan, store: Store, execution: Execution, progress: Progress) -> Manifest:
    started = time.perf_counter()
    jobs = worker_count(execution.jobs)
    progress.stage("computing the true value")
    manifest = manifest_of(plan, truths_of(plan, jobs, store), execution.shard, execution.command)
    timings = {"truth_seconds": time.perf_counter() - started}

    numbers = replication_numbers(manifest.replications, execution.shard)
    blocks = pending(plan.cells, numbers, store)
    for note in what_changed(plan, blocks, store):
        progress.note(note)
    wanted = len(numbers) * len(plan.definitions)
    lacking = sum(len(block.keys) * len(block.replications) for block in blocks)
    if lacking < wanted:
        progress.note(f"Reusing {wanted - lacking:,} stored estimates; computing {lacking:,}.")
        manifest = with_earlier_versions(manifest, store.manifest() or manifest)
        if mixed := [f"{name} {each}" for name, each in manifest.versions.items() if "," in each]:
            progress.note(f"This folder has seen several versions: {'; '.join(mixed)}.")
    store.describe(manifest, plan.definitions)
    if blocks:
        cells = _tuned_cells(plan.cells, blocks, jobs, progress)
        progress.stage("starting workers; the first run also compiles its kernels")
        with _workers(cells, blocks, execution.scheduler, jobs, progress) as workers:
            _compute(blocks, lacking, workers, store, progress)
            timings["workers"] = workers.count
    timings |= {"estimates_computed": lacking, "seconds": time.perf_counter() - started}
    return manifest.model_copy(
        update={"timings": {key: round(value, 3) for key, value in timings.items()}}
    )


def truths_of(plan: Plan, jobs: int, store: Store | None = None) -> dict[str, Truth]:
    truths = {}
    with over_threads(jobs) as mapper:
        for key, (source, target) in plan.targets.items():
            with source.placing_errors():
                truths[key] = (store and store.truth(key)) or truth.compute(target, mapper)
    return truths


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
    blocks: Sequence[Block], estimates: int, workers: Workers, store: Store, progress: Progress
) -> None:
    replicates, done = sum(len(block.replications) for block in blocks), 0
    for rows in Schedule(blocks, workers):
        if rows:
            store.add(rows)
            done += len(rows)
        progress.advance(done * replicates // estimates, replicates)


def _workers(
    cells: Sequence[Cell],
    blocks: Sequence[Block],
    scheduler: str | None,
    jobs: int,
    progress: Progress,
) -> AbstractContextManager[Workers]:
    if scheduler is not None:
        from simstudy.study.cluster import cluster_workers

        return cluster_workers(cells, scheduler)
    affordable = max(psutil.virtual_memory().total // max(cell.bytes_needed for cell in cells), 1)
    if affordable < jobs:
        progress.note(f"Memory allows {affordable} replicates at a time, not {jobs}.")
    # Even one replicate runs in a worker if there may be several, so that a crash is survived.
    replicates = sum(len(block.replications) for block in blocks)
    return local_workers(cells, min(jobs, affordable, max(replicates, 2)))
