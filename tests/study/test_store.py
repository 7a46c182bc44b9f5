"""A store that is locked, damaged or interrupted, and the versions that it records."""

import sqlite3
from contextlib import closing
from importlib.metadata import version

import pytest

from simstudy.api.reports import report
from simstudy.api.studies import merge
from simstudy.core.errors import InputError, RunError
from simstudy.study import runner, store, truth
from simstudy.study.versions import versions
from tests.study.listeners import Notes, StopAt
from tests.support import STUDY


def overwrite_a_page(content):
    return content[:4096] + bytes(4096) + content[8192:]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-100],
        lambda content: content[:-4096],
        lambda content: content[:50],
        overwrite_a_page,
        lambda content: content.replace(b'"lines":[', b'"lines":\0'),
    ],
    ids=["100 bytes short", "a page short", "50 bytes left", "a blank page", "a bad record"],
)
def test_a_damaged_store_is_refused_and_left_as_it_is(run, tmp_path, damage):
    path = run().folder / "run.sqlite"
    path.write_bytes(damaged := damage(path.read_bytes()))
    for use in (run, lambda: report(path.parent, tmp_path / "report")):
        with pytest.raises(InputError, match=r"run\.sqlite is damaged"):
            use()
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN"])
def test_a_wait_for_a_lock_is_announced_and_can_be_stopped_or_outlasted(run, monkeypatch, lock):
    monkeypatch.setattr(store, "SECONDS_TO_WAIT_IN_SILENCE", 0.05)
    monkeypatch.setattr(store, "SECONDS_A_TRY", 0.01)
    with closing(sqlite3.connect(run().folder / "run.sqlite", isolation_level=None)) as other:
        other.execute(lock)
        other.execute("SELECT * FROM results").fetchall()
        with pytest.raises(KeyboardInterrupt):
            run(replications=7, progress=StopAt("to unlock"))
        with monkeypatch.context() as impatient:
            impatient.setattr(store, "SECONDS_TO_WAIT_FOR_A_LOCK", 0.1)
            with pytest.raises(RunError, match="stayed locked"):
                run(replications=7)

        class Unlock(Notes):
            def stage(self, text):
                if "to unlock" in text:
                    other.rollback()

        assert run(replications=7, progress=Unlock()).manifest.timings["estimates_computed"] == 2


def test_each_truth_is_stored_as_soon_as_it_is_computed(run, monkeypatch):
    text = STUDY + "grid: {k: [1, 2, 3]}"
    with pytest.raises(KeyboardInterrupt):
        run(text, progress=StopAt("true value 3 of 3"))
    computed, compute = [], truth.compute
    monkeypatch.setattr(truth, "compute", lambda *given: computed.append(1) or compute(*given))
    assert len(run(text).manifest.truths) == 3
    assert len(computed) == 1


def with_numpy(monkeypatch, number):
    monkeypatch.setattr(runner, "versions", lambda more: versions(more) | {"numpy": number})


def test_a_folder_remembers_every_version_through_a_run_of_another_design(run, monkeypatch):
    with_numpy(monkeypatch, "98")
    run()
    with_numpy(monkeypatch, "99")
    run(seed=2)
    notes = Notes()
    assert run(progress=notes).manifest.versions["numpy"] == "98, 99"
    assert "several versions: numpy 98, 99." in notes.said


def test_a_merge_records_every_shards_versions(run, tmp_path, monkeypatch):
    for number in (1, 2, 3):
        with_numpy(monkeypatch, f"9{number}")
        run(out=str(number), shard=(number, 3))
    notes, first, second, third = Notes(), *(tmp_path / name for name in "123")
    study = merge([second, third], first, figures=False, allow_missing=False, progress=notes)
    assert study.manifest.versions["numpy"] == "91, 92, 93"
    assert "numpy 91, 92, 93" in notes.said


def test_glum_and_the_libraries_of_the_users_code_are_recorded(run, tmp_path):
    (tmp_path / "mine.py").write_text("import yaml\ndef f(data, fits): return 1")
    recorded = run(STUDY.replace("iptw", "mine.py:f")).manifest.versions
    assert (recorded["glum"], recorded["PyYAML"]) == (version("glum"), version("pyyaml"))
