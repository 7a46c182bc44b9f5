"""Time surveys, clusters, three arms and missing outcomes against R's survey and delicatessen.

    pip install delicatessen

Each side starts from arrays. Answers are compared with `se: stacked`, and one that differs stops
the benchmark; the default SE is what is timed. Each design is then run on a million rows, as a user
would from the shell.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from scipy.special import expit, softmax

from benchmarks.measure import COMPARISON, command, compared, cpu_seconds, header, row, run_r
from benchmarks.weighting import FLOOR, SIZES, Answer, check, draw
from simstudy.analysis.analyse import analyse
from simstudy.analysis.sampled import with_sampling
from simstudy.config.designs import SamplingColumns
from simstudy.config.requests import DEFAULT_G, Request
from simstudy.core.data import TWO_ARMS, Data, Floats, Table
from simstudy.core.seeds import Seed
from simstudy.estimands.difference import Ate
from simstudy.estimands.outcome import Outcome
from simstudy.estimators.missing import Missing
from simstudy.estimators.registry import AnyEstimator
from simstudy.learners.glm import Ols

SURVEY, INDEPENDENT = SamplingColumns("site", "sw", "region"), SamplingColumns()
SITES = 40
LARGE = {
    "survey": "--cluster site --sampling-weights sw --sampling-strata region",
    "three arms": "--treatment arm --reference 0",
    "subgroups": "--subgroups region",
    "missing outcomes": "--outcome seen --missing weight",
}


def sample(n: int, width: int = 10) -> pd.DataFrame:
    frame, rng = draw(n, width), np.random.default_rng(2)
    site = rng.integers(SITES, size=n)
    chances = softmax([np.zeros(n), 0.5 * frame.W1, -0.5 * frame.W2], axis=0)
    return frame.assign(
        site=site,
        region=site % 5,
        sw=rng.uniform(1, 5, n),
        arm=(rng.random(n) > chances.cumsum(axis=0)[:2]).sum(axis=0),
        seen=frame.Y.where(rng.random(n) < expit(1.5 + 0.5 * frame.W1)),
    )


def ours(
    frame: pd.DataFrame,
    method: str,
    se: str = "corrected",
    design: SamplingColumns = INDEPENDENT,
    treatment: str = "A",
    outcome: str = "Y",
) -> Callable[[], Answer]:
    arms = TWO_ARMS if treatment == "A" else ("0", "1", "2")
    request = Request(
        TypeAdapter(AnyEstimator).validate_python({"method": method, "se": se}),
        {"q": Ols(learner="ols"), "g": DEFAULT_G, "c": DEFAULT_G},
        Ate("ate", Outcome(column=outcome), arm_names=arms),
        None if outcome == "Y" else Missing(way="weight"),
    )
    columns = {name: frame[name].to_numpy(float, copy=True) for name in frame}
    table, covariates = Table(columns, np.arange(len(frame))), tuple(frame.filter(like="W"))
    roles = {"treatment": treatment, "outcome": outcome, "covariates": covariates}

    def work() -> Answer:
        data = Data(columns, table.ids, {"arm": arms}, **roles, arm_names=arms)
        (result,) = analyse([with_sampling(data, table, design)], [request], Seed("b"))
        return result.estimate, result.se

    return work


def solved(
    equations: Callable[[Floats], Floats], size: int, groups: Floats | None = None
) -> Answer:
    """By delicatessen. The first two parameters are the means that are compared."""
    from delicatessen import MEstimator
    from delicatessen.utilities import aggregate_efuncs

    def by_unit(theta: Floats) -> Floats:
        return equations(theta) if groups is None else aggregate_efuncs(equations(theta), groups)

    model = MEstimator(by_unit, np.zeros(size))
    model.estimate()
    signs, factor = np.array([-1, 1]), 1 if groups is None else SITES / (SITES - 1)
    return signs @ model.theta[:2], (factor * signs @ model.variance[:2, :2] @ signs) ** 0.5


def clustered_iptw(frame: pd.DataFrame, x: Floats) -> Answer:
    a, y, weights = frame[["A", "Y", "sw"]].to_numpy(float).T

    def equations(theta: Floats) -> Floats:
        g = expit(theta[2:] @ x)
        means = (1 - a) / (1 - g) * (y - theta[0]), a / g * (y - theta[1])
        return weights * np.vstack([*means, x * (a - g)])

    return solved(equations, 2 + len(x), frame["site"].to_numpy())


def three_arms(frame: pd.DataFrame, x: Floats) -> Answer:
    is_arm, y = np.equal.outer(range(3), frame["arm"].to_numpy()), frame["Y"].to_numpy()

    def equations(theta: Floats) -> Floats:
        g = softmax(np.vstack([np.zeros(len(y)), theta[3:].reshape(2, -1) @ x]), axis=0)
        return np.vstack([is_arm / g * (y - theta[:3, None]), *(x * e for e in (is_arm - g)[1:])])

    return solved(equations, 3 + 2 * len(x))


def missing_outcomes(frame: pd.DataFrame, x: Floats) -> Answer:
    a, seen, y = frame["A"].to_numpy(), frame["seen"].notna().to_numpy(), frame["Y"].to_numpy()
    z = np.vstack([x, a])

    def equations(theta: Floats) -> Floats:
        g, c = expit(theta[2 : 2 + len(x)] @ x), expit(theta[2 + len(x) :] @ z)
        means = np.array([(1 - a) / (1 - g), a / g]) * seen / c * (y - theta[:2, None])
        return np.vstack([means, x * (a - g), z * (seen - c)])

    return solved(equations, 2 + len(x) + len(z))


CASES = {
    "IPTW, clusters and weights": ({"design": SamplingColumns("site", "sw")}, clustered_iptw),
    "IPTW, three arms": ({"treatment": "arm"}, three_arms),
    "IPTW, missing outcomes": ({"outcome": "seen"}, missing_outcomes),
}


def compare(frame: pd.DataFrame, folder: Path) -> None:
    frame.to_csv(folder / "survey.csv", index=False)
    printed = run_r("designs.R", "survey", folder / "survey.csv") or [None, None]
    for method, line in zip(("crude", "regression"), printed, strict=True):
        theirs = None
        if line:
            theirs, *answer = map(float, line)
            check(method, ours(frame, method, "stacked", SURVEY)(), answer)
        seconds = cpu_seconds(ours(frame, method, design=SURVEY))
        compared(f"{method} in a survey, n = {len(frame):,}", seconds, "survey", theirs, FLOOR)
    x = np.vstack([np.ones(len(frame)), frame.filter(like="W").to_numpy().T])
    for title, (settings, peer) in CASES.items():
        theirs = None
        if find_spec("delicatessen"):
            check(title, ours(frame, "iptw", "stacked", **settings)(), peer(frame, x))
            theirs = cpu_seconds(partial(peer, frame, x), times=1)
        seconds = cpu_seconds(ours(frame, "iptw", **settings))
        compared(f"{title}, n = {len(frame):,}", seconds, "delicatessen", theirs, FLOOR)


def a_million_rows(folder: Path) -> None:
    header("`simstudy estimate` with TMLE on a million rows by 20", "design", "CPU", "memory")
    sample(1_000_000, 20).to_parquet(folder / "cohort.parquet")
    usual = "--treatment A --outcome Y --covariates W* --estimator tmle --jobs 1"
    for title, options in LARGE.items():
        words = f"{usual} {options}".split()
        cost = command("estimate", folder / "cohort.parquet", *words, "--out", folder / "out")
        row(title, f"{cost.cpu:.1f} s", f"{cost.megabytes / 1000:.2f} GB")


def main() -> None:
    header("Designs, with 10 covariates, CPU time", *COMPARISON)
    with tempfile.TemporaryDirectory() as folder:
        for n in SIZES:
            compare(sample(n), Path(folder))
        a_million_rows(Path(folder))
