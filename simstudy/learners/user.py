"""A learner from any class with scikit-learn's interface."""

from collections.abc import Collection
from inspect import Parameter, signature
from typing import Any

from simstudy.core.code import CodeSetting
from simstudy.core.errors import InputError, reason_for
from simstudy.core.seeds import Seed
from simstudy.learners.scikit import ScikitLearner
from simstudy.learners.search_space import Values


class UserLearner(ScikitLearner):
    """A class with `fit(X, y)` and `predict` or `predict_proba`, or a function that makes one."""

    code: CodeSetting

    gives_probabilities = False  # a regressor need not

    def new_estimator(self, binary: bool) -> Any:
        return self._made(self.settings)

    def check_available(self) -> None:
        super().check_available()
        estimator = self.new_estimator(binary=False)
        if not hasattr(estimator, "fit"):
            raise InputError(f"{self.code.name} has no fit(X, y), so is not a learner.")
        if hasattr(estimator, "decision_function") and not hasattr(estimator, "predict_proba"):
            raise InputError(f"{self.code.name} predicts classes. Use one with predict_proba.")

    def check_takes_weights(self) -> None:
        self.weights_keyword(self.configured(False, self.settings, Seed("check")))

    def weights_keyword(self, estimator: Any) -> str:
        """The argument that takes weights: of a pipeline's last step, or a search's estimator."""
        if hasattr(estimator, "steps"):
            name, last = estimator.steps[-1]
            return f"{name}__{self.weights_keyword(last)}"
        parameters = signature(estimator.fit).parameters
        if "sample_weight" in parameters:
            return "sample_weight"
        passes_on = any(each.kind is Parameter.VAR_KEYWORD for each in parameters.values())
        if passes_on and hasattr(estimator, "estimator"):
            return self.weights_keyword(estimator.estimator)
        raise InputError(
            f"{self.code.name} cannot weight its rows, as {type(estimator).__name__}.fit takes no "
            "`sample_weight`. Use a learner that does."
        )

    def setting_names(self) -> Collection[str]:
        own = self._arguments()
        made = self._made({name: value for name, value in self.settings.items() if name in own})
        return sorted({*own, *getattr(made, "get_params", dict)()})

    def configured(self, binary: bool, settings: Values, seed: Seed) -> Any:
        """Settings go to the constructor where it takes them, and otherwise to `set_params`."""
        own = self._arguments()
        seeded = (
            {"random_state": seed.child("random_state").integer()} if "random_state" in own else {}
        )
        estimator = self._made({**seeded, **settings})
        if hasattr(estimator, "set_params"):
            rest = {name: value for name, value in settings.items() if name not in own}
            unseeded = {
                name: seed.child(name).integer()
                for name, value in estimator.get_params().items()
                if name.endswith("random_state") and value is None
            }
            estimator.set_params(**{**unseeded, **rest})
        return estimator

    def _arguments(self) -> list[str]:
        found = signature(self.code.load()).parameters.values()
        return [
            each.name
            for each in found
            if each.kind not in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)
        ]

    def _made(self, settings: Values) -> Any:
        own = self._arguments()
        try:
            return self.code.load()(
                **{name: value for name, value in settings.items() if name in own}
            )
        except Exception as error:
            raise InputError(f"making {self.code.name} failed: {reason_for(error)}") from error
