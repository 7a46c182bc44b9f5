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
from simstudy.learners.tuning import EncodedRows, Trained

DEFAULTS = {
    "hidden_layer_sizes": [32],
    "learning_rate_init": 0.003,
    "alpha": 0.1,
    "early_stopping": True,
    "validation_fraction": 0.2,
}
AUTO_BATCH = 200  # the library's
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

    def encode(self, task: Task) -> tuple[Encoder, EncodedRows]:
        encoder = Encoding.fit(task.design(self.formula), task.table).dense
        return encoder, rows_of(task, encoder)

    def train(self, rows: EncodedRows, settings: Values, seed: Seed) -> Trained:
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


def _fit_batches_to(network: Any, rows: EncodedRows) -> Any:
    """Limit the batch size to the rows. The library would do so too, with a printed warning."""
    if network.batch_size != "auto":
        network.set_params(batch_size=min(network.batch_size, len(rows.y)))
    return network


def _fit_to_best_epoch(network: Any, rows: EncodedRows, seed: Seed) -> None:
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
        _one_epoch(network, training)
        loss = _loss(held_out, _predict(network, held_out.x))
        waited = 0 if loss < least * (1 - network.tol) else waited + 1
        if best is None or loss < least:
            least, best = loss, deepcopy((network.coefs_, network.intercepts_))
        if waited >= network.n_iter_no_change:
            break
    assert best is not None
    network.coefs_, network.intercepts_ = best


def _one_epoch(network: Any, rows: EncodedRows) -> None:
    """The steps of `partial_fit`, whose checks of the data would take longer than the steps."""
    if network.solver == "sgd":  # only `partial_fit` keeps its schedule of learning rates
        network.partial_fit(rows.x, rows.y, sample_weight=rows.weights)
        return
    n, size = len(rows.y), AUTO_BATCH if network.batch_size == "auto" else network.batch_size
    order = network.random_state.permutation(n) if network.shuffle else np.arange(n)
    activations, deltas, slopes, offsets = ([None] * len(network.coefs_) for _ in range(4))
    for start in range(0, n, size):
        batch = order[start : start + size]
        x, y = rows.x[batch], rows.y[batch, None]
        weights = None if rows.weights is None else rows.weights[batch]
        network._backprop(x, y, weights, [x, *activations], deltas, slopes, offsets)
        network._optimizer.update_params(network.coefs_ + network.intercepts_, slopes + offsets)


def _start_at_the_mean(network: Any, rows: EncodedRows) -> None:
    """Start the output at the mean. Training down to a rare event's risk would add noise."""
    size, mean = network.batch_size, np.average(rows.y, weights=rows.weights)
    classes = {"classes": np.array([0, 1], rows.y.dtype)} if rows.binary else {}
    # The weights exist only after a first step.
    network.set_params(batch_size="auto").partial_fit(rows.x[:2], rows.y[:2], **classes)
    network.set_params(batch_size=size)
    network.coefs_[-1][:] *= 0.1
    network.intercepts_[-1][:] = np.log(mean / (1 - mean)) if rows.binary else mean


def _loss(rows: EncodedRows, predictions: Floats) -> float:
    if rows.binary:
        losses = -np.log(np.where(rows.y == 1, predictions, 1 - predictions))
    else:
        losses = (rows.y - predictions) ** 2
    return float(np.average(losses, weights=rows.weights))


def _predict(network: Any, x: Matrix) -> Floats:
    outputs = np.asarray(network._forward_pass_fast(x, check_input=False)[:, 0], dtype=float)
    return outputs.clip(MARGIN, 1 - MARGIN) if hasattr(network, "predict_proba") else outputs
