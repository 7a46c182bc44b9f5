"""The `c` setting: a model of censoring, or none."""

from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from simstudy.learners.base import Learner
from simstudy.learners.registry import validate_learner

NO_MODEL: Literal["none"] = "none"


def _validate(given: Any, info: ValidationInfo) -> Learner | str:
    return NO_MODEL if str(given).casefold() == NO_MODEL else validate_learner(given, info)


def _content(model: Learner | str) -> Any:
    return model.content() if isinstance(model, Learner) else model


LearnerOrNone = Annotated[
    Learner | Literal["none"], PlainValidator(_validate), PlainSerializer(_content)
]
