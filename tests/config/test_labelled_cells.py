"""Grid cells with a label, whose values go together."""

import pytest

import simstudy
from simstudy.api.options import Choices
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.study.plan import plan
from tests.support import STUDY

LABELLED = """
grid:
  size: {small: {n: 100, k: 0.3}, as_written: {}, blank: null, large: {n: 300}}
  outcome:
    continuous: {}
    binary:
      generate.variables.Y: {distribution: bernoulli, p: expit(b*A + W1)}
      b: 0.5
      estimand: risk_ratio
      scenarios: {Other: {estimators: [crude]}}
"""


def written(tmp_path, grid):
    path = tmp_path / "study.yaml"
    path.write_text(STUDY + grid)
    return path


def test_a_label_sets_its_values_together(tmp_path):
    cells = load(written(tmp_path, LABELLED)).cells
    assert [cell.values["size"] for cell in cells[::2]] == ["small", "as_written", "blank", "large"]
    assert [cell.config.generate.n for cell in cells[::2]] == [100, 200, 200, 300]
    continuous, binary = (cell.config for cell in cells[:2])
    assert (continuous.parameters, binary.parameters) == ({"k": 0.3}, {"b": 0.5, "k": 0.3})
    assert list(binary.generate.variables) == list(continuous.generate.variables)
    assert (list(continuous.scenarios), list(binary.scenarios)) == (["main"], ["Other"])


def test_results_carry_the_labels_in_the_order_written(tmp_path):
    study = simstudy.run(written(tmp_path, LABELLED), out=tmp_path / "out", jobs=1, figures=False)
    assert list(study.summary["size"].unique()) == ["small", "as_written", "blank", "large"]
    assert set(study.summary.query("outcome == 'binary'").estimator) == {"crude"}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("{overlap: {good: {kk: 1}, poor: {k: 2}}}", "grid.overlap.good.kk.*unknown parameter"),
        ("{overlap: {good: {seed: 1}, poor: {k: 2}}}", "same in all cells"),
        ("{n: [50, 60], size: {small: {n: 10}, large: {}}}", "also has this as a key"),
        ("{overlap: {good: {}, poor: {k: 1}}}", "change nothing"),
        ("{overlap: {}}", "at least one"),
    ],
)
def test_mistakes_in_labelled_cells_are_named(tmp_path, grid, message):
    with pytest.raises(InputError, match=message):
        load(written(tmp_path, f"grid: {grid}"))


def test_a_label_is_picked_and_keeps_its_seed(tmp_path):
    path = written(tmp_path, "grid: {overlap: {Good: {}, poor: {k: 2}}}")
    for whole, label in zip(plan(load(path)).cells, ("Good", "poor"), strict=True):
        (picked,) = plan(Choices(path, overrides={"overlap": label}).load()).cells
        assert (picked.seed, list(picked.requests)) == (whole.seed, list(whole.requests))
    with pytest.raises(InputError, match=r"unknown label 'por'\. Did you mean 'poor'"):
        Choices(path, overrides=["overlap=por"]).load()


def test_a_value_that_is_set_wins_over_the_labels(tmp_path):
    path = written(tmp_path, "grid: {size: {small: {n: 50, k: 2}, large: {n: 500}}}")
    cells = Choices(path, overrides=["n=70"]).load().cells
    assert [cell.config.generate.n for cell in cells] == [70, 70]


def test_a_new_variable_goes_ahead_of_those_that_use_it(tmp_path):
    grid = """
grid:
  hidden:
    none: {}
    some:
      generate.variables.U: {distribution: normal, mean: W1}
      generate.variables.A.p: expit(U)
"""
    _, cell = load(written(tmp_path, grid)).cells
    assert list(cell.config.generate.variables) == ["W1", "W2", "U", "A", "Y"]


def test_a_file_under_a_label_is_relative_to_the_config(tmp_path):
    grid = "grid: {cohort: {first: {data: a.csv}, second: {data.file: b.csv}}}"
    files = [cell.config.data.file for cell in load(written(tmp_path, grid)).cells]
    assert files == [tmp_path / "a.csv", tmp_path / "b.csv"]
