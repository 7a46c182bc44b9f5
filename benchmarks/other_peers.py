"""Imputation, reading a file and summarising replicates, against what users would reach for."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

from benchmarks.growth import draw
from benchmarks.measure import COMPARISON, compared, cpu_seconds, header, run_r
from simstudy.analysis.missing_values import complete
from simstudy.config.model import Missing
from simstudy.core.data import Data
from simstudy.core.seeds import Seed
from simstudy.reading.cohort import load
from simstudy.reading.data_file import DataFile
from simstudy.report.external import results_from_frame
from simstudy.report.measures import summarise

FLOOR = 2
MILLION = 1_000_000


def imputation(file: Path, n: int) -> None:
    frame = draw("mixed", n, gaps=True)
    frame.to_csv(file, index=False)
    columns = {name: frame[name].to_numpy() for name in frame}
    data = Data(columns, np.arange(n), treatment="A", outcome="Y", covariates=tuple(frame)[:-2])
    ours = cpu_seconds(partial(complete, data, Missing(imputations=5), Seed("benchmark"), False), 2)
    theirs = [float(seconds) for (seconds,) in run_r("imputation.R", "mice", file)]
    compared(f"five imputations, n = {n:,}", ours, "mice", theirs[0] if theirs else None, FLOOR)


def reading(file: Path) -> None:
    draw("mixed", MILLION, gaps=False).to_csv(file, index=False)
    ours = cpu_seconds(partial(load, DataFile(file=file), None), 2)
    for name, read in (("pyarrow", csv.read_csv), ("pandas", pd.read_csv)):
        compared(
            "reading a million rows of CSV", ours, name, cpu_seconds(partial(read, file), 2), FLOOR
        )


def with_pandas(rows: pd.DataFrame) -> object:
    """The same kinds of measure as a user would write them, without most Monte Carlo SEs."""
    keys, error = ["scenario", "estimator"], rows["estimate"] - rows["truth"]
    centre = rows.groupby(keys)["estimate"].transform("mean")
    low, high = rows["ci_low"], rows["ci_high"]
    terms = rows[keys].assign(
        error=error,
        absolute=error.abs(),
        relative=error / rows["truth"],
        squared=error**2,
        variance=rows["se"] ** 2,
        width=high - low,
        covers=(low <= rows["truth"]) & (rows["truth"] <= high),
        covers_mean=(low <= centre) & (centre <= high),
        rejects=(low > 0) | (high < 0),
    )
    groups = terms.groupby(keys)
    return groups.agg(["mean", "std", "count"]), groups[["error", "absolute"]].median()


def summarising() -> None:
    line, estimate = np.arange(MILLION) % 40, np.random.default_rng(1).normal(1, 0.1, MILLION)
    names = {"scenario": (line // 8).astype(str), "estimator": (line % 8).astype(str)}
    interval = {"se": 0.1, "ci_low": estimate - 0.196, "ci_high": estimate + 0.196}
    rows = pd.DataFrame({**names, "estimate": estimate, **interval, "truth": 1.0})
    results = results_from_frame(rows, "benchmark", {})
    ours, theirs = (
        cpu_seconds(work) for work in (partial(summarise, results), partial(with_pandas, rows))
    )
    compared("summarising a million replicates", ours, "pandas", theirs, FLOOR)


def main() -> None:
    header("Other features, CPU time", *COMPARISON)
    with tempfile.TemporaryDirectory() as folder:
        for n in (1_000, 20_000):
            imputation(Path(folder, "gaps.csv"), n)
        reading(Path(folder, "large.csv"))
    summarising()
