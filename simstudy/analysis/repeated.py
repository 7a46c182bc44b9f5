"""Repeat cross-fitting with other folds."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from simstudy.analysis.failure import Failure
from simstudy.config.requests import Request
from simstudy.core.estimate import Estimate
from simstudy.core.threads import Mapper
from simstudy.estimators.shared_fits import SharedFits
from simstudy.inference.repeats import median_of

Attempts = dict[Request, Estimate | Failure]


def with_repeats(
    first: Attempts,
    work: Callable[[Request, SharedFits], Estimate | Failure],
    shared: SharedFits,
    mapper: Mapper,
) -> Attempts:
    """The median over `repeats`, for each request that has them. All share each repeat's fits."""
    counts: Mapping[Request, int] = {
        request: count
        for request, found in first.items()
        if (count := request.estimator.repeats_for(request.models)) > 1
        and isinstance(found, Estimate)
    }
    if not counts:
        return first

    def repeat(index: int) -> Attempts:
        its = SharedFits(shared.data, shared.seed.child("repeat", index), shared.inherited)
        found = {request: work(request, its) for request in counts if index < counts[request]}
        its.close()
        return {request: _without_rows(each) for request, each in found.items()}

    def combined(request: Request) -> Estimate | Failure:
        own = [each[request] for each in repeats if request in each]
        failure = next((each for each in own if isinstance(each, Failure)), None)
        return failure or median_of([each for each in own if isinstance(each, Estimate)])

    repeats = [first, *mapper(repeat, range(1, max(counts.values())))]
    return first | {request: combined(request) for request in counts}


def _without_rows(found: Estimate | Failure) -> Estimate | Failure:
    """Drop a repeat's per-row arrays. Only the first's are reported, and there may be hundreds."""
    if isinstance(found, Failure):
        return found
    return replace(found, weights=None, score=None, sets=None, kept_rows=None)
