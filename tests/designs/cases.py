"""R's cases of designs and arms, as calls of `simstudy.estimate`."""

import simstudy
from tests.reference_cases import POPULATIONS, read

METHODS = {
    "crude": {"method": "crude"},
    "iptw": {"method": "iptw"},
    "gcomp": {"method": "regression"},
    "wls": {"method": "wls"},
    "ipwra": {"method": "wls", "terms": "A*."},
    "cox": {"method": "iptw", "c": "none"},
    "aipw": {"method": "aipw"},
    "aipw_normalised": {"method": "aipw", "normalise": True},
}


def is_offered(case):
    """Our subgroups refit every model."""
    return case["options"]["method"] in METHODS and case["options"].get("fits") != "shared"


def estimation_for(case, se="stacked", **settings):
    options = case["options"]
    q = {"learner": "glm", "per_arm": options.get("q") == "arm"}
    design = {key: options[key] for key in ("cluster", "sampling_weights") if key in options}
    method, outcome = {**METHODS[options["method"]], "se": se}, case["outcome"]
    estimand = {"name": "ate", "population": POPULATIONS[options["estimand"]]}
    if options["method"] == "ipwra" and outcome == "B":
        method["link"] = "logit"
    if options["method"] == "cox":
        outcome = {"time": options["time"], "event": outcome}
        estimand |= {"name": "hazard_ratio", "ties": options["ties"]}
    return simstudy.estimate(
        read(case["data"]),
        **{"treatment": case["treatment"], **design, **settings},
        outcome=outcome,
        covariates=case["covariates"],
        estimand=estimand,
        scenarios={"main": {"q": q, "estimators": [method]}},
        jobs=1,
    )


def estimation_of(frame, *estimators, **settings):
    roles = {"treatment": "A", "outcome": "Y", "covariates": ["W1", "W2", "W3", "W4"]}
    scenarios = {"main": {"estimators": list(estimators)}}
    return simstudy.estimate(frame, **roles | settings, scenarios=scenarios, jobs=1)
