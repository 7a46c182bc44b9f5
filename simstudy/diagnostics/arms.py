"""What tables call the arms, and the order in which they list them."""

from simstudy.core.data import Data
from simstudy.learners.per_arm import ARM_NAMES


def arm_names(data: Data) -> dict[int, str]:
    """Each arm's name by its code, with the reference (code 0) last."""
    codes = range(len(data.arms))
    labels = data.levels.get(data.treatment) or [f"arm {code}" for code in codes]
    names = ARM_NAMES if len(codes) == 2 else labels
    return {code: names[code] for code in (*codes[1:], 0)}
