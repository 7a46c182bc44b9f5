"""Collaborative TMLE's sequence of candidates, each with one more term in g than the last."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from simstudy.core.data import Floats
from simstudy.core.errors import FitError
from simstudy.estimators.ctmle_scores import CandidateScore, Scores
from simstudy.kernels.fluctuation import fluctuate


class Candidate(NamedTuple):
    """One candidate Q*: `base`, fluctuated along the score on `terms`.

    `stage` counts the fluctuations so far.
    """

    terms: tuple[int, ...]
    stage: int
    base: Floats
    score: CandidateScore
    epsilon: float
    loss: float
    held_out_error: float

    @property
    def logits(self) -> Floats:
        """logit Q* under each treatment."""
        return self.base + self.epsilon * self.score.h


@dataclass(frozen=True, eq=False)
class Search:
    """The search for the terms of g.

    `y` is scaled to [0, 1], and `start` is logit Q on that scale under each treatment.
    """

    y: Floats
    a: Floats
    start: Floats
    scores: Scores
    greedy: bool
    squared: bool = True
    """Whether the error is the squared one, or else minus the log-likelihood."""

    def sequence(self, training: Floats) -> list[Candidate]:
        """The candidates from no terms to all, fitted to the rows where `training` is 1.

        When no further term lowers the loss, the last Q* becomes the base of a new stage, whose
        first term is accepted regardless. The very first term is accepted on the initial Q
        regardless, and ends the stage if it did not help.
        """
        found = [self._candidate((), 1, self.start, training)]
        for size in range(len(self.scores.names)):
            last = found[-1]
            ended = size == 1 and last.loss >= found[0].loss
            best = None if ended else self._extend(last.terms, last.stage, last.base, training)
            if best is None or (size > 0 and best.loss >= last.loss):
                best = self._extend(last.terms, last.stage + 1, last.logits, training)
            found.append(best)
        return found

    def _extend(
        self, terms: tuple[int, ...], stage: int, base: Floats, training: Floats
    ) -> Candidate:
        unused = [term for term in range(len(self.scores.names)) if term not in terms]
        offered = unused if self.greedy else unused[:1]
        tried = (self._candidate((*terms, term), stage, base, training) for term in offered)
        return min(tried, key=lambda candidate: candidate.loss)

    def _candidate(
        self, terms: tuple[int, ...], stage: int, base: Floats, training: Floats
    ) -> Candidate:
        score = self.scores.given(frozenset(terms))
        epsilon, loss, held_out_error = fluctuate(
            base, score.h, self.y, self.a, training, self.squared
        )
        if not math.isfinite(epsilon + loss):
            raise FitError("the fluctuation did not converge; try narrower limits in `truncate`")
        return Candidate(terms, stage, base, score, epsilon, loss, held_out_error)
