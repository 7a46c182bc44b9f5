"""What `estimate` returns, against statsmodels and plain arithmetic."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from simstudy.report.estimation.economics import ellipse
from simstudy.report.estimation.increments import Increments
from tests.estimate.cohorts import NUMBERS, analysed, cohort, numbers, scenario, with_gaps

TEXTBOOK, POOLED_Q = {"extends": "textbook"}, {"defaults.regression.q": "glm"}


def propensity(frame):
    return sm.Logit(frame["A"], sm.add_constant(frame[["W1", "W2"]])).fit(disp=0).predict()


def ate_weights(frame):
    g = propensity(frame)
    return np.where(frame["A"] == 1, 1 / g, 1 / (1 - g))


def test_the_default_is_the_papers_six_on_main_terms():
    frame = cohort()
    estimates = analysed(frame, config=TEXTBOOK, overrides=POOLED_Q).estimates.set_index(
        "estimator"
    )
    assert list(estimates.index) == ["regression", "iptw", "matching", "wls", "tmle", "bcm"]
    assert set(zip(estimates["scenario"], estimates["n"], strict=True)) == {("main", 300)}
    for name, terms, weights in [
        ("regression", ["A", "W1", "W2"], 1),
        ("iptw", ["A"], ate_weights(frame)),
        ("wls", ["A", "W1", "W2"], ate_weights(frame)),
    ]:
        fit = sm.WLS(frame["Y"], sm.add_constant(frame[terms]), weights).fit(cov_type="HC0")
        expected = [fit.params["A"], fit.bse["A"], *fit.conf_int().loc["A"]]
        assert list(estimates.loc[name, NUMBERS]) == pytest.approx(expected)


@pytest.mark.parametrize(("estimand", "link"), [("risk_ratio", "Log"), ("odds_ratio", "Logit")])
@pytest.mark.filterwarnings("ignore:The Log link")
def test_a_ratio_is_given_as_such_with_the_se_of_its_log(estimand, link):
    frame = cohort(binary=True)
    found = analysed(frame, estimand=estimand, config=TEXTBOOK)
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    model = sm.GLM(frame["Y"], sm.add_constant(frame["A"]), family, var_weights=ate_weights(frame))
    fit = model.fit(cov_type="HC0")
    iptw = found.estimates.set_index("estimator").loc["iptw"]
    expected = [np.exp(fit.params["A"]), fit.bse["A"], *np.exp(fit.conf_int().loc["A"])]
    assert list(iptw[NUMBERS]) == pytest.approx(expected, rel=1e-5)
    assert iptw["se_scale"] == "log"


def test_a_default_method_that_lacks_the_estimand_is_left_out_with_a_note():
    found = analysed(cohort(), estimand="mean_treated")
    assert list(found.estimates["estimator"]) == ["regression", "iptw", "wls", "tmle"]
    assert "Left out, as matching does not estimate mean_treated." in found.manifest.notes


def test_shared_weights_appear_once_with_their_balance_and_sizes():
    frame = cohort()
    found, weights, treated = analysed(frame), ate_weights(frame), frame["A"] == 1
    balance = found.balance.set_index(["weighting", "covariate"])
    assert list(balance["used_by"].unique()) == ["", "iptw, wls, tmle", "matching, bcm"]
    means = [np.average(frame["W2"][arm], weights=weights[arm]) for arm in (treated, ~treated)]
    spread = np.sqrt(frame.groupby("A")["W2"].var().mean())
    expected = [*means, 100 * (means[0] - means[1]) / spread]
    assert list(balance.loc["iptw", "W2"][:3]) == pytest.approx(expected)

    own, row = weights[treated], found.weights.iloc[0]
    assert (row["arm"], row["rows"]) == ("treated", treated.sum())
    assert row["effective_size"] == pytest.approx(own.sum() ** 2 / (own**2).sum())
    assert row["largest_share_pct"] == pytest.approx(100 * own.max() / own.sum())
    assert row["largest_line"] == 1 + np.argmax(weights * treated)

    g, scores = propensity(frame)[treated], found.overlap.iloc[0]
    assert len(found.overlap) == 2
    assert [scores["lowest"], scores["highest"]] == pytest.approx([g.min(), g.max()])
    assert scores["counts"].sum() == len(g)


def test_matched_balance_is_that_of_the_nearest_controls():
    frame = cohort()
    logit, treated = stats.logistic.ppf(propensity(frame)), frame["A"] == 1
    nearest = np.abs(logit[treated, None] - logit[~treated]).argmin(axis=1)
    found = analysed(
        frame, estimand="att", scenarios=scenario({"method": "matching", "tolerance": 0})
    )
    matched = frame["W2"][~treated].to_numpy()[nearest].mean()
    assert found.balance["mean_control"].iloc[-1] == pytest.approx(matched)
    assert found.weights["rows"].iloc[1] == len(set(nearest))


def test_the_super_learners_weights_are_given_for_each_arm_and_for_g():
    stack = {"learner": "super_learner", "library": ["mean", "glm"], "folds": 3}
    methods = scenario("tmle", "bcm", q={**stack, "per_arm": True}, g=stack)
    found = analysed(with_gaps(cohort()), missing=2, scenarios=methods, config=TEXTBOOK)
    weights = found.learners.query("quantity == 'weights'")
    totals = weights.groupby(["model", "arm"], sort=False)["value"].sum()
    assert list(totals.index) == [
        ("Q (tmle)", "control"),
        ("Q (tmle)", "treated"),
        ("g (tmle)", "both"),
    ]
    assert list(totals) == pytest.approx([1, 1, 1])
    assert (weights.query("learner == 'glm'")["value"] > 0.5).all()


def test_dropped_rows_are_counted_and_equal_the_complete_cases():
    frame = with_gaps(cohort())
    found = analysed(frame, missing="drop")
    np.testing.assert_array_equal(found.estimates[NUMBERS], numbers(frame.dropna()))
    assert found.manifest.rows.gaps == {"Y": 30, "W2": 20}
    assert "40 of 300 rows had a missing value and were dropped" in repr(found)


def costed(frame):
    noise = np.random.default_rng(0).gamma(2, 400, len(frame))
    return frame.assign(Y=frame["Y"] / 10, C=3000 + 500 * frame["A"] - 300 * frame["Y"] + noise)


NET_BENEFIT = {"estimand": "net_benefit", "outcome": {"cost": "C", "qaly": "Y"}}


def test_the_increments_and_their_covariance_are_the_arms_own():
    frame = costed(cohort())
    found = analysed(frame, **NET_BENEFIT, thresholds=[20000], estimators="crude", config=TEXTBOOK)
    control, treated = (arm[["Y", "C"]] for _, arm in frame.groupby("A"))
    qaly, cost = treated.mean() - control.mean()
    covariance = (treated.cov() / len(treated) + control.cov() / len(control)).to_numpy()
    qaly_se, cost_se = np.sqrt(covariance.diagonal())
    effects = Increments(*found.increments.iloc[0, 2:7])
    assert effects == pytest.approx((qaly, qaly_se, cost, cost_se, covariance[0, 1]))

    gaps = np.transpose(ellipse(effects, 0.95)) - (qaly, cost)
    distances = np.einsum("ij,jk,ik->i", gaps, np.linalg.inv(covariance), gaps)
    assert distances == pytest.approx(stats.chi2.ppf(0.95, 2))


def test_the_acceptability_curve_passes_through_every_threshold():
    methods = scenario({"method": "regression", "bootstrap": 5}, "matching", "tmle")
    found = analysed(
        with_gaps(costed(cohort())),
        **NET_BENEFIT,
        thresholds=[0, 7000, 30000],
        missing=2,
        scenarios=methods,
    )
    for _, name, *effects in found.increments.iloc[:, :7].to_numpy():
        rows = found.estimates[found.estimates["estimator"] == name]
        curve = Increments(*effects).acceptability(rows["threshold"].to_numpy())
        assert curve == pytest.approx(stats.norm.cdf(rows["estimate"] / rows["se"]))


def test_the_mean_under_treatment_needs_no_outcome_from_controls():
    frame = cohort()
    seen = frame.assign(Y=frame["Y"].where(frame["A"] == 1))
    found = analysed(seen, estimand="mean_treated").estimates.set_index("estimator")
    expected = np.average(frame["Y"], weights=frame["A"] / propensity(frame))
    assert found.loc["iptw", "estimate"] == pytest.approx(expected)


def test_the_callers_frame_and_folder_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = with_gaps(cohort())
    before = frame.copy()
    assert analysed(frame, missing=2, filter="W2 > -2 | missing(W2)").folder is None
    pd.testing.assert_frame_equal(frame, before)
    frame.loc[0, "W1"] = 7  # still writable
    assert not list(tmp_path.iterdir())


def test_a_notebook_shows_names_as_text():
    frame = cohort().rename(columns={"W1": "<script>x</script>"})
    html = analysed(frame, covariates=["<script>x</script>", "W2"])._repr_html_()
    assert "&lt;script&gt;x" in html
    assert "<script" not in html
