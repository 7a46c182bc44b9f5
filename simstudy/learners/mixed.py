"""Linear mixed models. statsmodels estimates their variances."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from simstudy.core.data import Floats, Ints, Table
from simstudy.core.errors import FitError, InputError, Location
from simstudy.core.means import SeForm
from simstudy.core.settings import Text
from simstudy.formula.design import Design
from simstudy.formula.terms import Formula, FormulaSetting, expand
from simstudy.kernels.cholesky import every, factorise
from simstudy.learners.base import Fit, Learner, Task
from simstudy.learners.hazard import CentredDesign

NOT_CONVERGED = "the mixed model's variances did not converge"


class Mixed(Learner):
    """A linear mixed model: Y = x'b + z'u + e, with u normal in each group (Laird and Ware 1982).

    A prediction includes the group's estimated u, which is 0 for a group that was not fitted.
    """

    groups: Text | None = None
    """The column whose values each have a random intercept; by default the config's `cluster`."""
    random: FormulaSetting | None = None
    """Terms with random slopes too, which may be correlated with the intercept and each other."""
    reml: bool = True
    """Restricted maximum likelihood; if false, maximum likelihood."""

    words = "a linear mixed model with a random intercept"
    option_words: ClassVar[Mapping[str, str]] = {
        "groups": "the groups {}",
        "random": "random slopes of {}",
        "reml=False": "maximum likelihood in place of REML",
    }

    @property
    def parametric(self) -> bool:
        return True

    def named_columns(self) -> Iterator[tuple[Location, str]]:
        yield from super().named_columns()
        if self.groups:
            yield ("groups",), self.groups

    def check_takes_weights(self) -> None:
        raise InputError("a mixed model does not take sampling weights.")

    def labels(self, table: Table) -> Floats:
        """Each row's group."""
        return np.asarray(table[self.groups] if self.groups else table.sampling.clusters, float)

    def fit(self, task: Task) -> Fit:
        model = self.solve(task)
        # Its influence values mean something only when they are summed by group.
        is_summed = task.table.sampling.clusters is not None
        return Fit(model.predict, model.flags, influence=model if is_summed else None)

    def solve(self, task: Task) -> "SolvedMixed":
        from statsmodels.regression.mixed_linear_model import MixedLM

        table = task.table
        labels, first, groups = np.unique(self.labels(table), True, True)
        if not 1 < len(labels) < table.n:
            raise FitError("a mixed model needs several groups, some with more than one row")
        clusters = table.sampling.clusters
        if clusters is not None and (clusters != clusters[first][groups]).any():
            raise FitError("each of a mixed model's groups must lie within one cluster")
        slopes = expand(self.random or Formula.parse("1"), task.predictors, None)
        fixed = _Columns.of(task.design(self.formula), table)
        random = _Columns.of(Design.fit(slopes, table), table)
        y = (task.target - task.target.mean()) / task.target.std()
        model = MixedLM(y, fixed.at(table), groups, random.at(table))
        # It warns of a variance near 0, which is a sound fit; and it resets the warning filters.
        with warnings.catch_warnings(record=True):
            warnings.simplefilter("ignore")
            try:
                found = model.fit(reml=self.reml, method=["bfgs", "powell"])
            except np.linalg.LinAlgError:
                raise FitError("the mixed model's variances cannot be estimated") from None
        flags = () if found.converged else (NOT_CONVERGED,)
        ratios, variance = np.asarray(found.cov_re) / found.scale, found.scale * task.target.var()
        return SolvedMixed(self, task, fixed, random, labels, groups, ratios, variance, flags)


@dataclass(frozen=True, eq=False)
class _Columns:
    """An intercept, then the terms that do not depend on earlier ones, each with an SD of 1."""

    terms: CentredDesign
    kept: Ints
    sds: Floats

    @classmethod
    def of(cls, design: Design, table: Table) -> "_Columns":
        terms = CentredDesign.fit(design, table)
        x = terms.x
        kept = np.flatnonzero(factorise(x.dot(x.T), every(len(x))).diagonal())
        return cls(terms, kept, x[kept].std(axis=1))

    def at(self, table: Table) -> Floats:
        return np.column_stack([np.ones(table.n), self.terms.of(table)[self.kept].T / self.sds])


@dataclass(frozen=True, eq=False)
class SolvedMixed:
    """Generalised least squares, with the variances taken as known.

    `variance` is that of e, and `ratios` is the covariance of u over it.
    """

    learner: Mixed
    task: Task
    fixed: _Columns
    random: _Columns
    labels: Floats
    groups: Ints
    ratios: Floats
    variance: float
    flags: tuple[str, ...]

    def predict(self, table: Table) -> Floats:
        labels = self.learner.labels(table)
        places = np.searchsorted(self.labels, labels).clip(max=len(self.labels) - 1)
        effects = self._effects(self.residuals[:, None])[places, :, 0]
        of_group = (self.random.at(table) * effects).sum(axis=1) * (self.labels[places] == labels)
        return np.asarray(self.fixed.at(table).dot(self.coefficients) + of_group)

    def on(self, table: Table, derivatives: Floats, se: SeForm) -> Floats:
        """Through the fixed effects."""
        return np.asarray(derivatives.dot(self.fixed.at(table)).dot(self.loadings) * self.residuals)

    def leverage(self) -> Floats:
        """The share of each row's group in its fitted fixed part."""
        of_groups = self._sums(self.loadings.T)[self.groups]
        return np.asarray((self._x * of_groups).sum(axis=1))

    @cached_property
    def loadings(self) -> Floats:
        """(X'V^-1 X)^-1 X'V^-1, by coefficient and row."""
        return np.asarray(self.covariance.dot(self._weighted_x.T) / self.variance)

    @cached_property
    def covariance(self) -> Floats:
        """The model's own, of the coefficients: (X'V^-1 X)^-1."""
        return self.variance * np.linalg.inv(self._x.T.dot(self._weighted_x))

    @cached_property
    def coefficients(self) -> Floats:
        return np.asarray(self.loadings.dot(self.task.target))

    @cached_property
    def residuals(self) -> Floats:
        """From the fixed part alone."""
        return np.asarray(self.task.target - self._x.dot(self.coefficients))

    def variances_by_group(self, loadings: Floats) -> Floats:
        """Each group's part in the model's variance of the sum of these multiples of Y."""
        shared = self._sums(self._z * loadings[:, None])
        own = self._sums(loadings**2) + (shared.dot(self.ratios) * shared).sum(axis=1)
        return np.asarray(self.variance * own)

    @cached_property
    def _x(self) -> Floats:
        return self.fixed.at(self.task.table)

    @cached_property
    def _z(self) -> Floats:
        return self.random.at(self.task.table)

    @cached_property
    def _weighted_x(self) -> Floats:
        """V^-1 X times `variance`, which is X less its own predicted random part."""
        effects = self._effects(self._x)[self.groups]
        return np.asarray(self._x - np.einsum("iq,iqp->ip", self._z, effects))

    def _effects(self, values: Floats) -> Floats:
        """The u that each column of `values` would be predicted to have, by group."""
        z, identity = self._z[:, :, None], np.eye(len(self.ratios))
        squares, products = self._sums(z * self._z[:, None]), self._sums(z * values[:, None])
        return np.asarray(self.ratios @ np.linalg.solve(squares @ self.ratios + identity, products))

    def _sums(self, values: Floats) -> Floats:
        sums = np.zeros((len(self.labels), *values.shape[1:]))
        np.add.at(sums, self.groups, values)
        return sums
