"""Where `g: oracle` may stand."""

from simstudy.config.model import Config
from simstudy.config.requests import methods_in
from simstudy.core.errors import Location, SettingError
from simstudy.learners.oracle import Oracle


def oracle_place(config: Config) -> Location | None:
    """The first place that asks for the true score, if any does."""
    return next((place for place, each in methods_in(config) if isinstance(each, Oracle)), None)


def check_oracle(config: Config, role: str, place: Location) -> None:
    if role != "g" or place[0] == "generate":
        raise SettingError(
            "`oracle` is the true score, so serves only as an estimator's g.", *place
        )
    if config.generate is None:
        raise SettingError(
            "only a simulation study knows the true score. Name a model, such as `logistic`.",
            *place,
        )
