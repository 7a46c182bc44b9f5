"""The methods of an analysis, as paragraphs that could go in a manuscript."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from simstudy.config.designs import SamplingColumns
from simstudy.config.requests import Listed, Request
from simstudy.config.timeline import timeline_of
from simstudy.core.data import Data, is_binary
from simstudy.core.phrases import in_a_list
from simstudy.diagnostics.balance import SD_WORDS
from simstudy.estimands.e_values import MOST_RARE_RISK
from simstudy.periods.histories import Histories
from simstudy.report.estimation.findings import Analysed
from simstudy.report.layout import grouped, joined, lines_in, scenario_title
from simstudy.study.results import Manifest
from simstudy.weighting.populations import MATCHED, OVERLAP, Population

MOST_NAMED_COVARIATES = 60
MODELLED = {
    "g": "the propensity score (g) was estimated",
    "q": "{} was modelled",
    "q_cost": "{} was modelled",
    "c": "the chance of remaining observed was estimated",
}
MODELLED_IN_TIME = {
    "q": "the time to the event was modelled",
    "c": "the time to censoring was modelled",
}
POPULATION_WORDS: dict[Population, str] = {
    OVERLAP: "The overlap population weights each row by g(1 - g), for propensity score g.",
    MATCHED: "The matched population weights each row by min(g, 1 - g), for propensity score g.",
}
POPULATION_WORDS_OF_ARMS: dict[Population, str] = {
    OVERLAP: "The overlap population weights each row by the harmonic mean of its chances of the "
    "arms.",
    MATCHED: "The matched population weights each row by the least of its chances of the arms.",
}
E_VALUE_SCALES = {
    "difference": "A difference of d standard deviations stood for a risk ratio of exp(0.91 d).",
    "risk_difference": "A difference in risk was converted to the ratio of the arms' risks.",
    "odds_ratio": "An odds ratio stood for the risk ratio if under {rare} of rows had the outcome, "
    "and otherwise its square root did.",
    "hazard_ratio": "A hazard ratio stood for the risk ratio if under {rare} of rows had the "
    "event, and was otherwise converted to one.",
}


def methods_paragraphs(manifest: Manifest, analysed: Analysed) -> list[str]:
    entries = [analysed.entries[at] for at in lines_in(manifest)]
    paragraphs = [_design(manifest, analysed, entries)]
    for scenario, own in grouped(entries, lambda entry: entry.scenario).items():
        title = scenario_title(manifest, scenario)
        paragraphs.append(
            iter(
                [f"{title}." if title else "", *_estimators(own), *_models(own, analysed.observed)]
            )
        )
    paragraphs.append(_inference(manifest, analysed, entries))
    return [joined(*sentences, by=" ") for sentences in paragraphs]


def _design(manifest: Manifest, analysed: Analysed, entries: Sequence[Listed]) -> Iterator[str]:
    config, rows, roles = analysed.config, manifest.rows, manifest.sample
    assert roles is not None
    treatment = roles.treatment_words
    estimands = dict.fromkeys(entry.request.estimand.phrase for entry in entries)
    subject = f"the effect of {treatment}" if treatment else "effects"
    yield (
        f"We estimated {subject} on {roles.outcome_words} in "
        f"{rows.used:,} rows, as {in_a_list(f'the {each}' for each in estimands)}."
    )
    times = sorted({at for entry in entries if (at := entry.request.estimand.at)})
    if times and config.outcome.time:
        ends = in_a_list(f"{at:g}" for at in times)
        yield f"Follow-up was taken up to {ends}, in the units of {config.outcome.time}."
    has_two_arms = len(analysed.observed.arm_names) == 2
    definitions = POPULATION_WORDS if has_two_arms else POPULATION_WORDS_OF_ARMS
    for population in dict.fromkeys(each.request.estimand.population.untrimmed for each in entries):
        yield definitions.get(population, "")
    if len(config.covariates) > MOST_NAMED_COVARIATES:
        yield f"We adjusted for the {len(config.covariates):,} covariates in Table 1."
    elif config.covariates:
        yield f"We adjusted for {in_a_list(config.covariates)}."
    if config.data and config.data.filter:
        yield f"Of {rows.read:,} rows, we took those where {config.data.filter.text}."
    if reference := config.treatment.reference:
        yield f"Each arm was compared with {reference}."
    if timeline := timeline_of(config):
        yield (
            f"Treatment could change in each of {timeline.count} periods, and each model was "
            "fitted in each period to the history of those still at risk."
        )
        if any(entry.request.estimand.arms for entry in entries):
            rules = (
                f"{name} ({treatment} = {rule.text})" for name, rule in timeline.regimes.items()
            )
            yield f"The regimes were {in_a_list(rules)}; each was compared with the first."
    if config.subgroups:
        yield (
            f"All models were fitted again in each subgroup of {in_a_list(config.subgroups)}, and "
            "a Wald test compared the subgroups' effects."
        )
    yield SamplingColumns.of(config).note() or ""
    yield from _missing_values(manifest, analysed, entries)


def _missing_values(
    manifest: Manifest, analysed: Analysed, entries: Sequence[Listed]
) -> Iterator[str]:
    rows = manifest.rows
    if rows.imputations:
        yield (
            f"Missing values, in {rows.incomplete:,} rows, were imputed {rows.imputations} times "
            "by chained equations with predictive mean matching, and the estimates were pooled by "
            "Rubin's rules."
        )
    elif rows.used < rows.filtered:
        yield f"We left out {rows.filtered - rows.used:,} rows that had a missing value."
    elif rows.incomplete:
        yield f"The {rows.incomplete:,} rows with a missing outcome were kept, by modelling."
    usual = analysed.entries[0].request.view.missing
    others = (
        (way.describe(), e) for e in entries if (way := e.request.view.missing) and way != usual
    )
    for done, users in _users(others).items():
        yield f"In {users}, however, {done}."


def _estimators(entries: Sequence[Listed]) -> Iterator[str]:
    estimators = {entry.name: entry.request.estimator for entry in entries}
    *others, last = (f"by {each.phrase()} (“{each.printed_name}”)" for each in estimators.values())
    yield f"Effects were estimated {'; '.join([*others, f'and {last}' if others else last])}."
    remarks = (
        (remark, entry)
        for entry in entries
        for remark in entry.request.estimator.remarks(entry.request.models)
    )
    for remark, users in _users(remarks).items():
        yield f"In {users}, {remark}."


def _models(entries: Sequence[Listed], data: Data) -> Iterator[str]:
    def clause(request: Request, role: str) -> str:
        columns = {its: name for name, its in request.estimand.outcomes.items()}
        column = (columns | {"g": data.treatment}).get(role)
        target = None if column is None else data[column][~np.isnan(data[column])]
        column = data.timeline.outcome if isinstance(data, Histories) else column
        subjects = MODELLED | (MODELLED_IN_TIME if data.time else {})
        subject = subjects.get(role, f"the model {role} was fitted").format(column)
        return f"{subject} by {request.models[role].phrase(target)}"

    uses = ((clause(each.request, role), each) for each in entries for role in each.request.models)
    for text, users in _users(uses).items():
        yield f"For {users}, {text}."
    if any(not model.formula for entry in entries for model in entry.request.models.values()):
        yield "Unless terms are given, a model had the main term of each covariate."


def _inference(manifest: Manifest, analysed: Analysed, entries: Sequence[Listed]) -> Iterator[str]:
    forms = _users((entry.request.estimator.se_phrase(), entry) for entry in entries)
    for form, users in forms.items():
        opening = f"For {users}, standard" if len(forms) > 1 else "Standard"
        yield f"{opening} errors came from {form}."
    if any(result.pooled and result.pooled.interval for result in analysed.results):
        yield (
            "Where the interval of a difference in risk is not symmetric, it combines a Wilson "
            "interval for each arm's risk (Zou and Donner 2008)."
        )
    yield f"We give {manifest.level_pct} confidence intervals and two-sided p-values."
    if any(entry.request.estimand.threshold is not None for entry in entries):
        yield "The interval of the incremental cost-effectiveness ratio is Fieller's."
    if analysed.observed.covariates and analysed.observed.treatment:
        yield (
            "Balance was judged by the difference in each covariate's mean, divided by "
            f"{SD_WORDS[analysed.balance_sd]}."
        )
    if scales := [each for entry in entries if (each := entry.request.estimand.e_value_scale)]:
        yield "E-values measure sensitivity to unmeasured confounding (VanderWeele and Ding 2017)."
        y = analysed.observed.y
        of_risks = bool(analysed.config.outcome.time) or is_binary(y[~np.isnan(y)])
        for scale in dict.fromkeys(scales):
            kind = "risk_difference" if of_risks and scale == "difference" else scale
            yield E_VALUE_SCALES.get(kind, "").format(rare=f"{MOST_RARE_RISK:.0%}")
    yield f"The analysis used {joined('simstudy', manifest.versions.get('simstudy', ''), by=' ')}."


def _users(uses: Iterable[tuple[str, Listed]]) -> dict[str, str]:
    """For each text, the estimators that it is true of."""
    return {
        text: in_a_list(dict.fromkeys(entry.request.estimator.printed_name for _, entry in pairs))
        for text, pairs in grouped(uses, lambda pair: pair[0]).items()
    }
