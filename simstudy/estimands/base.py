"""The base class of estimands."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from simstudy.core.data import TWO_ARMS, Data, Floats
from simstudy.estimands.e_values import EValueScale
from simstudy.estimands.outcome import ONE_COLUMN, TIME_TO_EVENT, Outcome
from simstudy.estimands.risk import Risk
from simstudy.estimands.subgroup import Subgroup
from simstudy.estimands.summaries import MEAN, Summary
from simstudy.formula.expression import Expression
from simstudy.weighting.populations import ALL, TREATED, Population

SIGNS = np.array([-1.0, 1.0])
Kind = TypeVar("Kind", bound="Estimand")


@dataclass(frozen=True)
class Estimand:
    """A contrast of the arms' means in a population: by default their difference.

    A subclass changes what is averaged (`summary`, `outcomes`, `arms`), or how the means are
    compared (`link`, `outcome_weights`). Estimators, inference and the truth need nothing more.
    """

    name: str
    """As a config spells it."""
    outcome: Outcome
    population: Population = ALL
    threshold: float | None = None
    at: float | None = None
    arm_names: tuple[str, ...] = TWO_ARMS
    """The names of all the treatment's arms, the reference first."""
    arm: int = 1
    """The arm that is compared with the reference."""
    subgroup: Subgroup | None = None
    term: str | None = None
    """For a coefficient, its term, if that is not the method's default."""
    stated_truth: Expression | None = field(default=None, compare=False)
    beside: tuple[Summary, ...] = field(default=(), compare=False)
    """The summaries of a curve that are estimated in one pass, its own among them."""

    revision: ClassVar[int] = 1
    """Raise this when a change alters its value, so that stored results are computed again."""
    words: ClassVar[str] = "difference"
    outcome_forms: ClassVar[tuple[tuple[str, ...], ...]] = (ONE_COLUMN, TIME_TO_EVENT)
    own_population: ClassVar[Population | None] = None
    """The population that its name fixes, as `att` does."""
    adapts_population: ClassVar[bool] = True
    """With no population given, whether a method that cannot serve everyone may use its own."""
    options: ClassVar[Mapping[str, bool]] = {"at": True}
    """Which options it takes, and whether each is required. `at` is only for events in time."""
    is_ratio: ClassVar[bool] = False
    """A ratio is held as its logarithm, on which intervals and performance are computed."""
    is_over_follow_up: ClassVar[bool] = False
    """Whether it sums up all the time until `at`, so that headings say "up to" that time."""
    is_of_a_model: ClassVar[bool] = False
    """Whether it is part of a method's own model, so that a study must state its truth."""
    takes_episodes: ClassVar[bool] = False
    """Whether exposure may vary in time."""
    collapsible: ClassVar[bool] = True
    """If not, an effect that is the same in every row still differs from the population's."""

    e_value_scale: ClassVar[EValueScale | None] = None
    """How it is put on the scale of a risk ratio, if it has an E-value."""
    is_auxiliary: ClassVar[bool] = False
    """Whether it only goes with another estimand's result, as a point of its curve does."""

    def as_kind(self, kind: type[Kind], **changes: Any) -> Kind:
        """Another kind of estimand, for the same outcome, arms and population."""
        shared = {each.name for each in fields(self)} & {each.name for each in fields(kind)}
        return kind(**{name: getattr(self, name) for name in shared} | changes)

    @property
    def label(self) -> str:
        """Its short name in tables, such as `risk ratio in the treated`."""
        return f"{self.words} {self.population.words}".strip()

    @property
    def phrase(self) -> str:
        """Its label, spelt out for a manuscript."""
        return self.label

    @property
    def in_treated(self) -> bool:
        return self.population == TREATED

    @cached_property
    def arms(self) -> tuple[int, ...]:
        """The arms whose means it needs, the reference first."""
        return (0, self.arm)

    @cached_property
    def estimated_arms(self) -> tuple[int, ...]:
        """The arms whose means one call of an estimator gives, for all comparisons to share."""
        return self.arms if len(self.arm_names) == 2 else tuple(range(len(self.arm_names)))

    @cached_property
    def summary(self) -> Summary:
        """The outcome's mean; or for a time to an event, the risk by `at`."""
        if self.at is None or not self.outcome.time:
            return MEAN
        return Risk(self.at, self.outcome.cause or 1)

    @cached_property
    def outcomes(self) -> dict[str, str]:
        """Each column whose means it needs, with the role of the model of that column."""
        return {self.outcome.main: "q"}

    @property
    def outcome_weights(self) -> tuple[float, ...]:
        """The multipliers of the effects on its `outcomes`, whose sum is the estimand."""
        return (1.0,)

    def link(self, means: Floats) -> tuple[Floats, Floats]:
        """The means on the scale where they are subtracted, and the derivative of that scale."""
        return means, np.ones_like(means)

    def contrast(self, means: Floats) -> tuple[Floats, Floats]:
        """The effect on one outcome, and its gradient. The last axis of `means` is the arms."""
        linked, slopes = self.link(means)
        signs = SIGNS[-len(self.arms) :]
        return linked.dot(signs), slopes * signs

    @classmethod
    def outcome_refusal(cls, outcome: Outcome) -> str | None:
        """Why an outcome of one of its forms still cannot have this estimand, if so."""
        return None

    def outcome_problem(self, y: Floats) -> str | None:
        """Why an outcome with these values cannot have this estimand, if so."""
        return self.outcome.event_problem(y) if self.outcome.time else None

    def outcome_note(self, y: Floats) -> str | None:
        """What a reader must know of it for an outcome with these values, if anything."""
        return None

    def sample_problem(self, data: Data) -> str | None:
        """Why this data set has no estimate of it, whatever a model predicts, if so."""
        return self.outcome_problem(data.y) or self.summary.sample_problem(data, self.arms)

    def content(self) -> dict[str, Any]:
        """All that decides its value, for the store's keys."""
        options = {"threshold": self.threshold, "at": self.at}
        return {
            "name": self.name,
            **({"revision": self.revision} if self.revision > 1 else {}),
            "outcome": self.outcome.model_dump(exclude_none=True),
            **({} if self.arm_names == TWO_ARMS else {"arms": self.arm_names, "arm": self.arm}),
            **({"subgroup": self.subgroup.label} if self.subgroup else {}),
            "population": self.population.name,
            **{key: value for key, value in options.items() if value is not None},
        }
