"""Time the methods for treatment that changes over time.

python -m benchmarks.longitudinal small    # one replicate: 1,000 people, 4 periods
python -m benchmarks.longitudinal large    # 100,000 people, 20 periods, few lost
"""

import resource
import sys
import time

from simstudy.config.load import load
from simstudy.core.threads import one_thread
from simstudy.study.plan import plan
from simstudy.study.replicate import replicate

METHODS = ("tmle", "regression", "iptw", {"method": "msm", "estimand": "coefficient"})
SIZES = {"small": (1000, 4, -2.8, 50), "large": (100_000, 20, -7, 1)}
"""People, periods, the intercept of censoring and of the event, and replicates."""


def config(n, periods, intercept):
    """Every model has main terms of the whole history."""
    chances = {
        "A": "-2.5 + 0.3*W1 + 0.4*L + 5*lag(A)" if periods > 4 else "-0.8 + 0.7*L + 1.8*lag(A)",
        "C": f"{intercept} + 0.3*W1 + 0.4*L - 0.3*A",
        "Y": f"{intercept} + 1 + 0.4*W1 + 0.3*W2 + 0.5*L - 0.3*A",
    }
    variables = {
        "W1": {"distribution": "bernoulli", "p": 0.5},
        "W2": {"distribution": "normal"},
        "L": {"distribution": "normal", "mean": "0.3*W1 + 0.3*W2 + 0.5*lag(L) - 0.6*lag(A)"},
    }
    for name, logit in chances.items():
        variables[name] = {"distribution": "bernoulli", "p": f"expit({logit})"}
    return {
        "periods": {"count": periods, "varying": ["L", "A", "C", "Y"]},
        "generate": {"n": n, "variables": variables},
        "treatment": "A",
        "outcome": "Y",
        "censored": "C",
        "covariates": ["W1", "W2", "L"],
        "truth": {"value": 0},
        "scenarios": {"main": {"estimators": METHODS}},
    }


def main(size):
    *design, replications = SIZES[size]
    (cell,) = plan(load(config(*design))).cells
    for key, request in cell.requests.items():
        seconds = []
        for number in range(replications):
            started = time.process_time()
            with one_thread():
                (result,) = replicate(cell, number, [key])
            seconds.append(time.process_time() - started)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{request.estimator.method:10} {sorted(seconds)[replications // 2]:8.4f} CPU s, "
            f"peak {peak:.2f} GB: {result.estimate:.4f} (SE {result.se:.4f}) {result.message}"
        )


if __name__ == "__main__":
    main(sys.argv[1])
