import sys

import numpy as np
import pytest

from simstudy.core.errors import InputError, SettingError
from simstudy.learners.xgboost import DEFAULTS, REGRESSOR_DEFAULTS, Xgboost
from tests.learners.test_tuning import draw, fitted, shipped, task_of


@pytest.mark.parametrize("binary", [True, False])
def test_it_agrees_with_the_library_on_a_dense_array(binary):
    """The zeros of the third column lie amid its values, so they must not count as missing."""
    xgboost = pytest.importorskip("xgboost")
    x, y, _ = draw(binary=binary)
    x[:, 2:] = x[:, 2:].round()
    x[:, 1] = 1 - x[:, 1]
    if binary:
        direct = xgboost.XGBClassifier(**DEFAULTS, n_jobs=1).fit(x, y).predict_proba(x)[:, 1]
    else:
        direct = xgboost.XGBRegressor(**REGRESSOR_DEFAULTS, n_jobs=1).fit(x, y).predict(x)
    np.testing.assert_allclose(fitted(shipped("xgboost"), x, y), direct, atol=1e-4)


@pytest.mark.parametrize("share", [0.2, 0.8])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotone_constraint_binds_a_column_of_zeros_and_ones(share, sign):
    random = np.random.default_rng(0)
    x = np.column_stack([random.random(400) < share, random.normal(size=400)])
    task = task_of(x, x[:, 0] + random.normal(size=400) / 10)
    fit = shipped("xgboost", settings={"monotone_constraints": f"({sign},0)"}).fit(task)
    low, high = (fit.predict(task.table.assign("W0", np.full(400, arm))) for arm in (0.0, 1.0))
    assert high - low == pytest.approx(max(sign, 0), abs=0.1)


def test_a_row_is_predicted_alike_in_any_company():
    x, y, _ = draw(binary=False)
    task = task_of(x, y, treatment="W0")
    fit = shipped("xgboost").fit(task)
    for arm in (0, 1):
        everyone = fit.predict(task.table.assign("W0", np.full(len(y), float(arm))))
        assert (everyone == fit.predict(task.table))[x[:, 0] == arm].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"max_dept": "3"}}, "Did you mean 'max_depth'"),
        ({"settings": {"n_estimators": "many"}}, "whole number"),
        ({"search": {"subsample": ["0.5", "2"]}}, "subsample"),
    ],
)
def test_wrong_settings_are_found_before_any_fit(options, message):
    with pytest.raises(SettingError, match=message):
        shipped("xgboost", **options).check_available()


def test_without_the_library_the_message_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match="-m pip install xgboost"):
        Xgboost(learner="xgboost").check_available()
