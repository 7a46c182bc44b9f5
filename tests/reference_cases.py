"""R's stored numbers (see reference/README.md), and the tolerances that they are held to."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy.core.data import Data

REFERENCE = Path(__file__).parent / "reference"
TOLERANCE = 1e-6
POPULATIONS = {
    "ATE": "all",
    "ATT": "treated",
    "ATC": "controls",
    "ATO": "overlap",
    "ATM": "matched",
}
"""Our name for the population of each of R's estimands."""


def all_cases(family):
    return json.loads((REFERENCE / "expected" / f"{family}.json").read_text())["cases"]


def exact_cases(*families, where=lambda case: True):
    """The test targets of these families, ready for `pytest.mark.parametrize`."""
    return [
        pytest.param(case, id=f"{family}/{case['id']}")
        for family in families
        for case in all_cases(family)
        if case["compare"] == "exact" and where(case)
    ]


@cache
def read(name):
    return pd.read_csv(REFERENCE / name)


def data_of(case):
    frame = read(case["data"])
    return Data(
        {name: frame[name].to_numpy(dtype=float) for name in frame},
        np.arange(len(frame)),
        treatment=case["treatment"],
        outcome=case["outcome"],
        covariates=tuple(case["covariates"]),
    )


def vector(case, column):
    return read(case["vectors"]["file"])[column].to_numpy()


def assert_vector(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE * np.std(expected))


def assert_estimate(estimate, se, expected_estimate, expected_se):
    assert estimate == pytest.approx(expected_estimate, rel=0, abs=TOLERANCE * expected_se)
    assert se == pytest.approx(expected_se, rel=0, abs=TOLERANCE * expected_se)
