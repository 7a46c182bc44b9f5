"""A command that is kept waiting says so, and one that must stop prints no traceback."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from simstudy.cli import display
from simstudy.cli.app import app
from tests.support import COMMAND, STUDY

STUBBORN = """\
import pathlib, time
pathlib.Path("loading").touch()
for _ in range(600):
    try:
        time.sleep(0.1)
    except BaseException:
        pass
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_ctrl_c_twice_stops_even_code_that_swallows_exceptions(tmp_path):
    (tmp_path / "mine.py").write_text(STUBBORN)
    (tmp_path / "study.yaml").write_text(STUDY.replace("iptw", "mine.py:f"))
    arguments = [*COMMAND, "run", "study.yaml"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "loading").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGINT)
        (said,) = process.stderr.read().strip().splitlines()
    assert (process.returncode, said.startswith("Stopped.")) == (1, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("word", ["--version", "--help", "schema"])
def test_a_full_standard_output_is_one_line_and_exit_1(word):
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run([*COMMAND, word], stdout=full, stderr=subprocess.PIPE, text=True)
    (said,) = ran.stderr.splitlines()
    assert (ran.returncode, "No space left" in said) == (1, True)


def test_a_log_hears_of_a_long_fit_that_says_nothing(monkeypatch, capsys):
    monkeypatch.setattr(display, "FIRST_LINE_AFTER", 0.01)
    monkeypatch.setattr(display, "SECONDS_A_TICK", 0.01)
    said, deadline = "", time.monotonic() + 30
    with display.showing("cohort", quiet=False) as progress:
        progress.stage("estimating")
        while "estimating (" not in said and time.monotonic() < deadline:
            time.sleep(0.01)
            said += capsys.readouterr().err
    assert "cohort: estimating (1 s so far)" in said


@pytest.mark.parametrize(
    ("number", "rows"), [("1e1", 10), ("1.2E1", 12), ("2.5", None), ("1e999", None), ("ten", None)]
)
def test_a_count_is_written_as_in_a_config(tmp_path, monkeypatch, number, rows):
    monkeypatch.chdir(tmp_path)
    Path("study.yaml").write_text(STUDY)
    options = ["--replications", number, "--seed", "1e3", "--jobs", "1", "--no-figures"]
    ran = CliRunner().invoke(app, ["run", "study.yaml", *options])
    if rows is None:
        assert (ran.exit_code, "whole number" in ran.output) == (2, True)
    else:
        assert Path("results/study/replicates.csv").read_text().count(",iptw,") == rows
