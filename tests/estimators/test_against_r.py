"""Every exact reference case for regression, weighting, AIPW, TMLE and matching."""

import math
from dataclasses import replace

import numpy as np
import pytest

from simstudy.learners.base import Task
from simstudy.learners.per_arm import fitter_of
from simstudy.weighting.distances import ScoreDistance
from simstudy.weighting.matches import Matches
from tests.reference_cases import (
    TOLERANCE,
    assert_estimate,
    assert_vector,
    data_of,
    exact_cases,
    read,
    vector,
)
from tests.support import (
    ATE,
    ATT,
    SEED,
    Given,
    estimand,
    learner,
    outcome_task,
    result_of,
    textbook,
)


def estimand_of(case):
    return ATT if case["options"].get("estimand") == "ATT" else ATE


def stored(case, kind, column):
    return read(f"vectors/{case['id'].split('/')[0]}_{kind}.csv")[column].to_numpy()


def machine_learning_fits(case):
    q = [stored(case, "learners", name) for name in ("sl_q0", "sl_q1")]
    return {"q": Given(values=q), "g": Given(values=stored(case, "gbm", "twang_ps"))}


def fitted_g(data):
    return learner("logistic").fit(Task(data, data.a, data.covariates, SEED)).predict(data)


def is_two_part(case):
    return case["options"]["model"] == "two_part"


@pytest.mark.parametrize(
    "case", exact_cases("regression", where=lambda case: not is_two_part(case))
)
@pytest.mark.parametrize("se", ["classical", "robust"])
def test_regression(case, se):
    data, model = data_of(case), case["options"]["model"].removesuffix("_log")
    fit = learner(model).fit(outcome_task(data))
    q0, q1 = (fit.predict(data.under(arm)) for arm in (0, 1))
    with_w_fixed = case["se"] if se == "classical" else case["extra"]["se_hc0"]

    result = result_of(data, {"method": "regression", "se": se}, q=model)

    expected_se = math.sqrt(with_w_fixed**2 + np.var(q1 - q0, ddof=1) / data.n)
    assert_estimate(result.estimate, result.se, case["estimate"], expected_se)
    assert result.parts[0].means == pytest.approx(
        [case["extra"]["mean_y0"], case["extra"]["mean_y1"]]
    )
    for name, q in zip(
        case["vectors"]["columns"] if case["vectors"] else (), (q0, q1), strict=False
    ):
        assert_vector(q, vector(case, name))


@pytest.mark.parametrize("case", exact_cases("regression", where=is_two_part))
def test_two_part(case):
    data, options = data_of(case), case["options"]
    formula = options["rhs"].replace("A +", f"{data.treatment} +")
    model = {"learner": "two_part", "mass": options["mass_point"], "formula": formula}
    fit = learner(model).fit(outcome_task(data))
    for arm, name in enumerate(case["vectors"]["columns"]):
        assert_vector(fit.predict(data.under(arm)), vector(case, name))
    result = result_of(data, textbook("regression"), q=model)
    assert result.estimate == pytest.approx(case["estimate"], rel=0, abs=TOLERANCE * result.se)


@pytest.mark.parametrize("case", exact_cases("weighting", where=lambda case: case["se"] is None))
def test_propensity(case):
    g = fitted_g(data_of(case))
    assert_vector(np.log(g / (1 - g)), vector(case, "lp"))


@pytest.mark.parametrize("case", exact_cases("weighting", where=lambda case: case["se"]))
def test_weighting(case):
    data, options = data_of(case), case["options"]
    method = textbook(options["method"], truncate=options["g_truncation"])
    result = result_of(data, method, estimand_of(case))
    assert_estimate(result.estimate, result.se, case["estimate"], case["extra"]["se_hc0"])
    assert result.parts[0].weights.max() == pytest.approx(case["extra"]["max_weight"])


@pytest.mark.parametrize("case", exact_cases("twang"))
def test_iptw_on_boosted_scores(case):
    data, options = data_of(case), case["options"]
    boosting = {"learner": "boosting", "trees": options["n.trees"]}
    result = result_of(data, textbook("iptw"), g=boosting)
    as_svyglm = result.se * math.sqrt(data.n / (data.n - 1))
    assert_estimate(result.estimate, as_svyglm, case["estimate"], case["se"])


@pytest.mark.parametrize("case", exact_cases("aipw"))
def test_aipw(case):
    method = textbook("aipw", truncate=case["options"]["g_truncation"])
    result = result_of(data_of(case), method)
    assert_estimate(result.estimate, result.se, case["estimate"], case["se"])


def tmle_options(options):
    if options["variant"] == "one_epsilon":
        return {
            "variant": "one_epsilon",
            "bounds": options["y_bounds"],
            "truncate": options["g_truncation"],
        }
    return {
        "variant": "weighted" if options["target.gwt"] else "unweighted",
        "fluctuation": options["fluctuation"],
        "truncate" if isinstance(options["gbound"], list) else "floor": options["gbound"],
    }


@pytest.mark.parametrize("case", exact_cases("tmle"))
def test_tmle(case):
    data, method = data_of(case), textbook("tmle", **tmle_options(case["options"]))

    def estimate(wanted):
        models = machine_learning_fits(case) if "Q" in case["options"] else {}
        return result_of(data, method, wanted, **models).parts[0]

    ate = estimate(ATE)
    assert_estimate(ate.value, ate.se, case["estimate"], case["se"])
    if "mean_y0" in case["extra"]:
        assert ate.means == pytest.approx([case["extra"]["mean_y0"], case["extra"]["mean_y1"]])
    for key, contrast in (("rr", "risk_ratio"), ("or", "odds_ratio")):
        if expected := case["extra"].get(key):
            ratio = estimate(estimand(contrast))
            assert_estimate(
                ratio.value, ratio.se, math.log(expected["estimate"]), expected["se_log"]
            )


def matches_of(case, data):
    options, g = case["options"], fitted_g(data)
    focal_arms = (1,) if options["estimand"] == "ATT" else (0, 1)
    distance = ScoreDistance(np.log(g / (1 - g)), options["distance.tolerance"])
    return Matches.find(distance, data.arms, options["M"], focal_arms)


def matching_options(options):
    return {
        "matches": options["M"],
        "se": "robust" if options["Var.calc"] else "classical",
        "tolerance": options["distance.tolerance"],
    }


def se_as_in_r(estimate, case, data, q):
    """R takes each row's variance from raw outcomes, where simstudy takes it from residuals."""
    if not case["options"]["Var.calc"]:
        return estimate.se
    matches, contrast = matches_of(case, data), np.array([-1, 1])
    residuals = data.y - np.choose(data.a.astype(int), q)

    def of_reuse(values):
        with_it, without = (
            matches.covariance(np.zeros((1, 2, data.n)), values[None], 2),
            replace(matches, arms=()).covariance(np.zeros((1, 2, data.n)), values[None], 2),
        )
        return contrast @ (with_it - without) @ contrast

    return math.sqrt(estimate.se**2 - of_reuse(residuals) + of_reuse(data.y))


@pytest.mark.parametrize(
    "case", exact_cases("matching", where=lambda case: not case["options"]["BiasAdjust"])
)
def test_matching(case):
    data = data_of(case)
    result = result_of(
        data, {"method": "matching", **matching_options(case["options"])}, estimand_of(case)
    )
    assert_estimate(result.estimate, result.se, case["estimate"], case["se"])
    matches = matches_of(case, data)
    assert sum(pairs.size.sum() for pairs in matches.pairs.values()) == case["extra"]["n_pairs"]
    if case["vectors"]:
        assert_vector(matches.uses, vector(case, "k_ate_m1"))


@pytest.mark.parametrize(
    "case", exact_cases("matching", where=lambda case: case["options"]["BiasAdjust"])
)
def test_bcm_given_rs_regression_weighted_by_use(case):
    data = data_of(case)
    x = np.column_stack([np.ones(data.n), *(data[name] for name in data.covariates)])
    uses = matches_of(case, data).uses
    roots = [np.sqrt(uses * (uses > 1e-9) * (data.a == arm)) for arm in (0, 1)]
    q0, q1 = (x @ np.linalg.lstsq(x * root[:, None], data.y * root)[0] for root in roots)
    method = textbook("bcm", **matching_options(case["options"]))
    result = result_of(data, method, estimand_of(case), q=Given(values=[q0, q1]))
    se = se_as_in_r(result, case, data, [q0, q1])
    assert_estimate(result.estimate, se, case["estimate"], case["se"])


@pytest.mark.parametrize("case", exact_cases("bcm"))
def test_bcm(case):
    data, model = data_of(case), case["options"]["Q"]
    method = {"method": "bcm", "per_arm": model == "arm_ols", **matching_options(case["options"])}
    q = learner("ols" if model == "arm_ols" else "glm")
    q = machine_learning_fits(case)["q"] if model == "superlearner" else q
    fit = fitter_of(q, method["per_arm"])(outcome_task(data))
    result = result_of(data, method, estimand_of(case), q=q)
    se = se_as_in_r(result, case, data, [fit.predict(data.under(arm)) for arm in (0, 1)])
    assert_estimate(result.estimate, se, case["estimate"], case["se"])
