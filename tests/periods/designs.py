"""The three designs behind R's stored numbers, and short ways to analyse their data."""

import numpy as np

import simstudy
from tests.reference_cases import read

G = {"learner": "logistic", "formula": "W1 + W2 + L + lag(A)"}
C = {"learner": "logistic", "formula": "W1 + W2 + L + A"}
REGIMES = {"never": 0, "always": 1, "dynamic": "L > 0.2"}
VARIABLES = {
    "W1": {"distribution": "bernoulli", "p": 0.5},
    "W2": {"distribution": "normal"},
    "L": {"distribution": "normal", "mean": "0.3*W1 + 0.3*W2 + 0.5*lag(L) - 0.6*lag(A)"},
    "A": {"distribution": "bernoulli", "p": "expit(-0.8 + 0.3*W1 - 0.2*W2 + 0.7*L + 1.8*lag(A))"},
    "C": {"distribution": "bernoulli", "p": "expit(-2.8 + 0.3*W1 + 0.4*L - 0.3*A)"},
}
OUTCOMES = {
    "continuous": {"distribution": "normal", "mean": "2 + 0.5*W1 + 0.4*W2 + 0.8*L - 0.3*cumsum(A)"},
    "binary": {
        "distribution": "bernoulli",
        "p": "expit(-0.4 + 0.4*W1 + 0.3*W2 + 0.6*L - 0.2*cumsum(A))",
    },
    "survival": {
        "distribution": "bernoulli",
        "p": "expit(-1.9 + 0.4*W1 + 0.3*W2 + 0.5*L - 0.1*cumsum(A))",
    },
}
PERIODS = {
    "continuous": {"count": 3, "varying": ["L", "A"]},
    "binary": {"count": 3, "varying": ["L", "A", "C"]},
    "survival": {"count": 4, "varying": ["L", "A", "C", "Y"]},
}


def roles(design):
    return {
        "periods": PERIODS[design],
        "treatment": "A",
        "outcome": "Y",
        "covariates": ["W1", "W2", "L"],
        "regimes": REGIMES,
        **({} if design == "continuous" else {"censored": "C"}),
    }


def study(design, n=500, estimators=("iptw",), **settings):
    variables = {**VARIABLES, "Y": OUTCOMES[design]}
    if design == "continuous":
        del variables["C"]
    return {
        **roles(design),
        "replications": 2,
        "generate": {"n": n, "variables": variables},
        "scenarios": {"main": {"g": G, "c": C, "estimators": list(estimators)}},
        **settings,
    }


def frame_of(design):
    return read(f"data/longitudinal_{design}.csv").copy()


def estimated(design, *estimators, frame=None, **settings):
    scenarios = {"main": {"g": G, "c": C, "estimators": list(estimators)}}
    settings = {**roles(design), "scenarios": scenarios, **settings}
    return simstudy.estimate(frame_of(design) if frame is None else frame, jobs=1, **settings)


def as_long(wide, design):
    """A row for each period in which a person was seen."""
    import pandas as pd

    wide = wide.assign(person=np.arange(len(wide))[::-1])
    long = pd.wide_to_long(wide, PERIODS[design]["varying"], "person", "visit").reset_index()
    return long.dropna(subset="L").sort_values(["person", "visit"]).reset_index(drop=True)
