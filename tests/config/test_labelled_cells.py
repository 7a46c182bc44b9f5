"""Grid cells with a label, whose values go together."""

import pytest

import simstudy
from simstudy.config.load import load
from simstudy.core.errors import InputError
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
