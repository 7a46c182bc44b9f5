"""The paper's study against the R packages that it used, on the same data and settings."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import (
    COMPARISON,
    HERE,
    compared,
    cpu_seconds,
    header,
    run_r,
)
from simstudy.analysis.analyse import analyse
from simstudy.api.options import Choices
from simstudy.core.data import Data
from simstudy.core.seeds import Seed
from simstudy.study.plan import plan

PACKAGES = "Matching tmle SuperLearner twang sandwich polspline"
SIX = ("regression", "iptw", "matching", "wls", "tmle", "bcm")
RESAMPLES, R_RESAMPLES = 100, 10
"""R's time for the bootstrap is scaled up from fewer resamples, each of which is a fresh fit."""
REGRESSION = "scenarios.d2.estimators.0"


def r_seconds(file: Path) -> dict[str, float]:
    return {
        part: float(seconds) * (RESAMPLES / R_RESAMPLES if part.startswith("bootstrap") else 1)
        for part, seconds in run_r("replicate.R", PACKAGES, file, R_RESAMPLES)[1:]
    }


def our_seconds(
    file: Path, scenarios: tuple[str, ...], estimators: tuple[str, ...], *changes: str
) -> float:
    frame = pd.read_csv(file)
    (cell,) = plan(Choices("dgp3", overrides=changes).load(), scenarios, estimators).cells
    columns = {name: frame[name].to_numpy(dtype=float) for name in cell.columns}
    roles = {"treatment": "A", "outcome": "Y", "covariates": cell.covariates}

    def replicate() -> None:
        data = Data(columns, np.arange(len(frame)), **roles)
        results = analyse([data], list(cell.requests.values()), Seed("benchmark"))
        assert all(result.status == "ok" for result in results)

    return cpu_seconds(replicate)


def main() -> None:
    file = HERE / "dgp3.csv"
    r = r_seconds(file)
    whole = partial(our_seconds, file, ("d1", "d2"), SIX)
    d2 = partial(our_seconds, file, ("d2",))
    plain, refit = f"{REGRESSION}.bootstrap=0", f"{REGRESSION}.bootstrap_refit"
    parts = "d1", "boosting", "super_learner", "d2_estimators"
    header("The paper's study, CPU time on one core", *COMPARISON)

    def show(work: str, ours: float, peer: str, its_parts: tuple[str, ...], floor: int) -> None:
        compared(work, ours, peer, sum(r[part] for part in its_parts) if r else None, floor)

    kept, refitted = (*parts, "bootstrap_fixed_weights"), (*parts, "bootstrap_full")
    show("a replicate, bootstrap included", whole(f"{refit}=learners"), "R", kept, 100)
    show("the same, refitting the ensemble too", whole(f"{refit}=everything"), "R", refitted, 25)
    show("the same, with no bootstrap", whole(plain), "R", parts, 50)
    show("the six (d1) estimators", our_seconds(file, ("d1",), SIX), "R", ("d1",), 50)
    show("boosting with the balance search", d2(("iptw",)), "twang", ("boosting",), 50)
    stack = d2(("regression",), plain)
    show("super learner in each arm", stack, "SuperLearner", ("super_learner",), 15)
