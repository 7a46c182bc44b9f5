"""The Gaussian copula that correlates generated variables."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from simstudy.core.data import Floats
from simstudy.core.errors import InputError, SettingError, located
from simstudy.core.names import split_names
from simstudy.core.seeds import Seed
from simstudy.core.settings import Settings, Several
from simstudy.formula.expression import ExpressionSetting, constant, parameters_in
from simstudy.formula.vectors import Parameters, names_in

MOST_CORRELATED = 1000
LARGEST_SHOWN_WHOLE = 12


@dataclass(frozen=True)
class Copula:
    """Correlated standard normals, one for each name. Copulas are equal if their digests are."""

    digest: str
    names: tuple[str, ...] = field(repr=False, compare=False)
    matrix: Floats = field(repr=False, compare=False)
    root: Floats = field(repr=False, compare=False)
    """The Cholesky factor, by sorted names so that the listed order changes no draw."""

    @classmethod
    def of(cls, names: Sequence[str], matrix: Floats) -> "Copula":
        order = sorted(range(len(names)), key=names.__getitem__)
        ordered = matrix[np.ix_(order, order)]
        try:
            root = np.asarray(np.linalg.cholesky(ordered), dtype=float)
        except np.linalg.LinAlgError:
            raise InputError(
                "no variables can have all these correlations at once (the matrix is not "
                "positive definite). Move the largest ones toward 0."
            ) from None
        content = repr(sorted(names)).encode() + ordered.round(12).astype("<f8").tobytes()
        return cls(hashlib.blake2b(content, digest_size=12).hexdigest(), tuple(names), matrix, root)

    def normals(self, seed: Seed, n: int) -> dict[str, Floats]:
        names = sorted(self.names)
        independent = np.empty((len(names), n))
        for name, row in zip(names, independent, strict=True):
            seed.child(name).generator().standard_normal(out=row)
        return dict(zip(names, self.root @ independent, strict=True))

    def equations(self) -> list[str]:
        title, size = f"Gaussian copula of {', '.join(self.names)}", len(self.names)
        first = float(self.matrix[0, 1]) if size > 1 else 0.0
        if np.allclose(self.matrix, _all_pairs(first, size)):
            return [f"{title}, with correlation {first:g}"]
        if size > LARGEST_SHOWN_WHOLE and np.allclose(self.matrix, _autoregressive(first, size)):
            return [f"{title}, with correlations {first:g}^|i - j|"]
        width = max(len(f"{value:g}") for value in self.matrix.flat)
        rows = ["".join(f"{value:{width + 2}g}" for value in row) for row in self.matrix]
        return [f"{title}, with correlations", *rows]


class Correlation(Settings):
    """The correlations of the latent normals behind `variables`: a matrix, or one for all pairs."""

    variables: Annotated[Several[str], Field(min_length=2, max_length=MOST_CORRELATED)]
    """Names, or ranges such as `X1..X6`."""
    matrix: tuple[tuple[ExpressionSetting, ...], ...] | None = None
    """A row of correlations for each variable."""
    all_pairs: ExpressionSetting | None = None
    """The correlation of every pair."""

    @field_validator("variables", mode="wrap")
    @classmethod
    def _ranges_spelt_out(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        texts = split_names(given) if isinstance(given, str) else given
        if isinstance(texts, list | tuple):
            given = [name for text in texts for name in names_in(str(text), parameters_in(info))]
        return validate(given)

    @model_validator(mode="after")
    def _is_a_correlation_matrix(self) -> Self:
        if len(set(self.variables)) < len(self.variables):
            raise SettingError("a variable is listed twice. List each once.", "variables")
        if (self.matrix is None) == (self.all_pairs is None):
            raise SettingError("give either `matrix` or `all_pairs`.")
        with located("all_pairs" if self.matrix is None else "matrix"):
            _ = self.copula
        return self

    @cached_property
    def copula(self) -> Copula:
        given = self.all_pairs if self.matrix is None else self.matrix
        return Copula.of(self.variables, correlations(given, len(self.variables), {}))


def correlations(given: Any, size: int, parameters: Parameters) -> Floats:
    """The matrix for one number, for a list of rows, or for `{autoregressive: 0.5}`."""
    if size > MOST_CORRELATED:
        raise InputError(f"{MOST_CORRELATED:,} variables at most can be correlated.")
    if isinstance(given, Mapping):
        if list(given) != ["autoregressive"]:
            raise InputError("give a number, a matrix, or {autoregressive: 0.5}.")
        return _autoregressive(_in_range(constant(given["autoregressive"], parameters)), size)
    if not isinstance(given, list | tuple):
        return _all_pairs(_in_range(constant(given, parameters)), size)
    matrix = _symmetric(given, size, parameters)
    for i, row in enumerate(matrix):
        with located(i):
            _in_range(max(row, key=abs))
            if row[i] != 1:
                raise InputError(f"row {i + 1}, column {i + 1} is {row[i]:g}. It must be 1.")
    return matrix


def covariances(given: Any, size: int, parameters: Parameters) -> Floats:
    matrix = _symmetric(given, size, parameters)
    if not (matrix.diagonal() > 0).all():
        raise InputError("the variances, on the diagonal, must be above 0.")
    return matrix


def _symmetric(rows: Any, size: int, parameters: Parameters) -> Floats:
    def is_full(values: Any) -> bool:
        return isinstance(values, list | tuple) and len(values) == size

    if not is_full(rows) or not all(map(is_full, rows)):
        raise InputError(f"{size} variables need {size} rows of {size} numbers.")
    matrix = np.empty((size, size))
    for i, row in enumerate(rows):
        with located(i):
            matrix[i] = [constant(entry, parameters) for entry in row]
    for i, j in np.argwhere(matrix != matrix.T):
        raise SettingError(
            f"row {i + 1}, column {j + 1} is {matrix[i, j]:g}. It must be {matrix[j, i]:g}, as in "
            f"row {j + 1}, column {i + 1}.",
            int(i),
        )
    return matrix


def _in_range(value: float) -> float:
    if not -1 <= value <= 1:
        raise InputError(f"a correlation lies between -1 and 1, and {value:g} does not.")
    return value


def _all_pairs(value: float, size: int) -> Floats:
    return np.where(np.eye(size), 1.0, value)


def _autoregressive(value: float, size: int) -> Floats:
    places = np.arange(size)
    return np.asarray(value ** np.abs(places[:, None] - places))
