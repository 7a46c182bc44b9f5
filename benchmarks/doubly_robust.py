"""Time AIPW and TMLE against DoubleML, zEpid and causallib, and check that the answers agree.

    pip install doubleml zepid causallib

Every package starts from the same DataFrame and fits least squares for Q and unpenalised logistic
regression for g, on main terms. An answer that differs stops the benchmark.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import simstudy
from benchmarks.measure import COMPARISON, compared, cpu_seconds, header

SIZES = (1_000, 100_000)
COVARIATES = [f"W{index}" for index in range(1, 9)]
MAIN_TERMS = " + ".join(COVARIATES)
FOLDS = 5
TARGET_RATIO = 2
TOLERANCE = 1e-6
"""In SEs."""
NO_CLIPPING = 1e-12
ZEPID_HAS_TMLE = pd.__version__.startswith("2.")
"""That of zEpid 0.9.1 fails under pandas 3."""


class Answer(NamedTuple):
    estimate: float
    se: float = math.nan


Method = Callable[[pd.DataFrame], Answer]


@dataclass(frozen=True)
class Case:
    """Our options, and each peer that has the same definition, by the name it is imported under."""

    title: str
    options: dict[str, Any]
    peers: dict[str, Method]


def draw(n: int) -> pd.DataFrame:
    """The noise keeps Q within the range of Y, beyond which each TMLE cuts it in its own way."""
    rng = np.random.default_rng(1)
    w = rng.standard_normal((n, len(COVARIATES)))
    a = rng.binomial(1, expit(w @ np.linspace(-0.3, 0.4, len(COVARIATES))))
    y = 0.4 * a + w.sum(axis=1) / 2 + 0.3 * w[:, 0] ** 2 + rng.normal(0, 2, n)
    return pd.DataFrame(w, columns=COVARIATES).assign(A=a, Y=y, fold=np.arange(n) % FOLDS)


def with_simstudy(frame: pd.DataFrame, options: dict[str, Any]) -> Answer:
    """All of `estimate`, with its checks of the settings and the data."""
    roles = {"treatment": "A", "outcome": "Y", "covariates": COVARIATES}
    scenario = {"q": "ols", "estimators": [{"se": "robust", **options}]}
    found = simstudy.estimate(frame, **roles, scenarios={"main": scenario}, jobs=1)
    return Answer(*found.estimates.loc[0, ["estimate", "se"]])


def scikit_learners() -> tuple[Any, Any]:
    from sklearn.linear_model import LinearRegression, LogisticRegression

    return LinearRegression(), LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)


def with_doubleml(frame: pd.DataFrame, cross_fit: bool) -> Answer:
    from doubleml import DoubleMLData, DoubleMLIRM
    from doubleml.utils import PSProcessorConfig

    model = DoubleMLIRM(
        DoubleMLData(frame, "Y", "A", COVARIATES),
        *scikit_learners(),
        ps_processor_config=PSProcessorConfig(clipping_threshold=NO_CLIPPING),
        draw_sample_splitting=False,
    )
    n, fold = len(frame), frame["fold"].to_numpy()
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]
    model.set_sample_splitting(folds if cross_fit else (np.arange(n), np.arange(n))).fit()
    return Answer(model.coef[0], model.se[0] * math.sqrt(n / (n - 1)))  # its variance is over n


def with_zepid(frame: pd.DataFrame, targeted: bool) -> Answer:
    from zepid.causal.doublyrobust import AIPTW, TMLE

    method = partial(TMLE, continuous_bound=NO_CLIPPING) if targeted else AIPTW
    model = method(frame, exposure="A", outcome="Y")
    model.exposure_model(MAIN_TERMS, print_results=False)
    model.outcome_model(f"A + {MAIN_TERMS}", print_results=False)
    model.fit()
    return Answer(model.average_treatment_effect, model.average_treatment_effect_se)


def with_causallib(frame: pd.DataFrame, targeted: bool, **options: bool) -> Answer:
    """It gives no SE."""
    from causallib.estimation import AIPW, IPW, TMLE, Standardization

    q, g = scikit_learners()
    model = (TMLE if targeted else AIPW)(Standardization(q), IPW(g), **options)
    inputs = frame[COVARIATES], frame["A"], frame["Y"]
    means = model.fit(*inputs).estimate_population_outcome(*inputs)
    return Answer(means[1] - means[0])


PER_ARM = {"method": "aipw", "q": {"learner": "ols", "per_arm": True}}
CASES = (
    Case(
        "AIPW",
        {"method": "aipw"},
        {
            "zepid": partial(with_zepid, targeted=False),
            "causallib": partial(with_causallib, targeted=False),
        },
    ),
    Case("AIPW, Q per arm", PER_ARM, {"doubleml": partial(with_doubleml, cross_fit=False)}),
    Case(
        "AIPW, Q per arm, cross-fitted",
        {**PER_ARM, "cross_fit": "fold"},
        {"doubleml": partial(with_doubleml, cross_fit=True)},
    ),
    Case(
        "TMLE, unweighted",
        {"method": "tmle", "variant": "unweighted", "floor": 0, "clip": NO_CLIPPING},
        {"zepid": partial(with_zepid, targeted=True)} if ZEPID_HAS_TMLE else {},
    ),
    Case(
        "TMLE, weighted",
        {"method": "tmle", "variant": "weighted", "floor": 0},
        {"causallib": partial(with_causallib, targeted=True, importance_sampling=True)},
    ),
    Case(
        "TMLE, one epsilon",
        {"method": "tmle", "variant": "one_epsilon"},
        {"causallib": partial(with_causallib, targeted=True, reduced=True)},
    ),
)


def compare(case: Case, frame: pd.DataFrame) -> None:
    ours = partial(with_simstudy, frame, case.options)
    answer, seconds = ours(), cpu_seconds(ours)
    for name, method in case.peers.items():
        their_seconds = None
        if find_spec(name):
            gaps = np.abs(np.subtract(method(frame), answer)) / answer.se
            assert np.nanmax(gaps) <= TOLERANCE, f"{case.title} differs from {name} by {gaps} SEs"
            their_seconds = cpu_seconds(partial(method, frame), times=3)
        compared(f"{case.title}, n = {len(frame):,}", seconds, name, their_seconds, TARGET_RATIO)


def main() -> None:
    warnings.simplefilter("ignore")  # the peers' deprecations
    header("AIPW and TMLE through `simstudy.estimate`, CPU time", *COMPARISON)
    for frame in map(draw, SIZES):
        for case in CASES:
            compare(case, frame)
