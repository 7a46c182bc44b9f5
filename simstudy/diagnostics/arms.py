"""What tables call the arms, and the order in which they list them."""

from simstudy.core.data import Data


def arm_names(data: Data) -> dict[int, str]:
    """Each arm's name by its code, with the reference (code 0) last."""
    return {code: data.arm_names[code] for code in (*range(1, len(data.arm_names)), 0)}
