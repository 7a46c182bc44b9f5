from dataclasses import replace

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from simstudy.learners.library_calls import NOT_CONVERGED
from simstudy.learners.mlp import DEFAULTS, Mlp
from tests.learners.test_tuning import draw, fitted, task_of


def mlp(**settings):
    return Mlp(learner="mlp", settings=settings)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_without_early_stopping_it_is_the_library_on_standardised_columns():
    x, y, _ = draw()
    settings = {"early_stopping": False, "max_iter": 10, "random_state": 3}
    z = np.column_stack([x[:, :2], (x[:, 2:] - x[:, 2:].mean(axis=0)) / x[:, 2:].std(axis=0)])
    z = z.astype(np.float32)
    direct = MLPClassifier(**DEFAULTS | settings).fit(z, y).predict_proba(z)[:, 1]
    np.testing.assert_allclose(fitted(mlp(**settings), x, y), direct, atol=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"hidden_layer_sizes": [4, 3], "batch_size": 70, "shuffle": False}], ids=str
)
def test_an_epoch_is_that_of_the_library(monkeypatch, settings, binary, weighted):
    x, y, truth = draw()
    task = task_of(x, y if binary else y + truth)
    task = replace(task, weights=1 + truth) if weighted else task
    learner = mlp(max_iter=3, **settings)
    ours = learner.fit(task).predict(task.table)
    monkeypatch.setattr(
        "simstudy.learners.mlp._one_epoch",
        lambda network, rows: network.partial_fit(rows.x, rows.y, sample_weight=rows.weights),
    )
    np.testing.assert_allclose(ours, learner.fit(task).predict(task.table), rtol=1e-6)


def test_running_out_of_epochs_is_no_fault_but_lbfgs_must_converge(recwarn):
    task = task_of(*draw()[:2])
    assert mlp(max_iter=2, batch_size=5000).fit(task).flags == ()
    assert mlp(max_iter=2, batch_size=5000, early_stopping=False).fit(task).flags == ()
    assert mlp(max_iter=2, solver="lbfgs").fit(task).flags == (NOT_CONVERGED,)
    assert not recwarn.list


def test_a_rare_event_is_learnt_and_calibrated():
    x, y, truth = draw(n=10_000, intercept=-5.5)
    predictions = fitted(mlp(), x, y)
    assert predictions.mean() == pytest.approx(y.mean(), rel=0.25)
    assert np.corrcoef(predictions, truth)[0, 1] > 0.8


def test_ctrl_c_is_not_swallowed(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mlp().fit(task_of(*draw()[:2]))
