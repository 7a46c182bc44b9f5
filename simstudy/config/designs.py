"""What a config says of the study's design, and which estimators can follow it."""

from dataclasses import dataclass

from simstudy.config.model import Config
from simstudy.estimands.base import Estimand
from simstudy.estimators.base import Estimator
from simstudy.estimators.missing import Missing


@dataclass(frozen=True)
class SamplingColumns:
    """The columns that say how the rows were sampled, under the names of their settings."""

    cluster: str | None = None
    sampling_weights: str | None = None
    sampling_strata: str | None = None

    @classmethod
    def of(cls, config: Config) -> "SamplingColumns":
        return cls(config.cluster, config.sampling_weights, config.sampling_strata)

    @property
    def named(self) -> dict[str, str]:
        return {setting: name for setting, name in vars(self).items() if name}

    def note(self) -> str | None:
        """What every table must say of the design."""
        words = {
            "sampling_weights": "sampling weights in {}",
            "cluster": "clusters in {}",
            "sampling_strata": "strata in {}",
        }
        parts = [words[setting].format(name) for setting, name in self.named.items()]
        return f"The analysis allows for the design: {'; '.join(parts)}." if parts else None


def design_refusal(estimator: Estimator, config: Config) -> str | None:
    """Why the estimator has no valid estimate and SE under the config's design, if so."""
    method, columns = estimator.method, SamplingColumns.of(config)
    if columns.sampling_weights and not estimator.takes_row_weights:
        return f"{method} does not take `sampling_weights`. Use iptw, aipw or tmle."
    if columns.sampling_strata and estimator.bootstrap and not estimator.takes_row_weights:
        return f"{method} has no bootstrap within `sampling_strata`. Remove `bootstrap`."
    # A model's own SE may be set beside clustered ones, and a mixed model's allows for clusters.
    allowed = ["cluster"] if estimator.gives_coefficient else []
    ignored = [name for name in columns.named if name not in allowed]
    if ignored and estimator.se == "classical" and not estimator.bootstrap:
        return f"a classical SE does not allow for `{ignored[0]}`. Remove `se`."
    if columns.named and estimator.se == "robust" and not estimator.robust_se_takes_clusters:
        return f"{method}'s robust SE is for independent rows. Use `se: corrected`."
    return None


def missing_refusal(
    estimator: Estimator, estimand: Estimand, missing: Missing | None
) -> str | None:
    """Why the estimator cannot handle missing values in this way, if so."""
    if missing is None or missing.way != "weight":
        return None
    if estimator.missing_outcomes == "refused":
        return f"{estimator.method} does not take `missing: weight`. Impute, or use `drop`."
    if estimand.outcome.time or len(estimand.arms) < 2:
        what = "a time to an event" if estimand.outcome.time else estimand.name
        return f"`missing: weight` is not for {what}. Impute, or use `drop`."
    return None
