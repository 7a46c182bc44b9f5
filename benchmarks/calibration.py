"""How often calibrated 95% intervals cover, by the number of negative controls.

python -m benchmarks.calibration
"""

import numpy as np

from simstudy.inference.empirical_null import IntegratedNull, fit_null

REPLICATIONS = 1000
CONTROLS = (10, 20, 69)
MEAN_BIAS, OUTCOME_SE = 0.2, 0.05
SETTINGS = ((0.1, 0.5, 0.1), (0.1, 0.5, 0.2), (0.1, 0.5, 0.4), (0.02, 0.1, 0.2))
"""The least and the greatest of the controls' SEs, and the SD of the bias."""


def coverage(controls, low, high, sd):
    """In percent: with the null plugged in, and integrated over."""
    rng, covered = np.random.default_rng(1), []
    for _ in range(REPLICATIONS):
        ses = rng.uniform(low, high, controls)
        estimates = rng.normal(MEAN_BIAS, np.hypot(ses, sd))
        error = rng.normal(MEAN_BIAS, np.hypot(OUTCOME_SE, sd))
        nulls = fit_null(estimates, ses), IntegratedNull.of(estimates, ses)
        found = (null.calibrate(error, OUTCOME_SE) for null in nulls)
        covered.append([each.ci_low <= 0 <= each.ci_high for each in found])
    return 100 * np.mean(covered, axis=0)


def main():
    print(f"| coverage (%): plug-in, default | {' | '.join(f'{k} controls' for k in CONTROLS)} |")
    print("|---|" + "--:|" * len(CONTROLS))
    for low, high, sd in SETTINGS:
        cells = ("{:.1f}, {:.1f}".format(*coverage(count, low, high, sd)) for count in CONTROLS)
        print(f"| controls' SEs {low} to {high}, bias with SD {sd} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
