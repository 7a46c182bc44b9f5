"""Every way of weighting besides the inverse of g, by the name that configs use."""

from simstudy.weighting.base import Weighting
from simstudy.weighting.cbps import cbps_weights
from simstudy.weighting.entropy import EntropyWeights

WEIGHTINGS: dict[str, Weighting] = {
    "entropy": Weighting(EntropyWeights.of),
    "cbps": Weighting(cbps_weights, takes_several_arms=False),
}
