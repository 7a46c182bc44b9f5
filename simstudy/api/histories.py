"""Read the records of an analysis that has `periods`, from a wide file or a long one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.config.model import Config
from simstudy.config.periods import Periods
from simstudy.config.requests import listed
from simstudy.config.timeline import timeline_of
from simstudy.core.errors import Location
from simstudy.periods.timeline import Timeline
from simstudy.reading.cohort import Cohort
from simstudy.reading.histories import check_histories, widened


@dataclass(frozen=True, eq=False)
class FileOfPeriods:
    """How the file's columns go with those of the analysis."""

    periods: Periods
    timeline: Timeline
    drops_incomplete: bool

    @classmethod
    def of(cls, config: Config) -> "FileOfPeriods | None":
        if config.periods is None or (timeline := timeline_of(config)) is None:
            return None
        return cls(config.periods, timeline, all(each.request.missing for each in listed(config)))

    def in_file(self, columns: Collection[str]) -> list[str]:
        """The names that the file has for these columns."""
        timeline = self.timeline
        names = {each: name for name in timeline.varying for each in timeline.columns(name)}
        return [names.get(each, each) if self.periods.id else each for each in columns]

    def to_read(self, used: dict[str, Location]) -> dict[str, Location]:
        found = dict(zip(self.in_file(used), used.values(), strict=True))
        for key, name in {"id": self.periods.id, "time": self.periods.time}.items():
            found |= {name: ("periods", key)} if name else {}
        return found

    @property
    def numeric(self) -> Sequence[str]:
        timeline = self.timeline
        roles = timeline.treatment, timeline.censored, timeline.outcome
        columns = [column for name in roles for column in timeline.columns(name)]
        return [*self.in_file(columns), *filter(None, [self.periods.time])]

    def people(self, cohort: Cohort) -> Cohort:
        """A row for each person, whose periods are checked."""
        timeline, person, time = self.timeline, self.periods.id, self.periods.time
        lines = np.broadcast_to(cohort.lines, (timeline.count, len(cohort.lines)))
        if person and time:
            cohort, lines = widened(cohort, timeline, person, time)
        check_histories(cohort, timeline, lines, self.drops_incomplete)
        return cohort
