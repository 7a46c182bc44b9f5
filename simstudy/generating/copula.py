"""The Gaussian copula that correlates generated variables."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.core.data import Floats
from simstudy.core.errors import SettingError, located
from simstudy.core.seeds import Seed
from simstudy.core.settings import Settings, Several
from simstudy.formula.expression import Expression, ExpressionSetting


class Correlation(Settings):
    """The correlations of the latent normals behind `variables`: a matrix, or one for all pairs."""

    variables: Annotated[Several[str], Field(min_length=2, max_length=1000)]
    matrix: tuple[tuple[ExpressionSetting, ...], ...] | None = None
    all_pairs: ExpressionSetting | None = None

    @model_validator(mode="after")
    def _is_a_correlation_matrix(self) -> Self:
        if len(set(self.variables)) < len(self.variables):
            raise SettingError("a variable is listed twice. List each once.", "variables")
        if (self.matrix is None) == (self.all_pairs is None):
            raise SettingError("give either `matrix` or `all_pairs`.")
        try:
            _ = self._root
        except np.linalg.LinAlgError:
            raise SettingError(
                "no variables can have all these correlations at once (the matrix is not "
                "positive definite). Move the largest ones toward 0.",
                "all_pairs" if self.matrix is None else "matrix",
            ) from None
        return self

    def equations(self) -> list[str]:
        rows = ["  ".join(f"{value:6g}" for value in row) for row in self._values()]
        return [f"Gaussian copula of {', '.join(self.variables)}, with correlations", *rows]

    def normals(self, seed: Seed, n: int) -> dict[str, Floats]:
        names = sorted(self.variables)
        independent = np.empty((len(names), n))
        for name, row in zip(names, independent, strict=True):
            seed.child(name).generator().standard_normal(out=row)
        return dict(zip(names, self._root @ independent, strict=True))

    @cached_property
    def _root(self) -> Floats:
        """The Cholesky factor, by sorted names so that the listed order changes no draw."""
        order = sorted(range(len(self.variables)), key=self.variables.__getitem__)
        return np.asarray(np.linalg.cholesky(self._values()[np.ix_(order, order)]), dtype=float)

    def _values(self) -> Floats:
        size = len(self.variables)
        if self.all_pairs is not None:
            return np.where(np.eye(size), 1.0, _correlation(self.all_pairs, "all_pairs"))
        rows = self.matrix or ()
        if [len(row) for row in rows] != [size] * size:
            raise SettingError(f"{size} variables need {size} rows of {size} numbers.", "matrix")
        values = np.array(
            [[_correlation(entry, "matrix", i) for entry in row] for i, row in enumerate(rows)]
        )
        for i, j in np.argwhere((values != values.T) | np.diag(values.diagonal() != 1)):
            due = "1" if i == j else f"{values[j, i]:g}, as in row {j + 1}, column {i + 1}"
            problem = f"row {i + 1}, column {j + 1} is {values[i, j]:g}. It must be {due}."
            raise SettingError(problem, "matrix", int(i))
        return values


def _correlation(entry: Expression, *location: str | int) -> float:
    with located(*location):
        entry.check_names(())
    value = float(entry.evaluate())
    if not -1 <= value <= 1:
        raise SettingError(
            f"a correlation lies between -1 and 1, and {value:g} does not.", *location
        )
    return value
