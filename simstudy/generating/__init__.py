"""Draw data sets: distributions, the copula, plasmodes and the synthetic cohort."""
