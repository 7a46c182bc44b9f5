"""Average over a study's replicates the diagnostics that its rows hold in their details."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel

from simstudy.diagnostics.followers import FollowersRow
from simstudy.diagnostics.learners import MODELS, fit_title, fits
from simstudy.learners.search_space import as_text


class Diagnosed(BaseModel, frozen=True):
    """One line's diagnostics, averaged over its replicates."""

    covariates: tuple[str, ...]
    before: tuple[float, ...]
    """Each covariate's absolute standardised mean difference (ASMD)."""
    after: tuple[float, ...] | None
    """The same after weighting or matching, for a method that does either."""
    briers: dict[str, float]
    """The cross-validated Brier score of `g` and of `q`."""
    settings: dict[str, dict[str, int]]
    """For each tuned model, how often each choice won, the commonest first."""
    score: str | None
    """For greedy matching, the kind of score."""
    learner: str | None
    """For greedy matching, the learner behind the score."""
    followers: tuple[FollowersRow, ...] = ()
    """With `periods`, who follows each regime."""


def averaged(details: Iterable[str | None]) -> Diagnosed | None:
    """Average the diagnostics in rows' details. None if no row has any, as when all failed."""
    count, totals = 0, np.zeros(())
    briers: dict[str, list[float]] = defaultdict(list)
    settings: dict[str, Counter[str]] = defaultdict(Counter)
    followers: dict[tuple[str, int], list[list[float]]] = defaultdict(list)
    for row in map(json.loads, filter(None, details)):
        if "diagnostics" not in row:
            continue
        found, count = row["diagnostics"], count + 1
        totals = totals + np.array(list(found["asmd"].values())).T
        for regime, period, *numbers in row.get("followers", ()):
            followers[regime, period].append(numbers)
        for role, brier in found["brier"].items():
            briers[role] += [] if brier is None else [brier]
        for model in reversed(MODELS):
            for arm, fit in fits(row.get(model, {})):
                if "settings" in fit:
                    settings[fit_title(model, arm)][as_text(fit["settings"])] += 1
    if not count:
        return None
    before, *after = (totals / count).tolist() or [[]]
    return Diagnosed(
        covariates=tuple(found["asmd"]),
        before=before,
        after=after[0] if after else None,
        briers={role: float(np.mean(values)) for role, values in briers.items() if values},
        settings={name: dict(counts.most_common()) for name, counts in settings.items()},
        score=found.get("score"),
        learner=found.get("learner"),
        followers=tuple(
            FollowersRow(*key, *np.mean(rows, axis=0).tolist()) for key, rows in followers.items()
        ),
    )
