"""What tables, figures and the page call each measure, and how they print it."""

from dataclasses import dataclass, replace

from simstudy.study.results import Line, Manifest

NEAR_ZERO_IN_MCSES = 4


@dataclass(frozen=True)
class Measure:
    """A performance measure's wording.

    `decimals` is None where the study's scale decides. `ideal` is the value to hope for.
    """

    title: str
    meaning: str
    decimals: int | None = None
    ideal: float = 0.0
    is_size: bool = False

    @property
    def in_a_sentence(self) -> str:
        words = self.title.removesuffix(" (%)").rpartition("CI ")[2]
        return words if words.isupper() else words[0].lower() + words[1:]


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
    "mean_estimate": Measure("Mean estimate", "The mean of the estimates."),
    "mse": Measure("MSE", "The mean squared error.", is_size=True),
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
    "power_pct": Measure(
        "Power (%)",
        "The share of intervals that exclude 0. Where the truth is 0, it is the type I error.",
        decimals=0,
    ),
    "median_bias": Measure("Median bias", "The median of estimate minus truth."),
    "median_absolute_error": Measure(
        "Median absolute error",
        "The median distance from the truth, which a few wild estimates do not move.",
        is_size=True,
    ),
}

TYPE_I_ERROR = replace(_MEASURES["power_pct"], title="Type I error (%)", decimals=1)
SHARES = ("coverage_pct", "bias_eliminated_coverage_pct", "power_pct")
"""The measures that are percentages of the replicates."""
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
    nulls = {is_null(manifest, line) for manifest in manifests for line in manifest.lines}
    power = _MEASURES["power_pct"]
    if nulls == {True}:
        power = replace(TYPE_I_ERROR, ideal=100 - nominal)
    elif True in nulls:
        power = replace(TYPE_I_ERROR, title="Power or type I error (%)")
    return _MEASURES | {
        "power_pct": power,
        "coverage_pct": replace(coverage, title=f"{levels} {coverage.title}", ideal=nominal),
        unbiased: replace(_MEASURES[unbiased], ideal=nominal),
    }


def is_null(manifest: Manifest, line: Line) -> bool:
    """Whether the line compares arms whose true difference cannot be told from 0."""
    truth = manifest.truths.get(line.truth_key)
    return bool(line.is_contrast and truth and abs(truth.value) <= NEAR_ZERO_IN_MCSES * truth.mcse)
