"""Numbers that must not move unnoticed.

Options at their default are left out of a store key, so a changed default would reuse stale rows.
pins.json holds each method's numbers beside its key. After raising a `revision` or adding a method,
renew it with `python -m tests.release.test_pins`, which refuses new numbers under an old key.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.estimators.registry import ESTIMATORS
from simstudy.learners.registry import LEARNERS
from simstudy.study.plan import plan
from simstudy.study.replicate import replicate
from tests.periods.designs import study as periods_study
from tests.study.test_survival import study as survival_study

HERE = Path(__file__).parent
PINS = HERE / "pins.json"
FROM_LIBRARIES = {"lasso", "mlp", "xgboost"}
"""Their numbers change with the library's version, which a result folder records."""
STUDY = {
    "generate": {
        "n": 300,
        "variables": {
            "W1": {"distribution": "bernoulli", "p": 0.4},
            "W2": {"distribution": "normal"},
            "A": {"distribution": "bernoulli", "p": "expit(-0.7 + 0.5*W1 + 0.5*W2)"},
            "Y": {"distribution": "gamma", "shape": 3, "mean": "exp(0.3*A + 0.4*W1 + 0.3*W2)"},
        },
    },
    "treatment": "A",
    "outcome": "Y",
    "covariates": ["W1", "W2"],
    "estimand": ["ate", "att"],
}


def first_replicate(config):
    planned = plan(load(config))
    (cell,) = planned.cells
    results = dict(zip(cell.requests, replicate(cell, 1, list(cell.requests)), strict=True))
    return [(line, results[line.key]) for line in planned.lines]


def over_time():
    """Each method for each estimand of a time to an event, and of a treatment that changes."""
    methods = ["crude", "regression", "iptw", "aipw", "matching", "stratification"]
    methods += [{"method": "aipw", "name": q, "q": q, "c": q} for q in ("weibull", "exponential")]
    of_events = {"at": 3, "scenarios": {"main": {"estimators": methods}}}
    rivals = {"parameters": {"rival": 0.15}, "outcome": {"time": "T", "event": "D", "cause": 1}}
    of_periods = ["regression", "iptw", "tmle"]
    msm = {"estimand": "coefficient", "truth": {"value": 0}}
    return {
        "survival": survival_study(**of_events, estimand=["ate", "rmst", "hazard_ratio"]),
        "competing": survival_study(**of_events, **rivals, estimand=["ate", "hazard_ratio"]),
        "periods": periods_study("continuous", estimators=of_periods),
        "periods to an event": periods_study("survival", estimators=of_periods),
        "structural": periods_study("binary", estimators=["msm"], **msm),
    }


def pin_of(line, result):
    return {"key": line.key, "numbers": [result.estimate, result.se, result.ci_high]}


@cache
def computed():
    """Each method at its defaults, and each learner as Q and as g, where that has an answer."""
    listings = {name: name for name in ESTIMATORS}
    for name in LEARNERS.keys() - FROM_LIBRARIES:
        model = {"learner": name, "trees": 100} if name == "boosting" else name
        for role in ("q", "g"):
            listings[f"{name} as {role}"] = {"method": "aipw", role: model, "cross_fit": "none"}
    found = {}
    for name, listing in sorted(listings.items()):
        try:
            rows = first_replicate({**STUDY, "scenarios": {"main": {"estimators": [listing]}}})
        except InputError:  # it is for another kind of outcome
            continue
        line, result = rows[0]
        if result.status != "failed":
            found[name] = pin_of(line, result)
    for design, config in over_time().items():
        for line, result in first_replicate(config):
            assert result.status != "failed"
            found.setdefault(f"{design}: {line.estimator}, {line.estimand}", pin_of(line, result))
    return found


def moved(pin, now):
    return not np.allclose(now["numbers"], pin["numbers"], rtol=0, atol=1e-6 * pin["numbers"][1])


def test_numbers_and_keys_change_together():
    pins = json.loads(PINS.read_text())
    assert list(computed()) == list(pins)
    assert [name for name, pin in pins.items() if computed()[name]["key"] != pin["key"]] == []
    assert [name for name, pin in pins.items() if moved(pin, computed()[name])] == []


@pytest.mark.parametrize("study", [f"dgp{number}" for number in range(1, 6)])
def test_the_papers_numbers_are_the_releases(study):
    released = pd.read_csv(HERE / "paper.csv", index_col=[0, 1, 2]).sort_index().loc[study]
    rows = first_replicate(study)
    assert len(rows) == len(released)
    for line, result in rows:
        theirs = released.loc[line.scenario, line.estimator]
        ours = [result.estimate, result.se, result.ci_low, result.ci_high]
        assert ours == pytest.approx(list(theirs), rel=0, abs=1e-6 * theirs["se"])


if __name__ == "__main__":
    old = json.loads(PINS.read_text()) if PINS.exists() else {}
    for name, now in computed().items():
        if name in old and old[name]["key"] == now["key"] and moved(old[name], now):
            raise SystemExit(f"The numbers of {name} have changed. Raise its `revision`.")
    lines = (f"{json.dumps(name)}: {json.dumps(pin)}" for name, pin in computed().items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
