"""A failure is a row with its reason, and everything else carries on."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from rich.console import Console

import simstudy
from simstudy.report.terminal import print_tables
from tests.support import STUDY, command, output_of

MINE = """\
import os
import time
from pathlib import Path

HERE = Path(__file__).parent


def raises(data, fits):
    return 1 / int(data.y[0] > 1), 0.1


def not_a_number(data, fits):
    return float("nan")


def exits(data, fits):
    raise SystemExit


def sleeps(data, fits):
    time.sleep(0 if (HERE / "mended").exists() else 200)
    return 1, 0.1


def spins(data, fits):
    while True:
        try:
            sum(range(100))
        except Exception:
            pass


def crashes(data, fits):
    if data.y[0] == float((HERE / "fatal").read_text()):
        os._exit(9)
    return 1
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)

    def write(estimators="[regression, iptw]", text=STUDY):
        (tmp_path / "study.yaml").write_text(text.replace("[regression, iptw]", estimators))
        return tmp_path / "study.yaml"

    return write


def run(config, jobs=1, **options):
    return simstudy.run(config, jobs=jobs, out=config.parent / "out", figures=False, **options)


def messages(results, name):
    return set(results.replicates.query("estimator == @name")["message"])


def test_raising_and_nan_become_counted_rows(study):
    results = run(
        study("[mine.py:raises, mine.py:not_a_number, mine.py:exits, iptw]"), replications=20
    )
    summary = results.summary.set_index("estimator")
    assert messages(results, "raises") == {"", "ZeroDivisionError: division by zero"}
    assert messages(results, "not_a_number") == {"the estimate is nan"}
    assert list(summary["failed"] + summary["replications"]) == [20] * 4
    assert list(summary["failed"][1:]) == [20, 20, 0]


def test_the_printed_command_replays_the_first_failure_with_its_traceback(study, tmp_path):
    study("[mine.py:raises, iptw]", STUDY + "grid: {n: [50, 60]}")
    ran = command(
        "run", "study.yaml", "--no-figures", "-j", 1, "--seed", 5, "--set", "k=2", cwd=tmp_path
    )
    assert ran.returncode == 0
    assert "Failed" in ran.stdout
    replay = next(line for line in ran.stderr.splitlines() if "simstudy replay" in line)
    replayed = command(*shlex.split(replay.partition("simstudy ")[2]), cwd=tmp_path)
    assert replayed.returncode == 1
    assert "return 1 / int(data.y[0] > 1)" in replayed.stderr
    assert (
        replayed.stdout.splitlines()[1]
        in (tmp_path / "results/study/replicates.csv").read_text().splitlines()
    )


def test_an_estimator_that_always_fails_exits_1_after_the_table(study, tmp_path):
    ran = command(
        "run", study("[mine.py:not_a_number, iptw]"), "--no-figures", "-j", 1, cwd=tmp_path
    )
    assert ran.returncode == 1
    assert "main/not_a_number failed in every replicate" in ran.stderr
    assert "IPTW" in ran.stdout


def test_an_empty_arm_is_a_failure_and_its_data_are_not_redrawn(study):
    results = run(study(), replications=40, overrides={"n": 20, "generate.variables.A.p": 0.1})
    assert {"the treated arm is empty", "the treated arm has one row"} <= messages(results, "iptw")
    assert len(results.replicates) == 80


def test_separation_leaves_no_unflagged_weighted_or_matched_estimate(study):
    config = study("[regression, iptw, wls, matching, tmle, bcm]")
    results = run(config, overrides={"n": 100, "generate.variables.A": {"value": "W2 > 0"}})
    others = results.replicates.query("estimator != 'regression'")
    assert (others["status"] == "failed").all()
    assert others["message"].str.contains("do not overlap").all()
    assert messages(results, "regression") == {""}


def test_a_time_out_is_a_row_and_is_tried_again_on_resume(study, tmp_path):
    config = study("[mine.py:sleeps, iptw]", STUDY + "time_limit: 0.5")
    results = run(config, replications=2)
    assert (messages(results, "sleeps"), messages(results, "iptw")) == (
        {"passed the time limit of 0.5 s"},
        {""},
    )
    (tmp_path / "mended").touch()
    resumed = run(config, replications=2)
    assert (messages(resumed, "sleeps"), resumed.manifest.timings["estimates_computed"]) == (
        {""},
        2,
    )


def test_the_time_limit_also_holds_in_a_thread_as_on_a_cluster(study):
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(
            run, study("[mine.py:spins]", STUDY + "time_limit: 0.1"), replications=2
        ).result()
    assert messages(results, "spins") == {"passed the time limit of 0.1 s"}


def test_an_estimator_that_kills_its_worker_costs_one_row(study, tmp_path):
    config = study("[mine.py:crashes, crude]")
    data = output_of("sample", config, "--replication", 3).splitlines()
    (tmp_path / "fatal").write_text(data[1].split(",")[-1])
    crashed = run(config, jobs=2, replications=4).replicates
    failed = crashed.query("status != 'ok'")
    assert failed[["estimator", "replication"]].to_numpy().tolist() == [["crashes", 3]]
    assert "worker died" in failed["message"].item()

    (tmp_path / "fatal").write_text("nan")
    resumed = run(config, replications=4).replicates
    assert (resumed["status"] == "ok").all()
    pd.testing.assert_frame_equal(resumed.drop(failed.index), crashed.drop(failed.index))


def test_the_terminal_gives_the_reason_for_a_flag(tmp_path):
    separated = STUDY.replace('p: "expit(-0.5 + k*(W1 + 0.5*W2))"', 'p: "0.5*W1"')
    (tmp_path / "study.yaml").write_text(separated)
    study = simstudy.run(tmp_path / "study.yaml", out=tmp_path / "out", jobs=1, figures=False)
    console = Console(record=True, width=500)
    print_tables([study], console)
    reason = study.replicates.query("status == 'flagged'")["message"].iloc[0]
    assert f"6 estimates flagged, first iptw in replicate 1: {reason}" in console.export_text()
