"""The average treatment effect, E[Y(1)] - E[Y(0)], in each population."""

from simstudy.estimands.base import Estimand
from simstudy.weighting.populations import ALL, CONTROLS, MATCHED, OVERLAP, TREATED

ACRONYMS = {ALL: "ATE", TREATED: "ATT", CONTROLS: "ATC", OVERLAP: "ATO", MATCHED: "ATM"}


class Ate(Estimand):
    """The difference in mean outcome, or in risk by `at`; by default in everyone."""

    adapts_population = False
    e_value_scale = "difference"

    @property
    def label(self) -> str:
        whole = self.population.untrimmed
        if self.at is not None:
            return f"risk {super().label}"
        if whole not in ACRONYMS:
            return super().label
        return (
            f"{ACRONYMS[whole]} {self.population.words.removeprefix(whole.words).strip()}".strip()
        )

    @property
    def phrase(self) -> str:
        if not self.label.startswith(tuple(ACRONYMS.values())):
            return self.label
        effect = f"average treatment effect {self.population.words}".strip()
        return f"{effect} ({ACRONYMS[self.population.untrimmed]})"


class Att(Ate):
    """The difference in mean outcome in the treated."""

    own_population = TREATED


class Atc(Ate):
    """The difference in mean outcome in the controls."""

    own_population = CONTROLS


class Ato(Ate):
    """The difference in mean outcome with each row weighted by g (1 - g)."""

    own_population = OVERLAP
