"""One arm's risk at one time, from which curves are drawn."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.data import Floats
from simstudy.estimands.base import Estimand


@dataclass(frozen=True, kw_only=True)
class CurvePoint(Estimand):
    """The risk in the arm `shown`. Both arms are estimated, as for their contrast."""

    shown: int

    words = "risk"
    is_auxiliary = True

    def contrast(self, means: Floats) -> tuple[Floats, Floats]:
        chosen = np.equal(self.arms, self.shown).astype(float)
        return means.dot(chosen), np.broadcast_to(chosen, means.shape)
