"""Fits are freed as soon as they are done with, or a bootstrap of a large table fills memory."""

import gc

import pytest

from simstudy.config.load import load
from simstudy.estimators.shared_fits import SharedFits
from simstudy.study.plan import plan
from simstudy.study.replicate import replicate

STUDY = """
generate:
  n: 200
  variables:
    W: {{distribution: normal, mean: 0, sd: 1}}
    A: {{distribution: bernoulli, p: expit(W)}}
    Y: {{distribution: normal, mean: A + W, sd: 1}}
treatment: A
outcome: Y
covariates: [W]
estimand: ate
scenarios:
  only: {{estimators: [{estimator}]}}
"""


def fits_in_memory():
    return sum(type(each) is SharedFits for each in gc.get_objects())


@pytest.mark.parametrize(
    "estimator",
    [
        "{method: regression, bootstrap: 20}",
        "{method: iptw, trim: 0.1, bootstrap: 20}",
        "{method: aipw, cross_fit: 2, repeats: 3}",
    ],
)
def test_no_fits_wait_for_the_garbage_collector(estimator, tmp_path):
    path = tmp_path / "study.yaml"
    path.write_text(STUDY.format(estimator=estimator))
    (cell,) = plan(load(path)).cells
    replicate(cell, 1, list(cell.requests))  # compiling a kernel leaves garbage of its own
    gc.collect()
    gc.disable()
    try:
        before = fits_in_memory()
        (result,) = replicate(cell, 1, list(cell.requests))
        assert result.status == "ok"
        assert fits_in_memory() == before
    finally:
        gc.enable()
