"""A Cox model of one 0/1 exposure, which needs only the two groups' totals at each event time."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.core.data import Floats
from simstudy.core.errors import FitError
from simstudy.learners.cox import PartialLikelihood, Ties, solve_cox
from simstudy.learners.risk_sets import GroupRiskSets, sums_by
from simstudy.weighting.follow_up import FollowUp

GROUPS = ("unexposed", "exposed")
EXPOSURE = np.array([[0.0, 1.0]])


@dataclass(frozen=True, eq=False)
class ExposureCox:
    """The fitted model.

    `emphasis` multiplies all the weights at each event time, and is taken as known.
    """

    follow_up: FollowUp
    emphasis: Floats | float
    log_ratio: float
    groups: GroupRiskSets
    point: PartialLikelihood

    @classmethod
    def of(cls, follow_up: FollowUp, ties: Ties, emphasis: Floats | float = 1.0) -> "ExposureCox":
        sets, times = follow_up.sets, len(follow_up.sets.times)
        if not times:
            raise FitError("there are no events")
        cells = follow_up.group[sets.cases].astype(np.intp) * times + sets.when
        failing = emphasis * sums_by(cells, follow_up.case_weights, 2 * times).reshape(2, times)
        at_risk = emphasis * follow_up.at_risk
        # Mantel and Haenszel's estimate is a close start. It is finite just where Cox's is.
        crossed = (failing * at_risk[::-1] / at_risk.sum(axis=0)).sum(axis=1)
        _require_maximum(failing, crossed)
        start = np.array([math.log(crossed[1] / crossed[0])])
        groups = GroupRiskSets(at_risk, failing, sets.tied)
        maximum, point = solve_cox(groups, EXPOSURE, ties, start)
        return cls(follow_up, emphasis, float(maximum.coefficients[0]), groups, point)

    @property
    def events(self) -> tuple[int, int]:
        """The number of events among the unexposed, then among the exposed."""
        exposed = self.follow_up.group[self.follow_up.sets.cases]
        return len(exposed) - int(exposed.sum()), int(exposed.sum())

    @cached_property
    def information(self) -> Floats:
        """Each event time's part of the information."""
        ratio = self.point.ratios[1]
        at_risk, failing = ratio * self.groups.at_risk[1], ratio * self.groups.failing[1]
        a, b, c = (each[0] for each in self._terms)
        return np.asarray(self.point.events * c - at_risk * a + failing * b)

    @property
    def residuals(self) -> Floats:
        """The exposed's observed less expected events at each time (Schoenfeld 1982)."""
        return np.asarray(self.groups.failing[1] - self.point.events * self._terms[2][0])

    def derivatives(self, factors: Floats | float) -> tuple[Floats, Floats]:
        """The derivatives of sum(factors * residuals), as `FollowUp.influence` takes them."""
        (a, b, c), sums, sets = self._terms, self.point.sums, self.follow_up.sets
        x, ratios, factors = EXPOSURE.T, self.point.ratios[:, None], factors * self.emphasis
        of_at_risk = factors * ratios * (a - x * sums[0])
        of_failing = factors * (x - c + ratios * (x * sums[1] - b))
        return of_at_risk[None], of_failing[self.follow_up.group[sets.cases], sets.when][None]

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats]:
        return self.point.residual_terms(self.groups, EXPOSURE)


def _require_maximum(failing: Floats, crossed: Floats) -> None:
    """Refuse an infinite ratio: each group needs an event while the other is at risk."""
    for arm, group in enumerate(GROUPS):
        if not failing[arm].any():
            raise FitError(f"there are no events among the {group}, so no finite hazard ratio")
    for arm, group in enumerate(GROUPS):
        if not crossed[arm]:
            raise FitError(
                f"the {group} have events only when none of the {GROUPS[1 - arm]} is at risk, "
                "so there is no finite hazard ratio"
            )
