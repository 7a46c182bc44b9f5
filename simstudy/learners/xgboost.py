"""Gradient-boosted trees from XGBoost, which is an optional extra."""

import sys
from functools import partial
from typing import Any

import numpy as np

from simstudy.core.data import Table
from simstudy.core.errors import SettingError, install_hint
from simstudy.core.seeds import Seed
from simstudy.learners.base import Task
from simstudy.learners.encoding import Encoding, Matrix
from simstudy.learners.library_calls import calling
from simstudy.learners.scikit import Encoder, ScikitLearner, rows_of
from simstudy.learners.search_space import Values
from simstudy.learners.tuning import EncodedRows

# xgboost-cpu leaves out hundreds of megabytes of GPU code, but has no wheel for macOS.
PACKAGE = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"

# The library's own (depth 6 at rate 0.3) all but memorise a thousand rows, which as a propensity
# score leaves no overlap.
DEFAULTS = {"n_estimators": 100, "max_depth": 3, "learning_rate": 0.05, "min_child_weight": 5}
REGRESSOR_DEFAULTS = {**DEFAULTS, "n_estimators": 200, "learning_rate": 0.1}
"""A gentler outcome model misses enough of a curve to bias the doubly robust estimators."""
BY_COLUMN = {"monotone_constraints", "interaction_constraints", "feature_weights", "missing"}


class Xgboost(ScikitLearner):
    """XGBoost (Chen and Guestrin 2016), with log loss for a 0/1 target and else squared error.

    Each tree adds leaves -eta G / (H + lambda), where G and H sum the loss's first and second
    derivatives over the leaf's rows.
    """

    standardises_target = True
    revision = 3
    words = "gradient-boosted trees (XGBoost)"

    def new_estimator(self, binary: bool) -> Any:
        try:
            from xgboost import XGBClassifier, XGBRegressor
        except ImportError:
            raise SettingError(f"XGBoost is missing. {install_hint(PACKAGE)}", "learner") from None
        if binary:
            return XGBClassifier(**DEFAULTS, n_jobs=1)
        return XGBRegressor(**REGRESSOR_DEFAULTS, n_jobs=1)

    def try_settings(self, binary: bool, settings: Values) -> None:
        """Check the settings by a tiny fit, since XGBoost reads them only when it fits."""
        trees = settings.get("n_estimators", 1)
        if type(trees) is not int or trees < 1:
            raise SettingError("`n_estimators` must be a whole number, and at least 1.")
        brief = {**settings, "n_estimators": 1, "monotone_constraints": None}
        estimator = self.configured(binary, brief, Seed("check"))
        with calling(estimator):
            estimator.fit(np.eye(2), np.arange(2))

    def encode(self, task: Task) -> tuple[Encoder, EncodedRows]:
        """Compact columns, unless a setting refers to the model's own, by position and sign."""
        if BY_COLUMN & {*self.settings, *self.search}:
            return super().encode(task)
        encoder = partial(_by_row, Encoding.fit(task.design(self.formula), task.table))
        return encoder, rows_of(task, encoder)


def _by_row(encoding: Encoding, table: Table) -> Matrix:
    return encoding.sparse(table, np.float32).tocsr()
