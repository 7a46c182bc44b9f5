"""The negative-control analysis at its real size, from a CSV file, as a user would run it.

    python -m benchmarks.large_cohort [--rows 632201] [--covariates 637] [--jobs 2]

It reads the cohort, fits three propensity scores at fixed settings, matches 5:1 on each, checks
balance, and fits Cox models of the outcome and of 69 negative controls in each matched sample.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import command, duration, header, row

CONFIG = """\
title: A large synthetic cohort
data: synthetic_cohort.csv
prescriptions: {file: synthetic_prescriptions.csv, start: start}
treatment: treated
outcome: {time: time, event: event}
negative_controls: {time: "nc*_time", event: "nc*_event"}
defaults: {greedy_matching: {c: none}}
covariates: ["x*"]
estimand: hazard_ratio
scenarios:
  main:
    estimators:
      - {method: greedy_matching, name: logistic, g: logistic}
      - {method: greedy_matching, name: lasso, g: {learner: lasso, settings: {alpha: 0.0005}}}
      - {method: greedy_matching, name: xgboost, g: xgboost}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("--rows", 632_201), ("--covariates", 637), ("--jobs", 2)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        sizes = [f"--rows={options.rows}", f"--covariates={options.covariates}"]
        make = [sys.executable, "-m", "simstudy", "synthetic", "--out", temporary, *sizes]
        subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
        (folder / "large.yaml").write_text(CONFIG)
        size = (folder / "synthetic_cohort.csv").stat().st_size
        out = folder / "out"
        cost = command("estimate", folder / "large.yaml", "--jobs", options.jobs, "--out", out)
        fits = pd.read_csv(out / "calibration.csv")["controls_used"].sum()
    header(
        f"A synthetic cohort of {options.rows:,} by {options.covariates}, --jobs {options.jobs}",
        *("file", "controls fitted", "wall time", "CPU time", "peak memory"),
    )
    times = duration(cost.wall), duration(cost.cpu)
    row(f"{size / 1e6:,.0f} MB", fits, *times, f"{cost.megabytes / 1000:.2f} GB")


if __name__ == "__main__":
    main()
