"""Choose, once for a whole study, the settings of learners that ask for `tune: once`."""

from collections.abc import Collection
from dataclasses import replace

from simstudy.analysis.apply import apply
from simstudy.analysis.clock import Clock
from simstudy.analysis.failure import Failure, attempt
from simstudy.config.requests import View
from simstudy.core.errors import RunError
from simstudy.core.threads import Mapper
from simstudy.estimators.shared_fits import SharedFits
from simstudy.study.plan import Cell
from simstudy.study.replicate import complete_data

TUNING_REPLICATION = 0
"""A data set of its own, so that no counted replicate is also the one tuned on."""


def needs_tuning(cell: Cell, keys: Collection[str]) -> bool:
    return any(model.tuned_once for key in keys for model in cell.requests[key].models.values())


def tuned(cell: Cell, keys: Collection[str], mapper: Mapper = map) -> Cell:
    """The cell with its `tune: once` learners tuned. All shards and reruns choose alike."""
    requests = [cell.requests[key] for key in keys if needs_tuning(cell, [key])]
    if not requests:
        return cell
    data, fits = cell.data(TUNING_REPLICATION), {}
    for missing in cell.imputation:  # subgroups take the settings of the whole sample
        if any(request.missing == missing for request in requests):
            first = complete_data(cell, TUNING_REPLICATION, View(missing), data)[0]
            fits[missing] = SharedFits(first.as_whole(), cell.seed.child("tuning"))
    for result in mapper(
        lambda request: attempt(lambda: apply(request, fits[request.missing]), Clock(None)),
        requests,
    ):
        # Any other failure leaves the learner untuned, to fail or succeed in each replicate.
        if isinstance(result, Failure) and result.transient:
            raise RunError(f"tuning failed: {result.reason}")
    once = {
        model.fingerprint
        for request in requests
        for model in request.models.values()
        if model.tuned_once
    }
    chosen = {
        key: refit
        for shared in fits.values()
        for key, refit in shared.refitters.items()
        if key.learner in once
    }
    return replace(cell, conditions=replace(cell.conditions, tuned=chosen))
