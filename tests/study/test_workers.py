"""When a study starts worker processes."""

import threading

import pytest

from simstudy.study import workers
from tests.support import STUDY


class NoWorkerError(Exception):
    pass


@pytest.fixture
def no_workers(monkeypatch):
    def refuse(self, block):
        raise NoWorkerError

    monkeypatch.setattr(workers.Processes, "submit", refuse)
    monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", 3600)


def replicates(study):
    return (study.folder / "replicates.csv").read_bytes()


def test_a_small_study_starts_no_worker_and_gives_the_same(run, no_workers):
    assert replicates(run(jobs=2, out="two")) == replicates(run(jobs=1))


@pytest.mark.parametrize("size", [{"replications": 11}, {"overrides": {"n": 50_000}}])
def test_a_larger_study_starts_them_at_once(run, no_workers, size):
    with pytest.raises(NoWorkerError):
        run(jobs=2, **size)


def test_the_users_code_never_runs_beside_the_store(run, no_workers, tmp_path):
    (tmp_path / "mine.py").write_text("def first(data, fits): return data.y[0]")
    with pytest.raises(NoWorkerError):
        run(STUDY.replace("regression, iptw", "mine.py:first"), jobs=2)


def test_workers_take_over_while_a_slow_first_block_still_runs(run, monkeypatch):
    expected, taken_over = replicates(run(jobs=1)), threading.Event()
    run_block, submit = workers.run_block, workers.Processes.submit

    def slow(cells, block):
        monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", 0)
        assert taken_over.wait(60)
        return run_block(cells, block)

    def noted(self, block):
        submit(self, block)
        taken_over.set()

    monkeypatch.setattr(workers, "run_block", slow)
    monkeypatch.setattr(workers.Processes, "submit", noted)
    assert replicates(run(jobs=2, out="two")) == expected
