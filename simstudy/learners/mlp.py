"""scikit-learn's multilayer perceptron."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simstudy.core.data import Floats, Table
from simstudy.core.seeds import Seed
from simstudy.learners.base import Task
from simstudy.learners.encoding import Encoding, Matrix
from simstudy.learners.folds import splits
from simstudy.learners.library_calls import calling
from simstudy.learners.scikit import Encoder, ScikitLearner, rows_of
from simstudy.learners.search_space import Values
from simstudy.learners.tuning import Rows, Trained

DEFAULTS = {
    "hidden_layer_sizes": [32],
    "learning_rate_init": 0.003,
    "alpha": 0.1,
    "early_stopping": True,
    "validation_fraction": 0.2,
}
MARGIN = 1e-7  # single precision rounds a probability nearer than this to 1


class Mlp(ScikitLearner):
    """A feed-forward network, h' = activation(W h + b) in each layer (Rumelhart et al. 1986).

    Left to run, a network memorises its rows, so by default it stops at the epoch with the least
    held-out loss. The library's own early stopping is not used: it follows accuracy, which a
    rare event leaves constant, and it would hold out copies of its training rows.
    """

    standardises_target = True
    words = "a feed-forward neural network"

    def new_estimator(self, binary: bool) -> Any:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        return (MLPClassifier if binary else MLPRegressor)(**DEFAULTS)

    def encode(self, task: Task) -> tuple[Encoder, Rows]:
        encoder = Encoding.fit(task.design(self.formula), task.table).dense
        return encoder, rows_of(task, encoder)

    def train(self, rows: Rows, settings: Values, seed: Seed) -> Trained:
        network = self.configured(rows.binary, settings, seed)
        rows = replace(rows, y=rows.y.astype(np.float32))  # or the gradients are widened
        with calling(network) as flags:
            if network.early_stopping and network.solver != "lbfgs":
                _fit_to_best_epoch(network, rows, seed)
            else:
                _fit_batches_to(network, rows).fit(rows.x, rows.y, sample_weight=rows.weights)
        # Only for lbfgs is `max_iter` a limit that should not be reached.
        return Trained(
            partial(_predict, network), tuple(flags) if network.solver == "lbfgs" else ()
        )


def _fit_batches_to(network: Any, rows: Rows) -> Any:
    """The library would do the same, with a printed warning."""
    if network.batch_size != "auto":
        network.set_params(batch_size=min(network.batch_size, len(rows.y)))
    return network


def _fit_to_best_epoch(network: Any, rows: Rows, seed: Seed) -> None:
    parts = max(2, round(1 / max(network.validation_fraction, 1e-3)))
    split = next(splits(parts, Table({}, rows.ids), seed, rows.y if rows.binary else None))
    training, held_out = (rows.take(part) for part in split)
    # Given an integer, each epoch would start the stream again and shuffle alike.
    stream = np.random.RandomState(network.random_state)
    network.set_params(early_stopping=False, random_state=stream)
    _start_at_the_mean(network, rows)
    _fit_batches_to(network, training)
    least, waited, best = np.inf, 0, None
    for _ in range(network.max_iter):
        network.partial_fit(training.x, training.y, sample_weight=training.weights)
        loss = _loss(held_out, _predict(network, held_out.x))
        waited = 0 if loss < least * (1 - network.tol) else waited + 1
        if best is None or loss < least:
            least, best = loss, deepcopy((network.coefs_, network.intercepts_))
        if waited >= network.n_iter_no_change:
            break
    assert best is not None
    network.coefs_, network.intercepts_ = best


def _start_at_the_mean(network: Any, rows: Rows) -> None:
    """Otherwise the way down to a rare event's risk leads through the weights, and adds noise."""
    size, mean = network.batch_size, np.average(rows.y, weights=rows.weights)
    classes = {"classes": np.array([0, 1], rows.y.dtype)} if rows.binary else {}
    # The weights exist only after a first step.
    network.set_params(batch_size="auto").partial_fit(rows.x[:2], rows.y[:2], **classes)
    network.set_params(batch_size=size)
    network.coefs_[-1][:] *= 0.1
    network.intercepts_[-1][:] = np.log(mean / (1 - mean)) if rows.binary else mean


def _loss(rows: Rows, predictions: Floats) -> float:
    if rows.binary:
        losses = -np.log(np.where(rows.y == 1, predictions, 1 - predictions))
    else:
        losses = (rows.y - predictions) ** 2
    return float(np.average(losses, weights=rows.weights))


def _predict(network: Any, x: Matrix) -> Floats:
    if hasattr(network, "predict_proba"):
        return np.asarray(network.predict_proba(x)[:, 1], dtype=float).clip(MARGIN, 1 - MARGIN)
    return np.asarray(network.predict(x), dtype=float)
