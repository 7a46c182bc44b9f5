"""A synthetic stand-in for the primary-care cohort of Guo and colleagues, which is not public.

It has that cohort's shape and none of its patients. Each column has a random stream of its own.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field
from scipy.special import expit, ndtri

from simstudy.core.data import Floats, Ints
from simstudy.core.seeds import Seed
from simstudy.core.settings import Integer, Number, Settings
from simstudy.generating.roots import root

if TYPE_CHECKING:
    import pandas as pd

LABEL = "The cohort is synthetic: simstudy made it up, and it says nothing about real patients."
MOST_ROWS, MOST_COVARIATES = 632_201, 637
PREVALENCES, CONTROL_RISKS = (0.005, 0.3), (0.002, 0.03)
CLUSTERS = 12
"""Covariates go together in this many groups, as the codes for one disease do."""
FIRST_DAY = np.datetime64("2010-01-01")
FOLLOW_UP_DAYS = (180, 1825)
DAYS_A_REFILL, DAYS_COVERED = 56, 90
HAZARD_RATIO = 1.5

Share = Annotated[Number, Field(gt=0, lt=1)]


class Synthetic(Settings):
    """Correlated sparse 0/1 covariates, a treatment, its prescriptions, and times to events."""

    rows: Annotated[Integer, Field(ge=100, le=MOST_ROWS)] = 50_000
    """Patients."""
    covariates: Annotated[Integer, Field(ge=1, le=MOST_COVARIATES)] = 100
    """The columns x001, x002 and so on."""
    negative_controls: Annotated[Integer, Field(ge=0, le=99)] = 69
    """Outcomes that treatment does not affect: nc01_time with nc01_event, and so on."""
    treated: Share = 0.26
    """The expected share with 1 in `treated`, who are those with prescriptions."""
    risk: Share = 0.0075
    """The expected share with 1 in `event`, whose hazard is 1.5 times as high while exposed."""
    unmeasured: Annotated[Number, Field(ge=0, le=3)] = 0.5
    """The log odds of treatment for each SD of a confounder that no column holds; 0 for none."""
    seed: Integer = 1
    """The cohort's own, so that a study's seed does not change it."""


@dataclass(frozen=True, eq=False)
class StandIn:
    """The synthetic data: a row for each patient, and a row for each prescription."""

    cohort: "pd.DataFrame"
    prescriptions: "pd.DataFrame"


def stand_in(spec: Synthetic) -> StandIn:
    import pandas as pd

    seed, n = Seed("synthetic").child(spec.seed), spec.rows
    covariates, sickness, preference = _covariates(spec, seed)
    hidden = seed.child("hidden").generator().standard_normal(n)
    rng = seed.child("treatment").generator()
    odds = 0.6 * sickness + 0.6 * preference + spec.unmeasured * hidden
    shift = root(lambda shift: expit(odds + shift).mean() - spec.treated)
    treated = rng.random(n) < expit(odds + shift)
    start = FIRST_DAY + rng.integers(0, 3650, n)
    followed = rng.integers(*FOLLOW_UP_DAYS, n, endpoint=True)
    first = rng.integers(0, 30, n)
    fills = treated * np.minimum(rng.geometric(0.1, n), (followed - first) // DAYS_A_REFILL + 1)
    exposed = treated * (DAYS_A_REFILL * (fills - 1) + DAYS_COVERED)

    columns: dict[str, Any] = {"patient": np.arange(1, n + 1), "start": start}
    columns["treated"] = treated.astype(np.int8)
    columns["time"], columns["event"] = _events(
        0.7 * sickness + 0.15 * hidden, spec.risk, followed, seed.child("event"), (first, exposed)
    )
    for number in range(1, spec.negative_controls + 1):
        own = seed.child("control", number).generator()
        log_hazard = own.uniform(0, 0.7) * sickness + own.normal(0.15, 0.2) * hidden
        columns[f"nc{number:02}_time"], columns[f"nc{number:02}_event"] = _events(
            log_hazard, _log_uniform(own, CONTROL_RISKS), followed, seed.child("times", number)
        )
    row = np.repeat(np.arange(n), fills)
    refill = np.arange(len(row)) - (fills.cumsum() - fills)[row]
    return StandIn(
        pd.DataFrame(columns | covariates, copy=False),
        pd.DataFrame({"patient": row + 1, "date": (start + first)[row] + DAYS_A_REFILL * refill}),
    )


def _covariates(spec: Synthetic, seed: Seed) -> tuple[dict[str, Any], Floats, Floats]:
    """The columns as bytes, and two standardised sums: of illness, and of reasons to prescribe.

    A column is 1 where a normal variable passes a threshold. All of those share a general
    factor, and each shares another with its cluster.
    """
    n = spec.rows
    general, *clusters = (
        seed.child("factors").generator().standard_normal((1 + CLUSTERS, n), np.float32)
    )
    columns, sums = {}, np.zeros((2, n))
    for number in range(1, spec.covariates + 1):
        rng = seed.child("covariate", number).generator()
        prevalence, (overall, within) = _log_uniform(rng, PREVALENCES), rng.uniform(0.1, 0.6, 2)
        weights = rng.normal((0.5, 0), 1) * (rng.random(2) < 0.4 + (number == 1))
        latent = rng.standard_normal(n, np.float32) * math.sqrt(1 - overall**2 - within**2)
        latent += float(overall) * general + float(within) * clusters[number % CLUSTERS]
        present = latent < ndtri(prevalence)
        columns[f"x{number:03}"] = present.view(np.int8)
        sums[:, np.flatnonzero(present)] += weights[:, None]
    sickness, preference = ((each - each.mean()) / (each.std() or 1) for each in sums)
    # With many covariates a sum has a long tail, which would leave some patients no comparison.
    return columns, np.tanh(sickness / 3) * 3, np.tanh(preference / 3) * 3


def _events(
    log_hazard: Floats,
    risk: float,
    followed: Ints,
    seed: Seed,
    episode: tuple[Ints, Ints] | tuple[int, int] = (0, 0),
) -> tuple[Any, Any]:
    """Whole days to the event or the end of follow-up, and whether it was the event.

    The hazard is constant, but for `HAZARD_RATIO` during `episode`: its first day and its length.
    """
    begin, length = episode
    hazard = np.exp(log_hazard)
    at_risk = hazard * (followed + (HAZARD_RATIO - 1) * np.clip(followed - begin, 0, length))
    sample = at_risk[:100_000]  # enough to set a risk to within a percent of itself
    shift = root(lambda shift: -np.expm1(-sample * np.exp(shift - 10)).mean() - risk)
    clock = seed.generator().standard_exponential(len(hazard)) / (hazard * np.exp(shift - 10))
    days = np.ceil(clock - (HAZARD_RATIO - 1) * np.clip((clock - begin) / HAZARD_RATIO, 0, length))
    return np.minimum(days, followed).astype(np.int16), (days <= followed).view(np.int8)


def _log_uniform(rng: np.random.Generator, limits: tuple[float, float]) -> float:
    return math.exp(rng.uniform(math.log(limits[0]), math.log(limits[1])))
