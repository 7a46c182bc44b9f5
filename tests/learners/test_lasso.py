import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import logit
from sklearn import linear_model

from simstudy.learners.lasso import Lasso
from simstudy.learners.library_calls import NOT_CONVERGED
from simstudy.learners.solved_glm import SEPARATION
from simstudy.learners.tuning import cross_validated_brier
from tests.learners.test_tuning import draw, fitted, task_of


def lasso(**options):
    return Lasso(learner="lasso", **options)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("noise_columns", [0, 30], ids=["dense", "sparse"])
def test_the_kkt_conditions_hold_with_the_treatment_unpenalised(binary, noise_columns):
    x, y, _ = draw(binary=binary)
    x = np.column_stack([x, np.random.default_rng(2).random((len(y), noise_columns)) < 0.05])
    task, alpha = task_of(x, y, treatment="W0"), 0.03
    predictions = lasso(settings={"alpha": alpha}).fit(task).predict(task.table)
    with_intercept = np.column_stack([np.ones(len(y)), x])
    slopes = np.linalg.lstsq(with_intercept, logit(predictions) if binary else predictions)[0][2:]
    residuals = (y - predictions) / (1 if binary else y.std())
    gradient = with_intercept.T @ residuals / len(y)
    np.testing.assert_allclose(gradient[:2], 0, atol=1e-4)
    pull, active = gradient[2:] / x[:, 1:].std(axis=0), np.abs(slopes) > 1e-8
    assert 0 < active.sum() < len(active)
    np.testing.assert_allclose(pull[active], alpha * np.sign(slopes[active]), atol=1e-4)
    assert (np.abs(pull[~active]) <= alpha).all()


def test_c_means_what_it_does_to_scikit_learn():
    x, y, _ = draw()
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    direct = linear_model.LogisticRegression(C=0.1, l1_ratio=1, solver="saga", tol=1e-8).fit(z, y)
    ours = fitted(lasso(settings={"C": 0.1}), x, y)
    np.testing.assert_allclose(ours, direct.predict_proba(z)[:, 1], atol=1e-4)


@pytest.mark.parametrize("formula", [None, "W0 * W2", "C(W0) + W2"])
def test_a_heavy_penalty_leaves_the_mean_of_each_arm(formula):
    x, y, _ = draw(binary=False)
    task = task_of(x, y, treatment="W0")
    predictions = lasso(settings={"alpha": 100}, formula=formula).fit(task).predict(task.table)
    for arm in (x[:, 0] == 0, x[:, 0] == 1):
        assert predictions[arm] == pytest.approx(y[arm].mean(), abs=1e-4)


@pytest.mark.parametrize("binary", [True, False])
def test_the_path_chooses_as_separate_fits_do(binary):
    task, alphas = task_of(*draw(binary=binary)[:2]), [0.001, 0.3, 0.01, 0.05]
    briers = [cross_validated_brier(lasso(settings={"alpha": a}).fit, task, 5) for a in alphas]
    details = lasso(search={"alpha": alphas}).fit(task).details
    assert details["settings"] == {"alpha": alphas[np.argmin(briers)]}
    assert details["brier"] == pytest.approx(min(briers), rel=1e-3)  # a fold has its own SDs


def test_the_default_path_starts_where_every_column_drops_out():
    x, y, _ = draw()
    task = task_of(x, y)
    top = lasso(draws=2)._penalties(lasso().encode(task)[1])[0]["alpha"]
    assert np.ptp(fitted(lasso(settings={"alpha": 1.001 * top}), x, y)) == 0
    assert np.ptp(fitted(lasso(settings={"alpha": 0.99 * top}), x, y)) > 0


def test_faults_are_flags(recwarn):
    x, y, _ = draw()
    assert lasso(settings={"C": 1, "max_iter": 1}).fit(task_of(x, y)).flags == (NOT_CONVERGED,)
    assert lasso().fit(task_of(x, y * (1 - x[:, 0]), treatment="W0")).flags == (SEPARATION,)
    assert not recwarn.list


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"alpah": "1"}}, "Did you mean 'alpha'"),
        ({"settings": {"alpha": "0"}}, "above 0"),
        ({"search": {"C": {"low": "0", "high": "1"}}}, "above 0"),
        ({"settings": {"alpha": "1"}, "search": {"C": ["1"]}}, "not both"),
        ({"search": {"max_iter": ["1"]}}, "only the penalty"),
    ],
)
def test_wrong_settings_are_refused(options, message):
    with pytest.raises(ValidationError, match=message):
        lasso(**options)
