"""Where a library does the heavy work: the share of `simstudy.estimate` spent outside it."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import simstudy
from benchmarks.growth import case
from benchmarks.measure import duration, header, row

MOST_OVERHEAD = 0.1
LIBRARY_CALLS = {
    "XGBoost": ("xgboost.XGBClassifier.fit", "xgboost.XGBClassifier.predict_proba"),
    "perceptron": (
        "sklearn.neural_network.MLPClassifier._backprop",
        "sklearn.neural_network.MLPClassifier._forward_pass_fast",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer.update_params",
    ),
}


def timed(method: Callable[..., Any], seconds: list[float]) -> Callable[..., Any]:
    def wrapper(*arguments: Any, **options: Any) -> Any:
        started = time.process_time()
        result = method(*arguments, **options)
        seconds.append(time.process_time() - started)
        return result

    return wrapper


def overhead(feature: str, shape: str, n: int) -> str:
    inside: list[float] = []
    frame, config = case(feature, shape, n)
    simstudy.estimate(frame[:500], config=config, jobs=1)
    calls = max(10_000 // n, 1)
    with ExitStack() as patches:
        for name in LIBRARY_CALLS[feature]:
            patches.enter_context(patch(name, timed(resolve_name(name), inside)))
        started = time.process_time()
        for _ in range(calls):
            estimates = simstudy.estimate(frame, config=config, jobs=1).estimates
            assert (estimates["status"] != "failed").all()
        total = time.process_time() - started
    outside = 1 - sum(inside) / total
    verdict = " **missed**" if outside > MOST_OVERHEAD else ""
    return f"{outside:.0%} of {duration(total / calls)}{verdict}"


def main() -> None:
    sizes = (1_000, 10_000, 100_000)
    header("CPU time outside the library", "learner", "data", *(f"n = {n:,}" for n in sizes))
    for feature, names in LIBRARY_CALLS.items():
        if not find_spec(module := names[0].partition(".")[0]):
            print(f"{module} is not installed, so is skipped.")
            continue
        for shape in ("mixed", "50 covariates"):
            row(feature, shape, *(overhead(feature, shape, n) for n in sizes))
