"""R's cases of designs and arms, as calls of `simstudy.estimate`."""

import simstudy
from tests.reference_cases import read

POPULATIONS = {
    "ATE": "all",
    "ATT": "treated",
    "ATC": "controls",
    "ATO": "overlap",
    "ATM": "matched",
}
METHODS = {
    "crude": {"method": "crude"},
    "iptw": {"method": "iptw"},
    "gcomp": {"method": "regression"},
    "wls": {"method": "wls"},
    "ipwra": {"method": "wls", "terms": "A*."},
    "aipw": {"method": "aipw"},
    "aipw_normalised": {"method": "aipw", "normalise": True},
}


def is_offered(case):
    """Our weighted regression is linear, our Cox model has Efron's ties, and subgroups refit."""
    options = case["options"]
    logistic_wls = options["method"] == "ipwra" and case["outcome"] == "B"
    return options["method"] in METHODS and not logistic_wls and options.get("fits") != "shared"


def estimation_for(case, se="stacked", estimand="ate", **settings):
    options = case["options"]
    q = {"learner": "glm", "per_arm": options.get("q") == "arm"}
    design = {key: options[key] for key in ("cluster", "sampling_weights") if key in options}
    return simstudy.estimate(
        read(case["data"]),
        **{"treatment": case["treatment"], **design, **settings},
        outcome=case["outcome"],
        covariates=case["covariates"],
        estimand={"name": estimand, "population": POPULATIONS[options["estimand"]]},
        scenarios={"main": {"q": q, "estimators": [{**METHODS[options["method"]], "se": se}]}},
        jobs=1,
    )


def estimation_of(frame, *estimators, **settings):
    roles = {"treatment": "A", "outcome": "Y", "covariates": ["W1", "W2", "W3", "W4"]}
    scenarios = {"main": {"estimators": list(estimators)}}
    return simstudy.estimate(frame, **roles | settings, scenarios=scenarios, jobs=1)
