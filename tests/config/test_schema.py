import re
import runpy
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from simstudy.config.schema import config_schema
from simstudy.config.shipped import FOLDER
from tests.support import STUDY

VALIDATOR = Draft202012Validator(config_schema())


def test_the_schema_is_one():
    Draft202012Validator.check_schema(VALIDATOR.schema)


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_pass(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text("utf-8")))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("replications", "replicatons"),
        ("n: 200", "n: [200, 400]"),
        ("sd: 1", "std: 1"),
        ("bernoulli", "bernouli"),
        ("learner: ols", "learner: olz"),
        ("learner: ols", "learner: ols, trees: 5"),
        ("iptw", "{method: tmle, variant: weigted}"),
        ("iptw", "itpw"),
        ("title", "defaults: {tmle: {bound: 1}}\ntitle"),
    ],
)
def test_mistakes_do_not(old, new):
    assert VALIDATOR.is_valid(yaml.safe_load(STUDY))
    assert not VALIDATOR.is_valid(yaml.safe_load(STUDY.replace(old, new, 1)))


def test_the_page_of_options_is_up_to_date():
    builder = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "build_options.py"))
    assert builder["PAGE"].read_text("utf-8") == builder["page"](), "run `make docs`"


def test_every_option_has_a_meaning_and_a_default_in_yaml():
    page = (Path(__file__).parents[2] / "docs" / "options.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| `(\w+)` \| (.*?) \| (.*)\|$", page)
    assert len(rows) > 200
    assert [key for key, default, meaning in rows if "=" in default or not meaning.strip()] == []
