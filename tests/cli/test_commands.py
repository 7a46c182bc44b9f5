import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from simstudy.cli.display import Lines
from tests.support import STUDY, command, output_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "study.yaml").write_text(STUDY)
    ran = command(
        "run", "study.yaml", "--jobs", 1, "--quiet", "--no-figures", cwd=folder, check=True
    )
    assert "True ATE 0.4" in ran.stdout
    assert ran.stderr == ""
    return folder


def test_help_imports_no_numerical_library():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "simstudy", "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint(
        {"numpy", "scipy", "pandas", "numba", "sklearn", "matplotlib", "pyarrow"}
    )


def test_the_files_have_the_documented_columns(folder):
    summary, replicates = (
        pd.read_csv(folder / "results/study" / name) for name in ("summary.csv", "replicates.csv")
    )
    assert ",".join(summary).startswith(
        "scenario,estimator,truth,replications,failed,"
        "bias,relative_bias_pct,variance,rmse,coverage_pct,"
    )
    assert (
        ",".join(replicates)
        == "scenario,estimator,replication,estimate,se,ci_low,ci_high,status,message"
    )
    assert list(replicates["replication"]) == [1, 2, 3, 4, 5, 6] * 2


def test_sample_gives_the_data_behind_a_row(folder):
    data = pd.read_csv(io.StringIO(output_of("sample", folder / "study.yaml", "--replication", 4)))
    fit = smf.ols("Y ~ A + W1 + W2", data).fit()
    inflated = fit.resid / (1 - fit.get_influence().hat_matrix_diag) ** 0.75
    se = np.linalg.norm(fit.model.pinv_wexog[1] * inflated)
    rows = pd.read_csv(folder / "results/study/replicates.csv").set_index(
        ["estimator", "replication"]
    )
    assert rows.loc[("regression", 4), ["estimate", "se"]].tolist() == pytest.approx(
        [fit.params["A"], se]
    )


def test_check_shows_the_design_and_writes_nothing(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = output_of("check", folder / "study.yaml")
    for fact in ("True ATE: 0.4 (exact)", "treated and", "Overlap", "Run time"):
        assert fact in shown
    assert not list(tmp_path.iterdir())


def test_report_rebuilds_the_same_tables_from_the_folder_and_from_a_csv(folder, tmp_path):
    results = folder / "results/study"
    output_of("report", results, "--out", tmp_path / "a", "--no-figures")
    for name in ("summary.csv", "tables.md"):
        assert (tmp_path / "a" / name).read_bytes() == (results / name).read_bytes()

    pd.read_csv(results / "replicates.csv").assign(truth=0.4).rename(
        columns={"estimate": "b"}
    ).to_csv(tmp_path / "r.csv", sep=";", decimal=",", index=False)
    renamed = tmp_path / "r.csv", "--column", "estimate=b"
    output_of("report", *renamed, "--out", tmp_path / "b", "--no-figures")
    ours, theirs = (
        pd.read_csv(each / "summary.csv").set_index("estimator").sort_index()
        for each in (results, tmp_path / "b")
    )
    measures = ["bias", "rmse", "coverage_pct"]
    pd.testing.assert_frame_equal(ours[measures], theirs[measures])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "generate.variables.W2.sd=-1"], "W2.sd: sd must be 0 or more"),
        (["--scenario", "mian"], "Did you mean 'main'"),
        (["--shard", "0/3"], "from 1 to N"),
        (["--replications", "0"], "--replications"),
        (["bad.yaml"], "bad.yaml:2: replicatons: unknown key"),
    ],
)
def test_bad_input_exits_2_before_anything_runs(folder, tmp_path, arguments, message):
    (tmp_path / "bad.yaml").write_text(STUDY.replace("replications", "replicatons"))
    refused = command("run", folder / "study.yaml", *arguments, cwd=tmp_path)
    assert (refused.returncode, refused.stdout, "Traceback" in refused.stderr) == (2, "", False)
    assert message in refused.stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_the_default_number_of_workers_honours_affinity(folder, tmp_path):
    one_cpu = {min(os.sched_getaffinity(0))}
    shown = command(
        "check", folder / "study.yaml", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)
    ).stdout
    assert "--jobs 1." in shown


def test_without_a_terminal_progress_is_a_line_now_and_then(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr("time.monotonic", lambda: now)
    progress = Lines("study")
    for now in range(1, 1001):
        progress.advance(now, 1000)
        progress.tick()
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "study: 5 of 1,000 replicates, 16.6 min left (5 s so far)"
    assert len(lines) < 10
