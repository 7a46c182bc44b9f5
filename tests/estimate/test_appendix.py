"""What a paper needs beside the estimates: p-values, E-values, Table 1, the rows, and the page."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.weightstats import DescrStatsW

from simstudy.diagnostics.characteristics import weighted_quantiles
from simstudy.estimands import e_values
from simstudy.estimators.iptw import Iptw
from simstudy.estimators.registry import ESTIMATORS
from simstudy.learners.glm import Logistic
from simstudy.report.estimation.answer import answers, doubts
from simstudy.report.estimation.figures import MOST_COVARIATES, least_balanced
from simstudy.report.estimation.increments import Increments
from tests.estimate.cohorts import OPTIONS, analysed, cohort, scenario, with_gaps
from tests.reference_cases import exact_cases
from tests.support import command


def e_value(ratio):
    ratio = max(ratio, 1 / ratio)
    return ratio + np.sqrt(ratio * (ratio - 1))


@pytest.mark.parametrize("case", exact_cases("evalue"))
def test_e_values_equal_rs(case):
    given, extra = case["options"], case["extra"]
    if given["measure"] == "MD":
        limits = given["est"] + given["se"] * stats.norm.ppf([0.5, 0.025, 0.975])
        ratios = e_values.from_standardised_difference(limits)
    else:
        scale = {"RR": "risk_ratio", "OR": "odds_ratio", "HR": "hazard_ratio"}[given["measure"]]
        limits = np.array([given["est"], given["lo"], given["hi"]])
        ratios = e_values.from_ratio(scale, limits, given.get("rare", False))
    expected = [extra[f"risk_ratio{part}"] for part in ("", "_low", "_high")]
    assert ratios == pytest.approx(expected, abs=1e-6)
    theirs = (case["estimate"], extra["evalue_limit"])
    assert e_values.e_values(ratios) == pytest.approx(theirs, abs=1e-6)


def test_each_estimand_has_the_e_value_of_its_risk_ratio():
    found = analysed(
        cohort(binary=True), estimators="iptw", estimand=["ate", "risk_ratio", "odds_ratio"]
    ).estimates
    _, ratio, odds = found["estimate"]
    assert found["e_value"].tolist() == pytest.approx([*[e_value(ratio)] * 2, e_value(odds**0.5)])
    frame = cohort()
    row = analysed(frame, estimators="iptw").estimates.iloc[0]
    assert row.e_value == pytest.approx(e_value(np.exp(0.91 * row.estimate / frame.Y.std())))


def test_the_p_value_of_a_textbook_interval_is_the_z_test():
    frame = cohort(n=40)
    found = analysed(frame, scenarios=scenario({"method": "crude", "se": "stacked"})).estimates
    fit = sm.OLS(frame.Y, sm.add_constant(frame.A)).fit(cov_type="HC0")
    assert found["p_value"][0] == pytest.approx(fit.pvalues["A"], rel=1e-6)


@pytest.mark.parametrize("binary", [False, True])
def test_a_p_value_and_an_e_value_agree_with_their_interval_at_any_level(binary):
    frame, verdicts = cohort(n=200), set()
    if binary:
        frame["Y"] = frame["Y"] > frame["Y"].quantile(0.85)
    for level in (0.5, 0.8, 0.95, 0.999, 1 - 1e-12):
        found = analysed(frame, estimators=["crude", "aipw"], level=level).estimates
        excludes = found["ci_low"] * found["ci_high"] > 0
        assert excludes.equals(found["p_value"] < 1 - level)
        assert excludes.equals(found["e_value_limit"] > 1)
        verdicts |= set(excludes)
    assert verdicts == {True, False}


WEIGHING = (
    "iptw",
    "matching",
    "stratification",
    {"method": "greedy_matching", "share_controls": False, "matches": 2, "estimand": "att"},
    {"method": "matching", "name": "near", "distance": "mahalanobis", "estimand": "att"},
    {"method": "iptw", "name": "trimmed", "trim": 0.2},
)


@pytest.mark.parametrize("missing", ["drop", 3])
def test_the_weights_in_rows_csv_give_back_the_estimate(missing, tmp_path):
    frame = cohort().assign(W2=with_gaps(cohort())["W2"], group=np.arange(300) % 2)
    frame.to_csv(file := tmp_path / "cohort.csv", index=False)
    options = {
        "missing": missing,
        "subgroups": ["group"],
        "out": tmp_path / "out",
        "figures": False,
    }
    found = analysed(file, scenarios=scenario(*WEIGHING), rows=True, **options)
    rows = pd.read_csv(tmp_path / "out/rows.csv").join(frame.set_axis(frame.index + 2), on="line")
    for line in found.estimates.itertuples():
        own = rows[(rows["estimator"] == line.estimator) & (rows["subgroup"] == line.subgroup)]
        effects = [
            sm.WLS(each.Y, sm.add_constant(each.A), each.weight).fit().params["A"]
            for _, each in own.assign(imputation=own.get("imputation", 1)).groupby("imputation")
        ]
        assert np.mean(effects) == pytest.approx(line.estimate, abs=1e-9)
    analysed(file, estimators="iptw", **options)
    assert not (tmp_path / "out/rows.csv").exists()


@pytest.mark.parametrize("decimals", [0, 8])
def test_a_matched_set_holds_both_arms_in_equal_weight(decimals):
    rows = analysed(frame := cohort().round(decimals), scenarios=scenario(*WEIGHING[1:5])).rows
    rows["A"] = np.tile(frame["A"], 4)
    assert (rows["set"].isna() == (rows["weight"] < 1e-9)).all()
    for _, own in rows.groupby("estimator"):
        totals = own.pivot_table("weight", "set", "A", aggfunc="sum")
        assert len(totals) > 3
        np.testing.assert_allclose(totals[0] / totals[0].sum(), totals[1] / totals[1].sum())


def test_table_1_describes_each_arm_before_and_after_weighting():
    frame = with_gaps(cohort()).assign(cost=np.exp(2 * cohort(2)["W2"]), w=1 + np.arange(300) % 3)
    options = {"covariates": ["W1", "W2", "cost"], "sampling_weights": "w"}
    found = analysed(frame, estimators="iptw", missing=2, **options)
    table = found.table1.set_index(["weighting", "variable", "arm"])
    after = found.rows.groupby("line")["weight"].mean().to_numpy()
    for weighting, weights in {"unadjusted": frame["w"], "iptw": after}.items():
        treated = frame.assign(w=weights).query("A == 1")
        w1, w2, cost = (table.loc[weighting, name, "treated"] for name in options["covariates"])
        assert [w1.summary, w2.summary, cost.summary] == ["percent", "mean", "median"]
        assert w1.rows_at_level == treated.W1.sum()
        assert w1.percent == pytest.approx(100 * np.average(treated.W1, weights=treated.w))
        seen = treated.dropna(subset="W2")
        assert w2.missing == len(treated) - len(seen) > 0
        assert w2["mean"] == pytest.approx(np.average(seen.W2, weights=seen.w))
        median = DescrStatsW(treated.cost, treated.w).quantile(0.5).item()
        assert cost["median"] == pytest.approx(median)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4)), min_size=1, max_size=12))
def test_whole_weights_give_the_quantiles_of_repeated_rows(pairs):
    values, weights = np.array(sorted(pairs)).T
    shares = np.array([0.25, 0.5, 0.75])
    expected = np.quantile(values.repeat(weights), shares, method="averaged_inverted_cdf")
    np.testing.assert_allclose(weighted_quantiles(values, weights, shares), expected)


def test_every_row_is_accounted_for():
    frame = with_gaps(cohort()).assign(age=np.arange(300))
    flow = analysed(frame, estimators="crude", filter="age >= 5", missing="drop").flow
    assert flow["rows"].tolist() == [300, 295, 260, 260]
    assert flow["removed"].tolist()[1:] == [5, 35, 0]
    assert flow["rows_treated"].tolist()[1:3] == [frame.A[5:].sum(), frame.A[40:].sum()]


def test_net_benefit_just_touches_0_at_the_limits_of_the_icer():
    frame = cohort(n=2000).assign(C=lambda rows: 100 * (rows.A + rows.Y + cohort(2, 2000).W2))
    options = {"outcome": {"cost": "C", "qaly": "Y"}, "estimand": "net_benefit"}
    options["scenarios"] = scenario({"method": "crude", "se": "stacked"})
    row = analysed(frame, thresholds=[100], **options).increments.iloc[0]
    means = frame.groupby("A").mean()
    assert [row.cost_control, row.qaly_treated] == pytest.approx([means.C[0], means.Y[1]])
    assert row.icer == pytest.approx(means.C.diff()[1] / means.Y.diff()[1])
    at_limits = analysed(frame, thresholds=[row.icer_low, row.icer_high], **options).estimates
    assert [at_limits["ci_high"][0], at_limits["ci_low"][1]] == pytest.approx([0, 0], abs=1e-6)
    cheaper = analysed(frame.assign(C=-frame.C), thresholds=[100], **options)
    assert answers(cheaper)[-1].estimate == "dominant (95% CI dominant)"


def test_the_icer_is_unbounded_if_the_effect_on_qalys_may_be_0():
    assert Increments(0.1, 0.06, 500, 10, 0).icer_limits(1.96) == (-np.inf, np.inf)
    assert Increments(-0.1, 0.06, 500, 10, 0).dominance == "dominated"
    assert Increments(-0.1, 0.06, -500, 10, 0).dominance == ""


def test_the_love_plot_keeps_a_covariate_that_adjustment_made_worst():
    count = 3 * MOST_COVARIATES
    sizes = pd.DataFrame({"before": np.arange(count), "after": np.arange(count)[::-1]})
    assert {0, count - 1} <= set(least_balanced(sizes).index)


def test_a_method_without_words_of_its_own_gives_its_name_and_not_its_parents():
    class Newer(Iptw): ...

    class Robit(Logistic): ...

    assert Newer(method="newer").printed_name == "newer"
    phrase = Newer(method="newer", cap=0.9).phrase()
    assert phrase == "the method newer, with the weights capped at their 0.9 quantile"
    assert Robit(learner="robit").phrase() == "the learner robit"
    assert not any("{" in ESTIMATORS[name](method=name).phrase() for name in ("bcm", "matching"))


def test_the_answer_leads_with_the_first_adjusted_estimator_and_doubts_name_their_cause():
    frame = with_gaps(cohort())
    poor = {"method": "iptw", "g": {"learner": "logistic", "formula": "W1"}}
    found = analysed(frame, scenarios=scenario("crude", poor, "tmle"), missing="drop")
    (answer,) = answers(found)
    assert answer.estimate.startswith(f"{found.estimates['estimate'][1]:.3f} (95% CI")
    assert answer.context.startswith("By IPTW")
    said = " ".join(doubts(found))
    assert "After IPTW, the arms still differ" in said
    assert "most in W2" in said
    assert "40 of 300 rows (13.3%) had a missing value and were left out" in said


def test_the_page_names_its_filter_and_file_but_no_folder(tmp_path):
    frame = cohort(binary=True).assign(W1=lambda rows: np.where(rows.W1, "yes", "no"))
    frame.to_csv(file := tmp_path / "cohort.csv", index=False)
    estimands = ("--estimand", "ate", "--estimand", "risk_ratio", "--population", "treated")
    others = ("--level", "0.9", "--filter", "W2 > -1", "--estimator", "iptw", "--no-figures")
    command("estimate", file, *OPTIONS, *estimands, *others, "--out", (out := tmp_path / "out"))
    assert pd.read_csv(out / "estimates.csv")["population"].tolist() == ["treated"] * 2
    page = (out / "report.html").read_text("utf-8")
    assert "<h1>cohort, where W2 &gt; -1</h1>" in page
    assert "Data: cohort.csv." in page
    assert str(tmp_path) not in page
    assert "For IPTW, the propensity score (g) was estimated by logistic regression." in page
    assert "We give 90% confidence intervals" in page
    assert "W1 = yes" in page
    assert "W1 = no" not in page
