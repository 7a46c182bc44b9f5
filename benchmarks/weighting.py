"""Time balancing weights, trimming, strata and Mahalanobis matching against their peers.

    pip install delicatessen cbps ebal

Each side starts from arrays. `ebal` and `cbps` are timed without an SE. An answer that differs
stops the benchmark. Each method is then run on a million rows, as a user would from the shell.
"""

import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from pydantic import TypeAdapter
from scipy.special import expit

from benchmarks.measure import COMPARISON, command, compared, cpu_seconds, header, row, run_r
from simstudy.analysis.analyse import analyse
from simstudy.config.requests import DEFAULT_G, Request
from simstudy.core.data import Data, Floats
from simstudy.core.seeds import Seed
from simstudy.estimands.difference import Ate
from simstudy.estimands.outcome import Outcome
from simstudy.estimators.registry import AnyEstimator
from simstudy.weighting.populations import ALL, TREATED, Population
from simstudy.weighting.trimming import Trimmed

SIZES, MATCHING_SIZES = (1_000, 100_000), (1_000, 20_000)
"""R's search of all pairs takes 25 times as long at 100,000 rows as at 20,000."""
MOST_ROWS_FOR_CBPS = 10_000
"""It builds an n-by-n matrix."""
FLOOR = 5
TOLERANCE = 0.01
"""In SEs. The peers' solvers stop early."""
Answer = tuple[float, float]


def draw(n: int, width: int = 10) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    w = rng.standard_normal((n, width))
    a = rng.binomial(1, expit(w @ np.linspace(-0.4, 0.5, width)))
    frame = pd.DataFrame(w, columns=[f"W{index + 1}" for index in range(width)])
    return frame.assign(A=a, Y=0.4 * a + w.sum(axis=1) / 2 + rng.normal(0, 2, n))


def ours(frame: pd.DataFrame, options: dict[str, Any], whom: Population) -> Callable[[], Answer]:
    estimator = TypeAdapter(AnyEstimator).validate_python({"se": "stacked", **options})
    whom = Trimmed.of(whom, estimator.trim) if estimator.trim else whom
    request = Request(estimator, {"g": DEFAULT_G}, Ate("ate", Outcome(column="Y"), whom))
    columns = {name: frame[name].to_numpy(float, copy=True) for name in frame}
    roles = {"treatment": "A", "outcome": "Y", "covariates": tuple(frame.filter(like="W"))}

    def work() -> Answer:
        (result,) = analyse([Data(columns, np.arange(len(frame)), **roles)], [request], Seed("b"))
        return result.estimate, result.se

    return work


def solved(equations: Callable[[Floats], Floats], x: Floats) -> tuple[Floats, Answer]:
    """By delicatessen. The parameters are the effect, two means, and a coefficient for each x."""
    from delicatessen import MEstimator

    model = MEstimator(equations, np.zeros(3 + x.shape[1]))
    model.estimate()
    return model.theta[3:], (model.theta[0], model.variance[0, 0] ** 0.5)


def delicatessen_cbps(x: Floats, a: Floats, y: Floats) -> Answer:
    from delicatessen.estimating_equations import ee_ipw_cbps

    return solved(lambda theta: ee_ipw_cbps(theta, y, a, x, weight_type="hajek"), x)[1]


def delicatessen_entropy(x: Floats, a: Floats, y: Floats) -> Answer:
    def equations(theta: Floats) -> Floats:
        w = (1 - a) * np.exp(x @ theta[3:])
        effect = np.full(len(y), theta[1] - theta[2] - theta[0])
        return np.vstack([effect, a * (y - theta[1]), w * (y - theta[2]), x.T * (w - a)])

    return solved(equations, x)[1]


def delicatessen_trimmed(x: Floats, a: Floats, y: Floats) -> Answer:
    from delicatessen.estimating_equations import ee_ipw
    from statsmodels.api import Logit

    kept = np.abs(Logit(a, x).fit(disp=False).predict() - 0.5) < 0.4
    y, a, x = y[kept], a[kept], x[kept]
    return solved(lambda theta: ee_ipw(theta, y, a, x, weight_type="hajek"), x)[1]


def with_cbps(x: Floats, a: Floats, y: Floats) -> Answer:
    import cbps

    fit = cbps.CBPS(treatment=a, covariates=x[:, 1:], att=0, method="exact")
    return weighted_difference(np.ravel(fit.weights), a, y), np.nan


def with_ebal(x: Floats, a: Floats, y: Floats) -> Answer:
    from ebal import ebal_bin

    with redirect_stdout(None):
        weights = ebal_bin(PCA=False).ebalance(a, x[:, 1:], y)["w"]
    return weighted_difference(weights, a, y), np.nan


def weighted_difference(weights: Floats, a: Floats, y: Floats) -> float:
    return float(np.average(y, weights=weights * a) - np.average(y, weights=weights * (1 - a)))


ENTROPY, CBPS = ({"method": "iptw", "weighting": name} for name in ("entropy", "cbps"))
TRIMMED = {"method": "iptw", "trim": 0.1}
MAHALANOBIS = {"method": "matching", "distance": "mahalanobis"}
CASES = {
    "entropy, ATT": (ENTROPY, TREATED, {"ebal": with_ebal, "delicatessen": delicatessen_entropy}),
    "CBPS": (CBPS, ALL, {"cbps": with_cbps, "delicatessen": delicatessen_cbps}),
    "trimming": (TRIMMED, ALL, {"delicatessen": delicatessen_trimmed}),
}
LARGE = {
    "entropy": ENTROPY,
    "CBPS": CBPS,
    "trimming": TRIMMED,
    "capping": {"method": "iptw", "cap": 0.99},
    "stratification": {"method": "stratification"},
    "matching, exact on site": {"method": "matching", "exact": ["site"]},
    "Mahalanobis, exact on site": {**MAHALANOBIS, "exact": ["site"]},
}


def check(title: str, answer: Answer, theirs: Answer) -> None:
    gaps = np.abs(np.subtract(answer, theirs)) / answer[1]
    assert np.nanmax(gaps) <= TOLERANCE, f"{title} differs by {gaps} SEs"


def compare_weights(frame: pd.DataFrame) -> None:
    x = np.column_stack([np.ones(len(frame)), frame.filter(like="W")])
    arrays = x, frame["A"].to_numpy(float), frame["Y"].to_numpy()
    for title, (options, whom, peers) in CASES.items():
        work = ours(frame, options, whom)
        seconds = cpu_seconds(work)
        for name, peer in peers.items():
            their_seconds = None
            if find_spec(name) and (name != "cbps" or len(frame) <= MOST_ROWS_FOR_CBPS):
                check(f"{title} by {name}", work(), peer(*arrays))
                their_seconds = cpu_seconds(partial(peer, *arrays), times=1)
            compared(f"{title}, n = {len(frame):,}", seconds, name, their_seconds, FLOOR)


def compare_matching(frame: pd.DataFrame, folder: Path) -> None:
    work, their_seconds = ours(frame, {**MAHALANOBIS, "se": "classical"}, TREATED), None
    frame.to_csv(folder / "cohort.csv", index=False)
    for printed in run_r("weighting.R", "Matching", folder / "cohort.csv"):
        their_seconds, estimate, se = map(float, printed)
        check("Mahalanobis matching", work(), (estimate, se))
    title = f"Mahalanobis matching, ATT, n = {len(frame):,}"
    compared(title, cpu_seconds(work), "Matching", their_seconds, FLOOR)


def a_million_rows(folder: Path) -> None:
    header("`simstudy estimate` on a million rows by 20, with 200 sites", "method", "CPU", "memory")
    frame = draw(1_000_000, 20)
    frame.assign(site=frame.index % 200).to_parquet(folder / "cohort.parquet")
    roles = {"data": "cohort.parquet", "treatment": "A", "outcome": "Y", "covariates": "W*"}
    for title, options in LARGE.items():
        config = {**roles, "scenarios": {"main": {"estimators": [options]}}}
        (folder / "analysis.yaml").write_text(yaml.safe_dump(config))
        cost = command("estimate", folder / "analysis.yaml", "--out", folder / "out", "--jobs", 1)
        row(title, f"{cost.cpu:.1f} s", f"{cost.megabytes / 1000:.2f} GB")


def main() -> None:
    warnings.simplefilter("ignore")  # the peers' deprecations
    header("Weighting and matching on 10 covariates, CPU time", *COMPARISON)
    for n in SIZES:
        compare_weights(draw(n))
    with tempfile.TemporaryDirectory() as folder:
        for n in MATCHING_SIZES:
            compare_matching(draw(n), Path(folder))
        a_million_rows(Path(folder))
