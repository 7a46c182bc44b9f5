"""The true propensity score, for `g: oracle`."""

import numpy as np

from simstudy.config.model import Config
from simstudy.config.oracle import oracle_place
from simstudy.core.errors import SettingError
from simstudy.generating.draw import Draw
from simstudy.generating.process import Process


def check_true_score(config: Config, process: Process, pilot: Draw) -> None:
    if (place := oracle_place(config)) is None:
        return
    treatment, weights = config.treatment.column, config.sampling_weights
    chances = pilot.probabilities(treatment)
    if len(chances) > 2:
        raise SettingError("the true score is offered for two arms. Name a model.", *place)
    if np.isin(chances, (0, 1)).all():
        raise SettingError(
            f"{treatment} has no true score. Draw it as `{{distribution: bernoulli, p: ...}}`, "
            "outside any `correlation`, or name a model.",
            *place,
        )
    if weights and treatment in process.generate.behind([weights]):
        raise SettingError(
            f"{weights} depends on {treatment}, so the score that was drawn with is not the "
            "population's. Name a model.",
            *place,
        )
