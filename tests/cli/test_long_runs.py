"""However a run is split, stopped or shared, its replicates are the same bytes."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

import simstudy
from simstudy.core.errors import InputError
from simstudy.core.progress import Progress
from simstudy.study.stored import read_folder
from tests.support import COMMAND, LEARNING_STUDY, STUDY, command, output_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

RUN = ("run", "--no-figures")


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "study.yaml"
    path.write_text(LEARNING_STUDY)
    return path


@pytest.fixture(scope="module")
def expected(config):
    study = simstudy.run(config, jobs=1, out=config.parent / "one", figures=False)
    assert list(study.summary["replications"]) == [20] * 5
    return replicates(study.folder)


def replicates(folder):
    return (folder / "replicates.csv").read_bytes()


def run(config, out, **options):
    return simstudy.run(config, out=out, figures=False, **{"jobs": 1, **options})


@contextmanager
def started(config, out, *options):
    arguments = [*COMMAND, *RUN, config, "--out", out, *map(str, options)]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, what):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def alive_in_session(leader):
    def is_member(process):
        try:
            return os.getsid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE
        except (psutil.Error, OSError):
            return False

    return list(filter(is_member, psutil.process_iter()))


def has_rows(out):
    return (out / "run.sqlite").exists() and not read_folder(out).replicates.empty


def until_working(process, out):
    next(line for line in process.stderr if "starting workers" in line)
    wait_for(lambda: has_rows(out), "the first rows")


def test_two_workers(config, expected, tmp_path):
    assert replicates(run(config, tmp_path, jobs=2).folder) == expected


def test_one_and_two_workers_agree_where_linear_algebra_would_use_threads(config, tmp_path):
    options = {
        "replications": 2,
        "scenarios": "main",
        "overrides": {"n": 30_000, "models.q_main.formula": "ns(W2, 25)*W1"},
    }
    one, two = (run(config, tmp_path / str(jobs), jobs=jobs, **options) for jobs in (1, 2))
    assert replicates(one.folder) == replicates(two.folder)


def test_ten_extended_to_twenty(config, expected, tmp_path):
    run(config, tmp_path, replications=10)
    assert replicates(run(config, tmp_path).folder) == expected


def test_one_replicate_alone(config, expected):
    alone = output_of("replay", config, "--replication", 17).splitlines()[1:]
    assert sorted(alone) == [
        line for line in expected.decode().splitlines() if line.split(",")[2] == "17"
    ]


def test_three_shards_merged(config, expected, tmp_path):
    first, second, third = (
        run(config, tmp_path / str(i), shard=f"{i}/3").folder for i in (1, 2, 3)
    )
    merge = ("merge", "--no-figures", "--out", tmp_path / "all")
    with pytest.raises(InputError, match=r"missing: 3, 6, 9, 12, 15, 18\."):
        output_of(*merge, first, second)
    assert not (tmp_path / "all" / "summary.csv").exists()

    other = run(config, tmp_path / "other", shard="3/3", seed=2, replications=3).folder
    with pytest.raises(InputError, match="different studies: they differ in seed"):
        output_of(*merge, first, second, other)

    output_of(*merge, third, first, second, first)
    assert replicates(tmp_path / "all") == expected


def test_a_dask_cluster_that_loses_a_worker_and_cannot_see_our_files(config, expected, tmp_path):
    from distributed import LocalCluster

    local = "127.0.0.1:0"
    (tmp_path / "mine.py").write_text("def first(data, fits): return data.y[0]")
    (tmp_path / "own.yaml").write_text(STUDY.replace("regression, iptw", "mine.py:first"))

    class Meddler(Progress):
        def __init__(self, act):
            self.act = act

        def advance(self, done, total):
            self.act, act = (lambda: None), self.act
            act()

        def stage(self, text):
            if text.startswith("starting workers"):
                (tmp_path / "mine.py").unlink(missing_ok=True)

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=local,
        worker_dashboard_address=local,
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path / "dask"),
        silence_logs=50,
    ) as cluster:
        address = cluster.scheduler_address
        own = run(
            tmp_path / "own.yaml",
            tmp_path / "own",
            scheduler=address,
            progress=Meddler(lambda: None),
        )
        kill = Meddler(lambda: os.kill(cluster.workers[0].pid, signal.SIGKILL))
        study = run(config, tmp_path / "out", scheduler=address, progress=kill)
    assert (own.replicates["status"] == "ok").all()
    assert replicates(study.folder) == expected


def test_killed_at_random_moments_twenty_times(config, expected, tmp_path):
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["tests.cli.warm_start"])

    def begun(out, replications):
        options = {"replications": replications, "jobs": 1, "out": out, "figures": False}
        process = forks.Process(target=simstudy.run, args=[config], kwargs=options)
        process.start()
        return process, time.monotonic()

    process, start = begun(tmp_path / "timed", 2)
    process.join()
    seconds, out = time.monotonic() - start, tmp_path / "killed"
    moments, whole, cut_short = random.Random(1), set(expected.splitlines()), 0
    for replications in range(1, 21):
        process, _ = begun(out, replications)
        process.join(moments.uniform(0, 1.2 * seconds))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        cut_short += bool(process.exitcode)
        if (out / "replicates.csv").exists():
            lines = replicates(out).splitlines()
            assert whole.issuperset(lines)
            assert (len(lines) - 1) % 5 == 0
    assert cut_short
    assert replicates(run(config, out).folder) == expected
    assert not list(out.glob("*partial"))


@pytest.mark.parametrize(
    "stop",
    [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGTERM)],
    ids=["Ctrl-C", "SIGTERM"],
)
def test_a_stopped_run_keeps_its_work_and_leaves_no_worker(config, expected, tmp_path, stop):
    with started(config, tmp_path, "--replications", 100_000, "--jobs", 2) as process:
        until_working(process, tmp_path)
        stop(process.pid)
        said = process.stderr.read()
        assert (process.wait(), "resumes" in said, "Traceback" in said) == (1, True, False)
    wait_for(lambda: not alive_in_session(process.pid), "the workers to leave")
    assert has_rows(tmp_path)
    assert replicates(run(config, tmp_path).folder) == expected


def test_a_killed_run_keeps_its_work_and_leaves_no_worker(config, expected, tmp_path):
    with started(config, tmp_path, "--replications", 100_000, "--jobs", 2) as process:
        until_working(process, tmp_path)
        process.kill()
    wait_for(lambda: not alive_in_session(process.pid), "the workers to leave")
    assert replicates(run(config, tmp_path).folder) == expected


def test_a_killed_worker_changes_nothing(config, expected, tmp_path):
    with started(config, tmp_path, "--replications", 100, "--jobs", 2) as process:
        until_working(process, tmp_path)
        max(
            psutil.Process(process.pid).children(), key=lambda child: child.memory_info().rss
        ).kill()
        assert process.wait() == 0
    assert b"failed" not in replicates(tmp_path)
    assert set(replicates(tmp_path).splitlines()) > set(expected.splitlines())


def test_two_runs_on_one_folder(config, expected, tmp_path):
    with (
        started(config, tmp_path, "--jobs", 1) as first,
        started(config, tmp_path, "--jobs", 1) as second,
    ):
        assert (first.wait(), second.wait()) == (0, 0)
    assert replicates(tmp_path) == expected


def test_a_refused_write_loses_nothing(config, expected, tmp_path):
    import resource

    before = replicates(run(config, tmp_path, replications=2).folder)
    limit = (tmp_path / "run.sqlite").stat().st_size
    full = command(
        *RUN,
        config,
        "--out",
        tmp_path,
        "--jobs",
        1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (full.returncode, "disk" in full.stderr, "Traceback" in full.stderr) == (1, True, False)
    assert replicates(tmp_path) == before
    assert replicates(run(config, tmp_path).folder) == expected
