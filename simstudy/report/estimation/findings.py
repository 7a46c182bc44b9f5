"""What an analysis of real data found, as DataFrames."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.analyse import Result
from simstudy.analysis.follow_up import CurveResults
from simstudy.config.model import Config, Diagnostics
from simstudy.config.requests import Listed
from simstudy.core.data import Data, is_binary
from simstudy.core.threads import one_thread
from simstudy.diagnostics.arms import arm_names
from simstudy.diagnostics.balance import BalanceRow, Denominator, balance_rows
from simstudy.diagnostics.follow_up import FollowUpRow, follow_up_rows
from simstudy.diagnostics.learners import MODELS, LearnerRow, learner_rows
from simstudy.diagnostics.overlap import OverlapRow, overlap_rows
from simstudy.diagnostics.weights import WeightsRow, weights_rows
from simstudy.inference.interaction import Interaction
from simstudy.periods.histories import Histories
from simstudy.reading.cohort import Cohort
from simstudy.report.estimation.controls import control_frames
from simstudy.report.estimation.estimate_row import estimate_row
from simstudy.report.estimation.follow_up import Curve, curves_frame, curves_of
from simstudy.report.estimation.increments import INCREMENT_COLUMNS, increments_row
from simstudy.report.estimation.regime_curves import regime_curves
from simstudy.report.followers import followers_frame
from simstudy.report.interactions import interaction_frame
from simstudy.report.layout import grouped, short_names
from simstudy.study.results import Manifest
from simstudy.study.stored import key_columns

UNADJUSTED, WHOLE_SAMPLE = "unadjusted", "all"


@dataclass(frozen=True, eq=False)
class Analysed:
    """An analysis's data and results.

    `results`, any `controls`, and the data sets in `samples` go with `entries`.
    """

    samples: Sequence[Sequence[Data]]
    config: Config
    observed: Data
    """The rows before any missing value was seen to."""
    cohort: Cohort
    entries: Sequence[Listed]
    results: Sequence[Result]
    controls: Sequence[dict[str, Result]] = ()
    proportional_hazards_p: Mapping[int, float] = field(default_factory=dict)
    curve_points: Callable[[], CurveResults] = list

    @property
    def balance_sd(self) -> Denominator:
        return (self.config.diagnostics or Diagnostics()).sd


class Shared(NamedTuple):
    """Weights, a score or a model's details, for each data set, and the lines that use them."""

    values: list[Any]
    lines: list[int]
    name: str
    used_by: str
    datasets: Sequence[Data]
    subgroup: str

    @property
    def title(self) -> str:
        return self.name if self.subgroup == WHOLE_SAMPLE else f"{self.name}, {self.subgroup}"

    def after(self, model: str) -> str:
        """Such as `logistic (iptw)`, but with no brackets within brackets."""
        return f"{model}, {self.title}" if "(" in self.title else f"{model} ({self.title})"


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The results of `estimate`. Each table is made when it is first read, to save time.

    Weights and models that several estimators share are named after the first of them.
    """

    manifest: Manifest
    _analysed: Analysed

    @property
    def data_digest(self) -> str:
        """A digest of the columns and rows that the analysis read, whatever the file's format."""
        return self._analysed.cohort.digest

    @property
    def balance_sd(self) -> Denominator:
        return self._analysed.balance_sd

    @property
    def first_of_two_levels(self) -> list[str]:
        """The covariates in `balance` that only mirror another."""
        data = self._analysed.observed
        return [f"{name} = {each[0]}" for name, each in data.levels.items() if len(each) == 2]

    def compares_risks(self, line: int) -> bool:
        summary = self._analysed.entries[line].request.estimand.summary
        events = summary.events(self._analysed.samples[line][0])
        priced = self._analysed.entries[line].request.estimand.threshold is not None
        return events is not None and not priced and is_binary(events[~np.isnan(events)])

    def adjusts(self, line: int) -> bool:
        """Whether the line's estimator does anything about confounding."""
        request, parts = self._analysed.entries[line].request, self._analysed.results[line].parts
        weighs = any(part.weights is not None for part in parts)
        return bool(request.models.keys() & {"q", "g"}) or (weighs and "c" not in request.models)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each line. A ratio is given as such, with the SE of its logarithm."""
        analysed, keys = self._analysed, key_columns(self.manifest.lines)
        lines = zip(analysed.entries, analysed.results, analysed.samples, strict=True)
        values = pd.DataFrame(
            estimate_row(entry.request.estimand, result, sample[0], self.manifest.level)
            for entry, result, sample in lines
        )
        if p_values := analysed.proportional_hazards_p:
            values["proportional_hazards_p"] = pd.Series(p_values)
        return pd.DataFrame({**keys, **values})

    @cached_property
    def risk_curves(self) -> list[Curve]:
        analysed = self._analysed
        of_lines = analysed.results, analysed.entries, analysed.samples, self.manifest
        if analysed.config.periods:
            return regime_curves(*of_lines)
        return curves_of(analysed.curve_points(), *of_lines)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """For a time to an event, each arm's risk over time, and the number at risk."""
        return curves_frame(self.risk_curves, self.manifest.lines)

    @cached_property
    def follow_up(self) -> pd.DataFrame:
        """For a time to an event, each arm's events and person-time."""
        analysed, rows = self._analysed, []
        if (outcome := analysed.entries[0].request.estimand.outcome).time:
            for subgroup, lines in self._lines_by_subgroup.items():
                found = follow_up_rows(analysed.samples[lines[0]], outcome.cause or 1)
                rows += [(subgroup, *row) for row in found]
        return self._with_keys_used(pd.DataFrame(rows, columns=["subgroup", *FollowUpRow._fields]))

    @cached_property
    def balance(self) -> pd.DataFrame:
        """Each covariate's means and measures of balance, under each weighting."""
        weightings, rows = self._shared(attrgetter("weights")), []
        for subgroup, lines in self._lines_by_subgroup.items():
            own = [each for each in weightings if each.subgroup == subgroup]
            first = self._analysed.samples[lines[0]]
            rows += [(subgroup, *row) for row in _balance(first, own, self.balance_sd)]
        columns = ["subgroup", *BalanceRow._fields]
        columns.insert(columns.index("variance_ratio"), "used_by")
        return self._with_keys_used(pd.DataFrame(rows, columns=columns))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each arm's effective size and largest weight, under each weighting."""
        lines = self._analysed.cohort.lines
        with one_thread():
            rows = [
                (each.subgroup, each.name, *row[:-1], lines[row.largest_id], each.used_by)
                for each in self._shared(attrgetter("weights"))
                for row in weights_rows(each.datasets, each.values)
            ]
        columns = ["subgroup", "weighting", *WeightsRow._fields[:-1], "largest_line", "used_by"]
        return self._with_keys_used(pd.DataFrame(rows, columns=columns))

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """For each estimator and column of `subgroups`, the test that the effect is the same."""
        return interaction_frame(self.manifest, self.tests)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The tests of interaction, each with the position of its first subgroup's `line`."""
        results = enumerate(self._analysed.results)
        rows = [(line, *result.interaction) for line, result in results if result.interaction]
        return pd.DataFrame(rows, columns=["line", *Interaction._fields])

    @cached_property
    def followers(self) -> pd.DataFrame:
        """With `periods`: how many follow each regime in each period, and their weights."""
        parts = (result.parts for result in self._analysed.results)
        rows = [each[0].details.get("followers", ()) if each else () for each in parts]
        return followers_frame(self.manifest, rows)

    @cached_property
    def overlap(self) -> pd.DataFrame:
        """Each arm's range of each propensity score, and a histogram of its logit."""
        rows, scores = [], self._shared(attrgetter("score"))
        for each in sorted(scores, key=lambda each: each.subgroup != WHOLE_SAMPLE):
            request = self._analysed.entries[each.lines[0]].request
            # Without g it is a disease risk score, which need not be a probability.
            if g := request.models.get("g"):
                found = overlap_rows(each.datasets, each.values, request.estimand.arm)
                rows += [(each.after(g.learner), *row, each.used_by) for row in found]
        return pd.DataFrame(rows, columns=["score", *OverlapRow._fields, "used_by"])

    @cached_property
    def learners(self) -> pd.DataFrame:
        """What each model chose, such as the super learner's weights."""
        arms = arm_names(self._analysed.samples[0][0]).values()
        rows = [
            (each.after(model), *row, each.used_by)
            for model in MODELS
            for each in self._shared(partial(_details, model))
            for row in learner_rows(each.values, arms)
        ]
        return pd.DataFrame(rows, columns=["model", *LearnerRow._fields, "used_by"])

    @cached_property
    def priced(self) -> Manifest:
        """The manifest of `increments`: the lines of net benefit, without their thresholds."""
        lines = [self.manifest.lines[at].without("threshold") for at in self.priced_lines]
        return self.manifest.model_copy(update={"lines": tuple(lines)})

    @cached_property
    def increments(self) -> pd.DataFrame:
        """For net benefit, the effects on QALYs and on cost, their covariance and their ratio."""
        results, level = self._analysed.results, self.manifest.level
        found = (increments_row(results[at].pooled, level) for at in self.priced_lines)
        values = pd.DataFrame(found, columns=INCREMENT_COLUMNS)
        return key_columns(self.priced.lines).join(values)

    @cached_property
    def priced_lines(self) -> list[int]:
        """The first line of each net benefit, whose increments are the same at every threshold."""
        first: dict[Hashable, int] = {}
        for at, entry in enumerate(self._analysed.entries):
            if entry.request.estimand.threshold is not None:
                cell = self.manifest.lines[at].without("threshold").cell
                first.setdefault((entry.scenario, entry.name, *cell.items()), at)
        return list(first.values())

    @property
    def negative_controls(self) -> pd.DataFrame:
        """Each estimator's result for each control, as it is and calibrated."""
        return self._controls[0]

    @property
    def calibration(self) -> pd.DataFrame:
        """Each estimator's coverage, RMSE and empirical null, and its calibrated estimate."""
        return self._controls[1]

    def controls_of(self, line: int) -> pd.DataFrame:
        """One line's rows of `negative_controls`."""
        count = len(self._analysed.controls[line])
        return self.negative_controls[line * count : (line + 1) * count]

    @cached_property
    def _controls(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        manifest, analysed = self.manifest, self._analysed
        return control_frames(
            manifest.lines,
            analysed.results,
            analysed.controls,
            manifest.level,
            analysed.config.calibration == "plug_in",
        )

    def _shared(self, pick: Callable[[Any], Any]) -> list[Shared]:
        """The distinct things that `pick` finds in the results' parts, in order of first use."""
        found: list[tuple[list[Any], list[int]]] = []
        samples = self._analysed.samples
        for position, result in enumerate(self._analysed.results):
            values = [pick(part) for part in result.parts]
            if not values or any(value is None for value in values):
                continue
            same = (
                lines
                for known, lines in found
                if samples[lines[0]] is samples[position]
                and all(map(np.array_equal, known, values))
            )
            if (users := next(same, None)) is None:
                found.append((values, users := []))
            users.append(position)
        shared = []
        for values, users in found:
            subgroup = self._subgroup_of(users[0])
            first, *others = short_names(self.manifest, users, self._lines_by_subgroup[subgroup])
            name = f"{first} (weighted)" if first == UNADJUSTED else first
            used_by = ", ".join([first, *others])
            shared.append(Shared(values, users, name, used_by, samples[users[0]], subgroup))
        return shared

    def _subgroup_of(self, line: int) -> str:
        return str(self.manifest.lines[line].cell.get("subgroup", WHOLE_SAMPLE))

    @cached_property
    def _lines_by_subgroup(self) -> dict[str, list[int]]:
        return grouped(range(len(self.manifest.lines)), self._subgroup_of)

    def _with_keys_used(self, frame: pd.DataFrame) -> pd.DataFrame:
        unused = [key for key in ("subgroup", "comparison") if key not in self.manifest.grid_keys]
        return frame.drop(columns=unused, errors="ignore")


def _balance(
    first: Sequence[Data], weightings: Sequence[Shared], sd: Denominator
) -> Iterator[tuple[Any, ...]]:
    """One subgroup's balance: unadjusted in the `first` sample, then under each weighting."""
    has_arms = first[0].treatment and not isinstance(first[0], Histories)
    if not has_arms or not all(len(rows) for rows in first[0].arms):
        return
    by_sample: dict[int, list[Shared]] = {id(first): []}
    by_sample |= grouped(weightings, lambda each: id(each.datasets))
    for position, own in enumerate(by_sample.values()):
        names = [(UNADJUSTED, ""), *((each.name, each.used_by) for each in own)]
        with one_thread():
            found = balance_rows(
                own[0].datasets if own else first, [each.values for each in own], sd
            )
        for row in found:
            if row.weighting or not position:
                name, used_by = names[row.weighting]
                yield name, *row[1:-2], used_by, *row[-2:]


def _details(model: str, part: Any) -> Any:
    return part.details.get(model)
