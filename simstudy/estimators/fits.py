"""What an estimator is given: the models of one data set, by their roles."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.data import OBSERVED, Bools, Data, Floats, extremes, read_only
from simstudy.core.errors import FitError
from simstudy.core.means import Means, SeForm
from simstudy.core.seeds import Seed
from simstudy.estimands.base import Estimand
from simstudy.estimands.curves import Curves
from simstudy.estimators.curve_model import CurveModel
from simstudy.estimators.hazards import Hazards, dropped_out
from simstudy.estimators.outcome_model import OutcomeModel, outcome_task
from simstudy.estimators.shared_fits import FitKey, SharedFits, Value
from simstudy.formula.design import Design
from simstudy.learners.base import Fit, Fitter, Learner, Task
from simstudy.learners.cox import Cox
from simstudy.learners.default_outcome import DefaultOutcomeModel
from simstudy.learners.fitted import FittedModel
from simstudy.learners.glm import GeneralisedLinear, Glm
from simstudy.learners.hazard import HazardLearner
from simstudy.learners.per_arm import fitter_of
from simstudy.learners.several_arms import fitter_of_arms
from simstudy.learners.solved_glm import SEPARATION
from simstudy.weighting.base import Weights
from simstudy.weighting.inverse import InverseProbabilities
from simstudy.weighting.observed import LEAST_CHANCE, Observation, ObservedWeights
from simstudy.weighting.score import Score, Target

POOLED_DEFAULT = Glm(learner="glm")
IN_EACH_ARM = Cox(learner="cox", per_arm=True)


class Used(NamedTuple):
    """A model that an estimator asked for, and how to fit it again."""

    key: FitKey
    fitter: Fitter
    task: Task
    model: FittedModel
    predictions: Any = None


@dataclass(eq=False)
class Fits:
    """The models of one data set, which an estimator asks for by role: `q`, `g` and so on.

    Each is fitted when it is first asked for, once for all estimators.

    `data.y` is the outcome being analysed. `se` is None where no SE is needed, as in a resample.
    """

    shared_fits: SharedFits
    data: Data
    estimand: Estimand
    models: Mapping[str, Learner]
    cross_fit: Callable[[Learner], int | str | None]
    se: SeForm | None
    seed: Seed
    """This estimator's own random stream."""
    level: float = 0.95
    used: dict[str, Used] = field(default_factory=dict)
    """By the model's name in messages: Q or g."""

    @property
    def arms(self) -> Sequence[int]:
        """The arms whose means are wanted."""
        return self.estimand.estimated_arms

    @property
    def stacks(self) -> bool:
        """Whether the SE is to allow for the fitting of the models."""
        return self.se in ("corrected", "stacked")

    @property
    def is_main_outcome(self) -> bool:
        """Whether `data.y` is the main outcome, and not a cost or a negative control."""
        return self.data.outcome == self.shared_fits.data.outcome

    def of_main_outcome(self) -> "Fits":
        return self if self.is_main_outcome else replace(self, data=self.shared_fits.data)

    def q(self, per_arm: bool | None = None, only_arm: int | None = None) -> OutcomeModel:
        """The outcome model: pooled or in each arm, as its options say unless told otherwise.

        With `only_arm` it is fitted to that arm alone, and predicts everyone under that treatment.
        """
        learner, arms = self._learner("q"), self.arms if only_arm is None else (only_arm,)
        if per_arm is not None and isinstance(learner, DefaultOutcomeModel):
            learner = POOLED_DEFAULT
        per_arm = learner.per_arm if per_arm is None else per_arm
        arm = arms[0] if len(arms) == 1 else None
        key = FitKey(learner.fingerprint, self.data.outcome, self.cross_fit(learner), per_arm, arm)

        def task() -> Task:
            seed = self.shared_fits.seed.child("q", learner.learner)
            return outcome_task(self.data, seed, one_arm=arm is not None)

        return self._predictions(
            "Q",
            key,
            fitter_of(learner, per_arm),
            task,
            lambda q: OutcomeModel.of(q, self.data, arms),
        )

    def predicted(self) -> OutcomeModel | CurveModel:
        """The model that predicts the estimand's summary for each row: `q`, or its hazards."""
        curves, y = self.estimand.summary, self.data.y
        if not isinstance(curves, Curves):
            return self.q()
        learner = self._learner("q")
        endings = {"Q": y == curves.cause, "Q of competing events": (y > 0) & (y != curves.cause)}
        causes = [
            self._hazards(name, learner, ended)
            for name, ended in endings.items()
            if name == "Q" or ended.any()
        ]
        task = outcome_task(self.data, self.seed)
        key = FitKey(learner.fingerprint, self.data.outcome, None, learner.per_arm)
        self.used["Q"] = Used(key, learner.fit, task, causes[0].as_model())
        return CurveModel(self.arms, curves, self.data, causes, self._censoring)

    def summarised(self, weights: Floats) -> Means:
        """The estimand's summary in each arm, with these weights and any for censoring."""
        censored = "c" in self.models and self.data.time is not None
        dropouts = self._censoring().as_dropouts() if censored else ()
        return self.estimand.summary.weighted(self.data, weights, self.arms, dropouts)

    def _censoring(self) -> Hazards:
        """The hazards of censoring, which without a model `c` depend on the arm alone.

        At a tied time, events come before censoring.
        """
        data = self.data
        if "c" in self.models:
            return self._hazards("c", self.models["c"], dropped_out(data), data.y > 0)
        return self._hazards("c", IN_EACH_ARM, dropped_out(data), data.y > 0, adjusted=False)

    def _hazards(
        self,
        name: str,
        learner: Learner,
        ended: Bools,
        leaves_first: Bools | None = None,
        adjusted: bool = True,
    ) -> Hazards:
        assert isinstance(learner, HazardLearner)
        data, cause = self.data, self.estimand.outcome.cause

        def fit() -> Hazards:
            task = replace(outcome_task(data, self.seed), target=ended.astype(float))
            task = task if adjusted else replace(task, predictors=())
            return Hazards.fit(learner, task, data, leaves_first)

        key = name, learner.fingerprint, learner.per_arm, data.outcome, data.time, cause, adjusted
        try:
            return self.shared_fits.once(key, fit)
        except FitError as error:
            raise FitError(f"{name}: {error}") from error

    def g(self, arm: int = 1) -> Floats:
        """Each row's propensity score: the probability of `arm`, given that or the reference."""
        g = self._predicted_g()
        if g.ndim == 1:
            return g
        return self.shared(
            ("against reference", arm), g, lambda: read_only(g[arm] / (g[arm] + g[0]))
        )

    def _predicted_g(self) -> Floats:
        """The predictions of g. With more than two arms, there is a row for each arm."""
        if "g" in self.used:
            return self.used["g"].predictions  # type: ignore[no-any-return]
        learner, data = self._learner("g"), self.shared_fits.data
        key = FitKey(learner.fingerprint, data.treatment, self.cross_fit(learner))

        def task() -> Task:
            seed = self.shared_fits.seed.child("g", learner.learner)
            return Task(data, data.a, data.covariates, seed, weights=data.sampling.weights)

        fitter = fitter_of_arms(learner, data.arm_names) if len(data.arms) > 2 else learner.fit
        return self._predictions(
            "g", key, fitter, task, lambda g: _checked_g(g.predict(data), data)
        )

    def g_design(self) -> Design:
        """The terms of g, for weights that balance them without fitting it."""
        learner, data = self._learner("g"), self.shared_fits.data
        task = Task(data, data.a, data.covariates, self.seed)
        if isinstance(learner, GeneralisedLinear):
            return learner.design(task)
        return task.design(learner.formula)

    def g_influence(self, derivatives: Floats) -> Floats:
        """Each row's influence, through the fit, on an estimate with these derivatives in g.

        It is 0 for a flexible model.
        """
        self.g()
        return self.used["g"].model.influence(self.shared_fits.data, derivatives, "stacked")

    def score(self) -> Score:
        """Each arm's probability by g, with its influence function if the SE allows for g's fit."""
        g = self._predicted_g()
        model, data = self.used["g"].model, self.shared_fits.data

        def influence(derivatives: Floats) -> Floats:
            return model.influence(data, derivatives, "stacked")

        stacks = self.stacks and model.parametric
        return self.shared(("score", stacks), g, lambda: Score.of(g, influence if stacks else None))

    def observation(self) -> Observation | None:
        """The weights for a missing outcome, by the model c. None if every outcome is observed."""
        if (observed := self.data.observed) is None:
            return None
        learner, data = self._learner("c"), self.shared_fits.data
        target = f"{self.data.outcome} {OBSERVED}"
        key = FitKey(learner.fingerprint, target, self.cross_fit(learner), learner.per_arm)

        def task() -> Task:
            seed = self.shared_fits.seed.child("c", learner.learner)
            return replace(outcome_task(data, seed), target=observed.astype(float))

        fitter = partial(_fit_of_observation, fitter_of(learner))
        chances = self._predictions("c", key, fitter, task, lambda c: c.predict(data))
        through_model = partial(self.used["c"].model.influence, data, se="stacked")
        return Observation(observed, chances, through_model if self.stacks else None)

    def for_observed(self, weights: Weights) -> Weights:
        """The weights, multiplied by any for a missing outcome."""
        observation = self.observation()
        return ObservedWeights(weights, observation) if observation else weights

    def target(self) -> Target:
        """Each row's weight in the estimand's population."""
        population = self.estimand.population
        score = self.score() if population.needs_score else None
        return self.shared_fits.once(
            (Target, population, score), lambda: Target.of(self.data, population, score)
        )

    def inverse_probabilities(
        self, limits: tuple[float, float] | None = None, floors: tuple[float, ...] | None = None
    ) -> InverseProbabilities:
        """The weights that make each arm resemble the estimand's population."""
        options = self.score(), self.estimand.population, limits, floors
        return self.shared_fits.once(
            (InverseProbabilities, options),
            lambda: InverseProbabilities(self.shared_fits.data, *options),
        )

    def shared(self, key: Hashable, source: object, compute: Callable[[], Value]) -> Value:
        """Call `compute` once for all estimators that give this key and this `source` object."""
        # Keeping the source alive keeps its id from being given to another.
        return self.shared_fits.once((key, id(source)), lambda: (source, compute()))[1]

    def _learner(self, role: str) -> Learner:
        if role not in self.models:
            raise FitError(f"the estimator asked for {role}, which is not among its `models`")
        return self.models[role]

    def _predictions(
        self,
        name: str,
        key: FitKey,
        fitter: Fitter,
        task: Callable[[], Task],
        predict: Callable[[FittedModel], Value],
    ) -> Value:
        def fit() -> Used:
            its_task = task()
            model = self.shared_fits.fit(key, fitter, its_task)
            return Used(key, fitter, its_task, model, predict(model))

        try:
            used = self.used[name] = self.shared_fits.once(key, fit)
        except FitError as error:
            raise FitError(f"{name}: {error}") from error
        return used.predictions  # type: ignore[no-any-return]


def _fit_of_observation(fitter: Fitter, task: Task) -> Fit:
    """Fit the model of whether the outcome is observed.

    Separation is not flagged if it only means that some kind of row is always observed.
    """
    fit = fitter(task)
    if SEPARATION in fit.flags and fit.predict(task.table).min() > LEAST_CHANCE:
        return replace(fit, flags=tuple(flag for flag in fit.flags if flag != SEPARATION))
    return fit


def _checked_g(g: Floats, data: Data) -> Floats:
    least, most = extremes(g)
    if least < 0 or most > 1 + 1e-12:
        raise FitError("some predictions lie outside 0 to 1; use a learner of probabilities")
    for chance, members in zip(g.reshape(-1, data.n)[::-1], data.arms[::-1], strict=False):
        as_likely = np.count_nonzero(chance >= extremes(chance[members])[0])
        if len(members) == as_likely < data.n:
            apart = "treated from controls" if g.ndim == 1 else "one arm from the others"
            raise FitError(f"the groups do not overlap: the covariates separate {apart}")
    return read_only(np.minimum(g, 1)) if most > 1 else g
