"""From influence values, resamples or imputations to standard errors and intervals."""
