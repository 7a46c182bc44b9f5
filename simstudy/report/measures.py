"""Performance measures, each with its Monte Carlo SE and its own count of replicates.

The source is Morris, White and Crowther (2019), Statistics in Medicine 38:2074, Table 6, as R's
rsimsum computes it. Below, e is an estimate, s its SE, θ the truth and n the count. Spread is that
of the errors e - θ, which is the spread of e unless θ varies between replicates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.core.data import Floats
from simstudy.report.glossary import NEAR_ZERO_IN_MCSES
from simstudy.report.replicates import Replicates, by_line
from simstudy.report.segments import Indices, Measured, ratio
from simstudy.study.results import Line, Manifest, Results
from simstudy.study.stored import key_columns


@dataclass(frozen=True, eq=False)
class Performance:
    """A study with its measures: row k of `measures` belongs to `manifest.lines[k]`."""

    results: Results
    replicates: Replicates
    measures: pd.DataFrame

    @property
    def manifest(self) -> Manifest:
        return self.results.manifest

    def column(self, name: str) -> Floats:
        return self.measures[name].to_numpy(dtype=float)


def summarise(results: Results) -> pd.DataFrame:
    """The content of `summary.csv`: a row for each line of the manifest, in its order."""
    return summary_of(assess(results))


def summary_of(study: Performance) -> pd.DataFrame:
    return beside_keys(study.manifest.lines, study.measures, np.arange(len(study.measures)))


def beside_keys(lines: Sequence[Line], values: pd.DataFrame, line_of_row: Indices) -> pd.DataFrame:
    """`values`, after the keys, scenario and estimator of the line that each row is for."""
    taken = {"study", *values}
    keys = key_columns(lines).rename(columns=lambda key: f"grid_{key}" if key in taken else key)
    return pd.concat([keys.reindex(line_of_row).set_index(values.index), values], axis=1)


def assess(results: Results) -> Performance:
    manifest, rows = results.manifest, by_line(results)
    truths = [manifest.truths[line.truth_key] for line in manifest.lines]
    truth_mcse = np.array([truth.mcse for truth in truths])
    # An estimator that explodes may overflow a fourth power. Its measure is then infinite.
    with np.errstate(over="ignore", invalid="ignore"):
        measures = _all_measures(rows, truth_mcse)
    used = measures["bias"].n
    label_column = "estimand_label" if "estimand" in manifest.grid_keys else "estimand"
    columns = {
        "truth": [truth.value for truth in truths],
        "replications": used,
        "failed": rows.lines.sizes - used,
        **{name: measure.value for name, measure in measures.items()},
        **{f"{name}_mcse": measure.mcse for name, measure in measures.items()},
        **{f"{name}_n": measure.n for name, measure in measures.items()},
        "flagged": rows.lines.count(rows.flagged),
        "truth_mcse": truth_mcse,
        label_column: [line.estimand for line in manifest.lines],
    }
    if manifest.synthetic:
        columns["cohort"] = "synthetic"
    return Performance(results, rows, pd.DataFrame(columns))


def _all_measures(rows: Replicates, truth_mcse: Floats) -> dict[str, Measured]:
    lines = rows.lines
    bias, mse, spread = lines.mean(rows.error), lines.mean(rows.error**2), variance(rows)
    model_se = root(lines.mean(rows.se**2))
    return {
        "bias": bias,
        "relative_bias_pct": relative_bias(rows, truth_mcse),
        "variance": spread,
        "rmse": root(mse),
        "coverage_pct": coverage(rows, rows.truth),
        "mean_estimate": lines.mean(rows.estimate),
        "mse": mse,
        "empirical_se": empirical_se(spread),
        "model_se": model_se,
        "model_se_error_pct": model_se_error(model_se, empirical_se(spread)),
        "bias_eliminated_coverage_pct": coverage(rows, rows.truth + lines.spread(bias.value)),
        "ci_width": lines.mean(rows.high - rows.low),
        "power_pct": power(rows),
        "median_bias": lines.median(rows.error),
        "median_absolute_error": lines.median(np.abs(rows.error)),
    }


def relative_bias(rows: Replicates, truth_mcse: Floats) -> Measured:
    """100 mean((e - θ)/θ): positive when estimates lie further from 0 than the truth does.

    It is undefined where θ cannot be told from 0, or takes both signs.
    """
    lines = rows.lines
    margin = lines.spread(NEAR_ZERO_IN_MCSES * truth_mcse)
    clear_of_zero = np.maximum(lines.count(rows.truth > margin), lines.count(rows.truth < -margin))
    defined = lines.spread(clear_of_zero == lines.known(rows.truth))
    return lines.mean(rows.error / np.where(defined, rows.truth, np.nan)).in_percent()


def variance(rows: Replicates) -> Measured:
    """V = Σ(e - mean e)²/(n - 1), with SE √((m4 - V²(n - 3)/(n - 1))/n).

    m4 is the fourth central moment, so heavy tails widen the SE as they should.
    """
    n, squares = rows.lines.known(rows.error), rows.lines.centred(rows.error) ** 2
    value = ratio(rows.lines.sum(squares), n - 1)
    excess = rows.lines.average(squares**2) - value**2 * ratio(n - 3, n - 1)
    return Measured(value, np.sqrt(ratio(np.maximum(excess, 0), n)), n)


def empirical_se(spread: Measured) -> Measured:
    """E = √V, with SE E/√(2(n - 1))."""
    mcse = np.sqrt(ratio(spread.value, 2 * (spread.n - 1)))
    return Measured(np.sqrt(spread.value), mcse, spread.n)


def root(mean: Measured) -> Measured:
    """√M, with the delta method's SE(M)/(2√M): the RMSE, and the model SE √mean(s²)."""
    value = np.sqrt(mean.value)
    return Measured(value, np.where(mean.mcse == 0, 0, ratio(mean.mcse, 2 * value)), mean.n)


def model_se_error(model: Measured, empirical: Measured) -> Measured:
    """100(S/E - 1), with SE 100(S/E)√((SE(S)/S)² + (SE(E)/E)²)."""
    quotient = ratio(model.value, empirical.value)
    mcse = ratio(np.hypot(model.mcse, quotient * empirical.mcse), empirical.value)
    return Measured(quotient - 1, mcse, model.n).in_percent()


def coverage(rows: Replicates, target: Floats) -> Measured:
    """The percentage of intervals that hold the target, ends included."""
    return rows.lines.share(rows.covers(target), among=rows.has_interval).in_percent()


def power(rows: Replicates) -> Measured:
    """The percentage of intervals that exclude 0."""
    return rows.lines.share(~rows.covers(0), among=rows.has_interval).in_percent()
