"""Run an estimator so that its failure is a value, and the others carry on."""

from dataclasses import dataclass

from simstudy.analysis.apply import apply
from simstudy.analysis.clock import Clock, TimeLimitError
from simstudy.analysis.fits import SharedFits
from simstudy.config.requests import Request
from simstudy.core.errors import reason_for
from simstudy.core.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Failure:
    reason: str
    error: BaseException | None = None
    transient: bool = False
    """It depends on the machine, not on the data, so is worth another try."""

    @classmethod
    def of(cls, error: Exception | SystemExit) -> "Failure":
        transient = isinstance(error, MemoryError | OSError | ImportError)
        return cls(reason_for(error), error, transient)


def attempt(request: Request, memory: SharedFits, clock: Clock) -> Estimate | Failure:
    try:
        return clock.run(lambda: apply(request, memory))
    except TimeLimitError as error:
        return Failure(f"passed the time limit of {clock.limit:g} s", error, transient=True)
    except (Exception, SystemExit) as error:
        return Failure.of(error)
