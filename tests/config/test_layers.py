"""`extends`, `--set` and `grid`."""

import pytest

from simstudy.api.options import Choices
from simstudy.core.errors import InputError
from tests.support import STUDY


@pytest.fixture
def extended(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared" / "base.yaml").write_text(STUDY)

    def load(text="", *overrides):
        (tmp_path / "child.yaml").write_text(f"extends: shared/base.yaml\n{text}")
        return Choices(tmp_path / "child.yaml", overrides=overrides).load()

    return load


def test_mappings_merge_and_lists_replace(extended):
    config = extended("generate: {variables: {Y: {sd: 2}}}\ncovariates: [W2]").config
    outcome = config.generate.variables["Y"]
    assert (outcome.mean.text, outcome.sd.text, config.covariates) == (
        "0.4*A + W1 + W2^2",
        "2",
        ("W2",),
    )


def test_another_distribution_starts_afresh_and_a_new_variable_can_feed_an_old_one(extended):
    variables = extended(
        "generate: {variables: {U: {value: 1}, W2: {distribution: uniform, low: -U}}}"
    ).config.generate.variables
    assert list(variables) == ["W1", "U", "W2", "A", "Y"]
    assert variables["W2"].distribution == "uniform"


def test_null_removes(extended):
    assert list(
        extended("scenarios: {main: null, other: {estimators: crude}}").config.scenarios
    ) == ["other"]


def test_an_error_names_the_file_that_holds_it(extended):
    with pytest.raises(InputError, match=r"base\.yaml:10: .*unknown name 'k'"):
        extended("parameters: {k: null}")


def test_defaults_apply_wherever_a_method_is_listed_unless_it_says_otherwise(extended):
    config = extended(
        "defaults: {iptw: {truncate: [0.1, 0.9]}}\n"
        "scenarios: {main: {estimators: [iptw, {method: iptw, name: whole, truncate: null}]}}"
    ).config
    assert [each.truncate for each in config.scenarios["main"].estimators] == [(0.1, 0.9), None]


def test_set_reaches_any_setting(extended):
    config = extended(
        "", "n=50", "k=log(1)", "models.q_main.formula=W1", "scenarios.main.estimators.1=tmle"
    ).config
    assert (config.generate.n, config.parameters, config.models["q_main"].formula.text) == (
        50,
        {"k": 0},
        "W1",
    )
    assert config.scenarios["main"].estimators[1].method == "tmle"


@pytest.mark.parametrize(
    ("assignment", "remedy"),
    [
        ("kk=2", "Did you mean 'k'"),
        ("parameters.kk=2", "Did you mean 'k'"),
        ("models.q_man.formula=W1", "Did you mean 'q_main'"),
        ("generate.nn=5", "Did you mean 'n'"),
        ("scenarios.main.estimators.7=tmle", "0 to 1"),
        ("n", "key=value"),
    ],
)
def test_a_set_that_would_change_nothing_is_refused(extended, assignment, remedy):
    with pytest.raises(InputError, match=f"^--set .*{remedy}"):
        extended("", assignment)


def test_a_grid_runs_every_combination_and_set_narrows_it(extended):
    grid = "grid: {n: [50, 1e2], k: [0.3, 1.0], models.q_main.learner: [mean]}"
    cells = extended(grid).cells
    assert [(cell.config.generate.n, cell.config.parameters["k"]) for cell in cells] == [
        (50, 0.3),
        (50, 1),
        (100, 0.3),
        (100, 1),
    ]
    assert cells[3].config.models["q_main"].learner == "mean"
    assert [cell.values for cell in extended(grid, "generate.n=100", "k=1").cells] == [
        cells[3].values
    ]


def test_a_parameter_may_be_an_expression_of_one_that_only_the_grid_names(extended):
    cells = extended("grid: {base: [1, 2]}\nparameters: {k: 2*base}").cells
    assert [cell.config.parameters["k"] for cell in cells] == [2, 4]


def test_a_cells_values_do_not_depend_on_the_configs_folder(extended, tmp_path):
    (tmp_path / "mine.py").write_text("")
    cells = extended("grid: {scenarios.main.estimators: [mine.py:a, mine.py:b]}").cells
    assert [*cells[0].values.values()] == ["mine.py:a"]


def test_a_learner_in_another_case_keeps_its_options(extended, tmp_path):
    (tmp_path / "shared" / "base.yaml").write_text(STUDY.replace("ols}", "ols, formula: W1}"))
    model = extended("models: {q_main: {learner: OLS, per_arm: true}}").config.models["q_main"]
    assert (model.formula.text, model.per_arm) == ("W1", True)


@pytest.mark.parametrize("name", ["file", "data", "published", "prescriptions"])
def test_only_file_settings_are_paths(extended, tmp_path, name):
    text = f"data: {{file: a.csv, missing_codes: {{{name}: [9]}}}}\nparameters: {{{name}: 2}}"
    config = extended(text).config
    assert config.data.file == tmp_path / "a.csv"
    assert (config.data.missing_codes[name], config.parameters[name]) == (("9",), 2)


@pytest.mark.parametrize("key", ["data", "data.file"])
def test_files_in_a_grid_are_relative_to_the_config(extended, tmp_path, key):
    cells = extended(f"data: a.csv\ngrid: {{{key}: [b.csv, c.csv]}}").cells
    assert [cell.values[key] for cell in cells] == ["b.csv", "c.csv"]
    assert [cell.config.data.file for cell in cells] == [tmp_path / "b.csv", tmp_path / "c.csv"]


def test_a_key_can_be_set_within_a_shorthand(extended, tmp_path):
    data = extended("data: a.csv", "data.sheet=2").config.data
    assert (data.file, data.sheet) == (tmp_path / "a.csv", "2")


def test_an_axis_may_be_idle_in_some_cells(extended):
    text = """
parameters: {b: 1, c: k*b}
generate: {variables: {Y: {sd: 1 + c}}}
grid: {k: [0, 1], b: [1, 2]}"""
    assert [cell.config.parameters["c"] for cell in extended(text).cells] == [0, 0, 1, 2]
