"""Time greedy matching and clustered Cox fits against R's MatchIt and survival, in one run.

Both sides get the same score, sets and rows. A result that differs stops the benchmark.
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.measure import COMPARISON, compared, cpu_seconds, header, run_r
from simstudy.core.data import Floats
from simstudy.core.seeds import Seed
from simstudy.estimands.exposure_cox import ExposureCox
from simstudy.reading.episodes import build_episodes, start_stop
from simstudy.weighting.follow_up import FollowUp
from simstudy.weighting.greedy import MatchedSets

ROWS = 100_000
FLOOR = 2
TOLERANCE = 1e-6
DAYS = 1825
Columns = dict[str, Any]


def match(score: Floats, a: Floats) -> MatchedSets:
    arms = np.flatnonzero(a == 0), np.flatnonzero(a == 1)
    return MatchedSets.find(score, arms, 5, 0.2 * score.std(ddof=1), "largest", Seed("benchmark"))


def matched_mean(cohort: Columns) -> float:
    weights = match(cohort["score"], cohort["A"]).weights * (1 - cohort["A"])
    return float(weights @ cohort["score"] / weights.sum())


def clustered_se(rows: Columns) -> float:
    n = len(rows["time"])
    spans = np.arange(n), rows["time"], rows["event"] == 1, rows["weights"]
    follow_up = FollowUp.of(n, *spans, (), rows.get("start"), rows["exposed"] == 1)
    fit = ExposureCox.of(follow_up, "efron")
    influence = follow_up.influence(*fit.derivatives(1 / fit.information.sum()))[0]
    return float(np.linalg.norm(np.bincount(rows["clusters"], influence[0])))


def make_inputs(n: int) -> dict[str, Columns]:
    """A cohort with 26% treated, and outcomes in whole days on its matched rows."""
    rng = np.random.default_rng(1)
    score = rng.normal(-1.2, 0.8, n)
    a = (rng.random(n) < expit(score)).astype(float)
    found = match(score, a)
    rows = np.flatnonzero(found.weights)
    design = {"exposed": a[rows], "weights": found.weights[rows], "clusters": found.sets[rows]}

    def outcome(risk: float) -> Columns:
        onset = rng.exponential(DAYS / 2 / risk, len(rows))
        end = rng.uniform(0, DAYS, len(rows))
        return {"time": np.ceil(np.minimum(onset, end)), "event": 1.0 * (onset < end), **design}

    rare, patients = outcome(0.0075), np.repeat(np.flatnonzero(a), 6)
    episodes = build_episodes(patients, np.floor(rng.uniform(0, DAYS / 2, len(patients))))
    split = start_stop(episodes, rows, rare["time"])
    varying = {name: values[split.row] for name, values in rare.items()}
    varying |= {"start": split.start, "time": split.stop, "exposed": 1.0 * split.exposed}
    varying["event"] *= split.final
    return {
        "cohort": {"score": score, "A": a},
        "cox_rare": rare,
        "cox_common": outcome(0.4),
        "cox_start_stop": varying,
    }


WORK = {
    "cohort": ("5:1 greedy matching", "matching", "MatchIt", matched_mean),
    "cox_rare": ("clustered Cox, rare events", "cox_rare", "survival", clustered_se),
    "cox_common": ("clustered Cox, common events", "cox_common", "survival", clustered_se),
    "cox_start_stop": (
        "clustered Cox, start-stop rows",
        "cox_start_stop",
        "survival",
        clustered_se,
    ),
}


def main() -> None:
    inputs = make_inputs(ROWS)
    with tempfile.TemporaryDirectory() as folder:
        for name, columns in inputs.items():
            pd.DataFrame(columns).to_csv(Path(folder, f"{name}.csv"), index=False)
        printed = run_r("matching_and_cox.R", "MatchIt survival", folder)
    peers = {task: (float(seconds), float(result)) for task, seconds, result in printed}
    header(f"Matching and Cox models in a cohort of {ROWS:,}, CPU time", *COMPARISON)
    for name, (title, task, peer, work) in WORK.items():
        their_seconds, theirs = peers.get(task, (None, None))
        assert theirs is None or abs(work(inputs[name]) / theirs - 1) < TOLERANCE, title
        compared(title, cpu_seconds(partial(work, inputs[name])), peer, their_seconds, FLOOR)
