"""What a machine's failure spoilt is computed again on a sound one."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from tests.support import STUDY

FRAGILE = """\
import os

from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV


def machine():
    if failure := os.environ.get("FAILURE"):
        raise {"memory": MemoryError, "package": ModuleNotFoundError, "disk": OSError}[failure]


class Fragile(Ridge):
    def fit(self, x, y):
        if self.alpha == 1:
            machine()
        return super().fit(x, y)


def own_search():
    return GridSearchCV(Fragile(), {"alpha": [1, 1e6]}, cv=2)


def in_resamples(data, fits):
    if len(set(data.ids)) < data.n and data.y[0] > 1:
        machine()
    return data.y.mean()
"""
ESTIMATORS = {
    "a member": "{method: regression, q: {learner: super_learner, folds: 2, "
    "library: [mean, mine.py:Fragile]}}",
    "a search": "{method: regression, q: {learner: mine.py:Fragile, search: {alpha: [1, 1e6]}}}",
    "a library's search": "{method: regression, q: mine.py:own_search}",
    "a resample": "{method: mine.py:in_resamples, bootstrap: 10}",
}


@pytest.mark.parametrize("failure", ["memory", "package", "disk"])
@pytest.mark.parametrize("place", ESTIMATORS)
def test_a_later_run_equals_a_fresh_one(run, tmp_path, monkeypatch, place, failure):
    (tmp_path / "mine.py").write_text(FRAGILE)
    text = STUDY.replace("regression, iptw", ESTIMATORS[place])
    monkeypatch.setenv("FAILURE", failure)
    assert "ok" not in set(run(text, replications=2).replicates["status"])
    monkeypatch.delenv("FAILURE")
    later, fresh = (run(text, out, replications=2).replicates for out in ("out", "fresh"))
    assert set(fresh["status"]) == {"ok"}
    pd.testing.assert_frame_equal(later, fresh, check_exact=True)


def test_rows_already_stored_are_tried_again_only_if_they_blame_the_machine(run):
    first = run()
    with closing(sqlite3.connect(first.folder / "run.sqlite")) as store, store:
        store.executemany(
            "UPDATE results SET estimate = 99, status = 'flagged', message = ? "
            "WHERE replication = ?",
            [
                ("q: learner glm failed (PermissionError: [Errno 13] Permission denied)", 1),
                ("q: learner glm failed (the fit did not converge)", 2),
            ],
        )
    assert set(run().replicates.query("estimate == 99")["replication"]) == {2}
