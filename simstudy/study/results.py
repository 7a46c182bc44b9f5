"""Results as reports read them: a manifest and, for a study, a long table of replicates.

An analysis of real data is described as one data set without a truth.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from simstudy.config.grid import CellValue
from simstudy.config.tables import Tables

if TYPE_CHECKING:  # workers import this module, and have no use for pandas
    import pandas as pd

    from simstudy.config.requests import Listed
    from simstudy.diagnostics.replicates import Diagnosed

MANIFEST_FORMAT = 1
MAIN_TABLE = "main"
NO_TABLE = "none"
UNNAMED_ESTIMAND = "effect"
NUMBERS = ("estimate", "se", "ci_low", "ci_high")
REPLICATE_COLUMNS = ("replication", *NUMBERS, "status", "message")


class Truth(BaseModel, frozen=True):
    """The estimand's true value, and what else the same large draw shows."""

    value: float
    mcse: float = 0.0
    """Its own Monte Carlo SE: 0 where it is exact."""
    crude: float | None = None
    crude_mcse: float | None = None
    """What an unadjusted comparison of the arms converges to."""
    conditional: float | None = None
    """For a ratio, the effect within a row, where that is the same in all rows."""
    risks: tuple[float, ...] | None = None
    """For a contrast of the risks by some time, each arm's own."""
    treated_share: float | None = None
    g_density: tuple[tuple[float, ...], tuple[float, ...]] | None = Field(default=None, repr=False)
    """The density of the true g among controls, then treated, in equal bins over [0, 1]."""


class Solution(BaseModel, frozen=True):
    """The solved parameters of the grid cells that have the values in `cell`."""

    key: str
    """The digest of all that they depend on."""
    cell: dict[str, CellValue]
    equations: dict[str, str]
    values: dict[str, float]


class Line(BaseModel, frozen=True):
    """One estimator in one scenario and cell: a row of `summary.csv` or `estimates.csv`."""

    cell: dict[str, CellValue] = {}
    """The grid's values, and then the keys that tell estimands apart, such as `threshold`."""
    scenario: str
    estimator: str
    label: str
    """The estimator as tables print it."""
    table: str = MAIN_TABLE
    """`main`, the title of a separate table, or `none` for `summary.csv` alone."""
    description: str = ""
    """The method, its options and its models, in a sentence."""
    estimand: str = UNNAMED_ESTIMAND
    """A short name for use within a sentence, such as `ATE` or `log odds ratio in the treated`."""
    is_ratio: bool = False
    is_contrast: bool = True
    """Whether it compares arms, so that some value of it means no effect."""
    is_over_follow_up: bool = False
    """Whether it sums up all the time until `at`, and not the state at that time."""
    key: str = ""
    """The digest under which the store keeps its rows."""
    truth_key: str = ""

    @classmethod
    def of(
        cls,
        entry: "Listed",
        grid: Mapping[str, CellValue] | None = None,
        key: str = "",
        truth_key: str = "",
    ) -> "Line":
        """The line of a request. A ratio that is judged against a truth is judged as its log."""
        estimator, estimand = entry.request.estimator, entry.request.estimand
        return cls(
            cell={**(grid or {}), **entry.keys},
            scenario=entry.scenario,
            estimator=entry.name,
            label=estimator.printed_name,
            table=estimator.table,
            description=entry.request.describe(),
            estimand=f"log {estimand.label}" if estimand.is_ratio and truth_key else estimand.label,
            is_ratio=estimand.is_ratio,
            is_contrast=len(estimand.arms) != 1,
            is_over_follow_up=estimand.is_over_follow_up,
            key=key,
            truth_key=truth_key,
        )

    def without(self, key: str) -> "Line":
        cell = {name: value for name, value in self.cell.items() if name != key}
        return self.model_copy(update={"cell": cell})


class RowCounts(BaseModel, frozen=True):
    """How many rows were read, passed the filter, had a missing value, and were analysed."""

    read: int
    filtered: int
    incomplete: int
    used: int
    treated: int
    """Those in any arm but the reference."""
    gaps: dict[str, int]
    """The missing values in each column. The name is that of manifest.json's format."""
    periods: int = 0
    """Where treatment changes over time. `treated` then counts the first period's."""
    imputations: int
    arms: dict[str, int] = {}
    """The rows in each arm, where the arms have names of their own."""


class SampleDescription(BaseModel, frozen=True):
    """The real data of an analysis: their source, their columns' roles and their counts of rows."""

    source: str
    treatment: str
    treated: str | None
    arm_labels: dict[str, str] = {}
    """What the data call the `control` and `treated` arms, where the user had to say which."""
    outcomes: tuple[str, ...]
    outcome_words: str = ""
    """The outcome within a sentence, such as `time to death (months)`."""
    covariates: tuple[str, ...]
    rows: RowCounts

    @property
    def treatment_words(self) -> str:
        """The treatment within a sentence, such as `smoker (yes vs no)`."""
        if not self.arm_labels:
            return self.treatment
        return "{0} ({treated} vs {control})".format(self.treatment, **self.arm_labels)


class OutcomeSummary(BaseModel, frozen=True):
    """The distribution of a plasmode's real outcome, or of that drawn in one cell of its grid."""

    cell: dict[str, CellValue]
    mean: float
    sd: float
    zeros_pct: float
    percentiles: dict[int, float]


class Manifest(BaseModel, frozen=True):
    """The content of `manifest.json`: what was asked for, and how it ran."""

    format: int = MANIFEST_FORMAT
    name: str
    title: str
    aim: str = ""
    notes: tuple[str, ...] = ()
    """What every table of this study must say, such as settings that are inferences."""
    synthetic: bool = False
    """Whether its rows come from the stand-in cohort, which every output must then say."""
    diagnostics: bool = False
    seed: int | None = None
    level: float = 0.95
    """The confidence level of the estimates' intervals."""
    replications: int = 1
    shard: tuple[int, int] | None = None
    scenario_titles: dict[str, str] = {}
    lines: tuple[Line, ...]
    """In table order."""
    sample: SampleDescription | None = None
    """Only an analysis of real data has one."""
    truths: dict[str, Truth] = {}
    equations: tuple[str, ...] = ()
    """The data-generating process as plain text, a line for each variable."""
    solutions: tuple[Solution, ...] = ()
    tables: Tables = Tables()
    outcome_summaries: tuple[OutcomeSummary, ...] = ()
    """In a plasmode that rests on a real outcome: that outcome's, and then the drawn ones'."""
    variance_decimals: int | None = None
    """Fixed in the config, or else chosen from the size of the variances."""
    published: tuple[dict[str, str], ...] = ()
    """This study's rows of the CSV of published values that the config names."""
    config: dict[str, Any] = {}
    command: str = ""
    versions: dict[str, str] = {}
    timings: dict[str, float] = {}

    @property
    def grid_keys(self) -> list[str]:
        """The keys of the lines' cells, which are the first columns of every table of rows."""
        return list(dict.fromkeys(key for line in self.lines for key in line.cell))

    @property
    def rows(self) -> RowCounts:
        """An analysis's counts of rows."""
        if self.sample is None:
            raise AttributeError("a simulation study has no counts of rows")
        return self.sample.rows

    @property
    def level_pct(self) -> str:
        """The level as text, such as `95%`."""
        return f"{100 * self.level:.6g}%"


@dataclass(frozen=True, eq=False)
class Results:
    """A study's manifest and estimates.

    `replicates` has the grid's keys, `scenario`, `estimator` and `REPLICATE_COLUMNS`.

    Its rows are sorted by the first three, then by replication. A missing number is NaN.
    Where the truth differs between replicates, a further column `truth` holds it.
    """

    manifest: Manifest
    replicates: "pd.DataFrame"
    diagnostics: Mapping[str, "Diagnosed"] = field(default_factory=dict, kw_only=True)
    """By a line's key, in a study that asks for them."""
    interactions: "pd.DataFrame | None" = field(default=None, kw_only=True)
    """With subgroups, each replicate's tests, beside the position of their `line`."""
    mean_risks: Mapping[str, list[float]] = field(default_factory=dict, kw_only=True)
    """By the key of a line that has true `risks`, the mean of their estimates."""


def replication_numbers(replications: int, shard: tuple[int, int] | None) -> range:
    """The replicates that a shard computes.

    Shard I of N takes every Nth replicate from I, so shards extend as the study does.
    """
    first, step = shard or (1, 1)
    return range(first, replications + 1, step)
