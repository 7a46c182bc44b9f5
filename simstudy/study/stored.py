"""Read the rows that a manifest describes out of a store."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from simstudy.core.errors import InputError
from simstudy.diagnostics.replicates import Diagnosed, averaged
from simstudy.inference.interaction import Interaction
from simstudy.study.results import (
    NUMBERS,
    REPLICATE_COLUMNS,
    Line,
    Manifest,
    Results,
    replication_numbers,
)
from simstudy.study.store import Store, open_store


def read_results(store: Store, manifest: Manifest) -> Results:
    """Read the manifest's rows. The store may also hold other designs, and later replicates."""
    keys = manifest.grid_keys
    lines = sorted(manifest.lines, key=lambda line: _order(line, keys))
    by_key = {key: _columns(store, key, manifest) for key in {line.key for line in lines}}
    owner = np.repeat(
        np.arange(len(lines)), [len(by_key[line.key]["replication"]) for line in lines]
    )
    names = key_columns(lines)[[*keys, "scenario", "estimator"]]
    replicates = names.take(owner).reset_index(drop=True)
    for column in REPLICATE_COLUMNS:
        replicates[column] = np.concatenate([by_key[line.key][column] for line in lines])
    if manifest.synthetic:
        replicates["cohort"] = "synthetic"
    replicates = replicates.astype({"status": "str", "message": "str"})
    diagnostics, mean_risks = _diagnostics(store, manifest), _mean_risks(store, manifest)
    return Results(
        manifest,
        replicates,
        diagnostics=diagnostics,
        mean_risks=mean_risks,
        interactions=_interactions(store, manifest),
    )


def key_columns(lines: Sequence[Line]) -> pd.DataFrame:
    """The columns that name each line in a table of rows. A key that a line lacks is NaN."""
    return pd.DataFrame([line.cell for line in lines], index=range(len(lines))).assign(
        scenario=[line.scenario for line in lines], estimator=[line.estimator for line in lines]
    )


def read_folder(folder: Path) -> Results:
    with open_store(folder) as store:
        return read_results(store, manifest_in(store, folder))


def manifest_in(store: Store, folder: Path) -> Manifest:
    manifest = store.manifest()
    if manifest is None:
        raise InputError(f"{folder}: the run here stopped before it began. Run it again.")
    return manifest


def _diagnostics(store: Store, manifest: Manifest) -> dict[str, Diagnosed]:
    found = {}
    for key in dict.fromkeys(line.key for line in manifest.lines if manifest.diagnostics):
        if mean := averaged(_details(store, manifest, key)):
            found[key] = mean
    return found


def _mean_risks(store: Store, manifest: Manifest) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for line in manifest.lines:
        if (truth := manifest.truths.get(line.truth_key)) and truth.risks:
            risks = [json.loads(each)["means"] for each in _details(store, manifest, line.key)]
            if risks:
                found[line.key] = np.mean(risks, axis=0).tolist()
    return found


def _details(store: Store, manifest: Manifest, key: str) -> list[str]:
    numbers = replication_numbers(manifest.replications, manifest.shard)
    rows = store.rows(key, manifest.replications, ("replication", "details"))
    return [details for number, details in rows if details and number in numbers]


def _interactions(store: Store, manifest: Manifest) -> pd.DataFrame | None:
    numbers, tests = replication_numbers(manifest.replications, manifest.shard), []
    for position, line in enumerate(manifest.lines):
        if line.cell.get("subgroup", "all") != "all":
            rows = store.rows(line.key, manifest.replications, ("replication", "details"))
            found = ((number, json.loads(details or "{}")) for number, details in rows)
            tests += [
                (position, number, *details["interaction"])
                for number, details in found
                if number in numbers and "interaction" in details
            ]
    columns = ["line", "replication", *Interaction._fields]
    return pd.DataFrame(tests, columns=columns) if tests else None


def _order(line: Line, keys: list[str]) -> tuple[object, ...]:
    values = (line.cell.get(key, "") for key in keys)
    return *((isinstance(value, str), value) for value in values), line.scenario, line.estimator


def _columns(store: Store, key: str, manifest: Manifest) -> dict[str, np.ndarray]:
    rows = store.rows(key, manifest.replications, REPLICATE_COLUMNS)
    table = np.array(rows, dtype=object).reshape(len(rows), len(REPLICATE_COLUMNS))
    numbers = replication_numbers(manifest.replications, manifest.shard)
    table = table[(table[:, 0].astype(np.int64) - numbers.start) % numbers.step == 0]
    columns = dict(zip(REPLICATE_COLUMNS, table.T, strict=True))
    return {
        **{name: columns[name].astype(float) for name in NUMBERS},
        "replication": columns["replication"].astype(np.int64),
        # Equal texts become one object, which keeps a million rows small.
        **{
            name: np.array([*map(sys.intern, columns[name])], dtype=object)
            for name in ("status", "message")
        },
    }
