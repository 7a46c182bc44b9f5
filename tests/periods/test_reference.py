"""The longitudinal methods against R's ltmle, and the truths against 4 million of R's draws."""

import numpy as np
import pytest

import simstudy
from tests.periods.designs import estimated, study
from tests.reference_cases import TOLERANCE, all_cases, assert_estimate, exact_cases


def cases(*methods, where=lambda options: True):
    return exact_cases(
        "longitudinal",
        where=lambda case: case["options"]["method"] in methods and where(case["options"]),
    )


def design_of(case):
    return case["id"].partition("/")[0].removeprefix("longitudinal_")


def times_of(case):
    return {"at": case["options"]["times"]} if design_of(case) == "survival" else {}


def estimator_of(options):
    q = {"learner": "logistic", "per_arm": options["stratify"]}
    if options["method"] == "ice":
        return {"method": "regression", "q": q, "se": "stacked"}
    se = options.get("variance", "robust")
    return {"method": options["method"], "q": q, "se": se, "truncate": options["gbounds"]}


def is_offered(options):
    """ltmle's stratified TMLE fits g to a regime's followers too. Its IPTW SE is tested apart."""
    if options["method"] == "iptw":
        return "variance" in options
    return options["method"] == "ice" or not options["stratify"]


@pytest.mark.parametrize("case", cases("iptw", "ice", "tmle", where=is_offered))
def test_regimes_agree_with_r(case):
    design = design_of(case)
    estimands = ["ate"] if design == "continuous" else ["ate", "risk_ratio"]
    method = estimator_of(case["options"])
    found = estimated(design, method, estimand=estimands, **times_of(case)).estimates
    for (estimand, comparison), rows in found.groupby(["estimand", "comparison"]):
        regime = comparison.removesuffix(" vs never")
        is_ratio = estimand == "risk_ratio"
        expected = case["extra"][
            f"log_{regime}_over_never" if is_ratio else f"{regime}_minus_never"
        ]
        values = np.log(rows["estimate"]) if is_ratio else rows["estimate"]
        stored = (np.atleast_1d(expected[key]) for key in ("estimate", "se"))
        for four in zip(values, rows["se"], *stored, strict=True):
            assert_estimate(*four)
        means = case["extra"][regime]["estimate"]
        np.testing.assert_allclose(rows["mean_treated"], means, rtol=TOLERANCE)
    assert found["comparison"].nunique() == 2


@pytest.mark.parametrize("case", cases("iptw", where=lambda options: "variance" not in options))
def test_ltmles_iptw_se_is_ours_times_the_mean_weight(case):
    """It does not divide by the mean weight, so is too small where the weights are cut."""
    from simstudy.estimators.fits import Fits
    from simstudy.estimators.shared_fits import SharedFits
    from tests.support import SEED

    analysed = estimated(design_of(case), estimator_of(case["options"]))._analysed
    data, request = analysed.samples[0][0], analysed.entries[0].request
    method = request.estimator
    fits = Fits(
        SharedFits(data, SEED),
        data,
        request.estimand,
        request.models,
        method.folds_for,
        "robust",
        SEED,
    )
    means = method.estimate(data, fits)
    influence = means.influence * (data.in_arm * means.weights).sum(axis=1, keepdims=True)
    se = np.std(influence[1] - influence[0], ddof=1) / np.sqrt(data.n)
    assert_estimate(means.values[1] - means.values[0], se, case["estimate"], case["se"])


@pytest.mark.parametrize("case", cases("msm"))
def test_the_marginal_structural_model_agrees_with_r(case):
    methods = [{"method": "msm", "name": se, "se": se} for se in ("robust", "stacked")]
    found = estimated(design_of(case), *methods, estimand="coefficient").estimates
    for row, se in zip(found.itertuples(), (case["se"], case["extra"]["se_stacked"]), strict=True):
        assert_estimate(row.estimate, row.se, case["estimate"], se)


@pytest.mark.parametrize(
    "case",
    [case for case in all_cases("longitudinal") if case["id"].endswith("/truth")],
    ids=design_of,
)
def test_the_truth_sets_every_treatment_and_removes_censoring(case, tmp_path):
    config = study(design_of(case), truth={"draws": 100_000}, **times_of(case))
    summary = simstudy.run(config, out=tmp_path, jobs=1, figures=False).summary
    for comparison, rows in summary.groupby("comparison"):
        means = case["extra"]
        expected = np.subtract(means[comparison.removesuffix(" vs never")], means["never"])
        rs_error = 1e-3 if design_of(case) == "continuous" else 3.5e-4
        assert (abs(rows["truth"] - expected) < 3 * np.hypot(rows["truth_mcse"], rs_error)).all()
    assert len(summary) == 2 * len(case["options"]["times"])
