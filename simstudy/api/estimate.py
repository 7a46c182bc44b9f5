"""Apply the estimators to the user's own data, through the same code as a replicate."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.analyse import Conditions
from simstudy.analysis.controls import by_control, control_requests, with_controls
from simstudy.analysis.failure import Failure
from simstudy.analysis.follow_up import (
    CurveResults,
    curve_requests,
    proportional_hazards_p,
    trend_requests,
)
from simstudy.analysis.imputation_model import ImputationModel
from simstudy.analysis.missing_values import complete
from simstudy.analysis.views import analyse_views, seed_of, within
from simstudy.api.folder import claim, replacing
from simstudy.api.options import Overrides, as_names
from simstudy.api.question import Question, Resolved, resolve
from simstudy.api.records import Records, for_arms_and_subgroups, read_records
from simstudy.config.load import ConfigSource
from simstudy.config.requests import (
    Listed,
    View,
    columns_modelled,
    listed,
    notes_on,
    treated_outcomes_only,
)
from simstudy.config.timeline import timeline_of
from simstudy.core.containment import contained
from simstudy.core.data import Data
from simstudy.core.errors import FitError, InputError
from simstudy.core.progress import Progress
from simstudy.core.seeds import Seed, digest
from simstudy.core.threads import Mapper, one_thread, over_threads, worker_count
from simstudy.diagnostics.arms import arm_names
from simstudy.report.estimation.findings import Analysed
from simstudy.report.estimation.write import OUTPUT_NAMES, Estimation, write_estimation
from simstudy.study.manifest import new_manifest
from simstudy.study.results import Line, Manifest, RowCounts, SampleDescription

__all__ = ["Estimation", "answer", "estimate"]


def estimate(
    frame_or_path: pd.DataFrame | str | os.PathLike[str] | None = None,
    *,
    treatment: str | Mapping[str, Any] | None = None,
    outcome: str | Mapping[str, str] | None = None,
    covariates: str | Sequence[str] | None = None,
    estimators: str | Sequence[str] = (),
    estimand: str | Mapping[str, Any] | Sequence[Any] | None = None,
    config: ConfigSource | None = None,
    scenarios: str | Sequence[str] | Mapping[str, Any] = (),
    overrides: Overrides = (),
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    figures: bool = True,
    rows: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Estimation:
    """Do what `simstudy estimate` does, and return the results. Only `out` makes it write files.

    `frame_or_path` is a DataFrame, a data file or a config. Any key of a config may be a keyword,
    as in `missing=5` or `data={"categorical": ["region"]}`, and so may `treated`, `reference`,
    `time`, `event`, `cause` and `filter`.
    `scenarios` defines them if it is a dict, and otherwise chooses among the config's.
    `rows` also writes `rows.csv`, which the result has as `rows` in any case.

    Bad input raises `InputError`. An estimator that fails is a row with the status `failed`.
    """
    settings |= {"treatment": treatment, "outcome": outcome}
    settings |= {"covariates": covariates, "estimand": estimand}
    if isinstance(scenarios, Mapping):
        settings["scenarios"], scenarios = scenarios, ()
    question = Question(
        config,
        frame_or_path if isinstance(frame_or_path, pd.DataFrame) else None,
        {key: value for key, value in settings.items() if value is not None},
        as_names(scenarios),
        as_names(estimators),
        overrides,
    )
    if isinstance(frame_or_path, str | os.PathLike):
        question = question.about(frame_or_path)
    elif question.frame is None and (frame_or_path is not None or config is None):
        raise InputError("give a pandas DataFrame, or the path of a data file or of a config.")
    folder = None if out is None else Path(out)
    return answer(question, folder, jobs, figures, progress or Progress(), rows)


def answer(
    question: Question,
    folder: Path | None,
    jobs: int | None,
    figures: bool,
    progress: Progress,
    rows: bool = False,
) -> Estimation:
    """Read the data, analyse them, and write the results if there is a `folder`."""
    jobs, started = worker_count(jobs), time.monotonic()
    resolved = resolve(question)
    records = read_records(question, resolved)
    resolved = for_arms_and_subgroups(resolved, records)
    if folder is not None:
        claim(folder, OUTPUT_NAMES, beside="estimates.csv")
    with contained(), over_threads(jobs) as mapper:
        analysed = _analysed(resolved, records, mapper, progress, with_curves=folder is not None)
    manifest = _manifest(
        question, resolved, records, analysed.samples[0], time.monotonic() - started
    )
    estimation = Estimation(manifest, analysed, folder)
    if folder is not None:
        progress.stage("writing the results")
        with replacing(folder, OUTPUT_NAMES) as draft:
            write_estimation(estimation, draft, figures=figures, rows=rows)
    return estimation


def _analysed(
    resolved: Resolved, records: Records, mapper: Mapper, progress: Progress, with_curves: bool
) -> Analysed:
    """Without `with_curves`, any curves wait until they are read, and then fit the models again."""
    config, entries = records.config, resolved.entries
    seed = Seed(digest(config.seed)).child("analysis")
    requests = [entry.request for entry in entries]
    controls, main = config.negative_controls, len(requests)
    requests += [each for entry in entries for each in control_requests(entry.request, controls)]
    trends, asked = trend_requests(entries), len(requests)
    points = list(curve_requests(entries, records.data)) if with_curves else []
    requests += [*trends.values(), *(point.request for point in points)]
    samples: dict[View, list[Data]] = {}
    datasets: dict[View, list[Data] | Failure] = {}

    def prepared(view: View) -> list[Data] | Failure:
        data = within(records.data, view.subgroup, columns_modelled(config))
        if records.missing_counts and view.missing and view.missing.imputations:
            progress.stage(f"imputing {view.missing.imputations} times")
        try:
            samples[view] = _completed(data, view, records, seed, mapper)
        except InputError as error:
            if view.subgroup is None:
                raise
            samples[view] = [data]
            return Failure(str(error).partition(". ")[0], error)
        if view.subgroup is None:
            _check_times(samples[view][0], entries)
        progress.stage(f"estimating on {samples[view][0].n:,} rows")
        return [with_controls(each, records.cohort.table, controls) for each in samples[view]]

    conditions = Conditions(config.level, config.time_limit, check_support=True)
    results = analyse_views(
        lambda view: datasets.setdefault(view, prepared(view)), requests, seed, conditions, mapper
    )
    of_trends, of_points = results[asked:][: len(trends)], results[asked:][len(trends) :]
    found: CurveResults = list(zip(points, of_points, strict=True))
    later = partial(_curves, entries, records.data, datasets, seed, conditions)
    return Analysed(
        [samples[entry.request.view] for entry in entries],
        *(config, records.data, records.cohort, entries),
        *(results[:main], by_control(results[main:asked], controls)),
        dict(zip(trends, map(proportional_hazards_p, of_trends), strict=True)),
        partial(list, found) if with_curves else later,
    )


def _curves(
    entries: Sequence[Listed],
    data: Data,
    datasets: Mapping[View, list[Data] | Failure],
    seed: Seed,
    conditions: Conditions,
) -> CurveResults:
    points = list(curve_requests(entries, data))
    with contained(), one_thread():
        results = analyse_views(datasets.__getitem__, [p.request for p in points], seed, conditions)
    return list(zip(points, results, strict=True))


def _check_times(data: Data, entries: Sequence[Listed]) -> None:
    for estimand in dict.fromkeys(entry.request.estimand for entry in entries):
        if problem := estimand.summary.sample_problem(data, estimand.arms):
            raise InputError(f"{problem}.")


def _completed(data: Data, view: View, records: Records, seed: Seed, mapper: Mapper) -> list[Data]:
    config = records.config
    only_treated = treated_outcomes_only(entry.request for entry in listed(config))
    model = ImputationModel.of(config, view.missing, records.cohort.origins)
    try:
        datasets = complete(data, view.missing, seed_of(view, seed), only_treated, mapper, model)
    except FitError as error:
        raise InputError(f"{error}. Leave that column out, or check how it is read.") from None
    for arm, name in sorted(arm_names(data).items()):
        if len(data.arms[arm]) and not len(datasets[0].arms[arm]):
            column = max(records.missing_counts, key=records.missing_counts.__getitem__)
            raise InputError(
                f"every {name} row has a missing value, so dropping leaves none. {column} has "
                f"the most ({records.missing_counts[column]:,}): leave it out, or impute."
            )
    return datasets


def _manifest(
    question: Question,
    resolved: Resolved,
    records: Records,
    datasets: Sequence[Data],
    seconds: float,
) -> Manifest:
    config, data, cohort = records.config, datasets[0], records.cohort
    lines = [Line.of(entry) for entry in resolved.entries]
    estimands = (entry.request.estimand for entry in resolved.entries)
    of_outcome = dict.fromkeys(filter(None, (each.outcome_note(data.y) for each in estimands)))
    notes = [*resolved.notes, *notes_on(config, resolved.entries), *cohort.notes, *of_outcome]
    assert config.data is not None
    synthetic = bool(config.data.synthetic) and question.frame is None
    source = "the synthetic cohort" if synthetic else str(config.data.file)
    timeline = timeline_of(config)
    sample = SampleDescription(
        source="a DataFrame" if question.frame is not None else source,
        treatment=timeline.treatment if timeline else data.treatment,
        treated=config.treatment.treated,
        arm_labels=records.arm_labels,
        outcomes=(timeline.outcome,) if timeline else config.outcome.columns,
        outcome_words=timeline.outcome if timeline else config.outcome.words,
        covariates=config.covariates,
        rows=RowCounts(
            read=cohort.rows_read,
            filtered=records.data.n,
            incomplete=records.incomplete,
            used=data.n,
            treated=round(sum(np.count_nonzero(each.a) for each in datasets) / len(datasets)),
            periods=timeline.count if timeline else 0,
            gaps=records.missing_counts,
            imputations=len(datasets) if len(datasets) > 1 else 0,
            arms={name: len(data.arms[arm]) for arm, name in arm_names(data).items()}
            if config.treatment.reference
            else {},
        ),
    )
    return new_manifest(
        question.name,
        config,
        lines,
        notes,
        sample=sample,
        config=resolved.source.document.plain(),
        command=question.command(),
        timings={"seconds": round(seconds, 2)},
        synthetic=synthetic,
    )
