"""The examples of the page on describing data, and its features within a whole study."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from jsonschema import Draft202012Validator

from simstudy.config.load import load
from simstudy.config.schema import config_schema
from simstudy.study.plan import plan
from tests.generating.processes import drawn

PAGE = (Path(__file__).parents[2] / "docs" / "generating.md").read_text("utf-8")
EXAMPLES = [yaml.safe_load(text) for text in re.findall(r"(?ms)^```yaml\n(.*?)^```", PAGE)]
SCHEMA = Draft202012Validator(config_schema())


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_fits_the_schema_and_can_be_drawn(example):
    SCHEMA.validate(example)
    table = drawn(example["generate"], **example.get("parameters", {})).table
    assert all(np.ptp(column) > 0 for column in table.columns.values())


def test_a_grid_may_vary_the_number_of_covariates_and_of_clusters():
    variables = {
        "X1..Xp": {"distribution": "normal"},
        "A, Y": {"distribution": "bernoulli", "p": "expit(sum(X1..Xp))"},
    }
    study = EXAMPLES[0] | {
        "parameters": {"p": 1, "k": 1},
        "grid": {"p": [1, 3], "k": [4, 6]},
        "generate": {"clusters": {"count": "k", "size": 5}, "variables": variables},
    }
    shapes = [(len(cell.covariates), cell.table(1).n) for cell in plan(load(study)).cells]
    assert shapes == [(1, 20), (1, 30), (3, 20), (3, 30)]


@pytest.mark.parametrize(
    ("design", "column"),
    [({"sample": {"by": "treated"}}, "treated"), ({"clusters": {"count": 2}}, "cluster")],
)
def test_a_plasmode_may_be_sampled_or_clustered(design, column):
    study = EXAMPLES[0] | {
        "data": {"synthetic": {"rows": 2000, "covariates": 5, "negative_controls": 0}},
        "generate": {"n": 100, "plasmode": {"outcome": {"odds_ratio": 2, "rate": 0.2}}, **design},
        "treatment": "treated",
        "outcome": "event",
    }
    table = plan(load(study)).cells[0].table(1)
    assert np.unique(table[column], return_counts=True)[1].tolist() == [50, 50]
