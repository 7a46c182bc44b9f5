"""What an estimator gives back: a mean for each arm, and how each row bears on them."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace
from typing import Any, Literal

from simstudy.core.data import Floats, Ints
from simstudy.core.records import record

SeForm = Literal["corrected", "stacked", "robust", "classical"]


@record
class Means:
    """Estimates of one outcome's mean under each of some arms.

    values: one for each of `fits.arms`, in that order.
    influence: a row for each mean and a column for each row of data. Its product with its own
        transpose is the means' covariance. Without it, an SE needs the bootstrap.
    leverage: each row's share in its own fitted value, besides that which it has in Q and g.
    clusters: for rows that are not independent, a number from 0 for each one's group.
    independent_influence: further values of the same shape, for a textbook SE that takes two
        sources of error as independent.
    censoring_influence: further influence through a model of censoring, for a stacked SE.
    weights: each row's weight in a weighted or matched comparison, for balance checks.
    score: the score behind those weights, if it is not g.
    sets: finds each row's matched set or stratum, from 1; 0 for a row that is in none.
    flags: reasons to count this result apart from the clean ones.
    details: further JSON-like facts, which are stored with the result.
    df: the degrees of freedom of a t interval, where they do not follow from the arms' weights.
    """

    values: Floats
    influence: Floats | None = None
    leverage: Floats | float = 0.0
    clusters: Ints | None = None
    independent_influence: Floats | None = None
    censoring_influence: Floats | None = None
    weights: Floats | None = None
    score: Floats | None = None
    flags: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    sets: Callable[[], Ints] | None = None
    df: float | None = None

    def take(self, means: slice) -> "Means":
        """The same result for only some of its means."""

        def taken(values: Floats | None) -> Floats | None:
            return None if values is None else values[means]

        return replace(
            self,
            values=self.values[means],
            influence=taken(self.influence),
            independent_influence=taken(self.independent_influence),
            censoring_influence=taken(self.censoring_influence),
        )
