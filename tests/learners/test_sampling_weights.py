"""Whole-number weights stand for repeated rows, in every learner."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import simstudy
from simstudy.core.errors import FitError, InputError
from simstudy.learners.base import Task
from simstudy.learners.tuning import cross_validated_brier
from tests.support import SEED, data_from, learner

RIDGE = {"learner": "sklearn.linear_model:Ridge", "settings": {"alpha": "1e-8"}}
UNPENALISED_TREES = {
    "reg_lambda": "0",
    "min_child_weight": "0",
    "tree_method": "exact",
    "n_estimators": "10",
}
LINEAR_NETWORK = {"activation": "identity", "solver": "lbfgs", "alpha": "0.0", "tol": "1e-9"}
NEIGHBOURS = "sklearn.neighbors:KNeighborsRegressor"


def tasks(kind, n=600):
    """Weighted and repeated. Rows with a high outcome count five times, which moves any fit."""
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, n))
    y = np.abs(x) + z + noise
    y = {"normal": y, "cost": np.maximum(y, 0), "binary": rng.binomial(1, expit(y - 1))}[kind]
    counts = np.where(y > y.mean(), 5, 1) + (z > 0)
    data = data_from({"x": x, "z": z, "A": np.arange(n) % 2, "fold": np.arange(n) % 3, "Y": y})
    plain = Task(data, data.y, ("x", "z"), SEED)
    return replace(plain, weights=counts.astype(float)), plain.take(np.arange(n).repeat(counts))


def predictions(model, task, table):
    return learner(model).fit(task).predict(table)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("probit", "binary"),
        ("poisson", "cost"),
        ("two_part", "cost"),
        ({"learner": "polymars", "max_terms": 6, "penalty": 0}, "normal"),
        ({"learner": "boosting", "trees": 60, "min_leaf": 1, "stop": "none"}, "binary"),
        ({"learner": "boosting", "trees": 200, "min_leaf": 1, "shrinkage": 0.1}, "binary"),
        ({"learner": "super_learner", "library": ["mean", "ols"], "folds": "fold"}, "normal"),
        ({"learner": "lasso", "settings": {"alpha": "0.05"}}, "normal"),
        ({"learner": "lasso", "folds": "fold", "draws": 4}, "binary"),
        (RIDGE, "normal"),
        ({"learner": "xgboost", "settings": UNPENALISED_TREES}, "normal"),
    ],
)
def test_the_fit_is_that_of_the_rows_repeated(model, kind):
    weighted, repeated = tasks(kind)
    ours, theirs = (predictions(model, task, weighted.table) for task in (weighted, repeated))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_linear_network_is_least_squares_on_the_rows_repeated():
    weighted, repeated = tasks("normal")
    ours = predictions({"learner": "mlp", "settings": LINEAR_NETWORK}, weighted, weighted.table)
    # It minimises a single-precision loss, which fixes predictions to the root of that precision.
    np.testing.assert_allclose(ours, predictions("ols", repeated, weighted.table), atol=3e-3)


@pytest.mark.parametrize("kind", ["normal", "binary"])
@pytest.mark.parametrize("model", ["gam", "polymars", "xgboost", "mlp"])
def test_a_default_fit_moves_as_with_rows_repeated_whatever_the_weights_units(model, kind):
    """Only on average: a learner takes copies for further evidence, and fits them more closely."""
    weighted, repeated = tasks(kind)
    others = replace(weighted, weights=None), replace(weighted, weights=weighted.weights * 1024)
    ours, theirs, unweighted, scaled = (
        predictions(model, task, weighted.table) for task in (weighted, repeated, *others)
    )
    assert abs(np.mean(ours - theirs)) < np.mean(theirs - unweighted) / 2
    np.testing.assert_allclose(scaled, ours)


def test_boosting_with_equal_weights_is_boosting_without():
    weighted, _ = tasks("binary")
    model = {"learner": "boosting", "trees": 300, "shrinkage": 0.05}
    rounded = weighted.table.assign("z", weighted.table["z"].round(1))
    equal, plain = (replace(weighted, table=rounded, weights=each) for each in (np.ones(600), None))
    for table in (rounded, weighted.table):
        np.testing.assert_allclose(
            predictions(model, equal, table), predictions(model, plain, table), atol=1e-9
        )


def test_cross_validation_weights_the_held_out_errors():
    weighted, repeated = tasks("normal")
    tuned = {"learner": RIDGE["learner"], "search": {"alpha": ["1e-8", "1e4"]}, "folds": "fold"}
    stack = {"learner": "super_learner", "library": ["ols"], "folds": "fold"}
    expected = pytest.approx(cross_validated_brier(learner("ols").fit, repeated, "fold"))
    assert cross_validated_brier(learner("ols").fit, weighted, "fold") == expected
    assert learner(tuned).fit(weighted).details["brier"] == expected
    assert learner(stack).fit(weighted).details["cv_risk"]["ols"] == expected


def test_a_pipeline_and_a_search_pass_the_weights_on(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.linear_model import LinearRegression\n"
        "from sklearn.model_selection import GridSearchCV\n"
        "from sklearn.pipeline import make_pipeline\n"
        "from sklearn.preprocessing import StandardScaler\n"
        "def piped(): return make_pipeline(StandardScaler(), LinearRegression())\n"
        "def searched(): return GridSearchCV(LinearRegression(), {'copy_X': [True]})\n"
    )
    weighted, repeated = tasks("normal")
    for name in ("piped", "searched"):
        np.testing.assert_allclose(
            predictions(f"{tmp_path / 'mine.py'}:{name}", weighted, weighted.table),
            predictions("ols", repeated, weighted.table),
        )


@pytest.mark.parametrize("q", [NEIGHBOURS, {"learner": "super_learner", "library": [NEIGHBOURS]}])
def test_a_class_without_sample_weight_is_refused_before_anything_runs(q):
    weighted, _ = tasks("normal")
    frame = pd.DataFrame({**weighted.table.columns, "w": weighted.weights})
    roles = {"treatment": "A", "outcome": "Y", "covariates": ["x"], "sampling_weights": "w"}
    with pytest.raises(InputError, match=r"KNeighborsRegressor\.fit takes no `sample_weight`"):
        simstudy.estimate(frame, scenarios={"main": {"q": q, "estimators": ["aipw"]}}, **roles)


@pytest.mark.parametrize("values", [[0, 0, 0, 1, 2, 7], [1, 1, 2]])
def test_a_classifier_predicts_the_mean_and_not_the_likeliest_value(values):
    y = np.tile(values, 20)
    data = data_from({"x": np.arange(len(y)) // len(values) % 2, "A": y * 0, "Y": y})
    task = Task(data, data.y, ("x",), SEED)
    found = predictions("sklearn.tree:DecisionTreeClassifier", task, data)
    np.testing.assert_allclose(found, np.mean(values))
    with pytest.raises(FitError, match="predicts classes"):
        predictions("sklearn.linear_model:RidgeClassifier", task, data)
