"""Run some work so that its failure is a value, and the other estimators carry on."""

from collections.abc import Callable

from simstudy.analysis.clock import Clock, TimeLimitError, Value
from simstudy.core.errors import depends_on_machine, reason_for
from simstudy.core.records import record


@record
class Failure:
    """Why an estimator has no result."""

    reason: str
    error: BaseException | None = None
    transient: bool = False
    """It depends on the machine, not on the data, so is worth another try."""

    @classmethod
    def of(cls, error: Exception | SystemExit) -> "Failure":
        return cls(reason_for(error), error, depends_on_machine(error))


def attempt(work: Callable[[], Value], clock: Clock) -> Value | Failure:
    """Run `work` within the clock's limit, and return any error as a `Failure`."""
    try:
        return clock.run(work)
    except TimeLimitError as error:
        return Failure(f"passed the time limit of {clock.limit:g} s", error, transient=True)
    except (Exception, SystemExit) as error:
        return Failure.of(error)
