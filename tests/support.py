"""Short ways to build data, learners, estimators and studies."""

import os
import subprocess
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from scipy.special import expit
from typer.testing import CliRunner

from simstudy.analysis.analyse import analyse
from simstudy.cli.app import app
from simstudy.config.load import as_written
from simstudy.config.requests import DEFAULT_Q, Request
from simstudy.core.data import Data
from simstudy.core.seeds import Seed
from simstudy.estimands.outcome import Outcome
from simstudy.estimands.registry import ESTIMANDS
from simstudy.estimators.registry import AnyEstimator
from simstudy.learners.base import Fit, Learner, Task
from simstudy.learners.registry import AnyLearner
from simstudy.weighting.populations import ALL, POPULATIONS

SEED = Seed("test")
COMMAND = (sys.executable, "-m", "simstudy")
TEXTBOOK = as_written("textbook")[1].plain()["defaults"]

learner = TypeAdapter(AnyLearner).validate_python
estimator = TypeAdapter(AnyEstimator).validate_python

STUDY = """\
title: Two confounders
replications: 6
truth: {draws: 10000}
parameters: {k: 1}
generate:
  n: 200
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: normal, mean: 0, sd: 1}
    A: {distribution: bernoulli, p: "expit(-0.5 + k*(W1 + 0.5*W2))"}
    Y: {distribution: normal, mean: "0.4*A + W1 + W2^2", sd: 1}
treatment: A
outcome: Y
covariates: [W1, W2]
models:
  g_main: {learner: logistic}
  q_main: {learner: ols}
scenarios:
  main: {q: q_main, g: g_main, estimators: [regression, iptw]}
"""
LEARNING_STUDY = (
    STUDY.replace("replications: 6", "replications: 20")
    + """\
  learnt:
    q: {learner: super_learner, folds: 2, per_arm: true}
    g: {learner: boosting, trees: 300}
    estimators: [{method: regression, bootstrap: 20}, tmle, bcm]
"""
)


def data_from(columns, treatment="A", outcome="Y", levels=None):
    columns = {name: np.array(values, dtype=float) for name, values in columns.items()}
    return Data(
        columns,
        np.arange(len(columns[treatment])),
        levels or {},
        treatment=treatment,
        outcome=outcome,
        covariates=tuple(name for name in columns if name not in (treatment, outcome)),
    )


def confounded(seed, n=300, binary=False):
    rng = np.random.default_rng(seed)
    w1, w2 = rng.binomial(1, 0.5, n), rng.normal(size=n)
    a = rng.binomial(1, expit(-0.4 + 0.5 * w1 + 0.6 * w2))
    mean = 0.5 * a + w1 - 0.7 * w2 + 0.4 * a * w2
    y = rng.binomial(1, expit(mean - 0.5)) if binary else mean + rng.normal(size=n)
    return data_from({"W1": w1, "W2": w2, "A": a, "Y": y})


def outcome_task(data):
    return Task(data, data.y, data.covariates, SEED, data.treatment)


def textbook(method, **options):
    """The method as `extends: textbook` has it."""
    return {"method": method, **TEXTBOOK[method], **options}


def estimand(name="ate", population=None, outcome="Y", **options):
    kind = ESTIMANDS[name]
    whom = POPULATIONS[population] if population else kind.own_population or ALL
    return kind(name, Outcome.model_validate(outcome), whom, **options)


ATE, ATT = estimand(), estimand("att")


def request_for(data, method, wanted=ATE, q="glm", g="logistic"):
    """`q` may be None for the default. An estimand of one column is of the data's outcome."""
    if wanted.outcome.column:
        wanted = replace(wanted, outcome=Outcome(column=data.outcome))
    q, g = (each if isinstance(each, Learner) else learner(each) for each in (q or DEFAULT_Q, g))
    return Request(estimator(method), {"q": q, "q_cost": q, "g": g}, wanted)


def result_of(data, method, wanted=ATE, **models):
    return analyse([data], [request_for(data, method, wanted, **models)], SEED)[0]


class Given(Learner):
    """Predictions made elsewhere, so that an estimator is compared on R's very inputs.

    `values` is g, or Q under each treatment.
    """

    learner: str = "given"
    values: Any

    def content(self):
        return {"learner": self.learner, "values": np.asarray(self.values).tolist()}

    def fit(self, task):
        values = np.asarray(self.values)
        if values.ndim == 1:
            return Fit(lambda table: values[table.ids])
        return Fit(lambda table: values[table[table.treatment].astype(int), table.ids])


def output_of(*arguments):
    """What a command that must succeed prints. It runs in this process, which saves a second."""
    ran = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert ran.exit_code == 0, ran.output
    return ran.stdout


def command(*arguments, cwd=None, **options):
    """Run simstudy as a user does, where its exit code, errors or process are the subject."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=240,
        **options,
    )
