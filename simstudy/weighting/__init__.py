"""From a score to weights or matched sets, and the populations that they stand for."""
