"""Each feature on several shapes of data, at a usual size and at ten times that."""

import json
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import simstudy
from benchmarks.measure import Cost, command, duration, header, megabytes, row

SIX = ["regression", "iptw", "matching", "wls", "tmle", "bcm"]
FOUR = ["regression", "iptw", "aipw", "tmle"]
STACK = {"learner": "super_learner", "library": ["ols", "polymars"]}
SURVIVAL = {"outcome": {"time": "time", "event": "event"}, "at": [0.5, 1]}


class Feature(NamedTuple):
    """A usual number of rows, the estimators, and any settings from the top of a config."""

    rows: int
    estimators: list[Any]
    settings: Mapping[str, Any] = {}


FEATURES = {
    "six parametric estimators": Feature(100_000, SIX),
    "AIPW, cross-fitted": Feature(20_000, [{"method": "aipw", "cross_fit": 5}]),
    "bootstrap, 100 resamples": Feature(2_000, [{"method": "tmle", "bootstrap": 100}]),
    "C-TMLE, pre-ordered": Feature(2_000, [{"method": "ctmle", "order": "listed"}]),
    "greedy matching": Feature(50_000, ["greedy_matching"], {"estimand": "att"}),
    "boosting": Feature(2_000, [{"method": "iptw", "g": "boosting"}]),
    "super learner": Feature(2_000, [{"method": "tmle", "q": STACK, "cross_fit": "none"}]),
    "five imputations": Feature(10_000, ["regression"], {"missing": {"imputations": 5}}),
    "LASSO, tuned": Feature(2_000, [{"method": "iptw", "g": "lasso"}]),
    "XGBoost": Feature(10_000, [{"method": "iptw", "g": "xgboost"}]),
    "perceptron": Feature(2_000, [{"method": "iptw", "g": "mlp"}]),
    "entropy balancing": Feature(20_000, [{"method": "iptw", "weighting": "entropy"}]),
    "clusters of two": Feature(20_000, FOUR, {"cluster": "pair"}),
    "20 subgroups": Feature(20_000, FOUR, {"subgroups": ["group"]}),
    "20 arms": Feature(5_000, FOUR, {"treatment": {"column": "group", "reference": "g0"}}),
    "risks by two times": Feature(10_000, ["regression", "iptw", "aipw"], SURVIVAL),
}
SHAPES = ("mixed", "50 covariates", "all binary", "5% treated", "heavy ties")


def draw(shape: str, n: int, gaps: bool) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    w = rng.standard_normal((int(shape.split()[0]) if "covariates" in shape else 10, n))
    binary = len(w) if shape == "all binary" else len(w) // 2
    w[:binary] = w[:binary] > 0
    if shape == "heavy ties":
        w = w.round()
    score = np.resize([0.5, -0.5], len(w)) @ w * np.sqrt(4 / len(w))
    a = rng.random(n) < expit(score - (3.1 if shape == "5% treated" else 0.5))
    y = 0.4 * a + score + 0.3 * w[-1] ** 2 + rng.standard_normal(n)
    if gaps:
        w[-3:][rng.random((3, n)) < 0.1] = np.nan
    return pd.DataFrame({**{f"W{j}": column for j, column in enumerate(w)}, "A": 1.0 * a, "Y": y})


def case(feature: str, shape: str, n: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    _, estimators, settings = FEATURES[feature]
    frame, rng = draw(shape, n, gaps="missing" in settings), np.random.default_rng(2)
    onset, end = rng.exponential(np.exp(-0.3 * frame["Y"])), rng.exponential(2, n)
    designed = frame.assign(
        pair=np.arange(n) // 2,
        group=np.char.add("g", rng.integers(20, size=n).astype(str)),
        time=np.minimum(onset, end).round(1 if shape == "heavy ties" else 9) + 0.01,
        event=1 * (onset < end),
    )
    roles = {"treatment": "A", "outcome": "Y", "covariates": list(frame)[:-2]}
    return designed, {**roles, "scenarios": {"main": {"estimators": estimators}}, **settings}


def _in_python(feature: str, shape: str, n: int) -> Cost:
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    frame, config = case(feature, shape, n)
    cpu, wall = time.process_time(), time.perf_counter()
    estimates = simstudy.estimate(frame, config=config, jobs=1).estimates
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    assert (estimates["status"] != "failed").all(), estimates["message"].tolist()
    return Cost(cpu, wall, megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before))


def _warmed(feature: str, shape: str, n: int) -> Cost:
    _in_python(feature, "mixed", 2_000)
    return _in_python(feature, shape, n)


def through_python(feature: str, shape: str, n: int) -> Cost:
    """In a process of its own, so that its peak memory is its own."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["simstudy.api.estimate", "scipy.optimize", "glum"])
    with context.Pool(1) as pool:
        return pool.apply(_warmed, (feature, shape, n))


def through_command(feature: str, shape: str, n: int) -> Cost:
    frame, config = case(feature, shape, n)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(Path(folder, "data.parquet"))
        Path(folder, "config.yaml").write_text(json.dumps({**config, "data": "data.parquet"}))
        return command(
            "estimate",
            f"{folder}/config.yaml",
            "--jobs",
            1,
            "--no-figures",
            "--out",
            f"{folder}/out",
        )


def growth(measure: Any, n: int) -> str:
    small, large = measure(n), measure(10 * n)
    return f"{duration(large.cpu)} ({large.cpu / small.cpu:.0f}x), {large.megabytes:.0f} MB"


def main() -> None:
    header(
        "CPU time (as a multiple of that on a tenth of the rows) and peak memory",
        *("feature", "rows", *SHAPES, "mixed, by command"),
    )
    for feature, (n, _, _) in FEATURES.items():
        cells = [growth(partial(through_python, feature, shape), n) for shape in SHAPES]
        row(
            feature,
            f"{10 * n:,}",
            *cells,
            growth(partial(through_command, feature, "mixed"), n),
        )
