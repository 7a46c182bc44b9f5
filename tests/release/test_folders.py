"""Folders that the release wrote still open, give the same results, and can be extended."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import simstudy
from simstudy.api.reports import report
from simstudy.api.studies import merge
from simstudy.core.progress import Progress

RELEASE = Path(__file__).parent
KINDS = sorted(dump.parent.name for dump in RELEASE.glob("*/run.sql"))
WRITTEN = ("replicates.csv", "summary.csv", "tables.md")


def restored(kind, tmp_path):
    """The folder as the release left it, with its store and its list of files."""
    folder = tmp_path / kind
    folder.mkdir()
    with closing(sqlite3.connect(folder / "run.sqlite")) as store:
        store.executescript((RELEASE / kind / "run.sql").read_text("utf-8"))
    for name in WRITTEN:
        shutil.copy(RELEASE / kind / name, folder)
    (folder / ".simstudy").write_text("".join(f"{name}\n" for name in WRITTEN))
    return folder


def stored_rows(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as store:
        query = "SELECT key, replication, estimate, se, ci_low, ci_high, status, message, details"
        return set(store.execute(f"{query} FROM results"))


def assert_has_the_columns_of(released, today):
    pd.testing.assert_frame_equal(today[released.columns], released, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_gives_the_same_numbers_and_tables(kind, tmp_path):
    out = tmp_path / "report"
    (results,) = report(restored(kind, tmp_path), out, figures=False)
    results.replicates.to_csv(tmp_path / "replicates.csv", index=False)
    released = RELEASE / kind
    assert_has_the_columns_of(
        pd.read_csv(released / "replicates.csv"), pd.read_csv(tmp_path / "replicates.csv")
    )
    assert_has_the_columns_of(
        pd.read_csv(released / "summary.csv"), pd.read_csv(out / "summary.csv")
    )
    # The release's main table had no headings to part its estimands.
    labels = "|".join(re.escape(line.estimand) for line in results.manifest.lines)
    heading = re.compile(rf"^\| \*\*({labels})\*\* [| ]*\n", re.MULTILINE)
    ours, theirs = ((folder / "tables.md").read_text("utf-8") for folder in (out, released))
    assert heading.sub("", ours) == heading.sub("", theirs)


@pytest.mark.parametrize("kind", ["grid", "user_estimator"])
def test_a_run_in_a_released_folder_keeps_its_rows_and_reuses_none(kind, tmp_path):
    """The defaults have changed, so the same config now means other numbers."""
    folder = restored(kind, tmp_path)
    before = stored_rows(folder)
    study = simstudy.run(RELEASE / kind / "study.yaml", out=folder, jobs=1, figures=False)
    assert before < stored_rows(folder)
    assert study.manifest.timings["estimates_computed"] == len(study.replicates)


def test_a_released_shard_merges_whole(tmp_path):
    shard, out = restored("shard", tmp_path), tmp_path / "merged"
    study = merge([shard], out, figures=False, allow_missing=True, progress=Progress())
    assert stored_rows(out) == stored_rows(shard)
    assert list(study.summary["replications"]) == [3, 3]
