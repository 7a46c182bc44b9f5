"""A model that could never be fitted is refused before anything runs, by both commands."""

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.study.plan import plan
from tests.periods.designs import study
from tests.support import STUDY

RNG = np.random.default_rng(1)
FRAME = pd.DataFrame(
    {"A": np.arange(100) % 2, "W": RNG.normal(size=100), "Y": RNG.normal(size=100)}
)


def estimate(q, frame=FRAME, covariates=("W",)):
    scenarios = {"main": {"q": q, "estimators": ["regression"]}}
    roles = {"treatment": "A", "outcome": "Y", "covariates": covariates}
    return simstudy.estimate(frame, **roles, scenarios=scenarios, jobs=1)


@pytest.mark.parametrize("learner", ["boosting", "logistic", "probit", "poisson", "gamma"])
def test_a_model_of_another_kind_of_outcome(tmp_path, learner):
    (tmp_path / "study.yaml").write_text(STUDY.replace("ols", learner))
    with pytest.raises(InputError, match=f"(?i):17: models.q_main: .* cannot model Y: .*{learner}"):
        plan(load(tmp_path / "study.yaml"))
    with pytest.raises(InputError, match="cannot model Y"):
        estimate(learner)


def test_a_two_part_model_of_values_on_both_sides_of_its_mass():
    with pytest.raises(InputError, match="cannot model Y: values lie on both sides"):
        estimate("two_part")


def test_a_stray_value_fails_only_the_model_that_meets_it():
    found = estimate("gamma", FRAME.assign(Y=np.arange(100.0)))
    assert found.estimates["status"].tolist() == ["failed"]


def test_boosting_cannot_model_the_predictions_of_a_later_period():
    config = study("binary", estimators=[{"method": "regression", "q": "boosting"}])
    with pytest.raises(InputError, match=r"boosting .* `periods`"):
        load(config)


def test_estimate_refuses_a_formula_of_too_many_terms():
    wide = pd.DataFrame(RNG.normal(size=(100, 60))).add_prefix("X")
    with pytest.raises(InputError, match="formula"):
        estimate({"learner": "ols", "formula": "(.)^4"}, FRAME.join(wide), list(wide))
