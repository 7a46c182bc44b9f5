"""A Dask cluster, in this process, whose workers or scheduler go away."""

import threading

import pytest

from simstudy.core.errors import RunError
from simstudy.study import cluster as cluster_module
from simstudy.study.versions import versions
from tests.study.listeners import Notes


@pytest.fixture
def cluster(tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path / "dask"),
        silence_logs=50,
    ) as cluster:
        yield cluster


def on_workers(monkeypatch, **changed):
    def versions_there(*more):
        in_a_worker = threading.current_thread() is not threading.main_thread()
        return versions(*more) | (changed if in_a_worker else {})

    monkeypatch.setattr(cluster_module, "versions", versions_there)


def test_a_run_says_that_it_has_no_workers_then_records_the_versions_of_a_new_one(
    run, cluster, monkeypatch
):
    class AddAWorker(Notes):
        def stage(self, text):
            if "no workers" in text:
                cluster.scale(1)

    cluster.scale(0)
    cluster.sync(cluster._correct_state)
    on_workers(monkeypatch, numpy="99")
    study = run(scheduler=cluster.scheduler_address, progress=AddAWorker())
    assert study.manifest.versions["numpy"] == f"{versions()['numpy']}, 99"


def test_a_worker_with_another_simstudy_stops_the_run(run, cluster, monkeypatch):
    on_workers(monkeypatch, simstudy="99")
    with pytest.raises(RunError, match=r"a worker .* has simstudy 99"):
        run(scheduler=cluster.scheduler_address)


def test_a_scheduler_that_dies_stops_the_run_with_a_message(run, cluster):
    class CloseTheScheduler(Notes):
        def advance(self, done, total):
            cluster.close()

    with pytest.raises(RunError, match="the scheduler went away"):
        run(scheduler=cluster.scheduler_address, replications=100_000, progress=CloseTheScheduler())
