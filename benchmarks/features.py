"""The features that the first release also has, through Python, under the same settings.

`release.py` starts this file once with each version on the path, so it uses only what both have.
It lists the works on one line, and then gives the CPU time of each that is named on its input.
"""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import simstudy
from simstudy.api.reports import report

Work = Callable[[], object]
IS_RELEASE = not hasattr(simstudy, "Means")
ROLES = {"treatment": "a", "outcome": "y", "covariates": ["x0", "x1", "x2", "x3", "x4", "region"]}
SIX = "regression", "iptw", "matching", "wls", "tmle", "bcm"
WRITERS = {"csv": "to_csv", "parquet": "to_parquet", "dta": "to_stata", "xlsx": "to_excel"}


def cohort(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    x = rng.standard_normal((5, n))
    risk = 0.3 * x[:3].sum(axis=0)
    a = 1 * (rng.random(n) < expit(risk - 1))
    return pd.DataFrame({f"x{j}": column.round(4) for j, column in enumerate(x)}).assign(
        region=rng.choice(["north", "south", "west"], n),
        a=a,
        y=(a + risk + rng.standard_normal(n)).round(4),
        time=rng.exponential(np.exp(-risk - a / 2)).round(3) + 0.001,
        event=rng.integers(2, size=n),
    )


def analysis(source: object, *estimators: object, g: object = "logistic", **settings: Any) -> Work:
    scenario = {"q": "glm", "g": g, "estimators": estimators}
    defaults = {} if IS_RELEASE else {"extends": "textbook"}
    config = {**defaults, **ROLES, "scenarios": {"main": scenario}, **settings}
    return partial(simstudy.estimate, source, config=config, jobs=1)


def analyses(folder: Path) -> Iterator[tuple[str, Work]]:
    for n in (300, 10_000, 300_000):
        yield f"six estimators, {n:,} rows", analysis(cohort(n), *SIX)
    frame = cohort(10_000)
    incomplete = frame.assign(x0=frame.x0.where(frame.index % 7 > 0), y=frame.y.shift(500))
    missing = {"imputations": 5} | ({} if IS_RELEASE else {"terms": "main"})
    times = {"outcome": {"time": "time", "event": "event"}, "estimand": "hazard_ratio"}
    ensemble = {"learner": "super_learner", "library": ["glm", "glm_interactions", "polymars"]}
    yield "imputation", analysis(incomplete, "regression", missing=missing)
    yield "the bootstrap", analysis(frame, {"method": "tmle", "bootstrap": 50})
    yield "cross-fitting", analysis(frame, {"method": "aipw", "cross_fit": 5})
    yield "C-TMLE", analysis(frame, "ctmle")
    yield "greedy matching", analysis(frame, "greedy_matching", estimand="att")
    yield "hazard ratios", analysis(frame, "crude", "iptw", **times)
    yield "g by the super learner", analysis(frame, "iptw", g=ensemble)
    for learner in ("boosting", "mlp", "lasso", "xgboost"):
        yield f"g by `{learner}`", analysis(frame, "iptw", g=learner)
    controls = {"config": "negative_controls", "overrides": {"data.synthetic.rows": 20_000}}
    yield "negative controls", partial(simstudy.estimate, estimators="logistic", jobs=1, **controls)


def files(folder: Path) -> Iterator[tuple[str, Work]]:
    for suffix, writer in WRITERS.items():
        file, n = folder / f"cohort.{suffix}", 10_000 if suffix == "xlsx" else 300_000
        getattr(cohort(n), writer)(file)
        yield f"reading .{suffix}, {n:,} rows", analysis(file, "crude")


def studies(folder: Path) -> Iterator[tuple[str, Work]]:
    def run(name: str, replications: int, out: str, **options: Any) -> Work:
        options |= {"replications": replications, "jobs": 1, "figures": False}
        return partial(simstudy.run, name, out=folder / out, **options)

    def afresh(work: Work) -> None:
        shutil.rmtree(folder / "new", ignore_errors=True)
        work()

    for name, replications in {"kang_schafer": 40, "net_benefit": 10}.items():
        work = run(name, replications, "new", overrides={"truth.draws": 100_000})
        yield f"`run {name}`", partial(afresh, work)
    work = run("kang_schafer", 2, "new", overrides={"truth.draws": 5_000_000})
    yield "a truth from 5,000,000 rows", partial(afresh, work)
    resume = run("dgp3", 2000, "kept", scenarios="d1")
    yield "resuming a finished study", resume
    yield "`report` on it", partial(afresh, partial(report, [folder / "kept"], folder / "new"))


if __name__ == "__main__":
    place = Path(sys.argv[1])
    works = {title: work for part in (analyses, files, studies) for title, work in part(place)}
    print(*works, sep="\t", flush=True)
    for title in sys.stdin:
        started = time.process_time()
        works[title.strip()]()
        print(time.process_time() - started, flush=True)
