"""Boosted trees for a 0/1 target, stopped where the covariates balance best."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from simstudy.core.data import Floats, Table, is_binary
from simstudy.core.errors import FitError
from simstudy.core.settings import AnyCase, Count, Positive
from simstudy.learners.base import Fit, Learner, Task

if TYPE_CHECKING:
    from simstudy.kernels.ensemble import Ensemble

GRID_POINTS = 25


class Boosting(Learner):
    """Gradient boosting of the log odds (Friedman 2001), as in R's gbm and twang.

    From F = logit(mean A), each tree is fitted to r = A - p, where p = expit(F). It makes up to
    `splits` splits, each time the one with the largest nL nR / (nL + nR) (mean rL - mean rR)²,
    and adds shrinkage x sum(r) / sum(p (1 - p)) to F in each leaf. F is kept within ±30.

    `stop: balance` keeps the number of trees whose weights, 1/p and 1/(1 - p), give the lowest
    Kolmogorov-Smirnov distance between the arms, averaged over the model's columns (McCaffrey,
    Ridgeway and Morral 2004). `stop: none` keeps all the trees.

    Sampling weights enter every sum and distance, but `min_leaf` counts rows.
    """

    learner: Literal["boosting"] = "boosting"
    trees: Annotated[Count, Field(le=1_000_000)] = 10_000
    """The most trees to grow."""
    splits: Annotated[Count, Field(le=50)] = 3
    """The most splits in a tree (gbm's `interaction.depth`)."""
    shrinkage: Annotated[Positive, Field(le=1)] = 0.01
    """The learning rate."""
    min_leaf: Annotated[Count, Field(le=1_000_000_000)] = 10
    """The fewest rows in a leaf."""
    stop: Annotated[Literal["balance", "none"], AnyCase] = "balance"
    """How the number of trees is chosen."""

    gives_probabilities: ClassVar[bool] = True

    words = (
        "gradient boosting of up to {trees} trees of {splits} splits, at a learning rate of "
        "{shrinkage}, {stop}"
    )
    option_words: ClassVar[Mapping[str, str]] = {
        "stop=balance": "stopped where the covariates were best balanced",
        "stop=none": "not stopped early",
    }

    def check_target(self, target: Floats) -> None:
        if not is_binary(target):
            raise FitError("boosting needs a target of 0s and 1s, while xgboost takes any")

    def fit(self, task: Task) -> Fit:
        self.check_target(task.target)
        treated = task.target == 1
        if treated.all() or not treated.any():
            raise FitError("boosting needs both 0s and 1s, but its target is constant.")

        from simstudy.kernels.ensemble import Ensemble  # numba is slow to import

        design = task.design(self.formula)
        ensemble = Ensemble(
            design.matrix(task.table), treated, self.trees, self.splits, task.relative_weights
        )
        if self.stop == "balance":
            count, odds, ks_mean = self._stop_on_balance(ensemble)
        else:
            count, odds = self.trees, ensemble.grow(self.trees, self.shrinkage, self.min_leaf)
            ks_mean = float(ensemble.ks_means(odds[:, None])[0])
        fitted = odds / (1 + odds)
        fitted.setflags(write=False)

        def predict(table: Table) -> Floats:
            if table is task.table:
                return fitted
            new_odds = ensemble.predict(design.matrix(table), count)
            return new_odds / (1 + new_odds)

        return Fit(predict, details={"trees": count, "ks_mean": ks_mean})

    def _stop_on_balance(self, ensemble: "Ensemble") -> tuple[int, Floats, float]:
        """twang's search: a coarse grid of tree counts, then all between the best's neighbours.

        Returns the first count with the lowest mean KS distance, its odds and that distance.
        """
        grid = sorted({round(count) for count in np.linspace(1, self.trees, GRID_POINTS)})
        snapshots = [ensemble.grow(count, self.shrinkage, self.min_leaf) for count in grid]
        coarse = ensemble.ks_means(np.column_stack(snapshots))
        best = int(coarse.argmin())
        low, high = max(best - 1, 0), min(best + 1, len(grid) - 1)

        chosen = grid[low], snapshots[low], float(coarse[low])
        for counts, odds in ensemble.retrace(snapshots[low], grid[low], grid[high]):
            fine = ensemble.ks_means(odds)
            best = int(fine.argmin())
            if fine[best] < chosen[2]:
                chosen = counts[best], odds[:, best].copy(), float(fine[best])
        return chosen
