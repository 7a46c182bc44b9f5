"""Every estimand, by the name that configs use."""

from simstudy.estimands.base import Estimand
from simstudy.estimands.coefficient import Coefficient
from simstudy.estimands.difference import Atc, Ate, Ato, Att
from simstudy.estimands.hazard_ratio import HazardRatio
from simstudy.estimands.mean_treated import MeanTreated
from simstudy.estimands.net_benefit import NetBenefit
from simstudy.estimands.ratios import OddsRatio, RiskRatio
from simstudy.estimands.restricted_mean import Rmst

ESTIMANDS: dict[str, type[Estimand]] = {
    "ate": Ate,
    "att": Att,
    "atc": Atc,
    "ato": Ato,
    "risk_ratio": RiskRatio,
    "odds_ratio": OddsRatio,
    "rmst": Rmst,
    "hazard_ratio": HazardRatio,
    "mean_treated": MeanTreated,
    "net_benefit": NetBenefit,
    "coefficient": Coefficient,
}
