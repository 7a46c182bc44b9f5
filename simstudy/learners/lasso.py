"""The LASSO, solved by glum along a warm-started path of penalties."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from simstudy.core.data import Floats
from simstudy.core.errors import SettingError, install_hint
from simstudy.core.seeds import Seed
from simstudy.formula.design import Design
from simstudy.learners.base import Task
from simstudy.learners.encoding import Encoding, Matrix
from simstudy.learners.library_calls import calling
from simstudy.learners.likelihood import BINOMIAL, GAUSSIAN
from simstudy.learners.scikit import Encoder, ScikitLearner, rows_of, standardised
from simstudy.learners.search_space import Range, Values, examples, is_number, rounded
from simstudy.learners.solved_glm import SEPARATION
from simstudy.learners.tuning import Choice, EncodedRows, Trained, folds_of, squared_error

PENALTIES = ("alpha", "C")
SOLVER_SETTINGS = ("max_iter", "gradient_tol")
DENSE_ABOVE = 0.3  # the share of entries stored; from here glum's sparse copies take more room


@dataclass(frozen=True, eq=False, kw_only=True)
class PenalisedRows(EncodedRows):
    """Rows with a factor for each column's penalty: its SD, or 0 for the treatment."""

    penalty_factors: Floats


class Lasso(ScikitLearner):
    """The LASSO (Tibshirani 1996): logistic for a 0/1 target, and least squares for any other.

    It minimises deviance / 2n + alpha sum_j sd_j |b_j|, with a least-squares target standardised.
    The intercept and the treatment go unpenalised. Unless it is set, alpha is tuned. It may also
    be given as scikit-learn's C = 1 / (n alpha).
    """

    standardises_target = True
    words = "the lasso"

    @model_validator(mode="after")
    def _has_one_penalty_at_most(self) -> Self:
        self.check_names(self.setting_names())
        for name in self.search.keys() - PENALTIES:
            raise SettingError("only the penalty, `alpha` or `C`, can be searched.", "search", name)
        given = [(("settings", name), [value]) for name, value in self.settings.items()]
        for name, dimension in self.search.items():
            ends = [dimension.low] if isinstance(dimension, Range) else examples(dimension)
            given.append((("search", name), ends))
        for place, values in given:
            if not all(is_number(value) and value > 0 for value in values):
                raise SettingError(f"`{place[1]}` must be a number above 0.", *place)
        if type(self.settings.get("max_iter", 1)) is not int:
            raise SettingError("`max_iter` must be a whole number.", "settings", "max_iter")
        if {*PENALTIES} <= {*self.settings, *self.search}:
            raise SettingError("give the penalty as `alpha` or as `C`, not both.")
        return self

    @property
    def tunes(self) -> bool:
        return self.settings.keys().isdisjoint(PENALTIES)

    def setting_names(self) -> Collection[str]:
        return PENALTIES + SOLVER_SETTINGS

    def check_available(self) -> None:
        """Check that glum is installed. Validation has checked the settings already."""
        if find_spec("glum") is None:
            raise SettingError(f"the LASSO needs glum. {install_hint('glum')}", "learner")

    def new_estimator(self, binary: bool) -> Any:
        from glum import GeneralizedLinearRegressor

        family = "binomial" if binary else "normal"
        return GeneralizedLinearRegressor(
            family=family, l1_ratio=1, solver="irls-cd", gradient_tol=1e-5, warm_start=True
        )

    def encode(self, task: Task) -> tuple[Encoder, EncodedRows]:
        design = task.design(self.formula)
        encoding, free = Encoding.fit(design, task.table), _treatment_columns(design, task)
        encoder = partial(encoding.sparse, dtype=float)
        rows, sds = rows_of(task, encoder), np.array([scale.sd for scale in encoding.scales])
        if rows.weights is not None:
            shares = rows.weights / len(rows.y)
            sds = np.sqrt(rows.x.power(2).T @ shares - (rows.x.T @ shares) ** 2)
        factors = sds * [scale.index not in free for scale in encoding.scales]
        return encoder, PenalisedRows(**vars(rows), penalty_factors=factors)

    def choose(self, task: Task, rows: EncodedRows) -> Choice:
        path = self._penalties(rows)
        briers = np.zeros(len(path))
        for train, test in folds_of(task, self.folds):
            held_out = rows.take(test)
            error = partial(squared_error, held_out.y, weights=held_out.weights)
            if np.ptp(rows.y[train]) == 0:  # every penalty would predict that one value
                briers += error(rows.y[train[:1]]) / len(rows.y)
                continue
            training, restore = standardised(rows.take(train))
            for step, fit in enumerate(map(restore, self._path(training, path, task.seed))):
                briers[step] += error(fit.predict(held_out.x)) / len(rows.y)
        return Choice(path[int(briers.argmin())], float(briers.min()))

    def train(self, rows: EncodedRows, settings: Values, seed: Seed) -> Trained:
        return self._path(rows, [settings], seed)[0]

    def _penalties(self, rows: EncodedRows) -> list[Values]:
        """The path, from the heaviest penalty down. A range is covered evenly, not at random."""
        name, dimension = next(iter(self.search.items()), ("alpha", None))
        dimension = dimension or _useful_range(rows)
        if isinstance(dimension, Range):
            even = Range(low=float(dimension.low), high=float(dimension.high), log=dimension.log)
            dimension = [even.at(share) for share in np.linspace(0, 1, self.draws)]
        return [{name: value} for value in sorted(set(dimension), reverse=name == "alpha")]

    def _path(self, rows: EncodedRows, path: Sequence[Values], seed: Seed) -> list[Trained]:
        """Fit each penalty in turn, from the last fit (Friedman, Hastie and Tibshirani 2010)."""
        assert isinstance(rows, PenalisedRows)
        solver = {name: self.settings[name] for name in self.settings.keys() - PENALTIES}
        model = self.configured(rows.binary, {**solver, "P1": rows.penalty_factors}, seed)
        model.warm_start &= rows.x.shape[1] > 1  # glum cannot warm-start a single column
        x = rows.x.toarray() if rows.x.nnz > DENSE_ABOVE * np.prod(rows.x.shape) else rows.x
        separated = (SEPARATION,) if rows.binary and np.isin(_null_fit(rows), (0, 1)).any() else ()
        fits = []
        for penalty in path:
            alpha = penalty["alpha"] if "alpha" in penalty else 1 / (penalty["C"] * len(rows.y))
            with calling(model) as flags:
                model.set_params(alpha=alpha).fit(x, rows.y, sample_weight=rows.weights)
            predict = partial(_predict, rows.binary, model.intercept_, model.coef_.copy())
            fits.append(Trained(predict, separated or tuple(flags)))
        return fits


def _predict(binary: bool, intercept: float, coefficients: Floats, x: Matrix) -> Floats:
    return (BINOMIAL if binary else GAUSSIAN).mean(intercept + x @ coefficients)


def _treatment_columns(design: Design, task: Task) -> set[int]:
    """The columns of terms in the treatment alone. Its interactions are penalised."""
    factors = design.terms.factors
    alone = [
        all(set(factors[index].expression.names) == {task.treatment} for index in term)
        for term in design.terms.products
    ]
    widths = [len(columns) for columns in design.term_columns(task.table)]
    return set(np.flatnonzero(np.repeat(alone, widths)).tolist())


def _null_fit(rows: PenalisedRows) -> Floats:
    """The fit at an infinite penalty: the mean, in each arm if there is a treatment."""
    arm = (rows.x[:, rows.penalty_factors == 0].getnnz(axis=1) > 0).astype(int)
    weights = np.ones(len(arm)) if rows.weights is None else rows.weights
    return np.asarray(np.bincount(arm, weights * rows.y)[arm] / np.bincount(arm, weights)[arm])


def _useful_range(rows: EncodedRows) -> Range:
    """The penalties worth trying, down from the least that drops every column.

    That is max_j |x_j'(y - null fit)| / (n sd_j).
    """
    assert isinstance(rows, PenalisedRows)
    n, penalised = len(rows.y), rows.penalty_factors > 0
    residuals = (rows.y - _null_fit(rows)) / (1 if rows.binary else rows.sd)
    if rows.weights is not None:
        residuals *= rows.weights
    slopes = np.abs(rows.x.T @ residuals)[penalised] / (n * rows.penalty_factors[penalised])
    top = rounded(slopes.max(initial=1e-6))
    # With little data for each column, light penalties are slow to solve and never win.
    information = min(rows.y.sum(), n - rows.y.sum()) if rows.binary else n
    plenty = information > 10 * len(rows.penalty_factors)
    return Range(low=rounded(top * (1e-3 if plenty else 1e-2)), high=top, log=True)
