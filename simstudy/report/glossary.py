"""What tables, figures and the page call each measure, and how they print it."""

from dataclasses import dataclass, replace

from simstudy.study.results import Manifest


@dataclass(frozen=True)
class Measure:
    """`decimals` is None where the study's scale decides. `ideal` is the value to hope for."""

    title: str
    meaning: str
    decimals: int | None = None
    ideal: float = 0.0
    is_size: bool = False


_MEASURES = {
    "bias": Measure("Bias", "The mean of estimate minus truth."),
    "relative_bias_pct": Measure(
        "Relative bias (%)",
        "The mean of (estimate - truth)/truth: positive when estimates overshoot, away from 0. "
        "Undefined when the truth cannot be told from 0.",
        decimals=1,
    ),
    "variance": Measure(
        "Variance", "The variance of the estimates about their mean.", is_size=True
    ),
    "rmse": Measure("RMSE", "The root of the mean squared error.", is_size=True),
    "coverage_pct": Measure(
        "CI coverage (%)", "The share of intervals that hold the truth.", decimals=0
    ),
    "empirical_se": Measure("Empirical SE", "The SD of the estimates.", is_size=True),
    "model_se": Measure("Model SE", "The root of the mean squared reported SE.", is_size=True),
    "model_se_error_pct": Measure(
        "Error of model SE (%)", "How far the model SE exceeds the empirical SE.", decimals=1
    ),
    "bias_eliminated_coverage_pct": Measure(
        "Coverage without bias (%)",
        "The share of intervals that hold the mean estimate.",
        decimals=0,
    ),
    "ci_width": Measure("Interval width", "The mean width of the intervals.", is_size=True),
    "power_pct": Measure("Power (%)", "The share of intervals that exclude 0.", decimals=0),
    "median_bias": Measure("Median bias", "The median of estimate minus truth."),
    "median_absolute_error": Measure(
        "Median absolute error",
        "The median distance from the truth, which a few wild estimates do not move.",
        is_size=True,
    ),
}

ACCURACY = (
    "bias",
    "relative_bias_pct",
    "empirical_se",
    "rmse",
    "median_bias",
    "median_absolute_error",
)
INTERVALS = (
    "coverage_pct",
    "bias_eliminated_coverage_pct",
    "model_se",
    "model_se_error_pct",
    "ci_width",
    "power_pct",
)


def glossary(*manifests: Manifest) -> dict[str, Measure]:
    """Each measure by its column, with coverage judged against these studies' confidence level."""
    levels = " or ".join(dict.fromkeys(manifest.level_pct for manifest in manifests))
    nominal, coverage = 100 * manifests[0].level, _MEASURES["coverage_pct"]
    unbiased = "bias_eliminated_coverage_pct"
    return _MEASURES | {
        "coverage_pct": replace(coverage, title=f"{levels} {coverage.title}", ideal=nominal),
        unbiased: replace(_MEASURES[unbiased], ideal=nominal),
    }
