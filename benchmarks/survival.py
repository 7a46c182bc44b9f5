"""Time risks by a time, with their SEs, against riskRegression's `ate`; and at 100,000 rows.

Both sides fit every model. Regression and AIPW are the same estimators on both sides, and a result
that differs stops the benchmark. R's IPTW is a plain weighted mean, where ours is a product limit.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.measure import COMPARISON, command, compared, cpu_seconds, header, row, run_r
from simstudy.analysis.analyse import Result, analyse
from simstudy.config.requests import DEFAULT_G, DEFAULT_HAZARD, Request
from simstudy.core.data import Data
from simstudy.core.seeds import Seed
from simstudy.estimands.difference import Ate
from simstudy.estimands.outcome import Outcome
from simstudy.estimators.registry import ESTIMATORS

SIZES, LARGE, FLOOR, AT = (1000, 4000), 100_000, 10, 8.0
PEERS = {"regression": "GFORMULA", "iptw": "IPTW", "aipw": "AIPTW"}
COVARIATES = ("W1", "W2", "W3")


def cohort(n: int) -> pd.DataFrame:
    """Untied times, with censoring that depends on the treatment and the covariates."""
    rng = np.random.default_rng(1)
    w1, w2, w3 = 1.0 * (rng.random(n) < 0.4), *rng.normal(size=(2, n))
    a = 1.0 * (rng.random(n) < expit(-0.3 + 0.6 * w1 + 0.5 * w2 - 0.4 * w3))
    onset = rng.exponential(20 * np.exp(0.5 * a - 0.5 * w1 - 0.4 * w2 + 0.3 * w3)) ** (1 / 1.3)
    end = rng.exponential(20 * np.exp(-0.3 * a - 0.4 * w1 - 0.4 * w2))
    columns = {"W1": w1, "W2": w2, "W3": w3, "A": a}
    return pd.DataFrame(columns | {"time": np.minimum(onset, end), "event": 1.0 * (onset < end)})


def risk_difference(columns: dict[str, np.ndarray], method: str) -> Result:
    roles = {"treatment": "A", "outcome": "event", "time": "time", "covariates": COVARIATES}
    data = Data(dict(columns), np.arange(len(columns["A"])), **roles)
    models = {"q": DEFAULT_HAZARD, "g": DEFAULT_G, "c": DEFAULT_HAZARD}
    estimand = Ate("ate", Outcome(time="time", event="event"), at=AT)
    request = Request(ESTIMATORS[method](method=method), models, estimand)
    return analyse([data], [request], Seed("benchmark"))[0]


def against_r(folder: str) -> None:
    frames = {n: cohort(n) for n in SIZES}
    for n, frame in frames.items():
        frame.to_csv(Path(folder, f"{n}.csv"), index=False)
    printed = run_r("survival.R", "riskRegression", folder, *SIZES)
    peers = {task: [float(each) for each in numbers] for task, *numbers in printed}
    header("A difference in risk with its SE, CPU time", *COMPARISON)
    for n, frame in frames.items():
        columns = {name: frame[name].to_numpy() for name in frame}
        for method, theirs in PEERS.items():
            work = partial(risk_difference, columns, method)
            seconds, estimate, se = peers.get(f"{theirs}{n}", (None, None, None))
            assert not se or method == "iptw" or abs(work().estimate - estimate) < 1e-3 * se
            compared(f"{method}, {n:,} rows", cpu_seconds(work), "riskRegression", seconds, FLOOR)


def at_scale(folder: str) -> None:
    frame, file = cohort(LARGE), Path(folder, "large.csv")
    frame.to_csv(file, index=False)
    options = ["--treatment", "A", "--time", "time", "--event", "event", "--at", "2,5,8"]
    options += ["--covariates", ",".join(COVARIATES), "--estimand", "ate,rmst"]
    cost = command("estimate", file, *options, "--jobs", 1, "--out", Path(folder, "out"))
    header(
        f"{LARGE:,} rows: `estimate`, with three times, five methods and curves", "CPU", "memory"
    )
    row(f"{cost.cpu:.0f} s", f"{cost.megabytes:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        against_r(folder)
        at_scale(folder)
